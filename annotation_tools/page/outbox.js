/**
 * Edits on their way to the server. Each is kept in the browser's storage until the server has confirmed it, and is
 * sent until then under one id, so that it survives a closed tab or a restart and takes effect once.
 *
 * @import {Action, Seen, Track} from "./types.js"
 * @typedef {{request_id: string, made: number, tracks: Seen[], action: Action, refusal?: string}} Edit
 * @typedef {(edit: Edit, changed: Track[]) => void} Listener
 */

import { ApiError, call, get, session } from "./api.js";
import { banner, byId, counted, toast } from "./dom.js";
import { coalesced } from "./updates.js";

const RETRY_MS = 1000;
const UNREACHABLE = [0, 502, 503, 504];
const DECISIONS = ["accept", "reject", "keep_first"];

/** @type {Edit[]} */
export const waiting = [];
/** @type {Set<Edit>} */
const refused = new Set();
/** The version that this person's own edit made of `id:version`. @type {Map<string, number>} */
const successors = new Map();
/** Told of each edit that leaves the outbox; `changed` is empty if it was refused. @type {Listener[]} */
export const listeners = [];
let obstacle = "";

const prefix = () => `farlane/${session.workspace}/${session.name}/`;
const remember = (/** @type {Edit} */ edit) => localStorage.setItem(prefix() + edit.request_id, JSON.stringify(edit));
const forget = (/** @type {Edit} */ edit) => localStorage.removeItem(prefix() + edit.request_id);

/** @param {Seen[]} tracks @param {Action} action */
export function send(tracks, action) {
  const made = performance.timeOrigin + performance.now();
  const edit = { request_id: crypto.randomUUID(), made, tracks: tracks.map(afterOwnEdits), action };
  remember(edit);
  waiting.push(edit);
  showState();
  return flush();
}

/** Takes up what an earlier visit left unsaved. */
export function resume() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  for (const edit of keys.map((key) => JSON.parse(localStorage[key])).sort((a, b) => a.made - b.made)) {
    if (edit.refusal) offerChoices(edit);
    else waiting.push(edit);
  }
  showState();
  return flush();
}

const flush = coalesced(async () => {
  while (waiting.length) {
    const edit = waiting[0];
    const changed = await deliver(edit);
    if (changed) {
      waiting.shift();
      for (const listener of listeners) listener(edit, changed);
    }
    showState();
    if (!changed) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
});

/** @param {Edit} edit @returns {Promise<Track[] | null>} Null if it has to be sent again. */
async function deliver(edit) {
  obstacle = "";
  try {
    const { versions, tracks } = await call("POST", "/edits", edit);
    for (const [id, version] of Object.entries(versions)) successors.set(`${id}:${version - 1}`, version);
    for (const later of waiting.slice(1)) remember(Object.assign(later, { tracks: later.tracks.map(afterOwnEdits) }));
    forget(edit);
    return tracks;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (UNREACHABLE.includes(error.status)) {
      obstacle = error.message;
      return null;
    }
    if (error.status === 409 || error.status >= 500) {
      remember(Object.assign(edit, { refusal: error.message }));
      offerChoices(edit);
    } else {
      forget(edit);
      toast(error.message);
    }
    return [];
  }
}

/** Only other people's changes are conflicts. @param {Seen} track @returns {Seen} */
function afterOwnEdits({ id, version }) {
  const next = successors.get(`${id}:${version}`);
  return next === undefined ? { id, version } : afterOwnEdits({ id, version: next });
}

/** A box can be put on the other person's version. A decision cannot: it is about what was on screen. @param {Edit} edit */
function offerChoices(edit) {
  const discard = () => {
    refused.delete(edit);
    forget(edit);
    showState();
  };
  const present = () => Promise.all(edit.tracks.map((track) => survivor(track.id)));
  const lookAgain = async () => {
    location.hash = `review/${(await present())[0].id}`;
    discard();
  };
  const apply = async () => {
    send(await present(), edit.action);
    discard();
  };
  refused.add(edit);
  /** @type {Record<string, () => unknown>} */
  const retry = DECISIONS.includes(edit.action.kind) ? { "Look again": lookAgain } : { "Apply it now": apply };
  banner(`${edit.refusal} Your edit (${edit.action.kind}) is not saved.`, { ...retry, Discard: discard });
}

/** The track, or the one that it was merged into. @param {number} id @returns {Promise<Track>} */
export async function survivor(id) {
  const track = await get(`/tracks/${id}`);
  return track.merged_into === null ? track : survivor(track.merged_into);
}

function showState() {
  const count = waiting.length + refused.size;
  byId("saved").textContent = count ? `${counted(count, "unsaved edit")}${obstacle && `. ${obstacle}`}` : "All saved";
  byId("saved").className = `${count ? "waiting" : ""} ${obstacle || refused.size ? "stuck" : ""}`;
}

/** Resolves once no edit is waiting. */
export const settled = flush;
