/**
 * What is known of the open track, beside the pictures.
 *
 * @import {Boxes, Check, Track} from "./types.js"
 */

import { session } from "./api.js";
import { span } from "./boxes.js";
import { badge, button, byId, counted, faint, fill, h, note, options, percent } from "./dom.js";
import { editor } from "./editor.js";
import { decide } from "./feed.js";

const CLASSES = ["car", "truck", "bus", "motorcycle", "van", "vehicle"];
const LEAVE_BOXES_ALONE = ["skip", "accept", "reject", "keep_first", "classify", "undo", "redo"];

/** @type {Record<string, string>} */
export const STATE_NAMES = {
  candidate: "Candidate",
  checking: "Cross-check",
  disputed: "Disputed",
  skipped: "Skipped",
  verified: "Verified",
  rejected: "Rejected",
};

export function drawCard() {
  const { track, playhead } = editor;
  const clip = playhead.shown?.clip;
  const where = clip && h("p", { className: "faint" }, `${clip.scene} / ${clip.name}`);
  if (track)
    return fill(byId("card"), heading(track), where, facts(track), notes(track), choices(track), history(track));
  const advice = "Play the clip, or go through the list. Press N and drag to draw a vehicle that has no box.";
  return fill(byId("card"), ...(clip ? [h("h2", {}, "Last pass"), where, h("p", {}, advice)] : []));
}

/** @param {Track} track */
const heading = (track) => h("h2", {}, `Track ${track.number}`, badge(track.state, STATE_NAMES[track.state]));

/** @param {Track} track */
function facts({ boxes, recedes, vehicle_class }) {
  const distant = boxes.label.filter(Boolean).length;
  const classes = [...new Set([...CLASSES, vehicle_class])].map(
    (name) => /** @type {[string, string]} */ ([name, name]),
  );
  const select = h("select", { ariaLabel: "Class" }, ...options(classes, vehicle_class));
  select.onchange = () => editor.edit({ kind: "classify", vehicle_class: select.value });
  const rows = faint(`${boxes.frame.length - distant} observed, ${distant} distant boxes`);
  return h(
    "div",
    { className: "notes" },
    h("div", { className: "bar" }, select, recedes ? "Recedes" : "Approaches"),
    rows,
  );
}

/** @param {Track} track */
function notes(track) {
  const [first, last] = span(track.boxes);
  const reshaped = track.history.some(({ kind }) => !LEAVE_BOXES_ALONE.includes(kind));
  const missing = last + 1 - first - track.boxes.frame.length;
  return h(
    "ul",
    { className: "notes" },
    editor.heldBy && note("fault", `${editor.heldBy} has this track open.`),
    track.comment && note("remark", track.comment),
    track.state === "checking" && note("remark", "Accepted once. Correct what you would, then accept or reject it."),
    ...track.checks.map(describeCheck),
    track.first_version && describeLengths(track.first_version, track.boxes),
    reshaped && track.reasons.length > 0 && h("small", { className: "faint" }, "Noted before these edits:"),
    ...track.reasons.map((reason) =>
      note(reshaped ? "past" : "doubt", ...withFrameLinks(reason[0].toUpperCase() + reason.slice(1))),
    ),
    missing > 0 && note("doubt", `${counted(missing, "frame")} without a box`),
    !track.reasons.length &&
      !reshaped &&
      !missing &&
      track.state === "candidate" &&
      note("fine", "Nothing doubtful was found"),
  );
}

/** @param {string} text */
const withFrameLinks = (text) =>
  text
    .split(/(frame \d+)/)
    .map((part, place) =>
      place % 2 ? h("a", { onclick: () => editor.playhead.seek(Number(part.split(" ")[1])) }, part) : part,
    );

/** @param {Check} check */
function describeCheck({ first, second, identity, distance_px, disputed, rejected }) {
  if (rejected) return note("fault", `${first} accepted this track, and ${second} would reject it`);
  const apart = distance_px === null ? "" : `, ${distance_px.toFixed(1)} px apart`;
  return note(
    disputed ? "fault" : "fine",
    `${first} and ${second}: same vehicle on ${percent(identity)} of frames${apart}`,
  );
}

/** @param {Boxes} earlier @param {Boxes} present */
function describeLengths(earlier, present) {
  const [was, is] = [earlier, present].map((boxes) => `frame ${span(boxes).join(" to frame ")}`);
  return was !== is && note("remark", ...withFrameLinks(`The first version runs from ${was}, this one from ${is}`));
}

/** @param {Track} track */
function choices(track) {
  const merges = track.partners.map((other) => {
    const look = h("a", { title: "Go to it" }, `track ${other.number}`);
    look.onclick = () =>
      editor.playhead.seek(other.first_frame > track.boxes.frame[0] ? other.first_frame : other.last_frame);
    return h(
      "div",
      { className: "bar partner" },
      h("span", {}, "May be ", look),
      button("Merge", () => editor.edit({ kind: "merge" }, other)),
    );
  });
  const rulings = [
    button("Keep the first", () => decide({ kind: "keep_first" })),
    track.checks.at(-1)?.rejected
      ? button("Reject it", () => decide({ kind: "reject" }))
      : button("Keep this one", () => decide({ kind: "accept" })),
  ];
  const disputed = track.state === "disputed" && session.lead;
  return (
    (disputed || merges.length > 0) &&
    h("div", { className: "notes" }, disputed && h("div", { className: "bar" }, ...rulings), ...merges)
  );
}

/** @param {Track} track */
function history({ history: edits }) {
  const lines = edits.map(({ author, kind, made_at_s }) => {
    const when = new Date(made_at_s * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    return h("p", {}, `${kind.replace("_", " ")} `, faint(`${author}, ${when}`));
  });
  return edits.length > 0 && h("details", {}, h("summary", {}, `Last edited by ${edits[0].author}`), ...lines);
}
