"""ByteTrack, taught to judge by predicted distance relative to size, and to take time from timestamps."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.footage import SAMPLE_S, Span
from farlane.pipeline.tracking.geometry import JITTER_PX, mismatch
from farlane.pipeline.tracking.tracklet import Tracklet
from farlane.pipeline.tracking.ultralytics_parts import BYTETracker, STrack, TrackState
from farlane.storage.boxes import Boxes, Floats, Origin, centres, rows_of_frame

_SETTINGS = SimpleNamespace(
    track_high_thresh=0.12,
    track_low_thresh=0.0,
    new_track_thresh=0.12,
    match_thresh=0.5,
    track_buffer=2,  # In samples. Longer gaps are left to `linking`, which sees both sides of them.
)
_SPEED_WEIGHT = 0.5
_SMOOTHING = 0.6
"""The weight of the newest measured velocity."""


def associate(detections: Detections, shot: Span) -> tuple[list[Tracklet], Detections]:
    """Fragments of tracks, and the detections that are left over."""
    tracker = _Tracker(detections)
    for frame, time_s in zip(shot.frames.tolist(), shot.time_s.tolist(), strict=True):
        tracker.time_s, rows = time_s, rows_of_frame(detections.frame, frame)
        tracker.update(_Rows(detections, np.arange(rows.start, rows.stop)))
    times = shot.time_s[shot.frames.searchsorted(detections.frame)]
    boxes = Boxes.of(detections.frame, times, detections.ltwh, score=detections.score, origin=Origin.DETECTED)
    spare = np.ones(len(detections), bool)
    spare[list(chain.from_iterable(tracker.fragments))] = False
    fragments = [Tracklet(boxes[own], Counter(detections.vehicle_class[own])) for own in tracker.fragments]
    return fragments, detections[spare]


@dataclass
class _Rows:
    """Some detections, in the shape that ByteTrack reads."""

    detections: Detections
    rows: NDArray[np.intp]

    @property
    def conf(self) -> Floats:
        return self.detections.score[self.rows]

    @property
    def xywh(self) -> Floats:
        ltwh = self.detections.ltwh[self.rows]
        return np.hstack([centres(ltwh), ltwh[:, 2:]])

    def __getitem__(self, mask: NDArray[np.bool_]) -> Self:
        return type(self)(self.detections, self.rows[mask])


class _Track(STrack):
    """Moves by measured velocity. The Kalman filter would need several samples to learn it, and counts no time."""

    def __init__(self, tracker: "_Tracker", xywh: Floats, row: int) -> None:
        super().__init__(np.append(xywh, row), tracker.detections.score[row], 0)
        self.tracker, self.rows, self.seen_s = tracker, [row], tracker.time_s
        self.box, self.velocity = tracker.detections.ltwh[row], tracker.detections.velocity[row]

    def predicted(self) -> Floats:
        box = self.box.copy()
        if self.seen_s != self.tracker.time_s:
            box[:2] += np.nan_to_num(self.velocity) * (self.tracker.time_s - self.seen_s)
        return box

    @property
    def xyxy(self) -> Floats:
        """Widened, so that the overlap by which ByteTrack matches faint boxes acts as a distance."""
        left, top, width, height = self.predicted()
        x, y = (width + JITTER_PX) * 0.4, (height + JITTER_PX) * 0.4
        return np.array([left - x, top - y, left + width + x, top + height + y])

    def update(self, new_track: Any, frame_id: int) -> None:
        travelled = (centres(new_track.box) - centres(self.box)) / (new_track.seen_s - self.seen_s)
        measured = np.where(np.isnan(new_track.velocity), travelled, (2 * new_track.velocity + travelled) / 3)
        earlier = np.where(np.isnan(self.velocity), measured, self.velocity)
        self.velocity = _SMOOTHING * measured + (1 - _SMOOTHING) * earlier
        self.box, self.seen_s = new_track.box, new_track.seen_s
        self.rows += new_track.rows
        if len(self.rows) == 2:
            self.tracker.fragments.append(self.rows)
        self.state, self.is_activated, self.frame_id = TrackState.Tracked, True, frame_id

    def re_activate(self, new_track: Any, frame_id: int, new_id: bool = False) -> None:
        self.update(new_track, frame_id)


class _Tracker(BYTETracker):
    def __init__(self, detections: Detections) -> None:
        super().__init__(_SETTINGS)
        self.detections, self.time_s = detections, 0.0
        self.fragments: list[list[int]] = []

    def init_track(self, results: Any, img: Any = None) -> list[Any]:
        return [_Track(self, xywh, row) for xywh, row in zip(results.xywh, results.rows.tolist(), strict=True)]

    def multi_predict(self, tracks: list[Any]) -> None:
        """Each track predicts when it is asked."""

    def get_dists(self, tracks: list[Any], detections: list[Any]) -> Floats:
        if not tracks or not detections:
            return np.zeros((len(tracks), len(detections)))
        before, after = (np.array([track.velocity for track in some]) for some in (tracks, detections))
        before, after = np.broadcast_arrays(before[:, None], after[None])
        mean = np.nan_to_num((np.where(np.isnan(before), after, before) + np.where(np.isnan(after), before, after)) / 2)
        gap_s = self.time_s - np.array([track.seen_s for track in tracks])[:, None, None]
        boxes, found = (np.array([track.box for track in some]) for some in (tracks, detections))
        predicted = boxes[:, None] + np.concatenate([mean * gap_s, np.zeros_like(mean)], axis=-1)
        unlike = np.linalg.norm(np.nan_to_num(before - after) * SAMPLE_S / (found[:, 2:] + JITTER_PX), axis=-1)
        grown = np.log((found[:, 2:] + JITTER_PX) / (boxes[:, None, 2:] + JITTER_PX))
        # A box that suddenly changes its proportions has taken in a neighbour, or kept only a part of its vehicle.
        reshaped = grown[..., 0] - grown[..., 1]
        return np.sqrt(mismatch(predicted, found) ** 2 + (_SPEED_WEIGHT * unlike) ** 2 + reshaped**2)

    def _format_output(self) -> Any:
        """The fragments are read at the end."""
