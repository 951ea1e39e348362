"""The camera's perspective, learnt from the sizes of vehicles alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.tracking.geometry import at_border, sizes
from farlane.storage.boxes import Floats, feet

_SMALLEST_PX = 1.5
_TILT_PENALTY = 0.3
"""Cameras are nearly level, so size is made to depend on x only as far as the boxes insist."""


@dataclass(frozen=True)
class View:
    """On a flat road a vehicle's size is linear in the position of its foot, and zero along the horizon."""

    size_px: tuple[int, int]
    slope: tuple[float, float]
    intercept: float

    @classmethod
    def learn(cls, size_px: tuple[int, int], ltwh: Floats, vehicle: NDArray[np.integer] | None = None) -> Self:
        """Knowing which boxes show one `vehicle` keeps a lorry from passing for a near car."""
        whole = ~at_border(ltwh, size_px)
        if whole.sum() < 3:
            return cls(size_px, (0, 0), float(np.median(sizes(ltwh))) if len(ltwh) else 16.0)
        size, foot = sizes(ltwh[whole]), feet(ltwh[whole])
        group = np.unique(vehicle[whole], return_inverse=True)[1] if vehicle is not None else np.zeros(len(size), int)
        middle = foot.mean(0)
        design = np.column_stack([foot - middle, np.ones(len(size))])
        weight, bulk = 1 / size**2, np.ones(len(size))
        for _ in range(8):
            normal = (design.T * weight) @ design
            normal += np.diag([normal[0, 0] * _TILT_PENALTY + weight.sum(), weight.sum(), 0])
            plane = np.linalg.solve(normal, (design.T * weight) @ (size / bulk))
            expected = np.maximum(design @ plane, _SMALLEST_PX)
            excess = np.log(size / expected)
            typical = np.bincount(group, excess) / np.bincount(group)
            bulk = np.exp(typical - np.median(typical))[group]
            weight = 1 / np.maximum(expected, size / bulk) ** 2 / (1 + ((excess - np.log(bulk)) / 0.2) ** 2)
        return cls(size_px, (float(plane[0]), float(plane[1])), float(plane[2] - plane[:2] @ middle))

    def size_at(self, foot: Floats) -> Floats:
        """The size of a usual vehicle that stands at (..., 2), which goes with the inverse of its distance."""
        return np.maximum(foot @ self.slope + self.intercept, _SMALLEST_PX)

    def lift(self, ltwh: Floats) -> Floats:
        """(..., 5): boxes in coordinates where a vehicle at steady speed moves in a straight line at a steady rate."""
        depth = 1 / self.size_at(feet(ltwh))[..., None]
        return np.concatenate([ltwh * depth, depth], axis=-1)

    @staticmethod
    def project(lifted: Floats) -> Floats:
        ltwh = lifted[..., :4] / np.maximum(lifted[..., 4:], 1e-3)
        ltwh[..., 2:] = np.maximum(ltwh[..., 2:], 1)
        return ltwh
