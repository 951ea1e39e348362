/** The page's few building blocks. Text always goes in as text, never as markup. */

/** @typedef {Node | string | false | null | undefined} Child */

const TOAST_MS = 4500;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [properties]
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} id @returns {any} */
export const byId = (id) => document.getElementById(id);

/** @param {string} text */
export const faint = (text) => h("span", { className: "faint" }, text);

/** @param {string} state @param {string} [text] */
export const badge = (state, text = state) => h("span", { className: `badge ${state}` }, text);

/** @param {"fine" | "doubt" | "fault" | "remark" | "past"} tone @param {Child[]} text */
export const note = (tone, ...text) => h("li", { className: tone }, ...text);

/** Stands in for a view that has nothing to show. @param {string} title @param {Child[]} more */
export const empty = (title, ...more) => h("div", { className: "empty" }, h("h1", {}, title), ...more);

/** @param {string} label @param {() => unknown} onclick @param {string} [key] @param {string} [className] */
export const button = (label, onclick, key, className = "") =>
  h("button", { onclick, className }, label, key && h("kbd", {}, key));

/** @param {[string | number, string][]} choices Values and their labels. @param {unknown} [chosen] */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const head = h("tr", {}, ...headings.map((heading) => h("th", {}, heading)));
  return h("table", {}, head, ...rows.map((cells) => h("tr", {}, ...cells.map((cell) => h("td", {}, cell)))));
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} seconds */
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

/** A problem that stays until the person picks what to do. @param {string} text @param {Record<string, () => unknown>} choices */
export function banner(text, choices) {
  const element = h("div", { className: "banner bar", role: "alert" }, h("span", {}, text));
  for (const [label, choose] of Object.entries(choices)) {
    const chooseOnce = async () => {
      element.inert = true;
      try {
        await choose();
        element.remove();
      } finally {
        element.inert = false;
      }
    };
    element.append(button(label, chooseOnce));
  }
  byId("banners").append(element);
}
