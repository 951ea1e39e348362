/**
 * Fetches a clip's frames and the boxes on them, a few ahead of need, and keeps a bounded number.
 *
 * @import {Clip, Neighbour} from "./types.js"
 * @typedef {{clip: Clip, frame: number, picture: ImageBitmap | null, neighbours: Neighbour[]}} Shot
 */

import { get, request } from "./api.js";

const BLOCK_FRAMES = 10;
const BLOCKS_AHEAD = 3;
const KEPT_PIXELS = 60e6;
const FEWEST_BLOCKS = 2 * BLOCKS_AHEAD + 2;
const WINDOW_FRAMES = 100;
const WINDOW_FRESH_MS = 20_000;

/** The least recently used first. @type {Map<string, Promise<ImageBitmap[]>>} */
const blocks = new Map();
/** @type {Map<string, Promise<Neighbour[]>>} */
const windows = new Map();

/** A frame's picture and boxes, which only ever arrive together. @param {Clip} clip @param {number} frame @returns {Promise<Shot>} */
export async function shot(clip, frame) {
  const [pictures, neighbours] = await Promise.all([
    clip.problem ? null : block(clip, frame),
    neighboursAround(clip, frame),
  ]);
  return { clip, frame, picture: pictures && pictures[frame % BLOCK_FRAMES], neighbours };
}

/** One block after another, the nearest first. @param {Clip} clip @param {number} frame @param {number} direction */
export async function readAhead(clip, frame, direction) {
  for (let ahead = 1; ahead <= BLOCKS_AHEAD; ahead++) {
    const wanted = frame + direction * ahead * BLOCK_FRAMES;
    await shot(clip, Math.min(Math.max(wanted, 0), clip.frame_count - 1)).catch(() => {});
  }
}

export const forgetNeighbours = () => windows.clear();

/** @param {Clip} clip @param {number} frame */
function block(clip, frame) {
  const first = frame - (frame % BLOCK_FRAMES);
  const path = `/clips/${clip.id}/frames?first=${first}&count=${BLOCK_FRAMES}`;
  const pictures = blocks.get(path) ?? forgottenOnFailure(blocks, path, fetchBlock(clip, path));
  blocks.delete(path);
  blocks.set(path, pictures);
  const limit = Math.max(KEPT_PIXELS / (clip.width_px * clip.height_px * BLOCK_FRAMES), FEWEST_BLOCKS);
  for (const [oldest, unused] of blocks) {
    if (blocks.size <= limit) break;
    blocks.delete(oldest);
    unused.then((each) => each.forEach((picture) => picture.close())).catch(() => {});
  }
  return pictures;
}

/** The reply holds blue, green and red bytes, each frame as its difference from the one before. @param {Clip} clip @param {string} path */
async function fetchBlock(clip, path) {
  const changes = new Uint8Array(await (await request("GET", path)).arrayBuffer());
  const image = new ImageData(clip.width_px, clip.height_px);
  const wrapping = new Uint8Array(image.data.buffer);
  const pictures = [];
  for (let from = 0; from < changes.length; from += 3 * image.width * image.height) {
    addChanges(wrapping, changes, from);
    pictures.push(createImageBitmap(image));
  }
  return Promise.all(pictures);
}

/** @param {Uint8Array} rgba @param {Uint8Array} changes @param {number} from */
function addChanges(rgba, changes, from) {
  for (let to = 0; to < rgba.length; to += 4, from += 3) {
    rgba[to] += changes[from + 2];
    rgba[to + 1] += changes[from + 1];
    rgba[to + 2] += changes[from];
    rgba[to + 3] = 255;
  }
}

/** @param {Clip} clip @param {number} frame */
function neighboursAround(clip, frame) {
  const path = `/clips/${clip.id}/boxes?first=${frame - (frame % WINDOW_FRAMES)}&count=${WINDOW_FRAMES}`;
  if (!windows.has(path)) {
    windows.set(path, forgottenOnFailure(windows, path, get(path)));
    setTimeout(() => windows.delete(path), WINDOW_FRESH_MS);
  }
  return /** @type {Promise<Neighbour[]>} */ (windows.get(path));
}

/** @template T @param {Map<string, Promise<T>>} cache @param {string} key @param {Promise<T>} promise */
function forgottenOnFailure(cache, key, promise) {
  promise.catch(() => cache.delete(key));
  return promise;
}
