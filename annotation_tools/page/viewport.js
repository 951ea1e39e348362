/**
 * A canvas that shows part of a picture, and draws on it in the picture's pixels with lines of a fixed width.
 *
 * @import {Box, Point, Road} from "./types.js"
 * @typedef {{colour: string, width?: number, dash?: number[], halo?: boolean}} Pen
 */

import { colourOf } from "./colours.js";

const BLANK = "#484848";

/** Sizes a canvas to its place on screen and clears it. It is then drawn on in CSS pixels. @param {HTMLCanvasElement} canvas */
export function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  context.font = "11px system-ui, 'Liberation Sans', sans-serif";
  return context;
}

export class Viewport {
  /** Screen pixels to one of the picture's. */
  zoom = 1;
  /** The point of the picture in the middle of the canvas. @type {Point} */
  centre = [0, 0];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /** @param {number} width @param {number} height */
  fit(width, height) {
    this.zoom = Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
    this.centre = [width / 2, height / 2];
  }

  /** @param {Point} point @returns {Point} */
  toScreen([x, y]) {
    const { clientWidth, clientHeight } = this.canvas;
    return [(x - this.centre[0]) * this.zoom + clientWidth / 2, (y - this.centre[1]) * this.zoom + clientHeight / 2];
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointOf(event) {
    const [{ left, top }, [x, y]] = [this.canvas.getBoundingClientRect(), this.toScreen([0, 0])];
    return [(event.clientX - left - x) / this.zoom, (event.clientY - top - y) / this.zoom];
  }

  /** The part of the picture that is on show. @returns {Box} */
  get visible() {
    const [width, height] = [this.canvas.clientWidth / this.zoom, this.canvas.clientHeight / this.zoom];
    return [this.centre[0] - width / 2, this.centre[1] - height / 2, width, height];
  }

  /** Begins a drawing. @param {ImageBitmap | null} picture @param {number} width @param {number} height @param {boolean} smooth */
  picture(picture, width, height, smooth) {
    const context = cleared(this.canvas);
    const place = this.#onScreen([0, 0, width, height], 0);
    context.imageSmoothingEnabled = smooth;
    context.fillStyle = BLANK;
    if (picture) context.drawImage(picture, ...place);
    else context.fillRect(...place);
  }

  /** The line lies outside the box, so that it hides nothing of a 3 px vehicle. @param {Box} box @param {Pen} pen */
  box(box, pen) {
    this.context.beginPath();
    this.context.rect(...this.#onScreen(box, (pen.width ?? 1) / 2 + (pen.halo ? 1 : 0)));
    this.#stroke(pen);
  }

  /** Marks beyond a box's corners, where it can be gripped. @param {Box} box @param {string} colour */
  handles(box, colour) {
    const [left, top, width, height] = this.#onScreen(box, 6);
    this.context.fillStyle = colour;
    for (const x of [left, left + width]) {
      for (const y of [top, top + height]) this.context.fillRect(x - 2.5, y - 2.5, 5, 5);
    }
  }

  /** @param {Point[]} points @param {Pen} pen */
  line(points, pen) {
    this.#trace(points);
    this.#stroke(pen);
  }

  /** @param {Point} point @param {number} radius In screen pixels. @param {Pen} pen @param {string} [inside] */
  circle(point, radius, pen, inside) {
    this.context.beginPath();
    this.context.arc(...this.toScreen(point), radius, 0, 2 * Math.PI);
    this.context.fillStyle = inside ?? "transparent";
    this.context.fill();
    this.#stroke(pen);
  }

  /** @param {Road} road @param {string} opacity Two hexadecimal digits. */
  road(road, opacity) {
    const [{ left, right }, colour] = [road, colourOf(road)];
    const downwards = (/** @type {Point[]} */ line) => line[0][1] < line[line.length - 1][1];
    this.#trace([...left, ...(downwards(left) === downwards(right) ? right.toReversed() : right)]);
    this.context.fillStyle = `${colour}14`;
    this.context.fill();
    for (const line of [left, right]) this.line(line, { colour: colour + opacity, width: 1.5 });
  }

  /** Above a box. @param {Box} box @param {string} text @param {string} colour */
  label(box, text, colour) {
    const [x, y] = this.toScreen([box[0], box[1]]);
    this.context.fillStyle = "#000000a0";
    this.context.fillRect(x - 1, y - 17, this.context.measureText(text).width + 6, 14);
    this.context.fillStyle = colour;
    this.context.fillText(text, x + 2, y - 6);
  }

  /** @param {Box} box @param {number} margin @returns {Box} */
  #onScreen([left, top, width, height], margin) {
    const [x, y] = this.toScreen([left, top]);
    return [x - margin, y - margin, width * this.zoom + 2 * margin, height * this.zoom + 2 * margin];
  }

  /** @param {Point[]} points */
  #trace(points) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...this.toScreen(point));
  }

  /** @param {Pen} pen */
  #stroke({ colour, width = 1, dash = [], halo = false }) {
    this.context.setLineDash(dash);
    if (halo) Object.assign(this.context, { strokeStyle: "#00000080", lineWidth: width + 2 }).stroke();
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }
}
