"""Each request that an action on the page makes, on tracks that nobody has opened before."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.views import Json

ROUNDS = 5
SHEET_TRACKS = 24


class Lead(ReviewClient):
    def __init__(self, url: str) -> None:
        super().__init__(url, name="lead-1")
        self.seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[what].append(time.perf_counter() - start)

    def act(self, what: str, tracks: list[Json], kind: str, **details: object) -> list[Json]:
        with self.doing(what):
            return self.send(tracks, kind, **details)["tracks"]

    def ask(self, what: str, method: str, path: str, body: object = None) -> Json:
        with self.doing(what):
            return self.call(method, path, body)

    def take(self, count: int, **wanted: object) -> list[Json]:
        return self.call("POST", "/leases", {"take": count, "wanted": wanted})["tracks"]


def time_actions(url: str) -> dict[str, float]:
    """The median seconds of each."""
    with Lead(url) as lead:
        for _ in range(ROUNDS):
            (track,) = lead.take(1)
            _look(lead, track)
            _shape(lead, _extend(lead, track))
            _decide(lead)
            _draw_map(lead, track["clip"])
        return {what: median(seconds) for what, seconds in lead.seconds.items()}


def _look(lead: Lead, track: Json) -> None:
    clip, first = f"/clips/{track['clip_id']}", min(track["boxes"]["frame"][0], 80_000)
    lead.ask("List the queue", "GET", "/queue")
    lead.ask("Open a track", "GET", f"/tracks/{track['id']}")
    with lead.doing("Its strip of crops"):
        lead.http.get(f"/tracks/{track['id']}/strip.png").raise_for_status()
    with lead.doing("Jump to a frame that is not cached"):
        lead.http.get(f"{clip}/frames?first={first + 5000}&count=10").raise_for_status()
    lead.ask("Last pass over 10 s", "GET", f"{clip}/uncovered?first={first + 9000}&count=250")
    lead.ask("The lead's figures", "GET", "/team")


def _extend(lead: Lead, track: Json) -> Json:
    path = f"/tracks/{track['id']}/versions/{track['version']}/proposal"
    boxes = lead.ask("Far-field proposal, without a model", "POST", path, {"clicks": {}})["boxes"]
    bent = lead.ask("Bend it through a click", "POST", path, {"clicks": {boxes["frame"][-1]: boxes["ltwh"][-1][:2]}})
    return lead.act("Keep it", [track], "extend", **bent["boxes"])[0]


def _shape(lead: Lead, track: Json) -> None:
    first, box = track["boxes"]["frame"][0], [100, 120, 12, 10]
    for what, kind, details in [
        ("Move or resize a box", "place", {"frame": first + 20, "ltwh": box}),
        ("Move or resize a box", "place", {"frame": first + 60, "ltwh": box}),
        ("Interpolate, occlude, or remove a keyframe", "interpolate", {"frame": first + 40}),
        ("Interpolate, occlude, or remove a keyframe", "occlude", {"frame": first + 40}),
        ("Mark outside, or fill a gap", "outside", {"frame": first + 40}),
        ("Mark outside, or fill a gap", "fill", {"frame": first + 45}),
        ("Interpolate, occlude, or remove a keyframe", "unkey", {"frame": first + 20}),
        ("Set the distant split, an end or the class", "boundary", {"frame": first + 100}),
        ("Set the distant split, an end or the class", "trim", {"last": first + 280}),
        ("Set the distant split, an end or the class", "classify", {"vehicle_class": "van"}),
    ]:
        (track,) = lead.act(what, [track], kind, **details)
    (track, _) = lead.act("Merge", lead.act("Split", [track], "split", frame=first + 150), "merge")
    (other,) = lead.act("Draw a track", [], "draw", clip_id=track["clip_id"], frame=first, ltwh=box)
    lead.act("Swap ids", [track, lead.edit(other, "place", frame=first + 200, ltwh=box)], "swap", frame=first + 100)
    for kind in ("undo", "redo"):
        lead.act("Undo or redo", [], kind)


def _decide(lead: Lead) -> None:
    for kind in ("accept", "reject", "skip"):
        lead.act("Accept, reject or skip", lead.take(1), kind)
    with lead.doing(f"Open a contact sheet of {SHEET_TRACKS}, before its strips"):
        sheet = lead.take(SHEET_TRACKS, cleanest_first=True)
    lead.act("Accept the sheet", sheet, "accept")


def _draw_map(lead: Lead, clip: Json) -> None:
    own, scene = f"/clips/{clip['id']}", f"/scenes/{clip['scene_id']}/map"
    with lead.doing("Open the map editor"):
        shown, _ = lead.call("GET", scene), lead.call("GET", f"{own}/paths")
    drawing = {"version": shown["version"], "zones": shown["zones"]}
    lead.ask("Check a map while it is drawn", "POST", f"{own}/map-check", drawing)
    saved = lead.ask("Save or approve it", "PUT", f"{own}/map", drawing)
    lead.ask("Save or approve it", "POST", f"{scene}/approval", {"version": saved["version"]})
