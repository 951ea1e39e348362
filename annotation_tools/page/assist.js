/**
 * Far-field proposals: asked for with one key, bent by clicks, and stored only when the person keeps them.
 *
 * @import {Point} from "./types.js"
 */

import { call } from "./api.js";
import { boxOn, span } from "./boxes.js";
import { toast } from "./dom.js";
import { editor } from "./editor.js";
import { settled } from "./outbox.js";
import { coalesced } from "./updates.js";

/** @type {Promise<unknown>} */
let bending = Promise.resolve();

const fetchProposal = coalesced(async () => {
  await settled();
  const { track, clicks } = editor;
  if (!track || editor.mode !== "extend") return;
  const proposal = await call("POST", `/tracks/${track.id}/versions/${track.version}/proposal`, { clicks });
  if (editor.clicks !== clicks) return;
  editor.proposal = proposal;
  editor.changed();
});

/** Goes to the proposal's far end, where it is likeliest to be wrong. */
export async function propose() {
  editor.focus = null;
  editor.setMode("extend");
  try {
    await fetchProposal();
  } catch (error) {
    editor.setMode("edit");
    throw error;
  }
  if (!editor.proposal || !editor.track) return;
  const [first, last] = span(editor.proposal.boxes);
  await editor.playhead.seek(first > editor.track.boxes.frame[0] ? last : first);
}

/** @param {Point} point The vehicle's true centre on the frame shown. */
export function bend(point) {
  if (!editor.proposal || !boxOn(editor.proposal.boxes, editor.frame))
    return toast("Go to a frame of the proposal first.");
  editor.clicks[editor.frame] = point;
  return (bending = fetchProposal());
}

export async function keepProposal() {
  await bending.catch(() => {});
  if (editor.proposal) editor.edit({ kind: "extend", ...editor.proposal.boxes });
}
