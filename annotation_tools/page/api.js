/** Requests to the review server, and signing in when it asks for that. */

import { byId } from "./dom.js";

export class ApiError extends Error {
  /** @param {number} status 0 if the server could not be reached. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {{name: string | null, lead: boolean, signed_in: boolean, workspace: string}} */
export const session = { name: null, lead: false, signed_in: false, workspace: "" };

/** @type {Promise<void> | null} */
let signingIn = null;

/** A request that needs a login waits for one. @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<Response>} */
export async function request(method, path, body) {
  const sent =
    body === undefined ? {} : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const reply = await fetch(`api${path}`, { method, ...sent }).catch(unreachable);
  if (reply.status === 401 && path !== "/session") {
    await (signingIn ??= signIn().finally(() => (signingIn = null)));
    return request(method, path, body);
  }
  if (!reply.ok) {
    const { message } = await reply.json().catch(() => ({}));
    throw new ApiError(reply.status, message ?? `The server failed (${reply.status}). Its log says why.`);
  }
  return reply;
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export const call = async (method, path, body) => (await request(method, path, body)).json().catch(unreachable);

/** @param {string} path @param {Record<string, any>} [query] */
export const get = (path, query) => call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

/** @param {string} path */
export const getPicture = async (path) => createImageBitmap(await (await request("GET", path)).blob());

export async function openSession() {
  Object.assign(session, await get("/session"));
  if (session.name === null) await signIn();
}

/** @returns {never} */
function unreachable() {
  throw new ApiError(0, "The server cannot be reached.");
}

/** @returns {Promise<void>} */
function signIn() {
  const dialog = byId("sign-in");
  dialog.onclose = () => dialog.showModal();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onsubmit = async (/** @type {Event} */ event) => {
      event.preventDefault();
      try {
        const { name } = await call("POST", "/session", { key: byId("key").value });
        // Unsaved edits belong to whoever made them, so another person starts afresh.
        if (name !== session.name) return location.reload();
        dialog.onclose = null;
        dialog.close();
        byId("key").value = byId("sign-in-problem").textContent = "";
        resolve();
      } catch (error) {
        byId("sign-in-problem").textContent = /** @type {Error} */ (error).message;
      }
    };
  });
}
