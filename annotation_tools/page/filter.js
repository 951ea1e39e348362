/**
 * The lists that narrow the queue to a scene, a clip and a state.
 *
 * @import {Filter, Scene} from "./types.js"
 */

import { STATE_NAMES } from "./card.js";
import { fill, h, options } from "./dom.js";

/**
 * @param {Element} place @param {Scene[]} scenes @param {Filter} filter Changed in place.
 * @param {boolean} withState @param {() => unknown} onChange
 */
export function drawFilter(place, scenes, filter, withState, onChange) {
  /** @type {(ariaLabel: string, key: "scene_id" | "clip_id" | "state", choices: [string | number, string][]) => HTMLElement} */
  const list = (ariaLabel, key, choices) => {
    const select = h("select", { ariaLabel, disabled: choices.length === 1 }, ...options(choices, filter[key]));
    select.onchange = () => {
      if (key === "scene_id") delete filter.clip_id;
      if (select.selectedIndex) Object.assign(filter, { [key]: choices[select.selectedIndex][0] });
      else delete filter[key];
      drawFilter(place, scenes, filter, withState, onChange);
      onChange();
    };
    return select;
  };
  const clips = scenes.find((scene) => scene.id === filter.scene_id || scenes.length === 1)?.clips ?? [];
  fill(
    place,
    list("Scene", "scene_id", [["", "All scenes"], ...named(scenes)]),
    withState && list("State", "state", [["", "To do"], ...Object.entries(STATE_NAMES)]),
    list("Clip", "clip_id", [["", "All clips"], ...named(clips)]),
  );
}

/** @param {{id: number, name: string}[]} things @returns {[number, string][]} */
export const named = (things) => things.map(({ id, name }) => [id, name]);
