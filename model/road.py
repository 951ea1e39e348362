"""The one place where a scene map is asked questions, always on whole arrays. A failed lookup is a mask.

A zone is cut along picture rows: at height y it runs from `left_x` to `left_x + width_px`, and a point's lateral
position is `u = (x - left_x) / width_px`. That is exactly invertible, which the paper's equations 11 and 15 need.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from farlane.storage.boxes import Floats
from farlane.storage.scene_map import MapFit, SceneMap

TABLE_ROWS = 1153
"""Cuts from the top of the picture to its bottom: four to a pixel at 288 rows."""
VERGE = 0.3
"""How far beyond a boundary a point still matches a zone, in widths of that zone."""
_NARROWEST = 1 / 400
"""Of the picture's width. Where boundaries meet or cross there is no lateral position."""
_RAMP_COST = 0.05
"""Where a ramp overlaps the carriageway and both fit, the carriageway wins."""
_HEADING_COST_PER_RAD = 0.3
_NO_MATCH_COST = 2.0


@dataclass(frozen=True)
class Section:
    """The road along a picture row. Where `valid` is false the values are those of the zone's nearest valid row."""

    left_x: Floats
    width_px: Floats
    heading: Floats
    """Of the centreline, going away from the camera: radians from straight up, positive to the right."""
    valid: NDArray[np.bool_]

    def lateral(self, x: Floats) -> Floats:
        """0 on the boundary at the picture's left, 1 on the other."""
        return (x - self.left_x) / self.width_px


class Road:
    """A scene map as it lies in one clip."""

    def __init__(self, scene_map: SceneMap, fit: MapFit | None = None, size_px: tuple[int, int] | None = None) -> None:
        """`size_px` is the clip's, if that is not the map's own."""
        affine = np.array((fit or MapFit()).transform, float)
        self._map, self._affine = scene_map, affine
        self.size_px = size_px or scene_map.size_px
        self.names = [zone.name for zone in scene_map.zones]
        self.direction = np.array([zone.direction for zone in scene_map.zones])
        self.ramp = np.array([zone.ramp for zone in scene_map.zones])
        self.lines = [
            [_near_first(np.array(line) @ affine[:, :2].T + affine[:, 2]) for line in (z.left, z.right, z.centreline)]
            for z in scene_map.zones
        ]
        """For each zone its two boundaries and its centreline, (P, 2) each, from near to far."""

    @cached_property
    def table(self) -> Floats:
        """(zones, TABLE_ROWS, 4): the fields of `Section`. Networks read this on their own device."""
        y = np.linspace(0, self.size_px[1], TABLE_ROWS)
        return np.stack([_cut(lines, y, _NARROWEST * self.size_px[0]) for lines in self.lines])

    @cached_property
    def far_y(self) -> Floats:
        """(zones,): the height at which each zone's cuts end."""
        return self.table[..., 3].argmax(1) * self.size_px[1] / (TABLE_ROWS - 1)

    @cached_property
    def outlines(self) -> list[shapely.Geometry]:
        """Each zone's area, with the shorter boundary continued towards the camera."""
        outlines = []
        for left, right, _ in self.lines:
            near_y = max(left[0, 1], right[0, 1])
            ring = np.vstack([_reaching(left, near_y), _reaching(right, near_y)[::-1]])
            outlines.append(shapely.make_valid(shapely.Polygon(ring)))
        return outlines

    def shifted(self, offset_px: Floats) -> "Road":
        affine = self._affine + np.column_stack([np.zeros((2, 2)), offset_px])
        return Road(self._map, MapFit(transform=affine.tolist()), self.size_px)

    def section(self, zone: ArrayLike, y: ArrayLike) -> Section:
        """`zone` and `y` broadcast against each other."""
        row = np.asarray(y) * ((TABLE_ROWS - 1) / self.size_px[1])
        above = row.clip(0, TABLE_ROWS - 2).astype(np.intp)
        share = (row - above).clip(0, 1)[..., None]
        zone = np.asarray(zone)
        cut = self.table[zone, above] * (1 - share) + self.table[zone, above + 1] * share
        return Section(cut[..., 0], cut[..., 1], cut[..., 2], (cut[..., 3] > 0.999) & (row <= TABLE_ROWS - 1))

    def carries(self, direction: ArrayLike | None) -> NDArray[np.bool_]:
        """(..., zones). A ramp may carry either direction: one drawn ramp often stands for two."""
        if direction is None:
            return np.ones_like(self.ramp)
        return (np.asarray(direction)[..., None] == self.direction) | self.ramp

    def _mismatch(self, points: Floats, direction: ArrayLike | None, heading: Floats | None = None) -> Floats:
        """(..., zones): how badly each zone suits each point. Infinite where it cannot be that zone at all."""
        cuts = self.section(np.arange(len(self.names)), points[..., 1:])
        outside = (np.abs(cuts.lateral(points[..., :1]) - 0.5) - 0.5).clip(0)
        cost = outside + _RAMP_COST * self.ramp
        if heading is not None:
            cost += _HEADING_COST_PER_RAD * np.abs(wrap(heading[..., None] - cuts.heading))
        return np.where(cuts.valid & (outside <= VERGE) & self.carries(direction), cost, np.inf)

    def zone_along(self, points: Floats, direction: ArrayLike, heading: Floats | None = None) -> NDArray[np.intp]:
        """Map matching by proximity, traffic direction and heading: the zone (N,) that suits each path (N, T, 2) best.

        The last point counts most. A path that no zone suits gets the carriageway of its direction, so ask `section`
        or `on_road` whether it lies there. `heading` (N, T) is what `headings` gives for points from near to far.
        """
        direction = np.asarray(direction)[:, None]
        cost = self._mismatch(points, direction, heading).clip(max=_NO_MATCH_COST)
        return (cost.mean(1) + cost[:, -1] / 2 + _RAMP_COST * (self.ramp | (self.direction != direction))).argmin(-1)

    def inside(self, points: Floats, margin_px: float = 0.0) -> NDArray[np.bool_]:
        """(..., zones): whether each point lies in each zone, grown by the margin."""
        areas = [outline.buffer(margin_px) for outline in self.outlines]
        return np.stack([shapely.contains_xy(area, points[..., 0], points[..., 1]) for area in areas], -1)

    def on_road(self, points: Floats, direction: ArrayLike | None = None, margin_px: float = 1.0) -> NDArray[np.bool_]:
        """(...,): whether each point lies in a zone that carries its direction."""
        return np.asarray((self.inside(points, margin_px) & self.carries(direction)).any(-1))


