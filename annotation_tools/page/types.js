/**
 * What the server sends.
 *
 * @typedef {[number, number]} Point
 * @typedef {[number, number, number, number]} Box Left, top, width and height, in the picture's pixels.
 *
 * @typedef {object} Boxes Columns, sorted by frame.
 * @property {number[]} frame
 * @property {Box[]} ltwh
 * @property {number[]} origin An index into ORIGINS.
 * @property {number[]} label 0 is observed, 1 distant.
 * @property {boolean[]} occluded
 * @property {number[]} score
 *
 * @typedef {object} Clip
 * @property {number} id
 * @property {string} name
 * @property {string} scene
 * @property {number} fps
 * @property {number} width_px
 * @property {number} height_px
 * @property {number} frame_count
 * @property {boolean} video False for labels that never had one.
 * @property {string | null} problem Why it has no pictures.
 *
 * @typedef {{id: number, version: number}} Seen A track, as it was when the person saw it.
 * @typedef {Seen & {number: number, state: string, first_frame: number, last_frame: number}} Brief
 * @typedef {Brief & {frame: number[], ltwh: Box[]}} Neighbour
 * @typedef {{first: string, second: string, identity: number, distance_px: number | null, disputed: boolean, rejected: boolean}} Check
 *
 * @typedef {object} Track
 * @property {number} id Unique in the workspace.
 * @property {number} version
 * @property {number} number Its id within the clip, which people and releases see.
 * @property {Clip} clip
 * @property {string} state
 * @property {string} vehicle_class
 * @property {number} doubt
 * @property {string[]} reasons
 * @property {string | null} comment
 * @property {boolean} recedes
 * @property {Brief[]} partners
 * @property {number | null} merged_into
 * @property {Check[]} checks
 * @property {{author: string, kind: string, made_at_s: number}[]} history
 * @property {Boxes} boxes
 * @property {Boxes | null} first_version What was accepted before a disputed cross-check.
 * @property {{frame: number[], side_px: number[]}} crops
 *
 * @typedef {{kind: string, [detail: string]: any}} Action
 * @typedef {{boxes: Boxes, sigma_px: number[], sources: string[]}} Proposal
 * @typedef {{frame: number[], ltwh: Box[]}} Movement
 * @typedef {{direction: number, left: Point[], right: Point[]}} Road
 * @typedef {{first_frame: number, status: string, zones: Road[]}} LaidMap
 * @typedef {Road & {name: string, ramp: boolean, centreline: Point[] | null, handles: {left: Point[], right: Point[]}}} Zone
 * @typedef {{id: number, name: string, seconds: number, video: boolean, last_pass_by: string | null}} ListedClip
 * @typedef {{id: number, name: string, map: string, clips: ListedClip[]}} Scene
 * @typedef {{scene_id?: number, clip_id?: number, state?: string, cleanest_first?: boolean}} Filter
 */
export {};
