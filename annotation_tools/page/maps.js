/**
 * The map editor's controls.
 *
 * @import {Command} from "./keys.js"
 * @import {Point, Scene, Zone} from "./types.js"
 */

import { get, getPicture } from "./api.js";
import { colourOf } from "./colours.js";
import { badge, button, byId, counted, fill, h, note, options, percent, toast } from "./dom.js";
import { named } from "./filter.js";
import { commandButton } from "./keys.js";
import { deleteSelectedPoint, drawMap, fitMap, scene } from "./map_canvas.js";
import { drawing } from "./map_drawing.js";
import { onChangeOf } from "./updates.js";

const HINTS = [
  "Drag a point to move it. Click a boundary to add a point. The wheel zooms.",
  "Click along one edge of the road, then press Enter.",
  "Now click along the other edge, then press Enter.",
];

/** @param {Point[][] | null} sketch */
function setSketch(sketch) {
  Object.assign(scene, { sketch, selected: null });
  drawing.onChange();
}

function finishBoundary() {
  const [left, right] = scene.sketch ?? [];
  if ((right ?? left).length < 2) return toast("A boundary needs two points.");
  if (!right) return setSketch([left, []]);
  let number = drawing.zones.length + 1;
  while (drawing.zones.some((zone) => zone.name === `zone-${number}`)) number++;
  drawing.zones.push({
    name: `zone-${number}`,
    direction: 1,
    ramp: false,
    left,
    right,
    centreline: null,
    handles: { left, right },
  });
  setSketch(null);
  return drawing.commit();
}

/** @type {Command[]} */
export const mapCommands = [
  {
    keys: ["N"],
    label: "Add zone",
    help: "Draw a carriageway or ramp",
    run: () => setSketch([[]]),
    active: () => Boolean(scene.sketch),
  },
  {
    keys: ["Del", "Backspace"],
    label: "Delete point",
    help: "Delete the selected point",
    run: deleteSelectedPoint,
    enabled: () => scene.selected,
  },
  { keys: ["0"], label: "Fit", help: "Show the whole picture", run: fitMap },
  { keys: ["Ctrl+Z"], label: "Undo", help: "Go back a version", run: () => (setSketch(null), drawing.undo()) },
  {
    keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
    label: "Redo",
    help: "Go forward again",
    run: () => (setSketch(null), drawing.redo()),
  },
  { keys: ["Enter"], help: "Finish a boundary", run: finishBoundary, enabled: () => scene.sketch },
  { keys: ["Esc"], help: "Give up the new zone", run: () => setSketch(null) },
];
const buttons = mapCommands.filter(({ label }) => label).map((command) => commandButton(command));

/** @param {Zone} zone */
function zoneEntry(zone) {
  const change = (/** @type {Partial<Zone>} */ changes) => Object.assign(zone, changes) && drawing.commit();
  const name = h("input", { value: zone.name, ariaLabel: "Name", maxLength: 100 });
  const direction = h(
    "select",
    { ariaLabel: "Direction" },
    ...options(
      [
        [1, "Recedes"],
        [-1, "Approaches"],
      ],
      zone.direction,
    ),
  );
  const ramp = h("input", { type: "checkbox", checked: zone.ramp, onchange: () => change({ ramp: ramp.checked }) });
  name.onchange = () => {
    const text = name.value.trim();
    if (text && !drawing.zones.some((other) => other !== zone && other.name === text)) return change({ name: text });
    name.value = zone.name;
    return toast("Each zone needs a name of its own.");
  };
  direction.onchange = () => change({ direction: Number(direction.value) });
  const remove = button("Delete", () => {
    drawing.zones = drawing.zones.filter((other) => other !== zone);
    scene.selected = null;
    drawing.commit();
  });
  Object.assign(remove, { disabled: drawing.zones.length === 1, title: "A map keeps at least one zone" });
  const entry = h("li", {}, name, remove, direction, h("label", { className: "bar" }, ramp, "Ramp"));
  entry.style.boxShadow = `inset 3px 0 ${colourOf(zone)}`;
  return entry;
}

