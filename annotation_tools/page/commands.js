/**
 * The editor's commands. Where CVAT has a key for something, it is the same here.
 *
 * @import {Command} from "./keys.js"
 * @import {Box} from "./types.js"
 */

import { keepProposal, propose } from "./assist.js";
import { MANUAL, boxOn, landmarks, span } from "./boxes.js";
import { byId } from "./dom.js";
import { editor } from "./editor.js";
import { decide, next, select } from "./feed.js";
import { send } from "./outbox.js";
import { pick, startPicking } from "./picking.js";
import { SMALLEST_SIDE_PX } from "./pointer.js";
import { zoomBy } from "./stage.js";

const NUDGE_PX = 0.25;
const ARROWS = ["←", "→", "↑", "↓"];
const { playhead } = editor;

const hasClip = () => playhead.shown;
const hasTrack = () => editor.track;
const editing = () => editor.track && editor.mode === "edit";
const onBox = () => editing() && !editor.current?.absent;

/** @type {(key: string, help: string, run: Command["run"]) => Command} */
const move = (key, help, run) => ({ keys: [key], help, run, repeats: true, enabled: hasClip });
/** @type {(key: string, label: string, help: string, run: Command["run"], enabled?: () => unknown) => Command} */
const tool = (key, label, help, run, enabled = editing) => ({ keys: [key], label, help, run, enabled });
/** @type {(mode: string, command: Command) => Command} */
const modal = (mode, command) => ({ ...command, active: () => editor.mode === mode });

const step = (/** @type {number} */ frames) => (/** @type {KeyboardEvent=} */ event) =>
  playhead.step(frames, Boolean(event?.repeat));
const here = (/** @type {string} */ kind) => () => editor.edit({ kind, frame: editor.frame });

/** The frames of the open track in all its versions, or else of the clip. */
function extent() {
  const frames = editor.versions.flatMap(span);
  return editor.track ? [Math.min(...frames), Math.max(...frames)] : [0, (playhead.shown?.clip.frame_count ?? 1) - 1];
}

/** Plays to the track's end; from there, again from its start; from beyond it, on through the clip. */
function togglePlaying() {
  const [[first, last], { frame }] = [extent(), editor];
  if (!playhead.playing)
    return playhead.play(
      frame === last ? first : frame,
      frame > last ? (playhead.shown?.clip.frame_count ?? 1) - 1 : last,
    );
  playhead.hold();
  return editor.changed();
}

/** @param {number} direction */
function toLandmark(direction) {
  const { track, versions, movements } = editor;
  const frames = track ? versions.flatMap(landmarks) : (movements ?? []).map((movement) => movement.frame[0]);
  const ahead = frames.map((frame) => (frame - playhead.wanted) * direction).filter((gap) => gap > 0);
  if (ahead.length) playhead.step(Math.min(...ahead) * direction, false);
}

/** @param {KeyboardEvent} [event] */
function toNeighbour(event) {
  const [direction, own] = [event?.shiftKey ? -1 : 1, editor.track?.number ?? 0];
  const present = editor.neighbours.filter((other) => boxOn(other, editor.frame));
  present.sort((a, b) => (a.number - b.number) * direction);
  const following = present.find((other) => (other.number - own) * direction > 0) ?? present[0];
  return following && select(following.id);
}

/** @param {KeyboardEvent} [event] */
function nudge(event) {
  if (!event || !editor.current) return;
  const ltwh = /** @type {Box} */ ([...editor.current.box]);
  const [sign, axis] = [/Left|Up/.test(event.key) ? -1 : 1, /Up|Down/.test(event.key) ? 1 : 0];
  if (event.shiftKey) ltwh[axis + 2] = Math.max(ltwh[axis + 2] + sign * NUDGE_PX, SMALLEST_SIDE_PX);
  else ltwh[axis] += sign * NUDGE_PX;
  editor.edit({ kind: "place", frame: editor.frame, ltwh });
}

function toggleKeyframe() {
  const { current, frame } = editor;
  const isKey = current?.origin === MANUAL && !current.absent;
  editor.edit(isKey ? { kind: "unkey", frame } : { kind: "place", frame, ltwh: current?.box });
}

function askForComment() {
  playhead.hold();
  byId("comment").value = "";
  byId("skip").onsubmit = () => decide({ kind: "skip", comment: byId("comment").value.trim() });
  byId("skip").showModal();
}

