/**
 * Choosing the other track of a merge or a swap.
 *
 * @import {Brief} from "./types.js"
 */

import { boxOn, centre, distance, nearestRow, span } from "./boxes.js";
import { editor } from "./editor.js";

const OFFERED = 4;

/** A merge is offered the tracker's suggestions, then tracks that go on where this one stops; a swap, the nearest. @param {"merge" | "swap"} mode */
export function startPicking(mode) {
  const { track, current, frame } = editor;
  if (!track || !current) return;
  const [first, last] = span(track.boxes);
  const apart = (/** @type {Brief} */ other) => other.last_frame < first || other.first_frame > last;
  const near = editor.neighbours
    .filter((other) => mode === "merge" || boxOn(other, frame))
    .map((other) => ({ other, gap: distance(centre(other.ltwh[nearestRow(other, frame)]), centre(current.box)) }))
    .sort((a, b) => +apart(b.other) - +apart(a.other) || a.gap - b.gap)
    .map(({ other }) => other);
  const all = [...(mode === "merge" ? track.partners : []), ...near];
  editor.choices = all.filter((one, place) => all.findIndex(({ id }) => id === one.id) === place).slice(0, OFFERED);
  editor.setMode(editor.mode === mode ? "edit" : mode);
}

/** @param {Brief} other */
export function pick(other) {
  editor.edit(editor.mode === "swap" ? { kind: "swap", frame: editor.frame } : { kind: "merge" }, other);
}
