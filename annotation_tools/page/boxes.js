/**
 * Looking things up in a track's columns.
 *
 * @import {Box, Boxes, Point} from "./types.js"
 */

import { RECONSTRUCTED, YELLOW } from "./colours.js";

/** In the order of the server's `Origin`. A guess is drawn dashed. */
export const ORIGINS = [
  { name: "detected", colour: "#43d17f", guess: false },
  { name: "followed", colour: "#3cd3f0", guess: false },
  { name: "keyframe", colour: YELLOW, guess: false },
  { name: "interpolated", colour: "#c79bff", guess: true },
  { name: "reconstructed", colour: RECONSTRUCTED, guess: true },
  { name: "imported", colour: "#7fb0ff", guess: false },
];
export const MANUAL = 2;
const INTERPOLATED = 3;
const SAMPLING_FRAMES = 12;

/**
 * How a row is drawn. The tracker looks a few times a second, so the rows between two looks keep their colour:
 * a box that changed colour five times a second would hide the long guesses, which are the ones that matter.
 * @param {Boxes} boxes @param {number} row
 */
export function lookOf({ origin }, row) {
  let [before, after] = [row, row];
  while (origin[before] === INTERPOLATED && after - before <= SAMPLING_FRAMES) before--;
  while (origin[after] === INTERPOLATED && after - before <= SAMPLING_FRAMES) after++;
  const sampled = after - before <= SAMPLING_FRAMES && [before, after].find((each) => origin[each] < MANUAL);
  return { ...ORIGINS[origin[row]], colour: ORIGINS[origin[typeof sampled === "number" ? sampled : row]].colour };
}

/** The row whose frame is nearest. @param {{frame: number[]}} boxes @param {number} frame */
export function nearestRow({ frame: frames }, frame) {
  let [low, high] = [0, frames.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (frames[middle] + frames[middle + 1] < 2 * frame) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {{frame: number[], ltwh: Box[]}} boxes @param {number} frame */
export function boxOn(boxes, frame) {
  const row = nearestRow(boxes, frame);
  return boxes.frame[row] === frame ? boxes.ltwh[row] : null;
}

/** @param {{frame: number[]}} boxes @returns {[number, number]} */
export const span = ({ frame }) => [frame[0], frame[frame.length - 1]];

/** @param {Boxes} boxes */
export const keyframes = (boxes) => boxes.frame.filter((_, row) => boxes.origin[row] === MANUAL);

/** The frames on which something changes: the ends, keyframes, the edges of gaps, and the split. @param {Boxes} boxes */
export function landmarks({ frame, origin, label }) {
  const edge = (/** @type {number} */ row) => frame[row - 1] !== frame[row] - 1 || frame[row + 1] !== frame[row] + 1;
  const split = (/** @type {number} */ row) => label[row] && !(label[row - 1] && label[row + 1]);
  return frame.filter((_, row) => origin[row] === MANUAL || edge(row) || split(row));
}

/** @param {Box} box @returns {Point} */
export const centre = ([left, top, width, height]) => [left + width / 2, top + height / 2];

/** @param {Box} box @returns {Point} */
export const bottomCentre = ([left, top, width, height]) => [left + width / 2, top + height];

/** @param {Point} one @param {Point} other */
export const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

/** @param {Point} one @param {Point} other @returns {Box} */
export const boxBetween = ([x, y], [u, v]) => [Math.min(x, u), Math.min(y, v), Math.abs(x - u), Math.abs(y - v)];

/** @param {Box} box @param {Point} point @param {number} margin */
export const holds = ([left, top, width, height], [x, y], margin) =>
  x >= left - margin && x <= left + width + margin && y >= top - margin && y <= top + height + margin;