function findings() {
  const { check, zones } = drawing;
  if (!zones.length) return [note("remark", "This scene has no map yet. Add a zone for each carriageway.")];
  if (!check) return [];
  const crossed = new Set(check.crossings.map((crossing) => crossing.zones.join(" and ")));
  return [
    drawing.alignedTo !== null &&
      note("remark", "The camera has moved. This clip is shown as the map's camera would have seen it."),
    ...[...crossed].map((names) => note("fault", `Boundaries cross: ${names}`)),
    !crossed.size && note("fine", "No boundaries cross"),
    check.off_map.length > 0 && note("fault", `${counted(check.off_map.length, "track")} off the map`),
    check.wrong_way.length > 0 && note("doubt", `${counted(check.wrong_way.length, "track")} against the direction`),
    check.on_map !== null &&
      note(check.off_map.length ? "doubt" : "fine", `${percent(check.on_map)} of the tracks' points are on the map`),
  ];
}

function stateBadge() {
  const { stored, unsaved } = drawing;
  if (unsaved) return badge("disputed", "Unsaved");
  if (stored.approved_by) return badge("approved", `Approved by ${stored.approved_by}`);
  return stored.version
    ? badge("draft", stored.source === "proposed" ? "Proposal" : "Draft, saved")
    : badge("none", "None");
}

const listZones = onChangeOf(
  () => drawing.zones.flatMap((zone) => [zone, zone.direction]),
  () => fill(byId("zones"), ...drawing.zones.map(zoneEntry)),
);

drawing.onChange = () => {
  drawMap();
  listZones();
  fill(byId("map-checks"), ...findings());
  fill(byId("map-state"), stateBadge());
  byId("map-hint").textContent = HINTS[scene.sketch?.length ?? 0];
  byId("map-approve").disabled = !drawing.zones.length || Boolean(drawing.stored.approved_by && !drawing.unsaved);
  for (const { update } of buttons) update();
};

/** @param {ImageBitmap} picture @param {{size_px: Point, transform: number[][]}} aligned From the map to the picture. */
function inMapPixels(picture, { size_px, transform: [[a, c, e], [b, d, f]] }) {
  const canvas = new OffscreenCanvas(...size_px);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(new DOMMatrix([a, b, c, d, e, f]).inverse());
  context.drawImage(picture, 0, 0);
  return canvas.transferToImageBitmap();
}

/** @param {number} sceneId @param {number} clipId */
async function openClip(sceneId, clipId) {
  const path = `/clips/${clipId}`;
  const [clip, picture, { paths, aligned }] = await Promise.all([
    get(path),
    getPicture(`${path}/background.png`),
    get(`${path}/paths`),
  ]);
  const background = aligned ? inMapPixels(picture, aligned) : picture;
  Object.assign(scene, { background, paths, selected: null, sketch: null });
  await drawing.open(sceneId, clip, aligned?.version ?? null);
  fitMap();
}

fill(byId("map-tools"), ...buttons.map(({ element }) => element));
byId("map-approve").onclick = () => drawing.approve();
byId("map-scene").onchange = () => (location.hash = `maps/${byId("map-scene").value}`);
byId("map-clip").onchange = () => openClip(drawing.sceneId, Number(byId("map-clip").value));

export const mapsView = {
  element: "maps",
  commands: () => mapCommands,
  /** @param {number} [sceneId] */
  async enter(sceneId) {
    const scenes = /** @type {Scene[]} */ (await get("/scenes")).filter(({ clips }) => clips.length);
    const chosen = scenes.find(({ id }) => id === sceneId) ?? scenes.find(({ map }) => map !== "approved") ?? scenes[0];
    if (!chosen) return toast("There are no clips yet. Bring some in with `farlane ingest`.");
    fill(byId("map-scene"), ...options(named(scenes), chosen.id));
    const { clip_id: drawnOver } = await get(`/scenes/${chosen.id}/map`);
    fill(byId("map-clip"), ...options(named(chosen.clips), drawnOver));
    return openClip(chosen.id, Number(byId("map-clip").value));
  },
};
