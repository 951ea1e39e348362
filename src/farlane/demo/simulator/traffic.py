"""Who drives where: vehicles that arrive at random, vary their speed, change lanes and never collide."""

from dataclasses import dataclass

import numpy as np

from farlane.demo.simulator.scenario import FPS, Scenario
from farlane.demo.simulator.shapes import CARS, TRUCK, Shape
from farlane.demo.simulator.site import FAR_M, NEAR_M, Lane, Site
from farlane.storage.boxes import Floats
from farlane.storage.scene_map import RECEDES

_PAINTS_BGR = [
    (236, 236, 234), (240, 240, 240), (190, 186, 182), (172, 170, 168), (52, 48, 46),
    (76, 66, 60), (46, 44, 178), (150, 84, 40), (112, 62, 40), (40, 38, 130),
]  # fmt: skip
_FASTEST_M_S, _SLOWER_PER_LANE_M_S = 25.0, 2.5
_LONGEST_TRIP_FRAMES = 20 * FPS
_TRUCK_SHARE = 0.2
"""Outside the fast lane."""
_LANE_CHANGE_SHARE, _LANE_CHANGE_S = 0.25, 3.5
_SAFE_GAP_M, _SAFE_SIDE_M = 9.0, 2.7
_ATTEMPTS = 6


@dataclass(frozen=True)
class Trip:
    """One vehicle, with a row for each frame from `first_frame` on, which may be before the clip starts."""

    shape: Shape
    paint_bgr: tuple[int, int, int]
    first_frame: int
    position: Floats
    """(T, 3), in the world."""
    heading: Floats
    """(T,) radians to the right of straight ahead."""

    @property
    def stop_frame(self) -> int:
        return self.first_frame + len(self.heading)

    def turns(self, rows: slice | int) -> Floats:
        """(..., 3, 3): points of the shape, times this, are turned as the vehicle is."""
        cos, sin = np.cos(self.heading[rows]), np.sin(self.heading[rows])
        turn = np.zeros((*np.shape(cos), 3, 3))
        turn[..., 0, 0], turn[..., 0, 2], turn[..., 1, 1], turn[..., 2, 0], turn[..., 2, 2] = cos, -sin, 1, sin, cos
        return turn


def plan_trips(site: Site, scenario: Scenario) -> list[Trip]:
    rng = np.random.default_rng([scenario.seed, scenario.view])
    lanes, queue = list(site.lanes), []
    if scenario.queue:
        lanes.remove(blocked := site.carriageways()["receding"][-1])
        queue = [_standing(site, blocked, ahead_m, scenario.frames, rng) for ahead_m in np.arange(24.0, 90, 11)]
    minutes = (scenario.frames + _LONGEST_TRIP_FRAMES) / FPS / 60
    count = round(scenario.vehicles_per_minute * minutes)
    # Evenly spread with jitter, and in turn from either end, so that even a short clip has traffic both ways.
    starts = np.linspace(-_LONGEST_TRIP_FRAMES, scenario.frames, count, endpoint=False)
    starts += rng.uniform(0, 1, count) * minutes * 60 * FPS / max(count, 1)
    trips: list[Trip] = []
    on_road: list[Trip] = []
    for number, start in enumerate(starts.astype(int).tolist()):
        on_road = [trip for trip in on_road if trip.stop_frame > start]
        one_way = [lane for lane in lanes if (lane.direction == RECEDES) == bool(number % 2)]
        attempts = (_driving(site, one_way, start, rng) for _ in range(_ATTEMPTS))
        if safe := next((trip for trip in attempts if not any(_too_close(trip, other) for other in on_road)), None):
            trips.append(safe)
            on_road.append(safe)
    return queue + [trip for trip in trips if trip.stop_frame > 0]


def _looks(truck_share: float, rng: np.random.Generator) -> tuple[Shape, tuple[int, int, int]]:
    shape = TRUCK if rng.random() < truck_share else CARS[rng.integers(len(CARS))]
    return shape, _PAINTS_BGR[rng.integers(len(_PAINTS_BGR))]


def _standing(site: Site, lane: Lane, ahead_m: float, frames: int, rng: np.random.Generator) -> Trip:
    aheads_m = np.full(frames, ahead_m + rng.uniform(-1, 1))
    position = site.world(site.across_m(lane, aheads_m) + rng.uniform(-0.3, 0.3), aheads_m)
    return Trip(*_looks(0, rng), 0, position, site.bend_per_m * aheads_m)


def _driving(site: Site, lanes: list[Lane], first_frame: int, rng: np.random.Generator) -> Trip:
    lane = lanes[rng.integers(len(lanes))]
    time_s = np.arange(_LONGEST_TRIP_FRAMES) / FPS
    cruise_m_s = _FASTEST_M_S - _SLOWER_PER_LANE_M_S * lane.number + rng.uniform(-1.5, 1.5)
    speed_m_s = cruise_m_s + rng.uniform(0, 1.2) * np.sin(time_s * rng.uniform(0.2, 0.5) + rng.uniform(0, 2 * np.pi))
    driven_m = np.cumsum(speed_m_s) / FPS
    driven_m = driven_m[driven_m < FAR_M - NEAR_M]
    time_s = time_s[: len(driven_m)]
    ahead_m = NEAR_M + driven_m if lane.direction == RECEDES else FAR_M - driven_m
    across_m = site.across_m(lane, ahead_m)
    beside = [other for other in lanes if abs(other.number - lane.number) == 1 and not (other.ramp or lane.ramp)]
    if beside and rng.random() < _LANE_CHANGE_SHARE:
        done = ((time_s - rng.uniform(0, time_s[-1] - _LANE_CHANGE_S)) / _LANE_CHANGE_S).clip(0, 1)
        target_m = site.across_m(beside[rng.integers(len(beside))], ahead_m)
        across_m = across_m + (target_m - across_m) * (1 - np.cos(np.pi * done)) / 2
    across_m += rng.uniform(-0.25, 0.25) + 0.12 * np.sin(time_s * rng.uniform(0.4, 0.9) + rng.uniform(0, 2 * np.pi))
    position = site.world(across_m, ahead_m)
    step = np.gradient(position, axis=0)
    return Trip(*_looks(_TRUCK_SHARE * bool(lane.number), rng), first_frame, position, np.arctan2(*step.T[::2]))


def _too_close(trip: Trip, earlier: Trip) -> bool:
    theirs = earlier.position[trip.first_frame - earlier.first_frame :][: len(trip.position)]
    apart_m = np.abs(trip.position[: len(theirs)] - theirs)
    gap_m = apart_m[:, 2] - (trip.shape.length_m + earlier.shape.length_m) / 2
    return bool(np.any((apart_m[:, 0] < _SAFE_SIDE_M) & (gap_m < _SAFE_GAP_M)))
