"""Scene memory: where a vehicle goes next, judged by the verified tracks that passed the same place before it."""

import numpy as np

from farlane.model.bending import Guesses
from farlane.model.perspective import fit_perspective
from farlane.storage.boxes import Boxes, Floats, Origin

_REPLAYS = 24
_REACH = 2.5
"""In vehicle widths: a track that passed farther away than this is on another road or lane."""
_LEAST_AHEAD_S = 0.5
_SMOOTH_DEGREE = 7
_TAIL_S = np.linspace(-3, 0, 12)
"""A replay that ends too soon is carried on from this much of its end."""
_OVERRUN_PX_S = 0.05
"""How fast doubt grows once it is carried on."""

# A replay's weight falls with its mismatch, which adds these in squares. Tuned on LoRFT's training scenes.
_MISMATCH_FLOOR, _MISMATCH_POWER = 0.15, 1.5
_OFFSET_WEIGHT, _SIZE_WEIGHT, _PACE_WEIGHT, _SHORTFALL_WEIGHT, _OTHER_CLIP = 0.3, 0.3, 0.5, 0.17, 0.3


class SceneMemory:
    """Sorted boxes of verified tracks. Reconstructed rows are left out: they were guesses themselves."""

    def __init__(self, verified: Boxes) -> None:
        self._boxes = verified[(verified.origin != Origin.RECONSTRUCTED) & (verified.ltwh[:, 2:] > 0).all(1)]
        self._bounds = self._boxes.track_bounds()
        self._points = self._boxes.bottom_centre
        self._recedes = self._points[self._bounds[:-1], 1] >= self._points[self._bounds[1:] - 1, 1]

    def replays(self, t: Floats, history: Floats, direction: int, clip_id: int) -> Guesses | None:
        """The nearest tracks of this direction, each replayed at this vehicle's pace. None if none came near.

        `t` is (T,) seconds outward from the vehicle's last box. Its first H times, up to 0, are those of `history`,
        which is (H, 4): bottom centre and size.
        """
        tracks = self._nearest(history[-1], direction)
        found = [replay for track in tracks if (replay := self._replay(track, t, history, direction))]
        if not found:
            return None
        paths, tails, overrun_s, pace, clips = (np.array(column) for column in zip(*found, strict=True))
        onward = fit_perspective(_TAIL_S, tails)
        paths = _smoothed(paths + onward.at(overrun_s) - onward.start[:, None], t)
        paths[..., 2:] = paths[..., 2:].clip(0.5)
        apart = (history[:, :2] - paths[:, : len(history), :2]) / history[:, 2:3]
        mismatch = (
            _MISMATCH_FLOOR**2
            + apart.var(1).sum(1)
            + _OFFSET_WEIGHT**2 * np.square(apart[:, -1]).sum(1)
            + _SIZE_WEIGHT**2 * np.square(np.log(history[-1, 2:] / paths[:, len(history) - 1, 2:])).sum(1)
            + np.square(_PACE_WEIGHT * np.log(pace))
            + np.square(_SHORTFALL_WEIGHT * overrun_s[:, -1])
            + _OTHER_CLIP**2 * (clips != clip_id)
        )
        weights = (mismatch / _MISMATCH_FLOOR**2) ** -_MISMATCH_POWER
        return Guesses(paths, weights, _OVERRUN_PX_S * overrun_s, np.ones(len(paths)))

    def _nearest(self, last: Floats, direction: int) -> list[slice]:
        if not len(self._boxes):
            return []
        squares = np.square(self._points[:, 0] - last[0]) + np.square(self._points[:, 1] - last[1])
        distance_px = np.sqrt(np.minimum.reduceat(squares, self._bounds[:-1]))
        near = np.flatnonzero((self._recedes == (direction > 0)) & (distance_px < _REACH * last[2]))
        return [slice(*self._bounds[k : k + 2]) for k in near[distance_px[near].argsort()[:_REPLAYS]]]

    def _replay(
        self, rows: slice, t: Floats, history: Floats, direction: int
    ) -> tuple[Floats, Floats, Floats, float, int] | None:
        """One track at times `t`, held at its end; its last seconds; how far `t` runs past them; its pace; its clip."""
        own_s = (self._boxes.time_s[rows] * direction)[::direction]
        values = np.vstack([self._points[rows].T, self._boxes.ltwh[rows, 2:].T])[:, ::direction]
        start_s, level_s = (own_s[_level_with(values[:2], point)] for point in history[[0, -1], :2])
        if own_s[-1] - level_s < _LEAST_AHEAD_S or level_s <= start_s:
            return None
        # A track that began later than this history shows its pace over the part that they share.
        shared_s = -t[0] if start_s > own_s[0] else -t[_level_with(history.T[:2], values[:2, 0])]
        pace = float(np.clip((level_s - start_s) / max(shared_s, 1e-3), 1 / 4, 4))
        replay_s = level_s + pace * t
        tail_share = min(1, np.ptp(own_s) / np.ptp(_TAIL_S))
        wanted_s = np.r_[replay_s, own_s[-1] + _TAIL_S * tail_share]
        sampled = np.stack([np.interp(wanted_s, own_s, column) for column in values], -1)
        overrun_s = (replay_s - own_s[-1]).clip(0) / tail_share
        return sampled[: len(t)], sampled[len(t) :], overrun_s, pace, int(self._boxes.clip_id[rows.start])


def _smoothed(paths: Floats, t: Floats) -> Floats:
    """Without the jitter of boxes. A far path flattens out, so it is a low polynomial in the logarithm of time."""
    stretched = np.log1p((t - t[0]) / 3)
    basis = np.polynomial.legendre.legvander(2 * stretched / stretched[-1] - 1, min(_SMOOTH_DEGREE, len(t) // 3))
    weighted = basis.T * np.gradient(stretched)
    return basis @ (np.linalg.solve(weighted @ basis, weighted) @ paths)


def _level_with(points: Floats, point: Floats) -> int:
    """The index among (2, N) points of the one as far along the road. Lanes lie side by side, so x counts less."""
    return int((np.square(0.3 * (points[0] - point[0])) + np.square(points[1] - point[1])).argmin())
