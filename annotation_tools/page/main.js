/**
 * Starts the page, and sends each address and key to its view.
 *
 * @import {Command} from "./keys.js"
 * @typedef {object} View
 * @property {string} element The id of its `main`.
 * @property {string} [tab] Its tab, where that is not its own name.
 * @property {(id?: number) => unknown} enter
 * @property {() => void} [leave]
 * @property {() => Command[]} [commands]
 * @property {() => boolean} [locked] Whether keys are ignored for now.
 */

import { call, openSession, session } from "./api.js";
import { clipsView } from "./clips.js";
import { byId, toast } from "./dom.js";
import { toggleHelp } from "./help.js";
import { obey } from "./keys.js";
import { mapsView } from "./maps.js";
import { resume } from "./outbox.js";
import { lastPassView, reviewView } from "./review.js";
import { sheetView } from "./sheet.js";
import { teamView } from "./team.js";

/** @type {Record<string, View>} */
const VIEWS = {
  review: reviewView,
  sheet: sheetView,
  clips: clipsView,
  pass: lastPassView,
  maps: mapsView,
  team: teamView,
};
const TYPING = "input:not([type=checkbox]), select";

/** @type {View | undefined} */
let view;

function route() {
  const [name, id] = location.hash.slice(1).split("/");
  view?.leave?.();
  view = Object.hasOwn(VIEWS, name) ? VIEWS[name] : reviewView;
  const tab = `#${view.tab ?? view.element}`;
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view.element;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.getAttribute("href") === tab ? "page" : null;
  return view.enter(Number(id) || undefined);
}

addEventListener("keydown", (event) => {
  if (event.key === "F1") {
    event.preventDefault();
    return toggleHelp();
  }
  const field = /** @type {HTMLElement} */ (event.target);
  if (document.querySelector("dialog[open]") || field.closest("form")) return;
  if (field.matches(TYPING)) return ["Enter", "Escape"].includes(event.key) ? field.blur() : undefined;
  obey(view?.commands?.() ?? [], event, view?.locked?.());
});
// A control gives the keys back once it has been used, or the next Enter would press it again.
addEventListener("change", ({ target }) => target instanceof HTMLElement && !target.closest("form") && target.blur());
addEventListener(
  "click",
  ({ target, detail }) =>
    detail && target instanceof Element && /** @type {HTMLElement} */ (target.closest("button, a"))?.blur(),
);
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
byId("sign-out").onclick = () => call("DELETE", "/session").then(() => location.reload());

await openSession();
byId("person").textContent = session.name;
byId("team-link").hidden = !session.lead;
byId("sign-out").hidden = !session.signed_in;
await resume();
addEventListener("hashchange", route);
await route();
