/**
 * A last pass over one clip, in the editor: lists the movement that no track covers.
 *
 * @import {Clip, Movement} from "./types.js"
 */

import { call, get } from "./api.js";
import { boxOn, centre, holds, span } from "./boxes.js";
import { byId, clock, counted, faint, fill, h, percent } from "./dom.js";
import { editor } from "./editor.js";
import { show } from "./feed.js";
import { shot } from "./frames.js";
import { listeners, settled } from "./outbox.js";

const SEARCH_FRAMES = 250;

/** @param {number} clipId */
export async function openLastPass(clipId) {
  byId("pass-done").disabled = true;
  /** @type {Movement[]} */
  const movements = (editor.movements = []);
  const left = () => editor.movements !== movements;
  /** @type {Clip} */
  const clip = await get(`/clips/${clipId}`);
  const start = await shot(clip, 0);
  if (left()) return;
  byId("pass-done").onclick = async () => {
    await settled();
    await call("POST", `/clips/${clip.id}/last-pass`);
    location.hash = "clips";
  };
  show(null, start);
  if (clip.problem) return drawList(clip, "no video");
  for (let first = 0; first < clip.frame_count; first += SEARCH_FRAMES) {
    drawList(clip, `searching, ${percent(first / clip.frame_count)}`);
    movements.push(...(await get(`/clips/${clip.id}/uncovered`, { first, count: SEARCH_FRAMES })));
    if (left()) return;
  }
  drawList(clip, "");
  byId("pass-done").disabled = false;
}

/** @param {Clip} clip @param {string} progress */
function drawList(clip, progress) {
  const movements = editor.movements ?? [];
  byId("pass-state").textContent = progress || counted(movements.length, "place");
  fill(byId("pass-list"), ...movements.map((movement) => entry(clip, movement)));
  editor.changed();
}

/** Goes to where the movement is largest, which is where it is easiest to draw. @param {Clip} clip @param {Movement} movement */
function entry(clip, movement) {
  const areas = movement.ltwh.map((box) => box[2] * box[3]);
  const row = areas.indexOf(Math.max(...areas));
  const [[first, last], box] = [span(movement), movement.ltwh[row]];
  const onclick = async () => {
    for (const other of byId("pass-list").children) other.ariaCurrent = other === item ? "true" : null;
    show(null, await shot(clip, movement.frame[row]));
    Object.assign(editor, { focus: centre(box) }).changed();
  };
  const size = faint(`${Math.round(box[2])} px wide`);
  const item = h(
    "li",
    {},
    h("a", { onclick }, h("span", {}, `${clock(first / clip.fps)} `, faint(`frames ${first}–${last}`)), size),
  );
  return item;
}

/** A place leaves the list once a track has been drawn over most of it. */
listeners.push((_, changed) => {
  const [{ movements }, clip] = [editor, editor.playhead.shown?.clip];
  if (!movements || !clip) return;
  for (const { boxes } of changed.filter(({ state }) => state !== "removed")) {
    const covered = (/** @type {Movement} */ { frame, ltwh }) =>
      frame.filter((each, row) => holds(boxOn(boxes, each) ?? [NaN, NaN, 0, 0], centre(ltwh[row]), 2)).length >
      frame.length / 2;
    movements.splice(0, Infinity, ...movements.filter((movement) => !covered(movement)));
  }
  if (!byId("pass-done").disabled) drawList(clip, "");
});
