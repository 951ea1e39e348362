"""Tracks as models see them: from near to far, at 25 samples a second whatever the video's own rate.

An approaching vehicle is read backwards in time, which is the first half of the paper's direction alignment.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farlane.model.perspective import interpolate_boxes
from farlane.model.road import Road
from farlane.storage.boxes import Boxes, Floats, Label, Origin
from farlane.storage.scene_map import APPROACHES, RECEDES
from farlane.storage.settings import MODEL_FPS

Ints = NDArray[np.intp]
HD_PX = np.array([1920.0, 1080.0])
"""Errors and noise levels are counted as if every picture had this size, like the paper's."""
_BATCH = 256
_SLACK_FRAMES = 1e-3
"""Timestamps are rounded, and a track should not lose its last sample to that."""


@dataclass(frozen=True, eq=False)
class Outward:
    """One vehicle. `observed` (n, 4) ends at video time `end_s`; `distant` (m, 4) goes on from there, if known."""

    track_id: int
    direction: int
    end_s: float
    observed: Floats
    distant: Floats

    def outward_s(self, time_s: Floats) -> Floats:
        """Video times as seconds beyond the last observed row."""
        return (time_s - self.end_s) * self.direction


@dataclass(frozen=True, eq=False)
class Traffic:
    """The vehicles that one camera position saw, in order of `end_s`, and the road as it lay then."""

    size_px: tuple[int, int]
    road: Road | None
    tracks: Sequence[Outward]
    isolated: bool = False
    """Whether each vehicle must be continued as if it were the only one."""

    @property
    def to_hd(self) -> Floats:
        return HD_PX / self.size_px

    def usable(self, observed_frames: int, distant_frames: int) -> Ints:
        """The tracks that are long enough on both sides of their split."""
        return np.flatnonzero(
            [len(t.observed) >= observed_frames and len(t.distant) >= distant_frames for t in self.tracks]
        )


def outward(observed: Boxes, direction: int, distant: Boxes | None = None) -> Outward:
    """From rows that run from near to far. Nothing of `distant` reaches the observed part."""
    end_s = float(observed.time_s[-1])
    t = (observed.time_s - end_s) * direction
    past = interpolate_boxes(t, observed.ltwh, np.arange(-_whole_frames(-t[0]), 1) / MODEL_FPS)
    future = np.empty((0, 4))
    if distant is not None and len(distant):
        t = np.r_[0, (distant.time_s - end_s) * direction]
        known = np.vstack([observed.ltwh[-1], distant.ltwh])
        future = interpolate_boxes(t, known, np.arange(1, _whole_frames(t[-1]) + 1) / MODEL_FPS)
    return Outward(int(observed.track_id[0]), direction, end_s, past, future)


def _whole_frames(seconds: float) -> int:
    return int(seconds * MODEL_FPS + _SLACK_FRAMES)


def observed_rows(boxes: Boxes) -> Boxes:
    return boxes[(boxes.label == Label.OBSERVED) & (boxes.origin != Origin.RECONSTRUCTED)]


def direction_of(track: Boxes) -> int:
    """A vehicle that recedes climbs the picture. Its size would mislead, since the picture's edge cuts boxes short."""
    first, last = track.ltwh[[0, -1]]
    return RECEDES if last[1] + last[3] <= first[1] + first[3] else APPROACHES


def recedes(track: Boxes) -> bool:
    return direction_of(track) == RECEDES


def with_one_boundary(track: Boxes) -> Boxes:
    """Pieces of a vehicle each bring a distant end. Only the one beyond the farthest observed row stays."""
    if np.count_nonzero(np.diff(track.label)) <= 1:
        return track
    observed = track.frame[track.label == Label.OBSERVED]
    return track.with_columns(label=track.frame > observed[-1] if recedes(track) else track.frame < observed[0])


def last_rows(runs: Sequence[Floats], count: int) -> tuple[Floats, NDArray[np.bool_]]:
    """(N, count, D) and which of those are real. A shorter run is padded in front with its first row."""
    lengths = np.array([len(run) for run in runs])
    rows = lengths[:, None] + np.arange(-count, 0)
    return np.stack([run[wanted.clip(0)] for run, wanted in zip(runs, rows, strict=True)]), rows >= 0


def sample_rows(values: Floats, run: Ints, row: Floats) -> Floats:
    """`values[run, row]` of (N, T, D) at fractional rows, held at both ends. `run` and `row` broadcast."""
    below = row.clip(0, values.shape[1] - 2).astype(np.intp)
    share = (row - below).clip(0, 1)[..., None]
    flat, at = values.reshape(-1, values.shape[2]), run * values.shape[1] + below
    return flat.take(at, 0) * (1 - share) + flat.take(at + 1, 0) * share


def in_batches(index: Ints) -> list[Ints]:
    """So that the arrays for a long clip stay small enough for the processor's cache."""
    return [index[start : start + _BATCH] for start in range(0, len(index), _BATCH)]


@dataclass(frozen=True)
class SlidingWindows:
    """Window i is `frames` rows of `ltwh` from row `start[i]`, and belongs to track `track[i]`."""

    ltwh: Floats
    start: Ints
    track: Ints
    frames: int

    def __len__(self) -> int:
        return len(self.start)

    def boxes(self, index: Ints) -> Floats:
        """(N, frames, 4)."""
        return self.ltwh[self.start[index, None] + np.arange(self.frames)]


def sliding_windows(
    tracks: Sequence[Outward], observed_frames: int, distant_frames: int, reach_frames: int | None, step: int = 5
) -> SlidingWindows:
    """Along whole tracks, in step with the window that is split where the labels are, and no farther from it than
    `reach_frames`. With None they slide from end to end, as in the paper."""
    starts, offset, frames = [], 0, observed_frames + distant_frames
    for track in tracks:
        length, true_start = len(track.observed) + len(track.distant), len(track.observed) - observed_frames
        start = np.arange(true_start % step, length - frames + 1, step)
        starts.append(offset + (start if reach_frames is None else start[np.abs(start - true_start) <= reach_frames]))
        offset += length
    ltwh = np.concatenate([np.empty((0, 4)), *(part for track in tracks for part in (track.observed, track.distant))])
    track_of = np.arange(len(tracks)).repeat([len(start) for start in starts])
    return SlidingWindows(ltwh, np.concatenate([np.empty(0, np.intp), *starts]), track_of, frames)
