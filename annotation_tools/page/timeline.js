/**
 * The track along time: its origins, gaps, keyframes, occlusions and split. Without a track, the whole clip.
 *
 * @import {Boxes} from "./types.js"
 */

import { keyframes, lookOf, nearestRow, span } from "./boxes.js";
import { DISTANT, RED, YELLOW } from "./colours.js";
import { byId, clock } from "./dom.js";
import { editor } from "./editor.js";
import { cleared } from "./viewport.js";

const MARGIN_FRAMES = 25;
const TICK_STEPS = [5, 10, 25, 50, 100, 250, 500, 1500, 3000, 7500, 15000, 45000, 90000];
const TICK_SCREEN_PX = 70;
const [LABELS, ROWS, TICKS] = [4, 21, 39];

/** @type {HTMLCanvasElement} */
const canvas = byId("timeline");
let [first, last] = [0, 1];
let scrubbing = false;

const xOf = (/** @type {number} */ frame) => ((frame - first) / (last + 1 - first)) * canvas.clientWidth;

/** Stretches of consecutive frames with one value. @template T @param {Boxes} boxes @param {T[]} values */
function runs({ frame }, values) {
  /** @type {{from: number, to: number, value: T}[]} */
  const found = [];
  values.forEach((value, row) => {
    const run = found.at(-1);
    if (run?.value === value && run.to === frame[row]) run.to++;
    else found.push({ from: frame[row], to: frame[row] + 1, value });
  });
  return found;
}

export function drawTimeline() {
  const { track, proposal, playhead, frame } = editor;
  if (!playhead.shown) return;
  const { clip } = playhead.shown;
  if (!scrubbing) {
    const frames = track ? [frame, ...editor.versions.flatMap(span)] : [0, Infinity];
    first = Math.max(Math.min(...frames) - MARGIN_FRAMES, 0);
    last = Math.min(Math.max(...frames) + MARGIN_FRAMES, clip.frame_count - 1);
  }
  const context = cleared(canvas);
  /** @type {(colour: string, from: number, to: number, top: number, height: number) => void} */
  const band = (colour, from, to, top, height) => {
    context.fillStyle = colour;
    context.fillRect(xOf(from), top, Math.max(xOf(to) - xOf(from), 1), height);
  };
  /** @type {(colour: string, text: string, at: number, top: number) => void} */
  const write = (colour, text, at, top) =>
    Object.assign(context, { fillStyle: colour }).fillText(text, xOf(at) + 4, top + 11);

  band("#222933", first, last + 1, ROWS, 15);
  const step = TICK_STEPS.find((frames) => xOf(first + frames) >= TICK_SCREEN_PX) ?? last;
  for (let tick = Math.ceil(first / step) * step; tick <= last; tick += step) {
    band("#46526a", tick, tick, TICKS, 6);
    write("#94a0b2", track ? String(tick) : clock(tick / clip.fps), tick, TICKS);
  }
  for (const movement of editor.movements ?? []) band(RED, ...span(movement), track ? TICKS - 3 : ROWS, track ? 3 : 15);
  if (track) {
    const { boxes } = track;
    if (track.first_version) band(RED, ...span(track.first_version), TICKS - 3, 3);
    band("#5c2b30", ...span(boxes), ROWS, 15);
    for (const { from, to, value } of runs(boxes, boxes.label)) {
      band(value ? `${DISTANT}30` : "#ffffff18", from, to, LABELS, 15);
      if (xOf(to) - xOf(from) > 60) write(value ? DISTANT : "#e6eaf0", value ? "distant" : "observed", from, LABELS);
    }
    for (const rows of proposal ? [boxes, proposal.boxes] : [boxes]) {
      for (const { from, to } of runs(rows, rows.origin)) {
        const { colour, guess } = lookOf(rows, nearestRow(rows, from));
        band("#222933", from, to, ROWS, 15);
        band(colour, from, to, ROWS + (guess ? 5 : 0), guess ? 5 : 15);
      }
    }
    for (const { from, to, value } of runs(boxes, boxes.occluded)) if (value) band("#00000080", from, to, ROWS, 15);
    for (const key of [...keyframes(boxes), ...Object.keys(editor.clicks).map(Number)])
      diamond(context, xOf(key + 0.5));
  }
  context.fillStyle = "#fff";
  context.fillRect(xOf(frame + 0.5) - 1, 0, 2, canvas.clientHeight);
}

/** @param {CanvasRenderingContext2D} context @param {number} x */
function diamond(context, x) {
  const shape = new Path2D(`M${x} ${ROWS - 1.5} l7 9 l-7 9 l-7 -9 z`);
  Object.assign(context, { fillStyle: YELLOW, strokeStyle: "#0e1116" }).fill(shape);
  context.stroke(shape);
}

/** @param {PointerEvent} event */
const scrub = (event) =>
  editor.playhead.seek(Math.floor(first + (event.offsetX / canvas.clientWidth) * (last + 1 - first)));

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  scrubbing = true;
  scrub(event);
};
canvas.onpointermove = (event) => scrubbing && scrub(event);
canvas.onlostpointercapture = () => (scrubbing = false);
