"""Busy annotators: scripted ones that make the page's requests at the page's pace, and the page itself in Chromium."""

import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from threading import local
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from farlane.annotation_tools.routes.context import NAME_HEADER

FPS, BLOCK, BLOCKS_AHEAD, WINDOW = 25, 10, 3, 100
PLAYED, STEPPED_BACK, EDITS = 100, 50, 3
BETWEEN_EDITS_S = 0.3

IN_THE_PAGE = """async ([seconds, played, steppedBack]) => {
  const [{ editor }, { settled }] = [await import("/editor.js"), await import("/outbox.js")];
  const found = { edit_ms: [], next_ms: [], play_fps: [], step_fps: [] };
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const press = (key, repeat) =>
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, repeat, bubbles: true }));
  const waiting = new Set();
  editor.watchers.push(() => waiting.forEach((check) => check()));
  const until = (holds) => new Promise((resolve) => {
    const check = () => holds() && (waiting.delete(check), resolve());
    waiting.add(check);
    check();
  });
  const timed = async (work) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  const next = async () => {
    const { id } = editor.track;
    found.next_ms.push(await timed(async () => {
      press("Enter");
      await until(() => editor.track?.id !== id && !editor.busy);
      await new Promise(requestAnimationFrame);
    }));
  };
  await until(() => editor.track && !editor.busy);
  for (const end = performance.now() + 1000 * seconds; performance.now() < end; ) {
    const first = editor.frame;
    press(" ");
    found.play_fps.push((1000 * played) / (await timed(() => until(() => editor.frame >= first + played))));
    press(" ");
    await editor.playhead.seek(Math.floor(Math.random() * 89000) + 500);
    const from = editor.frame;
    const held = setInterval(() => press("d", true), 1000 / 30);
    found.step_fps.push((1000 * steppedBack) / (await timed(() => until(() => editor.frame <= from - steppedBack))));
    clearInterval(held);
    await editor.playhead.seek(first + 20);
    for (let edit = 0; edit < 3; edit++) {
      await pause(300);
      found.edit_ms.push(await timed(() => (press("ArrowRight"), settled())));
    }
    for (let glance = 0; glance < 4; glance++) {
      await next();
      await pause(1000);
    }
  }
  return found;
}"""


class ScriptedAnnotator:
    """Plays 4 s of each tracklet, steps 2 s back, makes three edits and accepts it, until the server is gone."""

    def __init__(self, url: str, name: str) -> None:
        self.address, self.name = urlsplit(url).netloc, name
        self.samples: dict[str, list[float]] = defaultdict(list)
        self.confirmed: dict[int, dict[str, Any]] = {}
        """By track: its latest confirmed version, and the boxes that were placed."""
        self.request_ids: list[str] = []
        self._own, self._fetching, self._frames = local(), ThreadPoolExecutor(2), ThreadPoolExecutor(1)
        self._windows: set[tuple[int, int]] = set()

    def work(self, delay_s: float) -> None:
        time.sleep(delay_s)
        with suppress(ConnectionError, HTTPException):
            track = self._take([])
            while True:
                upcoming = self._fetching.submit(self._take, [track["id"]])
                self._review(track)
                track = upcoming.result()

    def _review(self, track: dict[str, Any]) -> None:
        first = track["boxes"]["frame"][0]
        self._ask("GET", f"/clips/{track['clip_id']}/map")
        self._watch(track["clip_id"], range(first, first + PLAYED, BLOCK))
        self._watch(track["clip_id"], range(first - BLOCK, max(first - BLOCK - STEPPED_BACK, -1), -BLOCK))
        for frame in range(first + 20, first + 20 * (EDITS + 1), 20):
            time.sleep(BETWEEN_EDITS_S)
            self._edit(track, kind="place", frame=frame, ltwh=[100 + frame % 7 / 4, 120, 12, 10])
            self._fetching.submit(self._ask, "GET", f"/tracks/{track['id']}/strip.png")
        time.sleep(BETWEEN_EDITS_S)
        self._edit(track, kind="accept")
        self._windows.clear()
        self._fetching.submit(self._ask, "GET", "/queue")

    def _take(self, keep: list[int]) -> dict[str, Any]:
        start = time.perf_counter()
        (track,) = json.loads(self._ask("POST", "/leases", {"keep": keep, "take": 1}))["tracks"]
        self._block(track["clip_id"], track["boxes"]["frame"][0])
        self.samples["fetch_ms"].append(1000 * (time.perf_counter() - start))
        self._ask("GET", f"/tracks/{track['id']}/strip.png")
        return track

    def _watch(self, clip_id: int, frames: range) -> None:
        """The clock runs from the first block on, and stops whenever a block is late."""
        blocks = [self._frames.submit(self._block, clip_id, frame) for frame in frames[: BLOCKS_AHEAD + 1]]
        stalled_s = 0.0
        for place in range(len(frames)):
            start = time.perf_counter()
            blocks[place].result()
            stalled_s += time.perf_counter() - start if place else 0
            if len(blocks) < len(frames) and place:
                blocks.append(self._frames.submit(self._block, clip_id, frames[len(blocks)]))
            time.sleep(BLOCK / FPS)
        if frames:
            self.samples["fps"].append(len(frames) * BLOCK / (len(frames) * BLOCK / FPS + stalled_s))

    def _block(self, clip_id: int, frame: int) -> None:
        self._ask("GET", f"/clips/{clip_id}/frames?first={frame - frame % BLOCK}&count={BLOCK}")
        if (window := (clip_id, frame - frame % WINDOW)) not in self._windows:
            self._windows.add(window)
            self._ask("GET", f"/clips/{clip_id}/boxes?first={window[1]}&count={WINDOW}")

    def _edit(self, track: dict[str, Any], **action: Any) -> None:
        seen = {"id": track["id"], "version": track["version"]}
        request, start = {"request_id": uuid4().hex, "tracks": [seen], "action": action}, time.perf_counter()
        reply = self._ask("POST", "/edits", request)
        self.samples["edit_ms"].append(1000 * (time.perf_counter() - start))
        track["version"] = json.loads(reply)["versions"][str(track["id"])]
        self.request_ids.append(str(request["request_id"]))
        known = self.confirmed.setdefault(track["id"], {"placed": {}})
        known["version"] = track["version"]
        if action["kind"] == "place":
            known["placed"][action["frame"]] = action["ltwh"]

    def _ask(self, method: str, path: str, body: object = None) -> bytes:
        """With the standard library's client, which leaves the most of the machine to the server."""
        if not hasattr(self._own, "connection"):
            self._own.connection = HTTPConnection(self.address)
        headers = {NAME_HEADER: self.name, "Content-Type": "application/json", "Accept-Encoding": "gzip, zstd"}
        self._own.connection.request(method, f"/api{path}", body and json.dumps(body).encode(), headers)
        reply = self._own.connection.getresponse()
        data = reply.read()
        assert reply.status == 200, data
        return data
