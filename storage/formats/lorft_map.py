"""Reads and writes LoRFT's map files.

Their zones are not quite ours: one `ramp` may be two ramps, as separate fragments or as one line that runs up one
side of the road and down the other. So a map read from such a file keeps the file's own keys in its provenance, with
each list of points replaced by the names of the lines that now hold them, and is written back exactly as it came.
"""

import json
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt

from farlane.storage.errors import FarlaneError
from farlane.storage.formats.documents import faults_in, read_json
from farlane.storage.formats.lorft_keys import as_lorft
from farlane.storage.scene_map import Polyline, SceneMap, Zone

SIDES = ("left", "right", "centreline")
HAIRPIN_DEPTH = 0.5
"""A ramp's line is two lines joined if both its ends lie below its top by this share of its height."""


class _Keys(BaseModel):
    model_config = ConfigDict(extra="allow")


class _Line(_Keys):
    points: Polyline
    zone: str


class _Meta(_Keys):
    direction: Literal[1, -1]


class _File(_Keys):
    boundaries: dict[str, _Line]
    boundary_fragments: dict[str, list[_Line]] = {}
    centerlines: dict[str, _Line]
    zone_meta: dict[str, _Meta]
    image_size: tuple[PositiveInt, PositiveInt]
    farlane: SceneMap | None = None
    """In our own exports: the map that the other keys were made from."""


def read_lorft_map(path: Path) -> SceneMap:
    file = read_json(path, _File)
    document = file.model_dump(mode="json", exclude_unset=True, exclude={"farlane"})
    if file.farlane and as_lorft(str(document.get("scene_name")), file.farlane) == document:
        return file.farlane
    with faults_in(path):
        names = sorted(file.centerlines, key=lambda name: (name.startswith("ramp"), name != "upstream", name))
        zones = [zone for name in names for zone in _zones(name, file, path)]
        zones = [_with_own_direction(zone, zones) for zone in zones]
        kept = {"keys": _with_points(document, zones, _line_names), "zones_sha256": _digest(zones)}
        return SceneMap(size_px=file.image_size, zones=zones, source="imported", provenance={"lorft": kept})


def _zones(name: str, file: _File, path: Path) -> list[Zone]:
    """The zone around one centreline, between the two of its zone's boundaries that it lies midway between."""
    centre = file.centerlines[name]
    left, right = (
        [line.points for key, line in file.boundaries.items() if key.startswith(f"{centre.zone}:{side}_boundary")]
        for side in ("left", "right")
    )
    if not (left and right and centre.zone in file.zone_meta):
        raise FarlaneError(f"{path}: zone '{centre.zone}' needs a left and a right boundary, and its zone_meta.")
    middle = np.mean(centre.points, 0)
    pair = min(product(left, right), key=lambda pair: sum(np.hypot(*(np.mean(line, 0) - middle)) for line in pair))
    lines, ramp = [*pair, centre.points], centre.zone.startswith("ramp")
    parts = {name: lines}
    if ramp and all(map(_is_hairpin, lines)):
        first, second = zip(*map(_halves, lines), strict=True)
        parts = {f"{name}_1": list(first), f"{name}_2": list(second)}
    direction = file.zone_meta[centre.zone].direction
    return [
        Zone(name=part, direction=direction, ramp=ramp, **dict(zip(SIDES, lines, strict=True)))
        for part, lines in parts.items()
    ]


def _is_hairpin(line: Polyline) -> bool:
    y = np.array(line)[:, 1]
    return len(line) > 4 and bool(min(y[0], y[-1]) - y.min() > HAIRPIN_DEPTH * np.ptp(y))


def _halves(line: Polyline) -> tuple[Polyline, Polyline]:
    """Cut where the line jumps across the road, or else at its top. The half on the picture's left comes first."""
    points = np.array(line)
    steps = np.hypot(*np.diff(points, axis=0).T)
    jumps = steps.max() > 5 * np.median(steps)
    cut = int(np.clip(steps.argmax() + 1 if jumps else points[:, 1].argmin(), 2, len(line) - 2))
    return (line[:cut], line[cut:]) if line[0][0] < line[-1][0] else (line[cut:], line[:cut])


def _with_own_direction(zone: Zone, zones: list[Zone]) -> Zone:
    """Two ramps share one direction in the file. Each takes that of the carriageway beside it."""
    roads = [other for other in zones if not other.ramp]
    if not (zone.ramp and roads and len(zones) - len(roads) > 1):
        return zone
    points = np.array(zone.centreline)[:: len(zone.centreline) // 20 + 1, None]
    beside = min(roads, key=lambda road: np.linalg.norm(points - np.array(road.centreline), axis=-1).min(1).mean())
    return zone.model_copy(update={"direction": beside.direction})


def _digest(zones: list[Zone]) -> str:
    return sha256("".join(zone.model_dump_json() for zone in zones).encode()).hexdigest()


def _with_points(document: dict[str, Any], zones: list[Zone], convert: Any) -> dict[str, Any]:
    """A copy of a file's keys, in which each line's `points` went through `convert`."""
    lines = {f"{zone.name}/{side}": list(map(list, getattr(zone, side))) for zone in zones for side in SIDES}

    def copy(entry: Any) -> Any:
        if isinstance(entry, list):
            return [copy(fragment) for fragment in entry]
        return entry | {"points": convert(entry["points"], lines)}

    groups = document.keys() & {"boundaries", "boundary_fragments", "centerlines"}
    return document | {group: {key: copy(entry) for key, entry in document[group].items()} for group in groups}


def _line_names(points: list[Any], lines: dict[str, list[Any]]) -> list[Any]:
    """The one or two lines that make up `points`, or the points themselves if no zone took them."""
    for name, line in lines.items():
        if points[: len(line)] == line:
            rest = points[len(line) :]
            return [name, *([other for other in lines if lines[other] == rest][:1] or rest)]
    return points


def _named_points(entries: list[Any], lines: dict[str, list[Any]]) -> list[Any]:
    return [point for entry in entries for point in (lines[entry] if isinstance(entry, str) else [entry])]


def write_lorft_map(path: Path, scene: str, scene_map: SceneMap) -> None:
    kept = scene_map.provenance.get("lorft", {})
    if kept.get("zones_sha256") == _digest(scene_map.zones):
        document = _with_points(kept["keys"], scene_map.zones, _named_points)
    else:
        document = as_lorft(scene, scene_map) | {"farlane": scene_map.model_dump(mode="json")}
    path.write_text(json.dumps(document), encoding="utf-8")
