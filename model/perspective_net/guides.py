"""Plain guesses at where a vehicle goes, which the network weighs and corrects: from the vehicles that were seen
farther down the same road, and from the map. Points are bottom centres in pixels; N vehicles, K times, M neighbours.
"""

from dataclasses import dataclass

import numpy as np

from farlane.model.histories import Histories
from farlane.model.perspective import PerspectiveFit
from farlane.model.road import Road
from farlane.model.traffic import Ints, Traffic, sample_rows
from farlane.storage.boxes import Floats
from farlane.storage.settings import MODEL_FPS

_NEIGHBOURS = 128
_NEIGHBOUR_FRAMES = 300
"""How much of a neighbour's past is kept, and for how long it is continued."""
_STRIDE = 5
_TRUST_S = 0.6
"""A neighbour's weight falls by e for each such time that it has been continued beyond its last observed row."""
_REACHES = np.array([1.5, 6.0])
"""How far sideways the two sets of neighbours reach, in vehicle widths: the same lane, and the whole road."""
_PARALLEL = 0.15
"""In vehicle widths. A neighbour counts half if its path drew this much nearer or farther, as one from a ramp does."""
_ONCOMING_WEIGHT = 0.3
_LARGEST_LOG_PACE = 1.5


def shrinking(fit: PerspectiveFit, t: Floats) -> Floats:
    """(N, K): the scale of things at the vehicle's distance, relative to now."""
    return 1 / (1 + fit.rate[:, None] * t).clip(0.1)


@dataclass(frozen=True)
class Replay:
    paths: Floats
    """(N, 2, K, 2): the weighted mean for each reach."""
    support: Floats
    """(N, 2, K): the weight behind it."""
    log_pace: Floats
    """(N,): the vehicle's speed over that of its neighbours."""


class Neighbours:
    """The observed rows of a clip's vehicles, each continued by its perspective fit, ready to be replayed.

    Lorries and bright cars stay observed for longer than the rest, and so show the road ahead of them.
    """

    def __init__(self, traffic: Traffic) -> None:
        past = Histories.of([track.observed for track in traffic.tracks], traffic.size_px, _NEIGHBOUR_FRAMES)
        count = len(traffic.tracks)
        self.direction = np.array([track.direction for track in traffic.tracks])
        self._times = (np.arange(-_NEIGHBOUR_FRAMES, _NEIGHBOUR_FRAMES, _STRIDE) + (_STRIDE + 1) / 2) / MODEL_FPS
        smooth = past.state[..., :2].reshape(count, -1, _STRIDE, 2).mean(2)
        self._paths = np.concatenate([smooth, past.fit(60, 4).at(self._times[smooth.shape[1] :])[..., :2]], 1)
        self._first_row = past.seen[:, ::_STRIDE].argmax(1) + (np.inf if traffic.isolated else 0)
        # All heights climbed, as one rising sequence, so that one search serves every pair of vehicles.
        self._span = 4.0 * traffic.size_px[1]
        climbed = np.maximum.accumulate(-self._paths[..., 1].clip(-self._span / 3, self._span / 3), 1)
        self._keys = (climbed + np.arange(count)[:, None] * self._span).ravel()

    def replay(self, index: Ints, fit: PerspectiveFit, before: Floats, base_s: Floats, t: Floats) -> Replay:
        """Each neighbour's way on from where the vehicle is, at the vehicle's speed and moved into its lane.

        Speeds are compared over the stretch from `before` (N, 2), where the vehicle was `base_s` (N,) ago.
        """
        others, now = self._around(index), fit.start
        row, earlier = self._row_at(others, now[:, 1]), self._row_at(others, before[:, 1])
        rows_per_s = (row - earlier) / base_s[:, None]
        log_pace = np.log((rows_per_s * _STRIDE / MODEL_FPS).clip(1e-3))
        usable = (others != index[:, None]) & (earlier >= self._first_row[others]) & (row < len(self._times) - 1)
        usable &= np.abs(log_pace) < _LARGEST_LOG_PACE

        aside = now[:, None, :2] - sample_rows(self._paths, others, row)
        was_aside = before[:, :1] - sample_rows(self._paths, others, earlier)[..., 0]
        closing = was_aside / shrinking(fit, -base_s[:, None]) - aside[..., 0]
        width = now[:, 2:3].clip(1)
        alike = usable * np.where(self.direction[others] == self.direction[index, None], 1, _ONCOMING_WEIGHT)
        alike /= 1 + (closing / width / _PARALLEL) ** 2
        weight = alike[:, None] / (1 + ((aside[..., 0] / width)[:, None] / _REACHES[:, None]) ** 2) ** 2

        ahead = row[..., None] + rows_per_s[..., None] * t
        paths = sample_rows(self._paths, others[..., None], ahead)
        paths += aside[:, :, None] * shrinking(fit, t)[:, None, :, None]
        trust = np.exp(-(self._times[0] + ahead * _STRIDE / MODEL_FPS).clip(0) / _TRUST_S)
        support = weight @ trust
        summed = (weight @ (trust[..., None] * paths).reshape(*others.shape, -1)).reshape(*support.shape, 2)
        alone = 1e-9  # With no neighbour at all, the fit remains.
        means = (summed + alone * fit.at(t)[:, None, :, :2]) / (support[..., None] + alone)
        return Replay(means, support, (weight[:, 0] * log_pace).sum(1) / (weight[:, 0].sum(1) + 0.1))

    def _around(self, index: Ints) -> Ints:
        """(N, M): the vehicles nearest in time, so that the work grows no faster than the clip."""
        count = min(_NEIGHBOURS, len(self._paths))
        return (index - count // 2).clip(0, len(self._paths) - count)[:, None] + np.arange(count)

    def _row_at(self, others: Ints, y: Floats) -> Floats:
        """(N, M): the fractional row at which each passed height `y` (N,), or a row out of range if it did not."""
        rows = np.interp(others * self._span - y[:, None], self._keys, np.arange(len(self._keys)))
        return rows - others * len(self._times)


def keep_lane(road: Road, zone: Ints, start: Floats, y: Floats) -> Floats:
    """(N, K, 2): at heights `y`, keeping the lateral position that `start` (N, 2) has in its zone."""
    u = road.section(zone, start[:, 1]).lateral(start[:, 0])
    ahead = road.section(zone[:, None], y)
    return np.stack([ahead.left_x + u[:, None] * ahead.width_px, y], -1)


def keep_beside(road: Road, start: Floats, y: Floats, scale: Floats) -> Floats:
    """(N, K, 2): at heights `y`, parallel to the middle of the whole road. It owes nothing to widths as drawn."""
    carriageways = np.flatnonzero(~road.ramp | road.ramp.all())
    cuts = road.section(carriageways, np.column_stack([start[:, 1], y])[..., None])
    middle = (cuts.left_x + cuts.width_px / 2).mean(-1)
    return np.stack([middle[:, 1:] + (start[:, :1] - middle[:, :1]) * scale, y], -1)
