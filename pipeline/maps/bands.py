"""Finds the bands of parallel lanes in which traffic runs.

In one band every vehicle follows `x = centre(y) + offset · scale(y)` with an offset of its own. So a short track
tells where its whole lane lies, and a vehicle that leaves the band gives a ramp away.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farlane.model.paths import Paths
from farlane.storage.boxes import Floats

_KNOTS = 48
"""With under 100 unknowns BLAS solves on one thread, which is many times faster on a busy machine."""
_ROUNDS = 12
_STIFFNESS, _SCALE_STIFFNESS, _SCALE_PRIOR = 1.0, 1000, 0.05
"""The centre may bend with the road. The scale is all but linear in y, or it would swell to swallow a ramp."""

# Lateral distances are in vehicle widths. A lane is nearly two.
_WANDER = 0.35
"""How far a vehicle strays within its lane."""
_HALF_LANE = 0.75
_WIDEST_GAP = 2.3, 4.5
"""Lanes farther apart, with no traffic between them, are separate roads. The second holds for light traffic, which
may leave a lane empty by chance."""
_CORE = 2.5
"""Traffic farther than this from the middle has ever less say in the band's course, or a ramp would bend it."""
_INNER_LEAN = 0.3
"""The middle is taken this far, in quantiles of the traffic, towards the median."""
_LEAST_PATHS = 2
_STRAY_SHARE = 0.01
"""The outermost paths that a band may leave outside, on each side."""
_RAMP_KNOTS = 4


@dataclass(frozen=True)
class Crossings:
    """Where N paths cross K rows of the picture, from far to near. `x` is (N, K), and NaN where a path does not."""

    y: Floats
    vehicle_px: Floats
    """(K,): how wide a vehicle usually is there."""
    x: Floats

    @classmethod
    def of(cls, paths: Paths) -> Self:
        """The rows crowd towards the ends. The nearest is short of the last few points, which would kink the band."""
        shares = (1 - np.cos(np.linspace(0.03, np.pi - 0.25, _KNOTS))) / 2
        heights = paths.points[..., 1].ravel()
        y = np.unique(np.quantile(heights, shares).round(1))
        x = np.array([np.interp(y, line[::-1, 1], line[::-1, 0], np.nan, np.nan) for line in paths.points])
        groups = np.array_split(heights.argsort(), 8)
        usual = np.array([(np.median(heights[rows]), np.median(paths.width_px.ravel()[rows])) for rows in groups]).T
        line = np.polynomial.Polynomial.fit(usual[0], usual[1], 1, w=1 / usual[1])
        return cls(y, line(y).clip(usual[1].min() / 2), x)

    def middle_x(self, y: float) -> float:
        seen = np.isfinite(self.x).any(0)
        return float(np.interp(y, self.y[seen], np.nanmedian(self.x[:, seen], axis=0))) if seen.any() else 0.0


@dataclass(frozen=True)
class Band:
    """Its edges at rows `y`, from far to near."""

    direction: int
    ramp: bool
    y: Floats
    left_x: Floats
    right_x: Floats
    vehicle_px: Floats

    def __getitem__(self, rows: slice) -> Self:
        lines = self.y, self.left_x, self.right_x, self.vehicle_px
        return type(self)(self.direction, self.ramp, *(line[rows] for line in lines))


def find_bands(paths: Paths) -> list[Band]:
    """A carriageway for each direction, from left to right; then at most one ramp on each side of the whole road."""
    paths = paths[_with_the_flow(paths)] if len(paths) else paths
    flows = {way: Crossings.of(paths[paths.direction == way]) for way in np.unique(paths.direction).tolist()}
    y = float(np.median(paths.points[..., 1])) if flows else 0.0
    ways = sorted(flows, key=lambda way: flows[way].middle_x(y))
    median_sides = (1, -1) if len(ways) == 2 else (0,)
    found = (_band(flows[way], way, side, ramp=False) for way, side in zip(ways, median_sides, strict=False))
    if not (mains := [band for band in found if band]):
        return []
    outer_sides = [(mains[0], -1), (mains[-1], 1)]
    return mains + [ramp for main, side in outer_sides if (ramp := _ramp(flows[main.direction], main, side))]


def _ramp(crossings: Crossings, main: Band, side: int) -> Band | None:
    """From the paths that leave the carriageway: where their middle lies beyond its edge, and a little more."""
    edge_x = main.left_x if side < 0 else main.right_x
    beyond = side * (crossings.x - np.interp(crossings.y, main.y, edge_x)) / crossings.vehicle_px
    leaves = (beyond > 0).sum(1, keepdims=True) >= _RAMP_KNOTS
    outside = replace(crossings, x=np.where(leaves & (beyond > -_HALF_LANE), crossings.x, np.nan))
    if (ramp := _band(outside, main.direction, 0, ramp=True)) is None:
        return None
    edge_x, middle_x = np.interp(ramp.y, main.y, edge_x), (ramp.left_x + ramp.right_x) / 2
    rows = np.flatnonzero(side * (middle_x - edge_x) > 0)
    # It overlaps the carriageway by half a lane at most, and stays that wide itself.
    half_lane_px = _HALF_LANE * ramp.vehicle_px
    if side < 0:
        ramp = replace(ramp, right_x=np.minimum(ramp.right_x, np.maximum(edge_x, ramp.left_x) + half_lane_px))
    else:
        ramp = replace(ramp, left_x=np.maximum(ramp.left_x, np.minimum(edge_x, ramp.right_x) - half_lane_px))
    return ramp[max(rows[0] - _RAMP_KNOTS, 0) : rows[-1] + _RAMP_KNOTS] if len(rows) >= _RAMP_KNOTS else None


