"""A road and the pinhole camera above it. World points are (right, up, ahead) in metres from the camera's foot."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from farlane.demo.simulator.scenario import HEIGHT_PX, WIDTH_PX, RoadKind
from farlane.storage.boxes import Floats
from farlane.storage.scene_map import APPROACHES, RECEDES, SceneMap, Zone

LANE_M = 3.6
HALF_MEDIAN_M = 1.6
NEAR_M, FAR_M = 6.0, 310.0
"""Vehicles exist between these distances: from under the camera to where the haze hides them."""
_RAMP_FORK_M = 45.0


@dataclass(frozen=True)
class Lane:
    direction: Literal[1, -1]
    number: int
    """0 is next to the median."""
    ramp: bool = False


@dataclass(frozen=True)
class Site:
    lanes: tuple[Lane, ...]
    bend_per_m: float
    camera_across_m: float
    camera_height_m: float
    focal_px: float
    rotation: Floats
    """(3, 3), from world axes to the picture's right, down and depth."""

    @classmethod
    def seeded(cls, road: RoadKind, view: int) -> Self:
        rng = np.random.default_rng([view, len(road)])
        count = 3 if road == "straight" else 2
        lanes = [Lane(direction, number) for direction in (RECEDES, APPROACHES) for number in range(count)]
        if road == "ramp":
            lanes.append(Lane(RECEDES, count, ramp=True))
        bend_per_m = rng.choice([-1, 1]) / rng.uniform(900, 1400) if road == "curved" else 0.0
        yaw = rng.uniform(-0.04, 0.04) + 40 * bend_per_m + 0.05 * (road == "ramp")
        pitch = rng.uniform(0.19, 0.23)
        right = np.array([np.cos(yaw), 0, -np.sin(yaw)])
        depth = np.array([np.sin(yaw) * np.cos(pitch), -np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
        rotation = np.array([right, np.cross(right, depth), depth])
        return cls(tuple(lanes), bend_per_m, rng.uniform(-1, 3), rng.uniform(8, 9.5), rng.uniform(420, 460), rotation)

    @property
    def eye(self) -> Floats:
        return np.array([0, self.camera_height_m, 0])

    def project(self, points: Floats) -> Floats:
        """(..., 3) world points to (..., 2) pixels, whose corners lie on whole numbers."""
        seen = (points - self.eye) @ self.rotation.T
        return self.focal_px * seen[..., :2] / seen[..., 2:] + (WIDTH_PX / 2, HEIGHT_PX / 2)

    def world(self, across_m: ArrayLike, ahead_m: ArrayLike, up_m: ArrayLike = 0.0) -> Floats:
        """(..., 3) from distances right of the median and along the road."""
        right_m = np.asarray(across_m) - self.camera_across_m + self.bend_per_m * np.square(ahead_m) / 2
        return np.stack(np.broadcast_arrays(right_m, up_m, ahead_m), -1).astype(float)

    def across_m(self, lane: Lane, ahead_m: Floats, lanes_outward: float = 0.0) -> Floats:
        """A lane's middle, or a line beside it: -0.5 is its inner edge and 0.5 its outer one."""
        past_fork_m = np.maximum(ahead_m - _RAMP_FORK_M, 0)
        veer_m = lane.ramp * 0.16 * (np.hypot(past_fork_m, 60) - 60)
        return lane.direction * (HALF_MEDIAN_M + LANE_M * (lane.number + 0.5 + lanes_outward) + veer_m)

    def carriageways(self) -> dict[str, list[Lane]]:
        """The lanes of each zone, from the median outwards."""
        zones: dict[str, list[Lane]] = {}
        for lane in self.lanes:
            name = "ramp" if lane.ramp else "receding" if lane.direction == RECEDES else "approaching"
            zones.setdefault(name, []).append(lane)
        return zones

    def scene_map(self) -> SceneMap:
        ahead_m = 1 / np.linspace(1 / 13, 1 / FAR_M, 48)

        def line(across_m: Floats) -> list[tuple[float, float]]:
            return [(x, y) for x, y in self.project(self.world(across_m, ahead_m)).round(2).tolist()]

        zones = []
        for name, lanes in self.carriageways().items():
            edges = self.across_m(lanes[0], ahead_m, -0.5), self.across_m(lanes[-1], ahead_m, 0.5)
            left_m, right_m = np.sort(edges, axis=0)
            lines = {"left": line(left_m), "right": line(right_m), "centreline": line((left_m + right_m) / 2)}
            zones.append(Zone(name=name, direction=lanes[0].direction, ramp=lanes[0].ramp, **lines))
        return SceneMap(size_px=(WIDTH_PX, HEIGHT_PX), zones=zones, source="drawn")