def headings(points: Floats) -> Floats:
    """(..., T) along paths (..., T, 2), like `Section.heading`."""
    if points.shape[-2] < 2:
        return np.zeros(points.shape[:-1])
    step = np.gradient(points, axis=-2)
    return np.arctan2(step[..., 0], -step[..., 1])


def wrap(angle: Any) -> Any:
    """Into [-pi, pi), for arrays and tensors alike."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _near_first(line: Floats) -> Floats:
    return line if line[0, 1] >= line[-1, 1] else line[::-1]


def _rising(line: Floats) -> Floats:
    """Without the parts that dip again, as beyond a crest, so that each row is crossed once."""
    return line[np.r_[True, line[1:, 1] < np.minimum.accumulate(line[:-1, 1])]]


def _reaching(line: Floats, near_y: float) -> Floats:
    """Continued straight down to `near_y`: a boundary that leaves by the picture's side goes on outside it."""
    step = line[0] - line[max(1, len(line) // 10)]
    if near_y <= line[0, 1] or step[1] <= 0.05 * abs(step[0]):
        return line
    return np.vstack([line[0] + step * (near_y - line[0, 1]) / step[1], line])


def _cut(lines: list[Floats], y: Floats, narrowest_px: float) -> Floats:
    left, right, centre = lines
    near_y = max(left[0, 1], right[0, 1])
    near_y = y[-1] if near_y > 0.9 * y[-1] else near_y
    left, right, centre = (_rising(_reaching(line, near_y))[::-1] for line in (left, right, centre))
    sides = np.stack([np.interp(y, line[:, 1], line[:, 0]) for line in (left, right)])
    width = np.ptp(sides, axis=0)
    on_centreline = y.clip(centre[0, 1] + 0.5, centre[-1, 1] - 0.5)
    above, below = (np.interp(on_centreline + half_row, centre[:, 1], centre[:, 0]) for half_row in (-0.5, 0.5))
    heading = np.arctan(above - below)
    valid = (y >= max(left[0, 1], right[0, 1])) & (y <= min(left[-1, 1], right[-1, 1])) & (width >= narrowest_px)
    rows = np.arange(len(y))
    nearest = np.interp(rows, rows[valid], rows[valid]).astype(np.intp) if valid.any() else rows
    return np.column_stack([sides.min(0)[nearest], width[nearest].clip(narrowest_px), heading[nearest], valid])
