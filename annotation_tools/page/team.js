/**
 * The lead's page.
 *
 * @import {Scene} from "./types.js"
 * @typedef {object} Figures
 * @property {number} decided
 * @property {number} edits
 * @property {number} hours
 * @property {number | null} per_hour
 * @property {number} checks
 * @property {number} disputes
 * @property {number | null} identity
 * @property {number | null} distance_px
 * @typedef {Scene & Figures & {states: Record<string, number>}} SceneFigures
 */

import { call, get, session } from "./api.js";
import { badge, button, byId, counted, empty, faint, fill, h, percent, table, toast } from "./dom.js";
import { wanted } from "./feed.js";
import { settled } from "./outbox.js";
import { progressBar } from "./progress.js";

const WORK = ["Decided", "Edits", "Hours", "Tracks an hour", "Cross-checks", "Same vehicle", "Centres apart"];

/** @param {Figures} figures */
const work = ({ decided, edits, hours, per_hour, checks, disputes, identity, distance_px }) => [
  decided.toLocaleString("en"),
  edits.toLocaleString("en"),
  hours.toFixed(1),
  per_hour === null ? "–" : Math.round(per_hour).toLocaleString("en"),
  h("span", {}, `${checks}`, disputes > 0 && faint(` (${disputes} disputed)`)),
  identity === null ? "–" : percent(identity),
  distance_px === null ? "–" : `${distance_px.toFixed(2)} px`,
];

/** @param {SceneFigures} scene */
const sceneRow = (scene) => [
  scene.name,
  progressBar(scene.states),
  h("a", { href: `#maps/${scene.id}` }, badge(scene.map)),
  `${scene.clips.filter((clip) => clip.last_pass_by).length} of ${scene.clips.length}`,
  ...work(scene),
];

/** @param {{share: number, rounds: number}} policy */
function policyForm(policy) {
  const share = h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    value: +(policy.share * 100).toFixed(2),
    ariaLabel: "Share",
    required: true,
  });
  const rounds = h("input", {
    type: "number",
    min: 1,
    max: 5,
    value: policy.rounds,
    ariaLabel: "Rounds",
    required: true,
  });
  const form = h(
    "form",
    { className: "bar" },
    "Cross-check",
    share,
    "% of accepted tracks, for",
    rounds,
    "rounds",
    h("button", {}, "Save"),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    await call("PUT", "/policy", { share: share.valueAsNumber / 100, rounds: rounds.valueAsNumber });
    toast("Saved. It holds for tracks that are accepted from now on.");
  };
  return form;
}

function exportControls() {
  const outcome = h("span", { id: "export-outcome" });
  const start = async () => {
    element.disabled = true;
    try {
      await settled();
      const [words, url] = (await call("POST", "/exports")).message.split(/(https?:\/\/\S+)/);
      fill(outcome, words, url && h("a", { href: url, target: "_blank" }, "its page in Prefect"));
    } catch (error) {
      fill(outcome, h("span", { className: "bad" }, /** @type {Error} */ (error).message));
    }
    element.disabled = false;
  };
  const element = button("Export a release", start, undefined, "primary");
  return [outcome, element];
}

function openDisputes() {
  delete wanted.scene_id;
  delete wanted.clip_id;
  wanted.state = "disputed";
  location.hash = "review";
}

export const teamView = {
  element: "team",
  async enter() {
    if (!session.lead) {
      const back = button("Go to the queue", () => (location.hash = "review"));
      return fill(byId("team"), empty("Only a lead can see the team's figures", back));
    }
    /** @type {{people: (Figures & {name: string})[], scenes: SceneFigures[], policy: {share: number, rounds: number}}} */
    const { people, scenes, policy } = await get("/team");
    const total = (/** @type {string} */ state) => scenes.reduce((sum, scene) => sum + (scene.states[state] ?? 0), 0);
    const summary = `${counted(total("verified"), "verified track")}, ${total("candidate") + total("skipped")} to review, ${total("checking")} waiting for a cross-check`;
    const disputes = total("disputed") > 0 && button(`Settle ${counted(total("disputed"), "dispute")}`, openDisputes);
    fill(
      byId("team"),
      h("div", { className: "bar heading" }, h("h1", {}, "Team"), faint(summary), disputes, ...exportControls()),
      policyForm(policy),
      table(
        ["Person", ...WORK],
        people.map((person) => [person.name, ...work(person)]),
      ),
      table(["Scene", "Verified", "Map", "Last pass", ...WORK], scenes.map(sceneRow)),
    );
  },
};
