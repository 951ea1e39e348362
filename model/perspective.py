"""Steady motion on a road, as a fixed camera sees it.

At steady ground speed each box coordinate follows `b0 + v·t / (1 + c·t)`, with one `c` for the whole box:
distance from the camera grows linearly, and everything in the picture scales with its inverse.
"""

from dataclasses import dataclass

import numpy as np

from farlane.storage.boxes import Floats

_LARGEST_DEPTH_RATIO = 40
"""Of the distance at the newest sample to the distance at the oldest."""
_SEARCH_GRID = np.linspace(0, 1, 13)
_SEARCH_ROUNDS = 3
_NEAREST_DEPTH = 0.05
"""Keeps a path that is continued towards the camera from passing through it."""


@dataclass(frozen=True)
class PerspectiveFit:
    """Any leading axes are a batch of fits. `start` and `velocity` are (..., D), `rate` is (...,)."""

    start: Floats
    velocity: Floats
    rate: Floats

    def at(self, t: Floats) -> Floats:
        """(..., T, D) at times (..., T), counted like those that were fitted."""
        warped = t / np.maximum(1 + self.rate[..., None] * t, _NEAREST_DEPTH)
        return self.start[..., None, :] + warped[..., None] * self.velocity[..., None, :]


def fit_perspective(t: Floats, values: Floats, weights: Floats | None = None) -> PerspectiveFit:
    """Least squares for a vehicle that moves away as `t` grows, searching the rate `c`.

    `values` is (..., T, D); `t` and `weights` are (..., T) or (T,). Times are at most 0, which is the far end: negate
    the times of an approaching vehicle. A weight of 0 leaves a sample out.
    """
    weights = np.ones_like(t) if weights is None else weights
    weights = weights / weights.sum(-1, keepdims=True)
    span = np.maximum(-np.where(weights > 0, t, 0).min(-1, keepdims=True), 1e-9)
    low, high = np.zeros_like(span), np.full_like(span, 1 - 1 / _LARGEST_DEPTH_RATIO)
    for _ in range(_SEARCH_ROUNDS):
        shares = low + (high - low) * _SEARCH_GRID
        warped = t[..., None, :] / np.maximum(1 + (shares / span)[..., None] * t[..., None, :], 1e-3)
        mean_warped = (warped * weights[..., None, :]).sum(-1)
        centred = warped - mean_warped[..., None]
        weighted = centred * weights[..., None, :]
        covariance = weighted @ values
        velocities = covariance / np.maximum((weighted * centred).sum(-1), 1e-12)[..., None]
        best = (velocities * covariance).sum(-1).argmax(-1)[..., None]
        shares = np.broadcast_to(shares, velocities.shape[:-1])
        low, high = (np.take_along_axis(shares, np.clip(best + side, 0, len(_SEARCH_GRID) - 1), -1) for side in (-1, 1))
    velocity = np.take_along_axis(velocities, best[..., None], -2)[..., 0, :]
    start = (values * weights[..., None]).sum(-2) - velocity * np.take_along_axis(mean_warped, best, -1)
    return PerspectiveFit(start, velocity, (np.take_along_axis(shares, best, -1) / span)[..., 0])


def interpolate_boxes(known_s: Floats, ltwh: Floats, wanted_s: Floats) -> Floats:
    """Boxes at `wanted_s` between known ones in rising time. Halfway from 40 px to 5 px comes 8.9 px, not 22.5.

    A box's size gives its distance, and both distance and position on the road are linear in time.
    """
    depth = 1 / np.sqrt(ltwh[:, 2:].clip(0.1).prod(1))
    on_road = [np.interp(wanted_s, known_s, column * depth) for column in ltwh.T]
    return np.column_stack(on_road) / np.interp(wanted_s, known_s, depth)[:, None]
