/**
 * The contact sheet: the least doubtful tracklets, accepted many at once.
 *
 * @import {Filter, Track} from "./types.js"
 */

import { get, getPicture, session } from "./api.js";
import { bottomCentre } from "./boxes.js";
import { YELLOW } from "./colours.js";
import { byId, counted, empty, faint, fill, h } from "./dom.js";
import { drawFilter } from "./filter.js";
import { lease } from "./leases.js";
import { send } from "./outbox.js";
import { strip } from "./strip.js";
import { Viewport } from "./viewport.js";

const BESIDE_STRIP_REM = 9.8;
const ABOVE_STRIP_REM = 3;
const TICKED_BELOW_DOUBT = 0.5;
const MOST_ROWS = 12;

/** @type {Filter} */
const wanted = { state: "candidate", cleanest_first: true };
/** @type {number[]} */
let passed = [];
/** Empty until every picture is there, so that nothing unseen can be accepted. @type {{track: Track, tick: HTMLInputElement}[]} */
let cards = [];
let loading = {};

const ticked = () => cards.filter(({ tick }) => tick.checked).map(({ track }) => track);

const storageKey = () => `farlane-unticked/${session.workspace}/${session.name}`;

/** Tracks that the person has found fault with, which must never come back ticked. @returns {number[]} */
const unticked = () => JSON.parse(localStorage.getItem(storageKey()) ?? "[]");

/** @param {Track} track @param {boolean} checked */
function rememberTick({ id }, checked) {
  const others = unticked().filter((other) => other !== id);
  localStorage.setItem(storageKey(), JSON.stringify(checked ? others : [...others, id]));
}

function drawButton() {
  const label = ticked().length || !cards.length ? `Accept ${counted(ticked().length, "track")}` : "Next sheet";
  fill(byId("sheet-accept"), label, h("kbd", {}, "Enter"));
  byId("sheet-accept").disabled = !cards.length;
}

/** As many as fit on the screen, in two columns of eight crops. */
function cardsThatFit() {
  const rem = parseFloat(getComputedStyle(document.body).fontSize);
  const { top, width } = byId("sheet-cards").getBoundingClientRect();
  const rowHeight = (width / 2 - BESIDE_STRIP_REM * rem) / 8 + ABOVE_STRIP_REM * rem;
  return 2 * Math.min(Math.max(Math.floor((innerHeight - top) / rowHeight), 1), MOST_ROWS);
}

function clear() {
  loading = {};
  cards = [];
  fill(byId("sheet-cards"));
  drawButton();
}

async function load() {
  clear();
  const turn = loading;
  const { tracks } = await lease(() => [], { take: cardsThatFit(), wanted, passed });
  if (turn !== loading) return;
  if (!tracks.length) fill(byId("sheet-cards"), empty("No more candidates here"));
  const drawn = await Promise.all(tracks.map(addCard));
  if (turn === loading) cards = drawn;
  drawButton();
}

/** @param {Track} track */
async function addCard(track) {
  const { clip } = track;
  const reasons = clip.video && clip.problem ? ["the recording cannot be read", ...track.reasons] : track.reasons;
  const tick = h("input", {
    type: "checkbox",
    checked: !reasons.length && track.doubt < TICKED_BELOW_DOUBT && !unticked().includes(track.id),
    onchange: () => {
      rememberTick(track, tick.checked);
      drawButton();
    },
  });
  const about = faint(`${track.vehicle_class} · ${clip.scene} / ${clip.name}`);
  const doubts = h("span", { className: "skipped" }, reasons.join(", "));
  const title = h(
    "div",
    { className: "bar" },
    tick,
    `Track ${track.number}`,
    doubts,
    about,
    h("a", { href: `#review/${track.id}` }, "Open"),
  );
  const [route, card] = [h("canvas"), h("label", { className: "sheet-card" })];
  card.append(route, title);
  byId("sheet-cards").append(card);
  const [crops, background, maps] = await Promise.all([
    strip(track),
    getPicture(`/clips/${clip.id}/background.png`),
    get(`/clips/${clip.id}/map`),
  ]);
  card.append(crops);
  tick.checked &&= crops.hasChildNodes();
  const view = new Viewport(route);
  view.fit(clip.width_px, clip.height_px);
  view.picture(background, clip.width_px, clip.height_px, true);
  for (const zone of maps[0]?.zones ?? []) view.road(zone, "70");
  view.line(track.boxes.ltwh.map(bottomCentre), { colour: YELLOW, width: 2, halo: true });
  return { track, tick };
}

function accept() {
  if (ticked().length) send(ticked(), { kind: "accept" });
  passed.push(...cards.filter(({ tick }) => !tick.checked).map(({ track }) => track.id));
  return load();
}

function begin() {
  passed = [];
  return load();
}

byId("sheet-accept").onclick = accept;

export const sheetCommands = [
  { keys: ["Enter"], help: "Accept the ticked tracks", run: accept, enabled: () => cards.length },
  { keys: ["Ctrl+Z"], help: "Undo your last edit", run: () => send([], { kind: "undo" }).then(begin) },
];

export const sheetView = {
  element: "sheet",
  commands: () => sheetCommands,
  leave: clear,
  enter: () =>
    Promise.all([
      get("/scenes").then((scenes) => drawFilter(byId("sheet-filter"), scenes, wanted, false, begin)),
      begin(),
    ]),
};
