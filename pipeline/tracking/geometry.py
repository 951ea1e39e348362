"""Measures on (..., 4) arrays of left, top, width and height. They broadcast."""

import numpy as np
from numpy.typing import NDArray

from farlane.storage.boxes import Floats, centres

_BORDER_PX = 1.5
JITTER_PX = 2.0
"""Added to a box's sides before a distance is set against them, as even a dot's box trembles by a pixel."""
SAME_VEHICLE = 0.42
"""A `mismatch` below which two boxes are taken to show one vehicle."""


def sizes(ltwh: Floats) -> Floats:
    return np.sqrt(ltwh[..., 2] * ltwh[..., 3])


def shared_area(a: Floats, b: Floats) -> Floats:
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)


def overlap(a: Floats, b: Floats) -> Floats:
    """Intersection over union."""
    shared = shared_area(a, b)
    return shared / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared)


def mismatch(a: Floats, b: Floats) -> Floats:
    """Distance between centres in box sides, with a penalty for unlike sizes. Unlike overlap, it stays informative
    for boxes of a few pixels that no longer touch. One vehicle's boxes are mostly within 0.4; neighbours' beyond 0.8.
    """
    sides_a, sides_b = a[..., 2:] + JITTER_PX, b[..., 2:] + JITTER_PX
    apart = (centres(a) - centres(b)) / np.sqrt(sides_a * sides_b)
    squares = apart**2 + 0.3 * np.log(sides_a / sides_b) ** 2
    return np.sqrt(squares[..., 0] + squares[..., 1])


def at_border(ltwh: Floats, size_px: tuple[int, int]) -> NDArray[np.bool_]:
    touching = (ltwh[..., :2] <= _BORDER_PX) | (ltwh[..., :2] + ltwh[..., 2:] >= np.subtract(size_px, _BORDER_PX))
    return touching[..., 0] | touching[..., 1]
