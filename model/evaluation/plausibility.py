"""Whether paths could have been driven, judged on the road: in the picture, far boxes overlap anyway.

The cameras are not calibrated, so the clip's own traffic is the ruler. Distance along the road is counted in the
seconds that the median vehicle needs, and distance across it in the median vehicle's width at that height.
"""

import numpy as np
from numpy.typing import NDArray

from farlane.model.evaluation.cases import Cases
from farlane.model.traffic import last_rows
from farlane.storage.boxes import Floats, feet
from farlane.storage.settings import MODEL_FPS

FAULTS = ("off road", "implausible speed", "implausible turning", "collision")
_SECOND = int(MODEL_FPS)
_OFF_ROAD_SHARE = 0.1
_SPEED_RANGE, _SPEED_CHANGE = (-0.1, 2.5), 0.6
"""In speeds of the median vehicle; the change is from one second to the next."""
_TURNING_WIDTHS_PER_S2 = 2.2
"""About 4 m/s² for a car."""
_CRASH_ALONG_S, _CRASH_ACROSS_WIDTHS, _CRASH_FRAMES = 0.15, 0.7, 5
_BANDS = 24
_SLOWEST_PX_PER_S = 0.05


class Ground:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._history, _ = last_rows([cases.traffic.tracks[i].observed for i in cases.index], _SECOND + 1)
        ltwh = np.concatenate([self._history, cases.ltwh], 1)
        y = feet(ltwh)[..., 1]
        middle, climb = (y[:, _SECOND:] + y[:, :-_SECOND]).ravel() / 2, (y[:, :-_SECOND] - y[:, _SECOND:]).ravel()
        width = (ltwh[:, _SECOND:, 2] + ltwh[:, :-_SECOND, 2]).ravel() / 2
        bands = np.array_split(middle.argsort(), min(_BANDS, len(middle)))
        self._y, px_per_s, self._width = (np.array([np.median(v[b]) for b in bands]) for v in (middle, climb, width))
        self._rows = np.linspace(0, cases.traffic.size_px[1], 4000)
        pace = 1 / np.interp(self._rows, self._y, px_per_s).clip(_SLOWEST_PX_PER_S)
        self._along_s = -np.cumsum(pace) * self._rows[1]

    def faults(self, ltwh: Floats) -> dict[str, Floats]:
        """For paths (N, T, 4): 1 for each that has the fault, else 0. Off-road is NaN without a map."""
        points = feet(np.concatenate([self._history, ltwh], 1))
        along = np.interp(points[..., 1], self._rows, self._along_s)
        width = np.interp(points[..., 1], self._y, self._width).clip(0.5)
        across = (points[..., 0] - points[:, _SECOND, :1]) / width
        speed = np.diff(along[:, ::_SECOND], axis=1)
        wild = ((speed[:, 1:] < _SPEED_RANGE[0]) | (speed[:, 1:] > _SPEED_RANGE[1])).any(1)
        wild |= (np.abs(np.diff(speed, axis=1)) > _SPEED_CHANGE).any(1)
        turning = (np.abs(np.diff(across[:, ::_SECOND], 2, axis=1)) > _TURNING_WIDTHS_PER_S2).any(1)
        future = np.s_[:, _SECOND + 1 :]
        crashes = self._collisions(along[future], points[future][..., 0], width[future])
        return dict(zip(FAULTS, np.array([self._off_road(points[future]), wild, turning, crashes], float), strict=True))

    def _off_road(self, points: Floats) -> Floats:
        road = self._cases.traffic.road
        if road is None:
            return np.full(len(points), np.nan)
        return (~road.on_road(points, self._cases.direction[:, None])).mean(1) > _OFF_ROAD_SHARE

    def _collisions(self, along: Floats, x: Floats, width: Floats) -> NDArray[np.bool_]:
        """Between scored tracks of one direction, which come in order of `end_s`."""
        (count, frames), end, direction = along.shape, self._cases.end_s * MODEL_FPS, self._cases.direction
        crashed = np.zeros(count, bool)
        for lag in range(1, count):
            first = np.flatnonzero(end[lag:] - end[:-lag] < frames)
            if not len(first):
                break
            first = first[direction[first] == direction[first + lag]]
            second = first[:, None] + lag
            row = np.arange(frames) + ((end[first, None] - end[second]) * direction[second]).round().astype(int)
            at = (second, row.clip(0, frames - 1))
            touching = (row == at[1]) & (np.abs(along[first] - along[at]) < _CRASH_ALONG_S)
            touching &= np.abs(x[first] - x[at]) < _CRASH_ACROSS_WIDTHS * width[first]
            hit = first[touching.sum(1) >= _CRASH_FRAMES]
            crashed[hit] = crashed[hit + lag] = True
        return crashed
