/**
 * A track's crops from near to far, each with its box.
 *
 * @import {Track} from "./types.js"
 */

import { getPicture } from "./api.js";
import { lookOf, nearestRow } from "./boxes.js";
import { DISTANT } from "./colours.js";
import { h } from "./dom.js";

const SCALE = 2;

/** @type {WeakMap<Track, Promise<ImageBitmap | null>>} */
const pictures = new WeakMap();

/** @param {Track} track */
export function stripPicture(track) {
  if (!pictures.has(track))
    pictures.set(
      track,
      getPicture(`/tracks/${track.id}/strip.png`).catch(() => null),
    );
  return pictures.get(track);
}

/** @param {Track} track @param {(frame: number) => unknown} [onPick] */
export async function strip(track, onPick) {
  const picture = await stripPicture(track);
  const crops = picture
    ? track.crops.frame.map((frame, place) => crop(track, picture, place, () => onPick?.(frame)))
    : [];
  return h("div", { className: "strip" }, ...crops);
}

/** @param {Track} track @param {ImageBitmap} picture @param {number} place @param {() => unknown} onclick */
function crop({ boxes, crops }, picture, place, onclick) {
  const [frame, side] = [crops.frame[place], picture.height * SCALE];
  const canvas = h("canvas", { width: side, height: side, title: `Frame ${frame}`, onclick });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.drawImage(picture, place * picture.height, 0, picture.height, picture.height, 0, 0, side, side);
  const row = nearestRow(boxes, frame);
  const [width, height] = boxes.ltwh[row].slice(2).map((length) => (length * side) / crops.side_px[place] + 4);
  const { colour, guess } = lookOf(boxes, row);
  Object.assign(context, { strokeStyle: colour, lineWidth: 3.5 }).setLineDash(guess ? [12, 7] : []);
  context.strokeRect((side - width) / 2, (side - height) / 2, width, height);
  if (boxes.label[row]) Object.assign(context, { fillStyle: DISTANT }).fillRect(0, side - 6, side, 6);
  return canvas;
}
