/**
 * The colours that mean the same on every canvas. Each has six digits, so that two more can give it an opacity.
 *
 * @import {Road} from "./types.js"
 */

/** What a person places or picks, and the path that they are to judge. */
export const YELLOW = "#ffe14d";
/** What needs a look: uncovered movement, or the other version in a dispute. */
export const RED = "#ff7070";
export const DISTANT = "#ffb86b";
export const RECONSTRUCTED = "#ff9248";

/** @param {Road} road */
export const colourOf = ({ direction }) => (direction > 0 ? "#5aa2ff" : "#ff8fc7");
