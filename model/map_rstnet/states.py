"""The road-aligned state of equations 4 to 7, its direction alignment, and the way back to pixels (equation 15)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from farlane.model.map_rstnet.smoothing import rts_smooth
from farlane.model.options import TrainingOptions
from farlane.model.road import VERGE, Road, headings, wrap
from farlane.model.traffic import Ints, Traffic
from farlane.storage.boxes import Floats, feet
from farlane.storage.scene_map import RECEDES, SceneMap, Zone
from farlane.storage.settings import MODEL_FPS

VELOCITY_SCALE = 10.0 * MODEL_FPS
"""From a change per frame to the paper's velocity terms: per second, times 10."""
POSITION, SIZE, VELOCITY, GEOMETRY = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 10)
"""The columns of equation 5: u and y; w and h; their velocities; f_lat, delta, l_left and l_right."""
_MATCHED_POINTS = 4
_LATERAL_LIMITS = (-1.0, 2.0)
"""Where a ramp narrows to nothing, u has no bound. Such points are failed matches, and must not swamp the loss."""


@dataclass(frozen=True)
class Encoded:
    """N segments of T frames, from near to far."""

    positions: Floats
    """(N, T, 2): u and y, with u mirrored for approaching vehicles."""
    matched: NDArray[np.bool_]
    """(N, T)."""


def road_for(traffic: Traffic, options: TrainingOptions) -> Road | None:
    return traffic.road if options.map_features else _whole_picture(traffic.size_px)


@cache
def _whole_picture(size_px: tuple[int, int]) -> Road:
    """The ablation without a map: u is x over the picture's width, and the geometry terms say nothing more.

    It is a ramp so that it carries both directions.
    """
    left, centre, right = ([(share * size_px[0], float(y)) for y in (size_px[1], 0)] for share in (0, 0.5, 1))
    zone = Zone(name="picture", direction=RECEDES, left=left, right=right, centreline=centre, ramp=True)
    return Road(SceneMap(size_px=size_px, zones=[zone], source="drawn"))


def mirrored(u: Floats, direction: Ints) -> Floats:
    """(N, T): direction alignment of the lateral position, which is its own inverse."""
    return 0.5 + (u - 0.5) * direction[:, None]


def observed_states(road: Road, ltwh: Floats, direction: Ints) -> tuple[Floats, Ints, NDArray[np.bool_]]:
    """From boxes (N, T, 4): the states (N, T, 10), each segment's zone (N,) and which points match it (N, T).

    A segment keeps to one zone. Were its points matched one by one, u would jump where a ramp joins.
    """
    points = rts_smooth(feet(ltwh))
    heading = headings(points)
    some = np.linspace(ltwh.shape[1] // 2, ltwh.shape[1] - 1, _MATCHED_POINTS).astype(int)
    zone = road.zone_along(points[:, some], direction, heading[:, some])
    encoded = _encode(road, zone, points, direction)
    section, u = road.section(zone[:, None], points[..., 1]), encoded.positions[..., :1]
    sizes = (ltwh[..., 2:] / section.width_px[..., None]).clip(max=_LATERAL_LIMITS[1])
    velocity = np.diff(encoded.positions, axis=1) * VELOCITY_SCALE
    velocity = np.concatenate([velocity[:, :1], velocity], 1)
    delta = wrap(heading - section.heading)[..., None] * direction[:, None, None]
    return np.concatenate([encoded.positions, sizes, velocity, 2 * u - 1, delta, u, 1 - u], -1), zone, encoded.matched


def reference_positions(road: Road, zone: Ints, ltwh: Floats, direction: Ints) -> Encoded:
    """The supervision, smoothed apart from the observed segment."""
    return _encode(road, zone, rts_smooth(feet(ltwh)), direction)


def _encode(road: Road, zone: Ints, points: Floats, direction: Ints) -> Encoded:
    section = road.section(zone[:, None], points[..., 1])
    u = section.lateral(points[..., 0])
    positions = np.stack([mirrored(u.clip(*_LATERAL_LIMITS), direction), points[..., 1] / road.size_px[1]], -1)
    return Encoded(positions, section.valid & (np.abs(u - 0.5) <= 0.5 + VERGE))


def recover_points(road: Road, zone: Ints, positions: Floats, direction: Ints) -> Floats:
    """Equation 15: bottom centres (N, T, 2) in pixels."""
    y = positions[..., 1] * road.size_px[1]
    section = road.section(zone[:, None], y)
    return np.stack([section.left_x + mirrored(positions[..., 0], direction) * section.width_px, y], -1)
