/**
 * Brings tracks into the editor. The next one is leased and fetched while the person looks at this one.
 *
 * @import {Action, Clip, Filter, Track} from "./types.js"
 * @import {Shot} from "./frames.js"
 * @typedef {{track: Track, first: Shot}} Ready
 */

import { get } from "./api.js";
import { span } from "./boxes.js";
import { byId, toast } from "./dom.js";
import { editor } from "./editor.js";
import { forgetNeighbours, shot } from "./frames.js";
import { heldTracks, lease } from "./leases.js";
import { listeners, send, survivor } from "./outbox.js";
import { stripPicture } from "./strip.js";

/** @type {Filter} */
export const wanted = {};
/** Tracks that have been on show, and are not offered again until the queue is begun anew. @type {number[]} */
let passed = [];
/** @type {Promise<Ready | null> | null} */
let upcoming = null;
let upcomingId = 0;

const openIds = () => (editor.track ? [editor.track.id] : []);

/** @param {() => number[]} keep @returns {Promise<Ready | null>} */
async function takeOne(keep) {
  const [track] = (await lease(keep, { take: 1, wanted, passed })).tracks;
  if (!track) return null;
  upcomingId = track.id;
  const first = await firstShot(track.clip, track.boxes.frame[0]);
  stripPicture(track);
  return { track, first };
}

/** A recording that fails to decode leaves its track open to review, on a blank background. @param {Clip} clip @param {number} frame */
const firstShot = (clip, frame) => shot(clip, frame).catch((error) => shot({ ...clip, problem: error.message }, frame));

/** @param {() => Promise<void>} work */
async function exclusively(work) {
  editor.busy = true;
  editor.playhead.hold();
  try {
    await work();
  } finally {
    editor.busy = false;
    editor.changed();
  }
}

/** @param {Track | null} track @param {Shot} first */
export function show(track, first) {
  byId("bench").hidden = false;
  byId("nothing").hidden = true;
  editor.open(track, first);
  if (track && !editor.movements && !byId("review").hidden) history.replaceState(null, "", `#review/${track.id}`);
  get(`/clips/${first.clip.id}/map`).then((maps) => {
    if (editor.playhead.shown?.clip.id !== first.clip.id) return;
    editor.maps = maps;
    editor.changed();
  });
}

export const next = () =>
  exclusively(async () => {
    passed.push(...openIds());
    const ready = (await upcoming) ?? (await takeOne(() => []));
    if (ready) show(ready.track, ready.first);
    else editor.track = editor.playhead.shown = null;
    byId("bench").hidden = !ready;
    byId("nothing").hidden = Boolean(ready);
    upcoming = ready && takeOne(openIds).catch(() => null);
    if (!ready && !byId("review").hidden) history.replaceState(null, "", "#review");
  });

export function beginQueue() {
  passed = [];
  editor.track = upcoming = null;
  return next();
}

/** Opens a track at the frame shown if it has a box near there, and otherwise at its start. @param {number} id @param {Track} [known] */
export const select = (id, known) =>
  exclusively(async () => {
    /** @type {Track} */
    const track = known ?? (await survivor(id));
    const [first, last] = span(track.boxes);
    const stay = track.clip.id === editor.playhead.shown?.clip.id && first <= editor.frame && editor.frame <= last;
    show(track, await firstShot(track.clip, stay ? editor.frame : first));
    upcoming = null;
    editor.heldBy = (await lease(openIds)).held[track.id] ?? "";
    if (!editor.movements) upcoming = takeOne(openIds).catch(() => null);
  });

/** In the queue a decision brings the next track. In a last pass it returns to the clip. @param {Action} action */
export function decide(action) {
  if (!editor.track || !editor.playhead.shown) return;
  send([editor.track], action);
  return editor.movements ? show(null, editor.playhead.shown) : next();
}

listeners.push(async ({ action, tracks }, changed) => {
  if (action.kind !== "place") forgetNeighbours();
  if (byId("review").hidden) return;
  if (tracks.concat(changed).some(({ id }) => id === upcomingId && id !== editor.track?.id)) upcoming = null;
  const open = changed.find(({ id }) => id === editor.track?.id);
  const standing = changed.find(({ state }) => state !== "removed");
  const reverted = action.kind === "undo" || action.kind === "redo";
  if (open && open.state !== "removed") editor.track = open;
  else if (standing && (open || reverted || action.kind === "draw")) await select(standing.id, standing);
  else if (open) await (editor.movements && editor.playhead.shown ? show(null, editor.playhead.shown) : next());
  else if (!changed.length && tracks.some(({ id }) => id === editor.track?.id) && !editor.busy) await reread();
  if (action.kind === "split" && changed.length) {
    toast(`The rest is now track ${changed[1].number}. It comes next.`);
    upcoming = prepare(changed[1]);
  }
  editor.changed();
  if (action.kind !== "place") await editor.playhead.refresh();
});

/** After a refusal, shows the open track as it now is. */
async function reread() {
  const id = editor.track?.id ?? 0;
  const track = await survivor(id);
  if (editor.track?.id === id) editor.track = track;
}

/** @param {Track} track @returns {Promise<Ready>} */
async function prepare(track) {
  upcomingId = track.id;
  await lease(() => [...heldTracks(), track.id]);
  return { track, first: await firstShot(track.clip, track.boxes.frame[0]) };
}
