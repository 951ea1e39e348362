/**
 * The mouse, on either view: move and resize the box, draw one, pick a neighbour, or bend a proposal.
 *
 * @import {Box, Point} from "./types.js"
 * @import {Viewport} from "./viewport.js"
 * @typedef {[number, number]} Grip For x and y: -1 the left or top edge, 1 the other, 0 neither. Both 0 moves the box.
 */

import { bend } from "./assist.js";
import { boxBetween, boxOn, distance, holds } from "./boxes.js";
import { editor } from "./editor.js";
import { select } from "./feed.js";
import { send } from "./outbox.js";
import { pick } from "./picking.js";
import { full, magnifier, zoomBy } from "./stage.js";

export const SMALLEST_SIDE_PX = 0.25;
const GRIP_SCREEN_PX = 11;
const CLICK_SCREEN_PX = 2;
const CURSORS = ["nwse-resize", "ns-resize", "nesw-resize", "ew-resize", "move"];

/** Edges are gripped from outside, so that all of a small box is left for moving it. @param {Viewport} view @param {Point} point @returns {Grip | null} */
function gripAt(view, point) {
  const box = editor.mode === "edit" && editor.current?.box;
  if (!box || !holds(box, point, GRIP_SCREEN_PX / view.zoom)) return null;
  const side = (/** @type {number} */ axis) => +(point[axis] > box[axis] + box[axis + 2]) - +(point[axis] < box[axis]);
  return [side(0), side(1)];
}

/** @param {Box} box @param {Grip} grip @param {Point} shift @returns {Box} */
function reshaped(box, grip, shift) {
  const result = /** @type {Box} */ ([...box]);
  for (const axis of [0, 1]) {
    const size = Math.max(box[axis + 2] + grip[axis] * shift[axis], SMALLEST_SIDE_PX);
    if (!grip[0] && !grip[1]) result[axis] += shift[axis];
    if (grip[axis] < 0) result[axis] += box[axis + 2] - size;
    if (grip[axis]) result[axis + 2] = size;
  }
  return result;
}

/** The smallest, since a far vehicle's box often lies within a near one's. @param {Viewport} view @param {Point} point */
function neighbourAt(view, point) {
  const hits = editor.neighbours.flatMap((other) => {
    const box = boxOn(other, editor.frame);
    return box && holds(box, point, CLICK_SCREEN_PX / view.zoom) ? [{ other, area: box[2] * box[3] }] : [];
  });
  return hits.sort((a, b) => a.area - b.area)[0]?.other;
}

/** @param {Viewport} view @param {Point} point */
function click(view, point) {
  const [{ mode, current }, other] = [editor, neighbourAt(view, point)];
  if (mode === "extend") return bend(point);
  if (editor.picking) return other && pick(other);
  if (mode === "edit" && current && holds(current.box, point, 0)) editor.focus = null;
  else if (mode === "edit" && other) return select(other.id);
  else if (view === full) editor.focus = point;
  return editor.changed();
}

/** @param {Box} ltwh */
function drop(ltwh) {
  const { frame, playhead } = editor;
  if (editor.mode === "edit") return editor.edit({ kind: "place", frame, ltwh });
  if (Math.min(ltwh[2], ltwh[3]) < SMALLEST_SIDE_PX) return editor.changed();
  editor.track = null;
  send([], { kind: "draw", clip_id: playhead.shown?.clip.id, frame, ltwh });
  return editor.setMode("edit");
}

/** @param {Viewport} view @param {PointerEvent} down */
function press(view, down) {
  if (down.button !== 0 || editor.busy) return;
  editor.playhead.hold();
  const { canvas } = view;
  const start = view.pointOf(down);
  const [grip, box] = [gripAt(view, start), editor.current?.box];
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => {
    const point = view.pointOf(event);
    if (!editor.dragged && distance(point, start) * view.zoom < CLICK_SCREEN_PX) return;
    if (editor.mode === "draw") editor.dragged = boxBetween(start, point);
    else if (grip && box) editor.dragged = reshaped(box, grip, [point[0] - start[0], point[1] - start[1]]);
    editor.changed();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    const { dragged } = editor;
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = editor.dragged = null;
    if (event.type === "pointercancel") return editor.changed();
    return dragged ? drop(dragged) : click(view, start);
  };
}

/** @param {Viewport} view @param {Point} point */
function cursorAt(view, point) {
  const grip = gripAt(view, point);
  if (grip) return CURSORS[4 - Math.abs(grip[0] + 3 * grip[1])];
  if (editor.mode === "draw" || editor.mode === "extend") return "crosshair";
  return neighbourAt(view, point) ? "pointer" : "default";
}

for (const view of [full, magnifier]) {
  view.canvas.onpointerdown = (event) => press(view, event);
  view.canvas.onmousemove = (event) =>
    event.buttons || (view.canvas.style.cursor = cursorAt(view, view.pointOf(event)));
  view.canvas.onwheel = (event) => {
    event.preventDefault();
    if (!editor.dragged) zoomBy(-event.deltaY);
  };
}
