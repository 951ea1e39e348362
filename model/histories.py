"""The recent past of many vehicles as one array, with the rows that should not be believed masked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farlane.model.perspective import PerspectiveFit, fit_perspective
from farlane.model.traffic import last_rows
from farlane.storage.boxes import Floats, feet
from farlane.storage.settings import MODEL_FPS

_EDGE_PX = 1.0
_ALWAYS_SEEN = 4
_JUMP_WIDTHS, _JUMP_OVER_NOISE, _JUMP_LAG = 0.5, 8.0, 3


@dataclass(frozen=True)
class Histories:
    """`state` is (N, frames, 4): bottom centre, width and height. `seen` is (N, frames)."""

    state: Floats
    seen: NDArray[np.bool_]

    @classmethod
    def of(cls, runs: list[Floats], size_px: tuple[int, int], frames: int) -> Self:
        """From (n, 4) boxes each. Left out are boxes that the picture's edge cuts short, and all before a jump."""
        ltwh, real = last_rows(runs, frames)
        state = np.concatenate([feet(ltwh), ltwh[..., 2:].clip(0.5)], -1)
        left, top, width, height = np.moveaxis(ltwh, -1, 0)
        believed = np.minimum(np.minimum(left, top), np.minimum(size_px[0] - left - width, size_px[1] - top - height))
        believed = (believed > _EDGE_PX) & _since_last_jump(state, real)
        believed[:, -_ALWAYS_SEEN:] = True
        return cls(state, real & believed)

    def fit(self, frames: int, pooled: int) -> PerspectiveFit:
        """The perspective fit of the last frames, on means of `pooled` rows to save time."""
        seen, state = self.seen[:, -frames:], self.state[:, -frames:]
        t = np.arange(1 - frames, 1) / MODEL_FPS
        weights = seen.reshape(len(seen), -1, pooled).astype(float)
        count = weights.sum(-1)
        weights /= count.clip(1)[..., None]
        times = (weights * t.reshape(-1, pooled)).sum(-1)
        means = (weights[..., None, :] @ state.reshape(*weights.shape, 4))[..., 0, :]
        return fit_perspective(times, means, count)

    def span_s(self, frames: int) -> Floats:
        """(N,): how far back the believed rows among the last so many go."""
        return (frames - 1 - self.seen[:, -frames:].argmax(1)).clip(1) / MODEL_FPS


def _since_last_jump(state: Floats, real: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A step quite unlike those before and after it is a tracker changing vehicles."""
    step = np.diff(state[..., 0] + 1j * state[..., 1], axis=1)
    padded = np.pad(step, ((0, 0), (_JUMP_LAG, _JUMP_LAG)), "reflect")
    unlike = np.minimum(np.abs(step - padded[:, : -2 * _JUMP_LAG]), np.abs(step - padded[:, 2 * _JUMP_LAG :]))
    noise = unlike.sum(1, keepdims=True) / real.sum(1, keepdims=True)
    jump = unlike > np.maximum(_JUMP_WIDTHS * state[:, 1:, 2], _JUMP_OVER_NOISE * noise)
    return np.pad(~np.logical_or.accumulate(jump[:, ::-1], 1)[:, ::-1], ((0, 0), (0, 1)), constant_values=True)
