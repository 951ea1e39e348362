/**
 * The list of clips, from which a last pass is begun.
 *
 * @import {Scene} from "./types.js"
 */

import { get } from "./api.js";
import { badge, button, byId, clock, faint, fill, h, table } from "./dom.js";
import { progressBar } from "./progress.js";

export const clipsView = {
  element: "clips",
  async enter() {
    /** @type {[Scene[], Record<number, Record<string, number>>]} */
    const [scenes, states] = await Promise.all([get("/scenes"), get("/progress")]);
    const rows = scenes.flatMap((scene) =>
      scene.clips.map((clip) => [
        h("span", {}, faint(`${scene.name} / `), clip.name),
        clock(clip.seconds),
        progressBar(states[clip.id]),
        clip.last_pass_by
          ? badge("verified", `Done by ${clip.last_pass_by}`)
          : badge("none", clip.video ? "To do" : "No video"),
        clip.video && button("Look for missed vehicles", () => (location.hash = `pass/${clip.id}`)),
      ]),
    );
    const about = faint("Once a clip's tracks are decided, look at the movement that none of them covers.");
    const heading = h("div", { className: "bar heading" }, h("h1", {}, "Last pass"), about);
    fill(byId("clips"), heading, table(["Clip", "Length", "Verified", "Last pass", ""], rows));
  },
};
