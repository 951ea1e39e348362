"""What is wrong with a map: shown in the editor as one draws, and before a map is approved."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import shapely

from farlane.model.road import Road
from farlane.storage.boxes import Boxes
from farlane.storage.scene_map import APPROACHES, RECEDES, Polyline, SceneMap

_PROBES = 12
"""Rows looked at in each track, evenly spread in time."""
_MOST_OFF = 1 / 3
"""A track is off the map once more than this share of it is."""
_TOUCHING_PX = 1.5
"""Lines that converge in the distance may overlap by twice this much without counting as crossed."""
_CENTRELINE_POINTS = 64


@dataclass(frozen=True)
class Crossing:
    """One zone whose outline crosses itself, or two carriageways of opposite directions that overlap."""

    zones: list[str]
    point: tuple[float, float]


@dataclass(frozen=True)
class MapCheck:
    """Tracks are named by (clip id, track id)."""

    crossings: list[Crossing]
    off_map: list[tuple[int, int]]
    wrong_way: list[tuple[int, int]]
    """On the map, but against the direction of their zones."""
    on_map: float | None
    """The share of the tracks' points that lie in some zone."""


def check_map(scene_map: SceneMap, boxes: Boxes) -> MapCheck:
    """`boxes` are sorted, and in the map's pixels."""
    road, bounds = Road(scene_map), boxes.track_bounds()
    if not len(boxes):
        return MapCheck(_crossings(road), [], [], None)
    rows = np.linspace(bounds[:-1], bounds[1:] - 1, _PROBES, axis=1).round().astype(np.intp)
    probes = boxes[rows.ravel()]
    points = probes.bottom_centre.reshape(-1, _PROBES, 2)
    climb_px = points[:, 0, 1] - points[:, -1, 1]
    moves = np.abs(climb_px) > probes.ltwh[:, 3].reshape(-1, _PROBES).mean(1)
    inside = road.inside(points, margin_px=1)
    in_any = inside.any(-1)
    with_flow = (inside & (np.where(climb_px > 0, RECEDES, APPROACHES)[:, None, None] == road.direction)).any(-1)
    off = 1 - in_any.mean(1) > _MOST_OFF
    against = ~off & moves & (with_flow.sum(1) < in_any.sum(1) / 2)

    def named(tracks: np.ndarray) -> list[tuple[int, int]]:
        return [(int(boxes.clip_id[row]), int(boxes.track_id[row])) for row in rows[tracks, 0]]

    return MapCheck(_crossings(road), named(off), named(against), float(np.average(in_any.mean(1), 0, np.diff(bounds))))


def _crossings(road: Road) -> list[Crossing]:
    crossings = []
    for name, (left, right, _) in zip(road.names, road.lines, strict=True):
        sides = shapely.LineString(left), shapely.LineString(right)
        meetings = [shapely.intersection(*sides), *map(_self_crossings, sides)]
        points = shapely.get_coordinates(meetings)
        apart_px = np.linalg.norm(points[:, None] - [left[-1], right[-1], left[0], right[0]], axis=-1)
        for x, y in points[apart_px.min(1) > 2 * _TOUCHING_PX][:1].tolist():
            crossings.append(Crossing([name], (x, y)))
    for one, other in combinations(np.flatnonzero(~road.ramp), 2):
        if road.direction[one] != road.direction[other]:
            shared = road.outlines[one].intersection(road.outlines[other]).buffer(-_TOUCHING_PX)
            if not shared.is_empty:
                middle = shared.representative_point()
                crossings.append(Crossing([road.names[one], road.names[other]], (middle.x, middle.y)))
    return crossings


def _self_crossings(line: shapely.LineString) -> shapely.MultiPoint:
    """Noding cuts a line where it meets itself, so the cuts' ends include those places."""
    pieces = [] if line.is_simple else shapely.get_parts(shapely.node(line))
    return shapely.MultiPoint([piece.coords[0] for piece in pieces])


def centreline(left: Polyline, right: Polyline) -> Polyline:
    """Midway between two boundaries, each drawn from either end. It runs from near to far."""
    sides = [shapely.LineString(line if line[0][1] >= line[-1][1] else line[::-1]) for line in (left, right)]
    shares = np.linspace(0, 1, _CENTRELINE_POINTS)
    one, other = (shapely.get_coordinates(shapely.line_interpolate_point(s, shares, normalized=True)) for s in sides)
    middle = shapely.simplify(shapely.LineString((one + other) / 2), 0.1)
    return [(x, y) for x, y in shapely.get_coordinates(middle).round(2).tolist()]
