/**
 * Commands: one table gives a view its keys, its buttons and its help.
 *
 * @typedef {object} Command
 * @property {string[]} keys As in "Ctrl+Shift+Z". The first is shown.
 * @property {string} help
 * @property {(event?: KeyboardEvent) => unknown} run
 * @property {string} [label] That of its button.
 * @property {boolean} [repeats] Whether it goes on while its key is held.
 * @property {() => unknown} [enabled]
 * @property {() => boolean} [active] Whether its mode is on.
 */

import { button } from "./dom.js";

/** @type {Record<string, string>} */
const NAMES = {
  " ": "Space",
  Delete: "Del",
  Escape: "Esc",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
};

/** A letter goes by its place on the keyboard where the key gives none: with Alt on a Mac, or in Cyrillic. @param {KeyboardEvent} event */
function keyName(event) {
  const foreign = /^Key/.test(event.code) && event.key.length === 1 && event.key > "~";
  const key = foreign ? event.code.slice(3) : (NAMES[event.key] ?? event.key);
  const sign = key.length === 1 && !/[a-z←→↑↓]/i.test(key);
  const control = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const held = [control && "Ctrl", !sign && event.altKey && "Alt", !sign && event.shiftKey && "Shift"];
  return [...held.filter(Boolean), key.length === 1 ? key.toUpperCase() : key].join("+");
}

/** @param {Command} command */
const isEnabled = (command) => !command.enabled || Boolean(command.enabled());

/** @param {Command[]} commands @param {KeyboardEvent} event @param {boolean} [locked] */
export function obey(commands, event, locked) {
  const bound = commands.filter((command) => command.keys.includes(keyName(event)));
  if (bound.length) event.preventDefault();
  const command = bound.find(isEnabled);
  if (command && !locked && (command.repeats || !event.repeat)) command.run(event);
}

/** Returns the button, and a function that brings it up to date. @param {Command} command @param {string} [className] */
export function commandButton(command, className) {
  const key = command.keys[0].includes("Ctrl") ? undefined : command.keys[0];
  const element = button(command.label ?? "", () => isEnabled(command) && command.run(), key, className);
  element.title = `${command.help} (${command.keys[0]})`;
  const update = () => {
    element.disabled = !isEnabled(command);
    if (command.active) element.ariaPressed = String(command.active());
  };
  return { element, update };
}