def _with_the_flow(paths: Paths) -> NDArray[np.bool_]:
    """False for a path that mostly runs where far more run the other way: a tracker's slip, not a road."""
    crossings = Crossings.of(paths)
    path, knot = np.nonzero(np.isfinite(crossings.x))
    column = np.floor(crossings.x[path, knot] / crossings.vehicle_px[knot])
    _, cell = np.unique(column * _KNOTS + knot, return_inverse=True)
    net_flow = np.bincount(cell, paths.direction[path])[cell] * paths.direction[path]
    return np.bincount(path, np.where(net_flow < -1, -1, 1), len(paths)) >= 0


def _band(crossings: Crossings, direction: int, median_side: int, *, ramp: bool) -> Band | None:
    """`median_side` is -1 or 1 if oncoming traffic runs to the left or right, and otherwise 0.

    The lanes next to the median are the carriageway, even if a ramp is busier.
    """
    crossings = replace(crossings, x=crossings.x[np.isfinite(crossings.x).sum(1) >= 2])
    seen = np.isfinite(crossings.x).any(0)
    if len(crossings.x) < _LEAST_PATHS or seen.sum() < _RAMP_KNOTS:
        return None
    crossings = Crossings(crossings.y[seen], crossings.vehicle_px[seen], crossings.x[:, seen])
    centre, scale, offsets = _fit_lanes(crossings, 0.5 + _INNER_LEAN * median_side)
    seen = np.isfinite(crossings.x)
    close = np.abs(crossings.x - centre - offsets[:, None] * scale) < 2 * _WANDER * crossings.vehicle_px
    steady = (close.sum(1) >= 0.8 * seen.sum(1)) & (seen.sum(1) >= seen.shape[1] / 5)
    # A vehicle that was seen only far off may as well be on a ramp, and must not widen the band's near end.
    steady &= seen[:, seen.shape[1] // 2 :].any(1)
    members = _carriageway(offsets, steady * seen.sum(1), median_side)
    if len(members) < _LEAST_PATHS:
        return None
    low, high = np.quantile(offsets[members], (_STRAY_SHARE, 1 - _STRAY_SHARE), method="nearest")
    left_x, right_x = centre + (low - _HALF_LANE) * scale, centre + (high + _HALF_LANE) * scale
    used = np.flatnonzero(((crossings.x > left_x) & (crossings.x < right_x)).any(0))
    return Band(direction, ramp, crossings.y, left_x, right_x, crossings.vehicle_px)[used[0] : used[-1] + 1]


def _carriageway(offsets: Floats, weights: NDArray[Any], median_side: int) -> NDArray[np.intp]:
    """A group of paths that no wide gap divides: the innermost that is busy, or the busiest. Weight 0 is in none."""
    order = np.flatnonzero(weights)[offsets[weights > 0].argsort()]
    gap = np.interp(len(order), (10, 30), _WIDEST_GAP[::-1])
    roads = np.split(order, np.flatnonzero(np.diff(offsets[order]) > gap) + 1)
    busiest = max(roads, key=lambda road: weights[road].sum())
    busy = [road for road in roads if len(road) >= _LEAST_PATHS and weights[road].sum() > weights[busiest].sum() / 3]
    return busy[-1 if median_side > 0 else 0] if busy and median_side else busiest


def _fit_lanes(crossings: Crossings, core_quantile: float) -> tuple[Floats, Floats, Floats]:
    """Centre (K,), scale (K,) and offsets (N,), by robust alternating least squares.

    Where few paths pass, the curves go on straight and the scale falls back on the vehicles' width.
    """
    seen, vehicle_px = np.isfinite(crossings.x), crossings.vehicle_px
    x, scale = np.nan_to_num(crossings.x), vehicle_px
    centre = np.nanquantile(crossings.x, core_quantile, axis=0, method="nearest")
    offsets = np.nanmedian((crossings.x - centre) / scale, axis=1)
    bends = np.diff(np.diff(np.eye(len(centre)), axis=0) / np.diff(crossings.y)[:, None], axis=0)
    stiffness, prior = _STIFFNESS * bends.T @ bends, _SCALE_PRIOR * len(x) / vehicle_px**2
    for tolerance in np.geomspace(6 * _WANDER, _WANDER, _ROUNDS):
        strayed = (x - centre - offsets[:, None] * scale) / (tolerance * vehicle_px)
        say = 1 / (1 + ((offsets - np.quantile(offsets, core_quantile)) / _CORE) ** 6)
        weights = say[:, None] * seen / (1 + strayed**2) / vehicle_px**2
        total, first, second = (offsets**power @ weights for power in range(3))
        normal = np.block(
            [
                [np.diag(total) + stiffness, np.diag(first)],
                [np.diag(first), np.diag(second + prior) + _SCALE_STIFFNESS * stiffness],
            ]
        )
        target = np.r_[(weights * x).sum(0), offsets @ (weights * x) + prior * vehicle_px]
        centre, scale = np.linalg.solve(normal, target).reshape(2, -1)
        scale = scale.clip(vehicle_px / 4)
        offsets = (weights * (x - centre)) @ scale / (weights @ scale**2)
    return centre, scale, offsets
