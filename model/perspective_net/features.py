"""What PerspectiveNet is told about each vehicle.

Everything with a length is an offset in pixels from the vehicle's last fitted position, kept as (x, y) pairs, so that
training can mirror, stretch and shear a whole example at once. The network divides by the example's own scale.
"""

from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar

import numpy as np

from farlane.model.histories import Histories
from farlane.model.perspective import PerspectiveFit
from farlane.model.perspective_net.guides import Neighbours, keep_beside, keep_lane, shrinking
from farlane.model.road import Road
from farlane.model.traffic import Ints, Traffic
from farlane.storage.boxes import Floats
from farlane.storage.settings import MODEL_FPS

HISTORY_FRAMES = 150
KNOT_SHARES = np.array([0.008, 0.08, 0.2, 0.36, 0.56, 0.78, 1.0])
"""The path is predicted at these shares of the horizon, and is straight between them."""
_SPAN_STARTS = HISTORY_FRAMES - np.array([150, 115, 85, 60, 45, 32, 21, 12, 6, 3, 1])
"""The history is pooled into spans that start at these rows, shorter towards the present."""
_LANE_ROWS = np.array([-100, -60, -30, -12])
"""Where the past is compared with the map, to tell whether the vehicle keeps to it."""
_FARTHEST_OFF_ROAD = 1.5
"""From the middle of its zone, in widths of it. Beyond that the map says nothing about a vehicle."""

Array = TypeVar("Array")


@dataclass(frozen=True)
class Features(Generic[Array]):
    """N examples, as arrays or tensors. `others_*` and `map_*` are zero where that source is missing."""

    origin: Array
    """(N, 4): the fitted bottom centre and size at the last observed row."""
    fitted: Array
    """(N, K, 4): the perspective fit at the knots."""
    own_guides: Array
    """(N, K, guides, 2), like all guides: another guess, less the fit."""
    others_guides: Array
    map_guides: Array
    own_offsets: Array
    """(N, points, 2)."""
    map_offsets: Array
    sizes: Array
    own_numbers: Array
    """(N, numbers), which no mirror or stretch changes."""
    others_numbers: Array
    map_numbers: Array

    def parts(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: part[rows] for name, part in self.parts().items()})


def knot_times(distant_frames: int) -> Floats:
    return KNOT_SHARES * distant_frames / MODEL_FPS


def describe(
    traffic: Traffic, neighbours: Neighbours, index: Ints, runs: list[Floats], knots_s: Floats
) -> Features[Floats]:
    """For vehicles `index` of the traffic, whose histories are `runs`: in training not always the observed rows."""
    past = Histories.of(runs, traffic.size_px, HISTORY_FRAMES)
    fit, long_fit = past.fit(60, 2), past.fit(100, 5)
    fitted, direction = fit.at(knots_s), neighbours.direction[index]
    replays = [
        neighbours.replay(index, fit, paced.at(-base_s[:, None])[:, 0, :2], base_s, knots_s)
        for paced, base_s in ((fit, past.span_s(32)), (long_fit, past.span_s(90)))
    ]
    replayed = np.concatenate([replay.paths for replay in replays], 1)
    support = np.concatenate([replay.support[..., ::2] for replay in replays], 1).reshape(len(index), -1)
    lanes, map_offsets, map_numbers = _read_map(traffic.road, direction, past, fit, knots_s, replayed[..., 1].mean(1))
    misfit, seen_share, roughness = _misfit(past, fit)

    def less_fit(guides: Floats) -> Floats:
        return (guides[..., :2] - fitted[:, None, :, :2]).transpose(0, 2, 1, 3)

    return Features(
        origin=fit.start,
        fitted=fitted - fit.start[:, None] * (1, 1, 0, 0),
        own_guides=less_fit(long_fit.at(knots_s)[:, None]),
        others_guides=less_fit(replayed),
        map_guides=less_fit(lanes) * map_numbers[:, 0, None, None, None],
        own_offsets=misfit[..., :2],
        map_offsets=map_offsets,
        sizes=np.concatenate([misfit[..., 2:], roughness[:, None]], 1),
        own_numbers=np.column_stack(
            [direction, *(np.log1p(f.rate * knots_s[-1]) for f in (fit, long_fit)), seen_share]
        ),
        others_numbers=np.column_stack([np.log1p(3 * support) / 2, *(3 * replay.log_pace for replay in replays)]),
        map_numbers=map_numbers,
    )


def _misfit(past: Histories, fit: PerspectiveFit) -> tuple[Floats, Floats, Floats]:
    """The history less its fit in each span (N, S, 4), the share seen (N, S), and frame-to-frame noise (N, 2)."""
    t = np.arange(1 - HISTORY_FRAMES, 1) / MODEL_FPS
    # Scaled to the present distance, or the large boxes of long ago would drown the rest.
    error = (past.state - fit.at(t)) * (past.seen / shrinking(fit, t))[..., None]
    count = np.add.reduceat(past.seen, _SPAN_STARTS, 1, dtype=float)
    misfit = np.add.reduceat(error, _SPAN_STARTS, 1) / count.clip(1)[..., None]
    roughness = np.abs(np.diff(error[:, -20:, :2], axis=1)).mean(1)
    return misfit, count / np.diff(np.r_[_SPAN_STARTS, HISTORY_FRAMES]), roughness


def _read_map(
    road: Road | None, direction: Ints, past: Histories, fit: PerspectiveFit, knots_s: Floats, y: Floats
) -> tuple[Floats, Floats, Floats]:
    """For expected heights `y` (N, K): two guides (N, 2, K, 2), the past's drift from its lane, and four numbers.

    The first number is 1 if the vehicle is on the map. How fast the road narrows is left out on purpose: far off it is
    drawn too roughly, and a network that reads distance from it fails on new scenes.
    """
    count = len(y)
    if road is None:
        return np.zeros((count, 2, len(knots_s), 2)), np.zeros((count, len(_LANE_ROWS), 2)), np.zeros((count, 4))
    start, earlier = fit.start[:, :2], past.state[:, _LANE_ROWS, :2]
    zone = road.zone_along(np.concatenate([earlier[:, 1:], start[:, None]], 1), direction)
    here, far_y = road.section(zone, start[:, 1]), road.far_y[zone]
    off_middle = np.abs(here.lateral(start[:, 0]) - 0.5)
    on_map = here.valid & (off_middle < _FARTHEST_OFF_ROAD)

    y = np.maximum(y, far_y[:, None])
    lanes = np.stack([keep_lane(road, zone, start, y), keep_beside(road, start, y, shrinking(fit, knots_s))], 1)
    scale = here.width_px[:, None] / road.section(zone[:, None], earlier[..., 1]).width_px
    drift = (keep_lane(road, zone, start, earlier[..., 1]) - earlier) * (scale * past.seen[:, _LANE_ROWS])[..., None]
    road_left = ((y[:, -1] - far_y) / (start[:, 1] - far_y).clip(0.1)).clip(0, 1)
    numbers = np.column_stack([on_map, road.ramp[zone], 2 * off_middle, road_left])
    return lanes, drift * on_map[:, None, None], numbers * on_map[:, None]
