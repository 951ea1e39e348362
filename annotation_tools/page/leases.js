/**
 * The tracks that this person holds. Requests go one after another, since each gives up all that it does not name.
 *
 * @import {Filter, Track} from "./types.js"
 */

import { call } from "./api.js";
import { waiting } from "./outbox.js";

const RENEW_MS = 45_000;
const MOST_PASSED = 2000;

/** @type {number[]} */
let held = [];
/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/**
 * Keeps some tracks, and takes `take` more from the queue. Tracks with unsaved edits are always kept.
 * @param {() => number[]} keep @param {{take?: number, wanted?: Filter, passed?: number[]}} [more]
 * @returns {Promise<{tracks: Track[], held: Record<number, string>}>} `held` names who has those that could not be kept.
 */
export function lease(keep, more = {}) {
  const reply = latest.then(async () => {
    const [kept, unsaved] = [keep(), waiting.flatMap((edit) => edit.tracks.map(({ id }) => id))];
    const passed = more.passed?.slice(-MOST_PASSED);
    const answer = await call("POST", "/leases", { keep: kept, unsaved, ...more, passed });
    held = [...kept, ...answer.tracks.map((/** @type {Track} */ track) => track.id)];
    return answer;
  });
  latest = reply.catch(() => {});
  return reply;
}

export const heldTracks = () => held;

setInterval(() => held.length && lease(heldTracks).catch(() => {}), RENEW_MS);
