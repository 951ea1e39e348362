"""The review API for scripts. It does what the page does, through the same routes."""

from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import quote
from uuid import uuid4

import httpx

from farlane.annotation_tools.routes.context import NAME_HEADER
from farlane.annotation_tools.views import Json
from farlane.storage.errors import FarlaneError


class ReviewClient:
    """`key` is a personal login. `name` is used where the workspace has no logins."""

    def __init__(self, url: str, *, name: str = "", key: str = "") -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {NAME_HEADER: quote(name)}
        self.http = httpx.Client(base_url=f"{url}/api", headers=headers, timeout=120, trust_env=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def call(self, method: str, path: str, body: object = None) -> Any:
        reply = self.http.request(method, path, json=body)
        if reply.is_client_error:
            raise FarlaneError(reply.json().get("message", reply.text))
        return reply.raise_for_status().json()

    def next(self, **wanted: object) -> Json | None:
        """Leases the most doubtful free track, by `scene_id`, `clip_id` and `state` if given."""
        tracks = self.call("POST", "/leases", {"take": 1, "wanted": wanted})["tracks"]
        return tracks[0] if tracks else None

    def track(self, track: int) -> Json:
        return self.call("GET", f"/tracks/{track}")

    def send(self, tracks: list[Json], kind: str, **details: object) -> Json:
        seen = [{"id": track["id"], "version": track["version"]} for track in tracks]
        request = {"request_id": uuid4().hex, "tracks": seen, "action": {"kind": kind, **details}}
        return self.call("POST", "/edits", request)

    def edit(self, track: Json, kind: str, **details: object) -> Json:
        """Returns the track as it then is."""
        changed = self.send([track], kind, **details)["tracks"]
        return changed[0] if changed else self.track(track["id"])

    def extend(self, track: Json, clicks: Mapping[int, tuple[float, float]] | None = None) -> Json:
        """Keeps the far-field proposal, bent through the vehicle's centre on some frames."""
        path = f"/tracks/{track['id']}/versions/{track['version']}/proposal"
        return self.edit(track, "extend", **self.call("POST", path, {"clicks": clicks or {}})["boxes"])

    def scenes(self) -> list[Json]:
        return self.call("GET", "/scenes")

    def approve_map(self, scene_id: int) -> None:
        version = self.call("GET", f"/scenes/{scene_id}/map")["version"]
        self.call("POST", f"/scenes/{scene_id}/map/approval", {"version": version})
