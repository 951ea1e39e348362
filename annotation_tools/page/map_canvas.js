/**
 * The map editor's picture: draws the map over a clip's background and tracks, and moves its points with the mouse.
 *
 * @import {Point, Zone} from "./types.js"
 * @typedef {{zone: Zone, side: "left" | "right", place: number}} Handle
 */

import { distance } from "./boxes.js";
import { YELLOW, colourOf } from "./colours.js";
import { byId, toast } from "./dom.js";
import { drawing } from "./map_drawing.js";
import { Viewport } from "./viewport.js";

const REACH_SCREEN_PX = 8;
const WHEEL_STEP = 1.25;
const SIDES = /** @type {const} */ (["left", "right"]);

export const view = new Viewport(byId("map"));
export const scene = {
  /** @type {ImageBitmap | null} */
  background: null,
  /** @type {{number: number, points: Point[]}[]} */
  paths: [],
  /** @type {Handle | null} */
  selected: null,
  /** The boundaries so far of a zone that is being added. @type {Point[][] | null} */
  sketch: null,
};

/** With a margin, since boundaries run to the picture's edge and beyond. */
export function fitMap() {
  if (!scene.background) return;
  view.fit(scene.background.width, scene.background.height);
  view.zoom *= 0.94;
  drawMap();
}

export function drawMap() {
  const [{ zones, check }, { background }] = [drawing, scene];
  if (!background) return;
  view.picture(background, background.width, background.height, true);
  const among = (/** @type {number[][]=} */ tracks, number = 0) => tracks?.some(([, id]) => id === number);
  for (const { number, points } of scene.paths) {
    const fault = among(check?.off_map, number) ? "#ff5050" : among(check?.wrong_way, number) && "#f5b544";
    view.line(points, fault ? { colour: fault, width: 1.5 } : { colour: "#ffffff70" });
  }
  for (const zone of zones) {
    view.road(zone, "ff");
    drawArrow(zone);
  }
  for (const { zone, side, place } of handles()) {
    const chosen = scene.selected?.zone === zone && scene.selected.side === side && scene.selected.place === place;
    view.circle(zone.handles[side][place], chosen ? 6 : 4, { colour: "#000" }, chosen ? YELLOW : colourOf(zone));
  }
  for (const line of scene.sketch ?? []) {
    view.line(line, { colour: YELLOW, width: 2, halo: true });
    for (const point of line) view.circle(point, 4, { colour: "#000" }, YELLOW);
  }
  for (const { point } of check?.crossings ?? []) view.circle(point, 12, { colour: "#ff5050", width: 3, halo: true });
}

/** Midway along the zone, pointing the way that its traffic goes. @param {Zone} zone */
function drawArrow(zone) {
  const [near, far] = [Math.max, Math.min].map((extreme) => {
    const [a, b] = SIDES.map((side) =>
      zone[side].reduce((best, point) => (extreme(best[1], point[1]) === point[1] ? point : best)),
    );
    return [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  });
  const [x, y] = [0, 1].map((axis) => 0.7 * near[axis] + 0.3 * far[axis]);
  const heading = Math.atan2((far[1] - near[1]) * zone.direction, (far[0] - near[0]) * zone.direction);
  /** @type {(turn: number) => Point} */
  const behind = (turn) => [
    x - (Math.cos(heading + turn) * 20) / view.zoom,
    y - (Math.sin(heading + turn) * 20) / view.zoom,
  ];
  view.line([behind(0.6), [x, y], behind(-0.6)], { colour: colourOf(zone), width: 4, halo: true });
}

/** @returns {Handle[]} */
const handles = () =>
  drawing.zones.flatMap((zone) =>
    SIDES.flatMap((side) => zone.handles[side].map((_, place) => ({ zone, side, place }))),
  );

/** @param {Point} point @param {(handle: Handle) => Point | undefined} placeOf */
function nearest(point, placeOf) {
  const gaps = handles().map((handle) => ({ handle, gap: distance(placeOf(handle) ?? [Infinity, 0], point) }));
  return gaps.filter(({ gap }) => gap * view.zoom <= REACH_SCREEN_PX).sort((a, b) => a.gap - b.gap)[0]?.handle;
}

const handleAt = (/** @type {Point} */ point) => nearest(point, ({ zone, side, place }) => zone.handles[side][place]);

/** The handle that ends the stretch of boundary under the point. @param {Point} point */
const stretchAt = (point) =>
  nearest(point, ({ zone, side, place }) => {
    if (!place) return undefined;
    const [[x, y], [u, v]] = zone.handles[side].slice(place - 1, place + 1);
    const along = ((point[0] - x) * (u - x) + (point[1] - y) * (v - y)) / ((u - x) ** 2 + (v - y) ** 2);
    return along > 0 && along < 1 ? [x + along * (u - x), y + along * (v - y)] : undefined;
  });

/** A boundary keeps all of its points until it is touched, and is then its handles. @param {Handle} handle @param {number} removed @param {Point[]} added */
function splice({ zone, side, place }, removed, ...added) {
  zone[side] = zone.handles[side] = zone.handles[side].toSpliced(place, removed, ...added);
  zone.centreline = null;
  drawing.changed();
}

export function deleteSelectedPoint() {
  const handle = scene.selected;
  if (!handle) return;
  if (handle.zone.handles[handle.side].length <= 2) return toast("A boundary needs two points.");
  scene.selected = null;
  splice(handle, 1);
  drawing.commit();
}

view.canvas.onpointerdown = (down) => {
  const start = view.pointOf(down);
  if (down.button !== 0) return;
  if (scene.sketch) {
    scene.sketch.at(-1)?.push(start);
    return drawing.onChange();
  }
  const existing = handleAt(start);
  const handle = (scene.selected = existing ?? stretchAt(start) ?? null);
  let changed = Boolean(handle && !existing);
  if (handle && changed) splice(handle, 0, start);
  drawing.onChange();
  view.canvas.setPointerCapture(down.pointerId);
  view.canvas.onpointermove = (event) => {
    const point = view.pointOf(event);
    if (!handle) view.centre = [view.centre[0] + start[0] - point[0], view.centre[1] + start[1] - point[1]];
    else if ((changed ||= distance(point, start) * view.zoom > 2)) splice(handle, 1, point);
    drawMap();
  };
  view.canvas.onlostpointercapture = () => {
    view.canvas.onpointermove = null;
    if (changed) drawing.commit();
  };
};

view.canvas.onmousemove = (event) => {
  const point = view.pointOf(event);
  view.canvas.style.cursor = scene.sketch ? "crosshair" : handleAt(point) ? "move" : stretchAt(point) ? "copy" : "grab";
};

view.canvas.onwheel = (event) => {
  event.preventDefault();
  const before = view.pointOf(event);
  view.zoom = Math.min(Math.max(view.zoom * WHEEL_STEP ** -Math.sign(event.deltaY), 0.1), 40);
  const after = view.pointOf(event);
  view.centre = [view.centre[0] + before[0] - after[0], view.centre[1] + before[1] - after[1]];
  drawMap();
};

new ResizeObserver(fitMap).observe(view.canvas);
