/**
 * The list of keys.
 *
 * @import {Command} from "./keys.js"
 */

import { commandsByTopic } from "./commands.js";
import { byId, fill, h } from "./dom.js";
import { mapCommands } from "./maps.js";
import { sheetCommands } from "./sheet.js";

/** Two keys are alternatives, of which one is shown. More are a family, as in "Shift+←→↑↓". @param {Command} command */
function line({ keys: [first, ...others], help }) {
  const family = others.length > 1 ? others.map((key) => key.at(-1)) : [];
  return h("p", {}, h("kbd", {}, first, ...family), help);
}

export const toggleHelp = () => (byId("help").open ? byId("help").close() : byId("help").showModal());

const topics = Object.entries({ ...commandsByTopic, "Contact sheet": sheetCommands, Maps: mapCommands });
const sections = topics.map(([topic, commands]) => h("section", {}, h("h2", {}, topic), ...commands.map(line)));
fill(byId("help"), h("h1", {}, "Keys"), h("div", {}, ...sections));
byId("show-help").onclick = byId("help").onclick = toggleHelp;
