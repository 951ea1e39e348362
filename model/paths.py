"""Where moving vehicles went, without their timing: what maps are proposed from, fitted to and checked against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farlane.model.traffic import direction_of
from farlane.storage.boxes import Boxes, Floats, Origin

_LEAST_ROWS = 5
_SMOOTH_ROWS = 9
_LEAST_TRAVEL = 1.0
"""In heights of its own box. A vehicle that goes less far, or a fixed false box, says nothing of the road's course."""
_EDGE_PX = 1.5
"""A box this close to the picture's edge is cut off by it, so its bottom centre is not the vehicle's."""


@dataclass(frozen=True)
class Paths:
    """N tracks at K places each, from near to far, about evenly spaced in their own size."""

    clip_id: NDArray[np.int64]
    track_id: NDArray[np.int64]
    direction: NDArray[np.int64]
    points: Floats
    """(N, K, 2) bottom centres, each higher in the picture than the one before."""
    width_px: Floats
    """(N, K), of the box."""
    frame: Floats
    """(N, K)."""

    @classmethod
    def concat(cls, parts: Sequence["Paths"]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})

    def __len__(self) -> int:
        return len(self.direction)

    def __getitem__(self, tracks: slice | NDArray[Any]) -> Self:
        return type(self)(**{name: column[tracks] for name, column in vars(self).items()})

    def coarser(self, step: int) -> Self:
        """At every so many places."""
        return replace(
            self, points=self.points[:, ::step], width_px=self.width_px[:, ::step], frame=self.frame[:, ::step]
        )

    def at(self, points: Floats) -> Self:
        return replace(self, points=points)


def paths_of(boxes: Boxes, size_px: tuple[int, int], places: int, most: int | None = None) -> Paths:
    """The moving tracks among sorted boxes. Given `most`, no more than so many, spread evenly over the ids."""
    bounds = boxes.track_bounds()
    spans = np.column_stack([bounds[:-1], bounds[1:]])[np.diff(bounds) >= _LEAST_ROWS]
    names, samples = [], []
    for number in _spread(len(spans)):
        track = boxes[slice(*spans[number])]
        direction = direction_of(track)
        if (sampled := _sampled(track, direction, size_px, places)) is not None:
            names.append((track.clip_id[0], track.track_id[0], direction))
            samples.append(sampled)
            if len(names) == most:
                break
    clip_id, track_id, directions = np.array(names, np.int64).reshape(-1, 3).T
    table = np.array(samples).reshape(-1, places, 4)
    paths = Paths(clip_id, track_id, directions, table[..., :2], table[..., 2], table[..., 3])
    return paths[np.lexsort((track_id, clip_id))]


def _spread(count: int) -> NDArray[np.intp]:
    """An order of 0..count in which every beginning is spread evenly over the whole: steps of the golden ratio."""
    return np.argsort(np.arange(count) * (5**0.5 - 1) / 2 % 1)


def _sampled(track: Boxes, direction: int, size_px: tuple[int, int], places: int) -> Floats | None:
    """(places, 4): x, y, width and frame."""
    left, top, width, height = track.ltwh.T
    whole = (left > _EDGE_PX) & (left + width < size_px[0] - _EDGE_PX) & (top + height < size_px[1] - _EDGE_PX)
    usable = whole & (width > 0) & (track.origin != Origin.RECONSTRUCTED)
    rows = np.array([left + width / 2, top + height, width, track.frame])[:, usable][:, ::direction]
    if rows.shape[1] < _LEAST_ROWS or rows[1, 0] - rows[1, -1] <= _LEAST_TRAVEL * height[usable].mean():
        return None
    # Averaged first: of jittering rows, those that reach a new height would all lie too high.
    window = min(1 + rows.shape[1] // 8, _SMOOTH_ROWS)
    rows = np.array([np.convolve(column, np.full(window, 1 / window), "valid") for column in rows])
    rows = rows[:, np.concatenate([[True], rows[1, 1:] < np.minimum.accumulate(rows[1, :-1])])]
    progress = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(rows[:2])) / rows[2, 1:])])
    wanted = np.arange(places) * (progress[-1] / (places - 1))
    return np.column_stack([np.interp(wanted, progress, column) for column in rows])
