"""Training examples: windows near each track's observed/distant split, some of them made worse on purpose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from farlane.model.perspective_net.features import HISTORY_FRAMES, Features, describe
from farlane.model.perspective_net.guides import Neighbours
from farlane.model.traffic import Ints, Outward, Traffic, in_batches, sample_rows
from farlane.storage.boxes import Floats, feet
from farlane.storage.settings import MODEL_FPS

_SHIFT_FRAMES = 40
_SHORTEST_FRAMES = 4
_SHARE_SHORT, _SHARE_NOISY, _SHARE_FAST, _SHARE_EARLY = 0.15, 0.12, 0.1, 0.1
"""Of the windows: cut to a short history, jittered, played up to 3 times as fast, and split nearer to the camera."""
_ROUNDS_TO_A_WRONG_MAP = 8
_WRONG_MAP_SHIFTS = (0.02, 0.05, 0.1)
"""Of the picture's size. A camera may have moved unnoticed, and the network has to learn when not to trust the map."""


@dataclass(frozen=True)
class Examples:
    features: Features[Tensor]
    target: Tensor
    """(N, K, 4) at the knots, like `Features.fitted`."""
    known: Tensor
    """(N, K): whether the track lasts until that knot."""
    to_hd: Tensor
    """(N, 2)."""

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: Tensor | slice) -> "Examples":
        return Examples(self.features[rows], self.target[rows], self.known[rows], self.to_hd[rows])

    @classmethod
    def concat(cls, many: list["Examples"], device: torch.device) -> "Examples":
        parts = [each.features.parts() for each in many]
        features = Features(**{name: torch.cat([part[name] for part in parts]).to(device) for name in parts[0]})
        rest = (torch.cat([getattr(each, name) for each in many]).to(device) for name in ("target", "known", "to_hd"))
        return cls(features, *rest)


def tensors(features: Features[Floats]) -> Features[Tensor]:
    return Features(**{name: torch.from_numpy(part).float().contiguous() for name, part in features.parts().items()})


def examples_of(
    traffic: Traffic, index: Ints, knots_s: Floats, rounds: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """Each round gives one window of each track of `index`. In the first they are split where the labels are."""
    neighbours = Neighbours(traffic)
    for number in range(rounds):
        seen = traffic
        if traffic.road and number % _ROUNDS_TO_A_WRONG_MAP == _ROUNDS_TO_A_WRONG_MAP - 1:
            offset_px = rng.normal(size=2) * traffic.size_px * rng.choice(_WRONG_MAP_SHIFTS)
            seen = replace(traffic, road=traffic.road.shifted(offset_px))
        for batch in in_batches(index):
            windows = (_window(traffic.tracks[i], knots_s, rng if number else None) for i in batch)
            runs, futures, known = zip(*windows, strict=True)
            features, ltwh = describe(seen, neighbours, batch, list(runs), knots_s), np.stack(futures)
            target = np.concatenate([feet(ltwh) - features.origin[:, None, :2], ltwh[..., 2:]], -1)
            to_hd = torch.tensor(traffic.to_hd).float().expand(len(batch), 2)
            yield Examples(tensors(features), torch.tensor(target).float(), torch.tensor(np.stack(known)), to_hd)


def _window(
    track: Outward, knots_s: Floats, rng: np.random.Generator | None
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """The history's boxes, the boxes at the knots, and which of those the track reaches."""
    whole = np.vstack([track.observed, track.distant])
    last, pace, frames, jitter = len(track.observed) - 1, 1.0, HISTORY_FRAMES, 0.0
    if rng is not None:
        short, noisy, fast, early = rng.random(4) < (_SHARE_SHORT, _SHARE_NOISY, _SHARE_FAST, _SHARE_EARLY)
        last = int(rng.integers(last + 1) if early or fast else last + rng.integers(-_SHIFT_FRAMES, _SHIFT_FRAMES + 1))
        last = min(max(last, _SHORTEST_FRAMES), len(whole) - 2)
        pace = rng.uniform(1.2, 3) if fast else pace
        frames = int(rng.integers(_SHORTEST_FRAMES, 70)) if short else frames
        jitter = rng.uniform(0.02, 0.2) * whole[last, 2] if noisy else jitter
    frames = max(min(frames, int(last / pace) + 1), 2)
    rows = last + pace * np.concatenate([np.arange(1 - frames, 1), knots_s * MODEL_FPS], dtype=np.float64)
    boxes = sample_rows(whole[None], np.zeros(1, np.intp), rows)
    history = boxes[:frames] + (rng.normal(0, jitter, (frames, 4)) if rng and jitter else 0)
    return history, boxes[frames:], rows[frames:] <= len(whole) - 1 + 1e-6
