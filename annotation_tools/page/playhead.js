/**
 * Which frame is on show. `shown` changes only when a frame's picture and boxes are both there, and every edit goes
 * by `shown`, never by the frame that has been asked for.
 *
 * @import {Shot} from "./frames.js"
 */

import { readAhead, shot } from "./frames.js";
import { coalesced } from "./updates.js";

export class Playhead {
  /** @type {Shot | null} */
  shown = null;
  wanted = 0;
  speed = 1;
  /** @type {object | null} Stands for one run of playing. */
  playing = null;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** @param {Shot} first */
  start(first) {
    this.playing = null;
    this.shown = first;
    this.wanted = first.frame;
    readAhead(first.clip, first.frame, 1);
  }

  /** Stops, and drops any move that is under way, so that the picture stays put under an edit. */
  hold() {
    this.playing = null;
    this.wanted = this.shown?.frame ?? 0;
  }

  /** @param {number} frame */
  seek(frame) {
    this.playing = null;
    return this.#go(frame);
  }

  /** A key that is held down does not run ahead of the picture. @param {number} frames @param {boolean} held */
  step(frames, held) {
    return this.seek((held && this.shown ? this.shown.frame : this.wanted) + frames);
  }

  /** Fetches the boxes on this frame again. */
  async refresh() {
    const before = this.shown;
    const again = before && (await shot(before.clip, before.frame));
    if (this.shown !== before) return;
    this.shown = again;
    this.onChange();
  }

  /** Shows every frame, and waits for a late one rather than skipping it. @param {number} first @param {number} last */
  async play(first, last) {
    const run = (this.playing = {});
    let due = performance.now();
    try {
      for (let frame = first; frame <= last && this.playing === run && this.shown; frame++) {
        await this.#go(frame);
        const period = 1000 / (this.shown.clip.fps * this.speed);
        due = Math.max(due + period, performance.now() - period);
        await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      }
    } finally {
      if (this.playing === run) this.playing = null;
      this.onChange();
    }
  }

  /** @param {number} frame */
  #go(frame) {
    this.wanted = Math.min(Math.max(frame, 0), (this.shown?.clip.frame_count ?? 1) - 1);
    return this.#catchUp();
  }

  #catchUp = coalesced(async () => {
    const before = this.shown;
    if (!before || before.frame === this.wanted) return;
    const next = await shot(before.clip, this.wanted);
    const heldOrReplaced = this.shown?.frame === this.wanted || this.shown?.clip !== next.clip;
    if (heldOrReplaced) return;
    this.shown = next;
    this.onChange();
    if (next.frame === this.wanted) readAhead(next.clip, next.frame, Math.sign(next.frame - before.frame));
  });
}
