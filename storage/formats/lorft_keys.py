"""One of our own maps, in the keys and names that LoRFT's programs look for."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from farlane.storage.scene_map import RECEDES, Polyline, SceneMap

POINTS = 400
LENGTH_UNIT_PX = (1920, 1080)
"""The benchmark gives lengths in a picture of this size, whatever the size of its points."""


def as_lorft(scene: str, scene_map: SceneMap) -> dict[str, Any]:
    """Carriageways become `upstream` and `downstream`, and all ramps become fragments of the zone `ramp`."""
    to_unit = np.divide(LENGTH_UNIT_PX, scene_map.size_px)

    def entry(line: Polyline, zone: str, kind: str) -> dict[str, Any]:
        points = _dense(line)
        length = float(np.hypot(*np.diff(points * to_unit, axis=0).T).sum())
        label = kind if kind == "centerline" else f"{zone}:{kind}_id"
        keys = {"label": label, "zone": zone, "boundary_type": kind, "closed": False, "length": round(length, 6)}
        return {"points": points.tolist()} | keys

    fragments, centerlines, meta, used = defaultdict(list), {}, dict[str, Any](), Counter[str]()
    for zone in scene_map.zones:
        stream = "upstream" if zone.direction == RECEDES else "downstream"
        name = f"ramp_{stream}" if zone.ramp else stream
        used[name] += 1
        name += f"_{used[name]}" if used[name] > 1 else ""
        group = "ramp" if zone.ramp else name
        centerlines[name] = entry(zone.centreline, group, "centerline")
        for kind, line in (("left_boundary", zone.left), ("right_boundary", zone.right)):
            fragments[f"{group}:{kind}"].append(entry(line, group, kind))
        ids = {"left_boundary_id": 2 * len(meta) + 1, "right_boundary_id": 2 * len(meta) + 2}
        ramp = {"main_connect": stream if zone.ramp else None, "ramp_type": 1 if zone.ramp else None}
        meta.setdefault(group, {"name": group, "direction": zone.direction} | ids | ramp)
    boundaries = {
        f"{key}_frag{number}" if len(lines) > 1 else key: line
        for key, lines in fragments.items()
        for number, line in enumerate(lines)
    }
    return {
        "scene_name": scene,
        "boundaries": boundaries,
        "boundary_fragments": dict(fragments),
        "centerlines": centerlines,
        "zone_meta": meta,
        "image_size": list(scene_map.size_px),
    }


def _dense(line: Polyline) -> Any:
    """(POINTS, 2), evenly spaced along the line."""
    points = np.array(line)
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    at = np.linspace(0, along[-1], POINTS)
    return np.column_stack([np.interp(at, along, axis) for axis in points.T]).round(6)