const toggleDrawing = () => editor.setMode(editor.mode === "draw" ? "edit" : "draw");
const undo = () => (editor.proposal ? editor.setMode("edit") : send([], { kind: "undo" }));

export const transport = [
  move("E", "Previous keyframe, gap or end", () => toLandmark(-1)),
  move("C", "Ten frames back", step(-10)),
  move("D", "Previous frame", step(-1)),
  { ...move("Space", "Play or pause", togglePlaying), repeats: false },
  move("F", "Next frame", step(1)),
  move("V", "Ten frames on", step(10)),
  move("R", "Next keyframe, gap or end", () => toLandmark(1)),
];

export const toolGroups = [
  [
    modal("extend", tool("X", "Extend", "Propose the far field; click the vehicle to bend it", propose)),
    tool("B", "Distant", "Distant from this frame outwards, observed before it", here("boundary")),
  ],
  [
    modal("draw", tool("N", "Draw", "Draw a missed vehicle", toggleDrawing, hasClip)),
    tool("K", "Key", "Make or remove a keyframe", toggleKeyframe),
    tool("G", "Fill", "Fill this gap, or all gaps", here("fill")),
    tool("Q", "Occluded", "Occluded, or no longer, from here on", here("occlude"), onBox),
  ],
  [
    tool("[", "Start", "Trim: the track starts here", () => editor.edit({ kind: "trim", first: editor.frame })),
    tool("]", "End", "Trim: the track ends here", () => editor.edit({ kind: "trim", last: editor.frame })),
    tool("Alt+M", "Split", "Split into two tracks here", here("split")),
    modal(
      "merge",
      tool("M", "Merge", "Merge with another track", () => startPicking("merge"), hasTrack),
    ),
    modal(
      "swap",
      tool("W", "Swap", "Swap ids with another track from here on", () => startPicking("swap"), hasTrack),
    ),
  ],
  [
    { keys: ["Ctrl+Z"], label: "Undo", help: "Undo your last edit", run: undo },
    { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], label: "Redo", help: "Redo it", run: () => send([], { kind: "redo" }) },
  ],
];

export const decisions = [
  tool("Enter", "Accept", "Accept, and take the next", () => decide({ kind: "accept" })),
  tool("Del", "Reject", "Reject: this is no vehicle", () => decide({ kind: "reject" })),
  tool("S", "Skip", "Skip, with a comment", askForComment),
  tool("J", "Next", "Take the next without deciding", next, () => editing() && !editor.movements),
];

/** @type {Record<string, Command[]>} */
export const commandsByTopic = {
  Moving: [
    ...transport,
    move("Home", "The track's first frame", () => playhead.seek(extent()[0])),
    move("End", "The track's last frame", () => playhead.seek(extent()[1])),
    { keys: ["Tab", "Shift+Tab"], help: "Next track on this frame", run: toNeighbour, enabled: hasClip },
  ],
  Looking: [
    { ...move("+", "Zoom in; or use the wheel", () => zoomBy(1)), keys: ["+", "="] },
    move("-", "Zoom out", () => zoomBy(-1)),
    {
      keys: ["H"],
      help: "Hide or show all boxes",
      run: () => Object.assign(editor, { overlays: !editor.overlays }).changed(),
    },
    {
      keys: ["Esc"],
      help: "Leave a tool; the magnifier follows again",
      run: () => Object.assign(editor, { focus: null }).setMode("edit"),
    },
  ],
  Editing: [
    ...toolGroups.flat(),
    tool("O", "", "Outside: no box from here to the next keyframe", here("outside"), onBox),
    tool("I", "", "Interpolate between the keyframes around here", here("interpolate")),
    { keys: ARROWS, help: "Move the box by ¼ px", run: nudge, repeats: true, enabled: onBox },
    { keys: ARROWS.map((key) => `Shift+${key}`), help: "Resize it by ¼ px", run: nudge, repeats: true, enabled: onBox },
  ],
  Deciding: [
    ...decisions,
    { keys: ["Enter"], help: "Keep a proposal", run: keepProposal, enabled: () => editor.proposal },
    {
      keys: ["1", "2", "3", "4"],
      help: "Pick the track to merge or swap with",
      run: (event) => editor.choices.slice(Number(event?.key) - 1, Number(event?.key)).forEach(pick),
      enabled: () => editor.picking,
    },
  ],
};
