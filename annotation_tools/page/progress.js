/** A bar of how far review has come. */

import { faint, h } from "./dom.js";

const BANDS = ["verified", "checking", "disputed", "skipped"];

/** Rejected tracks need no more work, so they are left out. @param {Record<string, number>} [states] */
export function progressBar(states = {}) {
  const total = Object.values(states).reduce((sum, count) => sum + count, 0) - (states.rejected ?? 0);
  const bands = BANDS.map((state) => {
    const band = h("span", { className: state, title: `${states[state] ?? 0} ${state}` });
    band.style.width = `${(100 * (states[state] ?? 0)) / (total || 1)}%`;
    return band;
  });
  const text = h(
    "span",
    { className: "count" },
    (states.verified ?? 0).toLocaleString("en"),
    faint(` of ${total.toLocaleString("en")}`),
  );
  return h("span", {}, h("span", { className: "progress" }, ...bands), text);
}
