/**
 * Choosing the other track of a merge or a swap.
 *
 * @import {Brief, Neighbour} from "./types.js"
 */

import { boxOn, centre, distance, nearestRow } from "./boxes.js";
import { editor } from "./editor.js";

const OFFERED = 4;

/** The nearest tracks are offered; for a merge, after the tracker's suggestions. @param {"merge" | "swap"} mode */
export function startPicking(mode) {
  const { track, frame } = editor;
  if (!track) return;
  const gap = (/** @type {Neighbour} */ other) => {
    const row = nearestRow(other, frame);
    return distance(centre(other.ltwh[row]), centre(track.boxes.ltwh[nearestRow(track.boxes, other.frame[row])]));
  };
  const near = editor.neighbours
    .filter((other) => mode === "merge" || boxOn(other, frame))
    .sort((a, b) => gap(a) - gap(b));
  const all = [...(mode === "merge" ? track.partners : []), ...near];
  editor.choices = all.filter((one, place) => all.findIndex(({ id }) => id === one.id) === place).slice(0, OFFERED);
  editor.setMode(editor.mode === mode ? "edit" : mode);
}

/** @param {Brief} other */
export function pick(other) {
  editor.edit(editor.mode === "swap" ? { kind: "swap", frame: editor.frame } : { kind: "merge" }, other);
}
