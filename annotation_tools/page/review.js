/**
 * The review view: puts the editor's parts together, and keeps its controls in step with what is open.
 *
 * @import {Command} from "./keys.js"
 * @import {Track} from "./types.js"
 */

import { keepProposal } from "./assist.js";
import { ORIGINS } from "./boxes.js";
import { drawCard } from "./card.js";
import { commandsByTopic, decisions, toolGroups, transport } from "./commands.js";
import { button, byId, faint, fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { beginQueue, select } from "./feed.js";
import { commandButton } from "./keys.js";
import { openLastPass } from "./last_pass.js";
import { pick } from "./picking.js";
import { markOpenTrack, openQueueList, refreshQueueList } from "./queue_list.js";
import { drawStage } from "./stage.js";
import { strip } from "./strip.js";
import { drawTimeline } from "./timeline.js";
import { onChangeOf } from "./updates.js";

const [PLAY, PAUSE] = ["M4 2l10 6-10 6z", "M3 2h4v12H3zM9 2h4v12H9z"];
const TRANSPORT_ICONS = [
  "M2 3h2v10H2zM14 3v10L5 8z",
  "M8 3v10L1 8zM15 3v10L8 8z",
  "M10 2l1.5 1.5L7 8l4.5 4.5L10 14 4 8z",
  PLAY,
  "M6 2L4.5 3.5 9 8l-4.5 4.5L6 14l6-6z",
  "M8 3v10l7-5zM1 3v10l7-5z",
  "M12 3h2v10h-2zM2 3v10l9-5z",
];

/** @type {(() => void)[]} */
const buttonUpdates = [];

/** @param {Command} command @param {string} [className] */
function buttonFor(command, className) {
  const { element, update } = commandButton({ ...command, run: () => editor.busy || command.run() }, className);
  buttonUpdates.push(update);
  return element;
}

/** @param {Command} command @param {number} place */
function transportButton(command, place) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.append(path);
  const icon = TRANSPORT_ICONS[place];
  buttonUpdates.push(() => path.setAttribute("d", icon === PLAY && editor.playhead.playing ? PAUSE : icon));
  const element = buttonFor(command);
  fill(element, svg);
  return element;
}

function drawPrompt() {
  const { mode, proposal, choices, track } = editor;
  const cancel = button("Cancel", () => editor.setMode("edit"), "Esc", "quiet");
  const say = (/** @type {string} */ text) => h("span", {}, text);
  byId("prompt").hidden = mode === "edit";
  if (mode === "draw")
    fill(byId("prompt"), say("Drag around the vehicle. A click in the full view aims the magnifier."), cancel);
  if (mode === "extend") {
    const text = proposal
      ? `From ${proposal.sources.join(", ")}. Click the vehicle's centre to bend it.`
      : "Looking ahead…";
    fill(byId("prompt"), say(text), proposal && button("Keep", keepProposal, "Enter", "primary"), cancel);
  }
  if (editor.picking) {
    const star = (/** @type {number} */ id) =>
      mode === "merge" && track?.partners.some((other) => other.id === id) ? " ★" : "";
    const offers = choices.map((other, place) =>
      button(`Track ${other.number}${star(other.id)}`, () => pick(other), `${place + 1}`),
    );
    fill(byId("prompt"), say(`Click a box to ${mode} with`), ...offers, cancel);
  }
}

/** @param {Track | null} track */
async function drawStrip(track) {
  const crops = track && (await strip(track, (frame) => editor.playhead.seek(frame)));
  if (editor.track === track) fill(byId("strip"), crops);
}

function drawControls() {
  for (const update of buttonUpdates) update();
  if (document.activeElement !== byId("frame")) byId("frame").value = editor.frame;
  byId("bench").ariaBusy = String(editor.busy);
}

fill(byId("tools"), ...toolGroups.map((group) => h("span", {}, ...group.map((command) => buttonFor(command)))));
fill(byId("transport"), ...transport.map(transportButton));
fill(byId("decisions"), ...decisions.map((command, place) => buttonFor(command, place ? "" : "primary")));
for (const { name, colour, guess } of ORIGINS) {
  const sample = h("i");
  Object.assign(sample.style, { color: colour, borderStyle: guess ? "dashed" : "solid" });
  byId("legend").append(h("span", {}, sample, name));
}
fill(
  byId("nothing"),
  h("h1", {}, "Nothing more to review here"),
  faint("Each track that fits the filter is decided, open with someone else, or one that you have passed over."),
  h(
    "div",
    { className: "bar" },
    button("Look again", () => Promise.all([beginQueue(), refreshQueueList()])),
    button("Go to the last pass", () => (location.hash = "clips")),
  ),
);
byId("speed").onchange = () => (editor.playhead.speed = Number(byId("speed").value));
byId("frame").onchange = () => editor.playhead.seek(Math.round(Number(byId("frame").value)));
new ResizeObserver(() => editor.changed()).observe(byId("views"));
editor.watchers.push(
  drawStage,
  drawTimeline,
  drawControls,
  onChangeOf(() => [editor.track, editor.heldBy, editor.playhead.shown?.clip.id], drawCard),
  onChangeOf(
    () => [editor.track?.id],
    () => (fill(byId("strip")), markOpenTrack()),
  ),
  onChangeOf(
    () => [editor.track],
    () => drawStrip(editor.track),
  ),
  onChangeOf(() => [editor.mode, editor.proposal], drawPrompt),
);

/** @param {boolean} lastPass */
function showSide(lastPass) {
  byId("pass").hidden = !lastPass;
  byId("queue").hidden = lastPass;
}

const common = {
  element: "review",
  commands: () => Object.values(commandsByTopic).flat(),
  locked: () => editor.busy || Boolean(editor.dragged),
  leave() {
    editor.playhead.hold();
    editor.movements = null;
  },
};

export const reviewView = {
  ...common,
  /** @param {number} [track] */
  enter(track) {
    showSide(false);
    return Promise.all([openQueueList(), track ? select(track).catch(beginQueue) : beginQueue()]);
  },
};

export const lastPassView = {
  ...common,
  tab: "clips",
  enter(clip = 0) {
    showSide(true);
    return openLastPass(clip);
  },
};
