/**
 * The head of the queue, under the open track's card.
 *
 * @import {Scene} from "./types.js"
 */

import { get, session } from "./api.js";
import { byId, faint, fill, h, percent } from "./dom.js";
import { editor } from "./editor.js";
import { beginQueue, select, wanted } from "./feed.js";
import { drawFilter } from "./filter.js";
import { listeners } from "./outbox.js";
import { coalesced } from "./updates.js";

const PAUSE_MS = 400;

/** @type {Map<number, string>} */
let clipNames = new Map();

export async function openQueueList() {
  /** @type {Scene[]} */
  const scenes = await get("/scenes");
  clipNames = new Map(scenes.flatMap((scene) => scene.clips.map((clip) => [clip.id, clip.name])));
  drawFilter(byId("queue-filter"), scenes, wanted, true, () => Promise.all([beginQueue(), refreshQueueList()]));
  refreshQueueList();
}

export const refreshQueueList = coalesced(async () => {
  const { tracks, total } = await get("/queue", wanted);
  byId("queue-total").textContent = total.toLocaleString("en");
  fill(byId("queue-list"), ...tracks.map(entry));
  markOpenTrack();
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
});

export function markOpenTrack() {
  for (const item of byId("queue-list").children) item.ariaCurrent = item.value === editor.track?.id ? "true" : null;
}

/** @param {{id: number, clip_id: number, track_id: number, state: string, doubt: number, reasons: string[], holder: string | null}} track */
function entry({ id, clip_id, track_id, state, doubt, reasons, holder }) {
  const taken = holder !== null && holder !== session.name;
  const about = taken ? `open with ${holder}` : state === "checking" ? "cross-check" : reasons.join(", ");
  const level = h(
    "span",
    { className: doubt >= 0.6 ? "bad" : doubt >= 0.25 ? "skipped" : "faint", title: "Doubt" },
    percent(doubt),
  );
  const name = h("span", {}, `Track ${track_id} `, faint(clipNames.get(clip_id) ?? ""));
  return h(
    "li",
    { value: id },
    h("a", { onclick: () => editor.busy || select(id) }, name, level, about && faint(about)),
  );
}

listeners.push(({ action }) => {
  if (action.kind !== "place" && !byId("review").hidden && !editor.movements) refreshQueueList();
});
