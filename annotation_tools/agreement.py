"""How well two people's versions of a track agree.

Overlap would be unfair to a far vehicle: one pixel halves the IoU of a 3 px box. So centres are compared.
"""

from dataclasses import dataclass

import numpy as np

from farlane.storage.boxes import Boxes, Origin

SMALLEST_TOLERANCE_PX = 3.0
TOLERANCE_IN_WIDTHS = 0.5
LEAST_IDENTITY = 0.9
LEAST_SCORE = 0.7


@dataclass(frozen=True)
class Agreement:
    identity: float
    """Of the frames on which either has a box, the share on which both are on the same vehicle."""
    distance_px: float | None
    """The mean distance between the centres on those frames."""
    score: float
    """From 0 to 1: a frame counts 1 if the centres coincide, a half at the tolerance, and 0 beyond it."""

    @property
    def disputed(self) -> bool:
        return self.identity < LEAST_IDENTITY or self.score < LEAST_SCORE


NO_AGREEMENT = Agreement(0.0, None, 0.0)


def compare(first: Boxes, second: Boxes) -> Agreement:
    """Reconstructed rows are nobody's claim about the picture, so they are left out."""
    first, second = (track[track.origin != Origin.RECONSTRUCTED] for track in (first, second))
    _, rows, other_rows = np.intersect1d(first.frame, second.frame, return_indices=True)
    distance_px = np.linalg.norm(first.centre[rows] - second.centre[other_rows], axis=1)
    width_px = np.minimum(first.ltwh[rows, 2], second.ltwh[other_rows, 2])
    relative = distance_px / np.maximum(SMALLEST_TOLERANCE_PX, TOLERANCE_IN_WIDTHS * width_px)
    same = relative <= 1
    if not same.any():
        return NO_AGREEMENT
    frames = len(first) + len(second) - len(rows)
    score = (1 - relative[same] / 2).sum() / frames
    return Agreement(float(same.sum() / frames), float(distance_px[same].mean()), float(score))
