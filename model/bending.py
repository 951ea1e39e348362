"""Blends several guesses at a far path into one, bent through the places where the vehicle is known to be.

Each guess is the mean of a Gaussian process whose deviations are those of a real vehicle: it may lead or lag, be
faster or slower, and sit or drift to one side. One known place therefore corrects the whole path in the likeliest
way, and also shifts the weight to the guesses that foresaw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farlane.storage.boxes import Floats

# Each way to deviate: one standard deviation, and the time over which it changes. Tuned on LoRFT's training scenes.
_PLACING_PX, _PLACING_WIDTHS, _PLACING_TIME_S = 0.4, 0.015, 2.0
"""Where in a blurred vehicle its box is put. This alone may turn corners, which keeps close clicks from ringing."""
_LAG_S, _LAG_TIME_S = 0.12, 4.0
_SPEED_SHARE, _SPEED_TIME_S = 0.025, 13.0
_SIDE_WIDTHS, _RISE_WIDTHS, _SIDE_TIME_S = 0.25, 0.05, 8.0
_SHIFT_PX, _SHIFT_TIME_S = 0.4, 20.0
"""Of the whole picture, as when the camera has crept."""
_DRIFT_PX_S, _DRIFT_TIME_S = 0.05, 6.0
_ROUGH_WAYS = 2
_JITTER_WIDTHS = 0.015
"""Of a tracker's box. A click has none."""
_CLICK_TRUST = 0.07
"""The power of a click's likelihood in the weights. Under 1, since a blend of many guesses beats the best one."""


@dataclass(frozen=True)
class Guesses:
    """G guesses at T times."""

    paths: Floats
    """(G, T, 4): bottom centre and size."""
    weights: Floats
    spread_px: Floats
    """(G, T): the doubt that is a guess's own, beyond what any vehicle may do."""
    looseness: Floats
    """(G,): multiplies all its deviations. 1 suits the replay of a real vehicle."""

    @classmethod
    def one(cls, path: Floats, weight: float, spread_px: Floats, looseness: float) -> Self:
        return cls(path[None], np.array([weight]), spread_px[None], np.array([looseness]))

    @classmethod
    def concat(cls, parts: Sequence["Guesses"]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


def bend(
    guesses: Guesses, t: Floats, history: Floats, clicked: NDArray[np.intp], clicks: Floats
) -> tuple[Floats, Floats]:
    """The path (T, 4) and one standard deviation of its position (T,), in pixels.

    `t` is seconds outward from the vehicle's last box, and its first H times are those of `history` (H, 4). The path
    passes exactly through the (C, 2) points `clicks`, at the indices `clicked` of `t`.
    """
    past, paths = len(history), guesses.paths
    known = np.r_[np.arange(past), clicked]
    ways, times_s = _ways(guesses, t)
    apart = np.sqrt(3) * np.abs(t[:, None] - t[known]) / times_s[:, None, None]
    likeness = np.exp(-apart)
    likeness[_ROUGH_WAYS:] *= 1 + apart[_ROUGH_WAYS:]
    noise = np.r_[np.square(_JITTER_WIDTHS * history[:, 2]), np.full(len(clicked), 1e-10)].repeat(2)
    gram = (
        _covariance(ways[:, :, known], ways[:, :, known], likeness[:, known])
        + np.diag(noise) * guesses.looseness[:, None, None] ** 2
    )
    root = np.linalg.cholesky(gram)
    misses = (np.vstack([history[:, :2], clicks]) - paths[:, known, :2]).reshape(len(paths), -1, 1)
    surprise = np.linalg.solve(root, misses)
    pulls = np.linalg.solve(root.mT, surprise).reshape(len(paths), 1, -1, 2)
    amounts = likeness @ (ways[:, :, known] * pulls).sum(-1, keepdims=True)
    points = paths[..., :2] + (ways * amounts).sum(1)

    # The rows of a Cholesky factor that follow the history's give the clicks' likelihood, the history being known.
    unlikely = surprise[:, 2 * past :, 0] ** 2 / 2 + np.log(np.diagonal(root, axis1=1, axis2=2)[:, 2 * past :])
    log_weights = np.log(guesses.weights) - _CLICK_TRUST * unlikely.sum(1)
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    point = np.tensordot(weights, points, 1)
    size = np.tensordot(weights, paths[..., 2:] * (history[-1, 2:] / paths[:, past - 1, None, 2:]), 1)

    best = weights.argmax()
    shared = _covariance(ways[best, None][:, :, known], ways[best, None], likeness.mT)[0]
    explained = np.square(np.linalg.solve(root[best], shared)).sum(0).reshape(-1, 2).sum(1)
    variance = np.square(ways[best]).sum((0, 2)) - explained + weights @ np.square(points - point).sum(-1)
    return np.hstack([point, size]), np.sqrt(variance.clip(0) / 2)


def _ways(guesses: Guesses, t: Floats) -> tuple[Floats, Floats]:
    """(G, W, T, 2): what one standard deviation of each way to deviate does to each path. (W,): its time scale."""
    velocity = np.gradient(guesses.paths[..., :2], t, axis=1)
    width_px, spread_px = guesses.paths[..., 2:3], guesses.spread_px[..., None]
    right, down = np.eye(2)
    drift_px = _DRIFT_PX_S * t.clip(0)[:, None]
    placing_px = _PLACING_PX + _PLACING_WIDTHS * width_px
    ways = [
        (placing_px * right, _PLACING_TIME_S),
        (placing_px * down, _PLACING_TIME_S),
        (_LAG_S * velocity, _LAG_TIME_S),
        (_SPEED_SHARE * velocity * t[:, None], _SPEED_TIME_S),
        (_SIDE_WIDTHS * width_px * right, _SIDE_TIME_S),
        (_RISE_WIDTHS * width_px * down, _SIDE_TIME_S),
        (_SHIFT_PX * right, _SHIFT_TIME_S),
        (_SHIFT_PX * down, _SHIFT_TIME_S),
        (np.hypot(drift_px, spread_px) * right, _DRIFT_TIME_S),
        (np.hypot(drift_px, spread_px) * down / 2, _DRIFT_TIME_S),
    ]
    effects, times_s = zip(*ways, strict=True)
    return np.stack(np.broadcast_arrays(*effects), 1) * guesses.looseness[:, None, None, None], np.array(times_s)


def _covariance(rows: Floats, columns: Floats, likeness: Floats) -> Floats:
    """(G, 2R, 2C) from ways at R and at C times, and their likeness (W, R, C)."""
    count, ways = rows.shape[:2]
    tiled = likeness.repeat(2, 1).repeat(2, 2)
    return np.einsum("gwr,gwc,wrc->grc", rows.reshape(count, ways, -1), columns.reshape(count, ways, -1), tiled)
