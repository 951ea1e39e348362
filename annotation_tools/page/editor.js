/**
 * What the editor has open. Its parts change this, call `changed()`, and draw themselves from it.
 *
 * @import {Action, Box, Boxes, Brief, LaidMap, Movement, Point, Proposal, Track} from "./types.js"
 * @import {Shot} from "./frames.js"
 * @typedef {"edit" | "draw" | "merge" | "swap" | "extend"} Mode
 */

import { MANUAL, nearestRow } from "./boxes.js";
import { send, waiting } from "./outbox.js";
import { Playhead } from "./playhead.js";

class Editor {
  /** Null during a last pass, until a track is picked or drawn. @type {Track | null} */
  track = null;
  /** @type {Mode} */
  mode = "edit";
  /** True from a decision until the next track is on show, when no key may act. */
  busy = false;
  /** Who else has this track open. */
  heldBy = "";
  /** @type {Proposal | null} */
  proposal = null;
  /** The vehicle's true centre by frame, through which the proposal is bent. @type {Record<number, Point>} */
  clicks = {};
  /** What a merge or swap can be done with, the likeliest first. @type {Brief[]} */
  choices = [];
  /** The box under the pointer during a drag. @type {Box | null} */
  dragged = null;
  /** @type {LaidMap[]} */
  maps = [];
  /** Set during a last pass. @type {Movement[] | null} */
  movements = null;
  /** Where the magnifier looks instead of at the track. @type {Point | null} */
  focus = null;
  /** The magnifier's zoom, once the person has chosen one. @type {number | null} */
  zoom = null;
  overlays = true;
  playhead = new Playhead(() => this.changed());
  /** @type {(() => void)[]} */
  watchers = [];

  get frame() {
    return this.playhead.shown?.frame ?? 0;
  }

  /** Whether the other track of a merge or swap is being chosen. */
  get picking() {
    return this.mode === "merge" || this.mode === "swap";
  }

  changed() {
    for (const watcher of this.watchers) watcher();
  }

  /** @param {Track | null} track @param {Shot} shot */
  open(track, shot) {
    if (shot.clip.id !== this.playhead.shown?.clip.id) this.maps = [];
    Object.assign(this, { track, heldBy: "", focus: null, zoom: null, dragged: null });
    this.playhead.start(shot);
    this.setMode("edit");
  }

  /** @param {Mode} mode */
  setMode(mode) {
    Object.assign(this, { mode, proposal: null, clicks: {} });
    this.changed();
  }

  /** @param {Action} action @param {Brief} [other] */
  edit(action, other) {
    this.playhead.hold();
    if (this.track) send(other ? [this.track, other] : [this.track], action);
    this.setMode("edit");
  }

  /**
   * The box on the frame shown, with what is not yet saved. Where the track has none it is the nearest, and `absent`.
   * @returns {{box: Box, origin: number, distant: boolean, occluded: boolean, absent: boolean, row: number, of: Boxes} | null}
   */
  get current() {
    const { track, frame, proposal } = this;
    if (!track) return null;
    const gap = (/** @type {Boxes} */ boxes) => Math.abs(boxes.frame[nearestRow(boxes, frame)] - frame);
    const of = proposal && gap(proposal.boxes) <= gap(track.boxes) ? proposal.boxes : track.boxes;
    const row = nearestRow(of, frame);
    const unsaved = waiting.findLast(
      ({ action, tracks }) => action.kind === "place" && action.frame === frame && tracks[0].id === track.id,
    );
    const placed = (this.mode === "edit" && this.dragged) || unsaved?.action.ltwh;
    const [box, origin] = placed ? [placed, MANUAL] : [of.ltwh[row], of.origin[row]];
    const absent = !placed && of.frame[row] !== frame;
    return { box, origin, distant: of.label[row] === 1, occluded: of.occluded[row], absent, row, of };
  }

  /** The open track's boxes, with those of its proposal or of the version that it is in dispute with. @returns {Boxes[]} */
  get versions() {
    return [this.track?.boxes, this.proposal?.boxes, this.track?.first_version].filter((boxes) => !!boxes);
  }

  /** The other tracks around the frame shown. */
  get neighbours() {
    return this.playhead.shown?.neighbours.filter((other) => other.id !== this.track?.id) ?? [];
  }
}

export const editor = new Editor();
