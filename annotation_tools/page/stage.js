/**
 * Draws the full view and the magnifier.
 *
 * @import {Shot} from "./frames.js"
 */

import { MANUAL, ORIGINS, bottomCentre, boxOn, centre, holds, lookOf, nearestRow } from "./boxes.js";
import { DISTANT, RECONSTRUCTED, RED, YELLOW } from "./colours.js";
import { byId } from "./dom.js";
import { editor } from "./editor.js";
import { Viewport } from "./viewport.js";

const ZOOMS = [2, 3, 4, 6, 8, 12, 16, 24, 32];
const HIGHEST_AUTOMATIC_ZOOM = 12;
const ZOOM_WITHOUT_TRACK = 6;
const BOX_SHARE = 0.3;
const LABELLED_FROM_SCREEN_PX = 30;
const SIGMAS_HOLDING_90_PERCENT = 2.15;
const MOVEMENT_SHOWN_FRAMES = 3;
const DASH = [5, 3];

export const full = new Viewport(byId("full"));
export const magnifier = new Viewport(byId("magnifier"));
let aimedFor = "";

/** @param {number} steps */
export function zoomBy(steps) {
  const larger = ZOOMS.find((zoom) => zoom > magnifier.zoom);
  editor.zoom = (steps > 0 ? larger : ZOOMS.findLast((zoom) => zoom < magnifier.zoom)) ?? magnifier.zoom;
  editor.changed();
}

export function drawStage() {
  const shot = editor.playhead.shown;
  if (!shot) return;
  const { width_px, height_px } = shot.clip;
  full.fit(width_px, height_px);
  aim(shot);
  full.picture(shot.picture, width_px, height_px, true);
  magnifier.picture(shot.picture, width_px, height_px, false);
  if (editor.overlays) {
    drawRoute();
    for (const view of [full, magnifier]) {
      drawOthers(view);
      drawTrack(view);
    }
    full.box(magnifier.visible, { colour: "#ffffff50", dash: [2, 3] });
  }
  byId("full-caption").textContent = shot.clip.problem ?? "";
  byId("zoom").textContent = [`${+magnifier.zoom.toFixed(1)}×`, ...describeBox()].join(" · ");
}

/** The magnifier moves with the frame, but not with an edit, so that the picture stays still under the pointer. @param {Shot} shot */
function aim({ clip, frame }) {
  const { current, track } = editor;
  const box = (current?.absent && track?.first_version && boxOn(track.first_version, frame)) || current?.box;
  const { clientWidth, clientHeight } = magnifier.canvas;
  const reason = [clip.id, track?.id, frame, editor.focus, Boolean(editor.proposal), clientWidth].join();
  if (reason !== aimedFor) {
    const fitting = box && BOX_SHARE * Math.min(clientWidth / box[2], clientHeight / box[3]);
    magnifier.centre = editor.focus ?? (box ? centre(box) : [clip.width_px / 2, clip.height_px / 2]);
    magnifier.zoom = fitting && !editor.focus ? fitting : ZOOM_WITHOUT_TRACK;
    magnifier.zoom = Math.min(Math.max(magnifier.zoom, full.zoom), HIGHEST_AUTOMATIC_ZOOM);
    aimedFor = reason;
  }
  magnifier.zoom = editor.zoom ?? magnifier.zoom;
}

function describeBox() {
  const { current } = editor;
  if (!current) return [];
  if (current.absent) return ["no box on this frame: drag the dotted one to add it"];
  const size = `${current.box[2].toFixed(2)} × ${current.box[3].toFixed(2)} px`;
  const state = [ORIGINS[current.origin].name, current.distant ? "distant" : "observed"];
  return [size, ...state, ...(current.occluded ? ["occluded"] : [])];
}

function drawRoute() {
  const laid = editor.maps.findLast((map) => map.first_frame <= editor.frame);
  for (const zone of laid?.zones ?? []) full.road(zone, "70");
  const { boxes, first_version } = editor.track ?? {};
  if (first_version) full.line(first_version.ltwh.map(bottomCentre), { colour: RED, width: 1.5 });
  for (const [label, colour] of ["#ffffffd0", DISTANT].entries()) {
    const rows = boxes?.ltwh.filter((_, row) => boxes.label[row] === label) ?? [];
    full.line(rows.map(bottomCentre), { colour, width: 1.5 });
  }
  if (editor.proposal)
    full.line(editor.proposal.boxes.ltwh.map(bottomCentre), { colour: RECONSTRUCTED, width: 1.5, dash: DASH });
}

/** @param {Viewport} view */
function drawOthers(view) {
  const own = editor.current?.box;
  for (const other of editor.neighbours) {
    const box = boxOn(other, editor.frame);
    if (!box) continue;
    const likely = (editor.picking ? editor.choices : (editor.track?.partners ?? [])).some(({ id }) => id === other.id);
    const colour = likely ? "#ff8fc7" : other.state === "verified" ? "#9fe0b9" : "#dfe6f0";
    view.box(box, { colour: `${colour}a0` });
    const hidesOwn = own && holds(own, [box[0], box[1]], LABELLED_FROM_SCREEN_PX / view.zoom);
    if (likely || (box[2] * view.zoom > LABELLED_FROM_SCREEN_PX && !hidesOwn))
      view.label(box, `${other.number}${other.state === "verified" ? " ✓" : ""}`, colour);
  }
  for (const movement of editor.movements ?? []) {
    const row = nearestRow(movement, editor.frame);
    if (Math.abs(movement.frame[row] - editor.frame) > MOVEMENT_SHOWN_FRAMES) continue;
    view.box(movement.ltwh[row], { colour: RED, width: 2, dash: [6, 3], halo: true });
  }
  const firstVersion = editor.track?.first_version && boxOn(editor.track.first_version, editor.frame);
  if (firstVersion) {
    view.box(firstVersion, { colour: RED, width: 1.5, halo: true });
    view.label(firstVersion, "first version", RED);
  }
}

/** @param {Viewport} view */
function drawTrack(view) {
  const { current, proposal, dragged, mode } = editor;
  if (mode === "draw" && dragged) view.box(dragged, { colour: YELLOW, width: 1.5, halo: true });
  if (!current) return;
  const look = current.origin === MANUAL ? ORIGINS[MANUAL] : lookOf(current.of, current.row);
  const [colour, guess] = [current.absent ? "#ffffff" : look.colour, look.guess];
  const dash = current.absent ? [3, 3] : guess ? DASH : [];
  view.box(current.box, { colour: current.occluded ? `${colour}90` : colour, width: 1.5, dash, halo: true });
  if (view === magnifier && mode === "edit" && !editor.playhead.playing) view.handles(current.box, colour);
  if (current.of === proposal?.boxes && !current.absent) {
    const radius = proposal.sigma_px[current.row] * SIGMAS_HOLDING_90_PERCENT * view.zoom;
    view.circle(centre(current.box), radius, { colour: `${RECONSTRUCTED}70` });
  }
}
