"""What every method returns, learned or not, and the three methods that learn nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from farlane.model.perspective import fit_perspective
from farlane.model.traffic import Ints, Traffic, last_rows, sample_rows
from farlane.storage.boxes import Floats
from farlane.storage.settings import MODEL_FPS

COVERAGE = 0.9
SMALLEST_SIDE_PX = 0.5
_TAIL_FRAMES = np.arange(-50, 1, 10)
_VELOCITY_FRAMES = 10


@dataclass(frozen=True)
class Prediction:
    """N vehicles at 1, 2, ..., T frames beyond their last observed row. A vehicle that was left out is all NaN."""

    ltwh: Floats
    """(N, T, 4)."""
    radius_px: Floats | None = None
    """(N, T, 2): half axes of the ellipse that holds the true bottom centre with probability `COVERAGE`."""

    def at(self, outward_s: Floats) -> "Prediction":
        """At (N, M) times. Beyond the last frame, the perspective fit of the predicted path carries it on."""
        vehicle, row = np.arange(len(self.ltwh))[:, None], outward_s * MODEL_FPS - 1
        frames = self.ltwh.shape[1]
        ltwh, beyond = sample_rows(self.ltwh, vehicle, row), (row - (frames - 1)).clip(0)
        if beyond.max(initial=0) > 1e-6 and frames > 1:
            tail = _TAIL_FRAMES.clip(1 - frames)
            fit = fit_perspective(tail / MODEL_FPS, np.nan_to_num(self.ltwh[:, tail - 1]))
            ltwh += fit.at(beyond / MODEL_FPS) - fit.start[:, None]
        ltwh[..., 2:] = ltwh[..., 2:].clip(SMALLEST_SIDE_PX)
        if self.radius_px is None:
            return Prediction(ltwh)
        return Prediction(ltwh, sample_rows(self.radius_px, vehicle, row) * (1 + beyond / frames)[..., None])


Predictor = Callable[[Traffic, Ints], Prediction]
"""Continues the tracks `traffic.tracks[index]` from observed rows alone."""


def between_knots(knot_frames: Floats, frames: int) -> Floats:
    """(frames, K): the weights that join values at the knots with straight lines, for frames 1, 2, ..."""
    return np.column_stack([np.interp(np.arange(1, frames + 1), knot_frames, one) for one in np.eye(len(knot_frames))])


def baselines(observed_frames: int, distant_frames: int) -> dict[str, Predictor]:
    ahead = np.arange(1, distant_frames + 1)

    def history(traffic: Traffic, index: Ints, frames: int) -> tuple[Floats, Floats]:
        ltwh, real = last_rows([traffic.tracks[i].observed for i in index], frames)
        return ltwh, real.astype(float)

    def held_still(traffic: Traffic, index: Ints) -> Prediction:
        return Prediction(history(traffic, index, 1)[0].repeat(distant_frames, 1))

    def constant_velocity(traffic: Traffic, index: Ints) -> Prediction:
        ltwh, real = history(traffic, index, _VELOCITY_FRAMES + 1)
        velocity = (ltwh[:, -1:] - ltwh[:, :1]) / (real.sum(1) - 1).clip(1)[:, None, None]
        return Prediction(ltwh[:, -1:] + velocity * ahead[:, None])

    def perspective(traffic: Traffic, index: Ints) -> Prediction:
        fit = fit_perspective(np.arange(1 - observed_frames, 1) / MODEL_FPS, *history(traffic, index, observed_frames))
        return Prediction(fit.at(ahead / MODEL_FPS))

    return {"Held still": held_still, "Constant velocity": constant_velocity, PERSPECTIVE_FIT: perspective}


PERSPECTIVE_FIT = "Perspective fit"
