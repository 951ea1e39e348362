/**
 * The map that is being drawn. Each finished change is saved as a version, so undo reaches back past a restart.
 *
 * @import {Clip, Point, Zone} from "./types.js"
 * @typedef {{crossings: {zones: string[], point: Point}[], off_map: number[][], wrong_way: number[][], on_map: number | null}} MapCheck
 * @typedef {{version: number, zones: Zone[], source: string | null, approved_by: string | null}} MapVersion
 */

import { call, get } from "./api.js";
import { banner, toast } from "./dom.js";
import { coalesced } from "./updates.js";

class Drawing {
  sceneId = 0;
  /** @type {Clip | null} */
  clip = null;
  /** The version of the map into whose pixels the clip has been moved, if it has. @type {number | null} */
  alignedTo = null;
  /** @type {Zone[]} */
  zones = [];
  /** The newest version on the server. @type {MapVersion} */
  stored = { version: 0, zones: [], source: null, approved_by: null };
  unsaved = false;
  /** @type {MapCheck | null} */
  check = null;
  onChange = () => {};
  /** The versions that undos have gone back through; the last is the one on show. @type {number[]} */
  #undone = [];
  #saving = Promise.resolve();

  /** @param {number} sceneId @param {Clip} clip @param {number | null} alignedTo */
  async open(sceneId, clip, alignedTo) {
    await this.#saving;
    this.stored = await get(`/scenes/${sceneId}/map`);
    Object.assign(this, { sceneId, clip, alignedTo, zones: this.stored.zones, unsaved: false, check: null });
    this.#undone = [];
    this.changed();
  }

  /** While a change is being made. */
  changed() {
    this.onChange();
    this.#recheck();
  }

  /** Once it is made. */
  commit() {
    this.#undone = [];
    return this.#store();
  }

  async approve() {
    await this.#saving;
    if (this.unsaved) return;
    this.stored = await call("POST", `/scenes/${this.sceneId}/map/approval`, { version: this.stored.version });
    this.onChange();
  }

  async undo() {
    await this.#saving;
    const shown = this.#undone.at(-1) ?? this.stored.version;
    const outline = (/** @type {Zone[]} */ zones) =>
      JSON.stringify(zones.map(({ name, direction, ramp, left, right }) => [name, direction, ramp, left, right]));
    for (let version = shown - 1; version > 0; version--) {
      const { zones } = await get(`/scenes/${this.sceneId}/map`, { version });
      if (outline(zones) === outline(this.zones)) continue;
      this.#undone.push(...(this.#undone.length ? [] : [shown]), version);
      this.zones = zones;
      return this.#store();
    }
    return toast("There is nothing to undo.");
  }

  async redo() {
    if (this.#undone.length < 2) return toast("There is nothing to redo.");
    this.#undone.pop();
    this.zones = (await get(`/scenes/${this.sceneId}/map`, { version: this.#undone.at(-1) })).zones;
    return this.#store();
  }

  #store() {
    this.unsaved = true;
    this.changed();
    return (this.#saving = this.#save());
  }

  get #body() {
    return { version: this.stored.version, zones: this.zones, aligned_to: this.alignedTo };
  }

  #recheck = coalesced(async () => {
    this.check = this.zones.length
      ? await call("POST", `/clips/${this.clip?.id}/map-check`, this.#body).catch(() => null)
      : null;
    this.onChange();
  });

  #save = coalesced(async () => {
    const { sceneId, clip, alignedTo, zones } = this;
    if (!clip) return;
    try {
      const sent = JSON.stringify(zones);
      this.stored = await call("PUT", `/clips/${clip.id}/map`, this.#body);
      this.unsaved = sent !== JSON.stringify(this.zones);
    } catch (error) {
      banner(`${/** @type {Error} */ (error).message} Your change to the map is not saved.`, {
        "Save mine": () => this.open(sceneId, clip, alignedTo).then(() => Object.assign(this, { zones }).commit()),
        Discard: () => this.open(sceneId, clip, alignedTo),
      });
    }
    this.onChange();
  });
}

export const drawing = new Drawing();
