/** Two ways not to do the same work again. */

/** Wraps `work` so that calls made while it runs lead to one more run, not to many. @param {() => Promise<unknown>} work */
export function coalesced(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let again = false;
  return () => {
    again = true;
    return (running ??= (async () => {
      try {
        while (again) {
          again = false;
          await work();
        }
      } finally {
        running = null;
      }
    })());
  };
}

/** Calls `draw` only when one of the things that `read` returns is another. @param {() => unknown[]} read @param {() => unknown} draw */
export function onChangeOf(read, draw) {
  /** @type {unknown[]} */
  let before = [];
  return () => {
    const now = read();
    if (now.length !== before.length || now.some((value, place) => value !== before[place])) draw();
    before = now;
  };
}
