"""The tracks that are scored, with their reference rows kept apart from what a method is shown."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from farlane.model.clips import MappedClip
from farlane.model.traffic import Ints, Traffic
from farlane.storage.boxes import Boxes, Floats, segments
from farlane.storage.settings import MODEL_FPS, rows_needed


@dataclass(frozen=True, eq=False)
class Cases:
    """N tracks that one camera position saw, each with T reference rows from near to far."""

    clip: MappedClip
    traffic: Traffic
    """Holds observed rows only."""
    index: Ints
    """Which of the traffic's tracks are scored."""
    reference: Boxes
    """N × T rows."""

    def __len__(self) -> int:
        return len(self.index)

    def by_track(self, column: np.ndarray) -> np.ndarray:
        """A column of `reference` as (N, T, ...)."""
        return column.reshape(len(self), -1, *column.shape[1:])

    @property
    def ltwh(self) -> Floats:
        return self.by_track(self.reference.ltwh)

    @property
    def direction(self) -> Ints:
        return np.array([self.traffic.tracks[i].direction for i in self.index])

    @property
    def end_s(self) -> Floats:
        return np.array([self.traffic.tracks[i].end_s for i in self.index])

    @property
    def outward_s(self) -> Floats:
        return (self.by_track(self.reference.time_s) - self.end_s[:, None]) * self.direction[:, None]


def find_cases(
    clips: Iterable[MappedClip], observed_frames: int, distant_frames: int
) -> tuple[list[Cases], Counter[str]]:
    """The cases, and the number of other tracks by the reason why they do not count.

    References are real rows, never interpolated: at another rate, the row nearest to each 25th of a second.
    """
    found, left_out = [], Counter[str]()
    for clip in clips:
        rows = (np.arange(1, distant_frames + 1) * clip.fps / MODEL_FPS).round().astype(int).clip(1) - 1
        references = {}
        for track in clip.boxes.tracks():
            parts = segments(track)
            if parts is None:
                left_out["labels that are not one observed and one distant run"] += 1
            elif len(parts[0]) < max(rows_needed(observed_frames, clip.fps), 2):
                left_out[f"under {observed_frames} observed frames"] += 1
            elif len(parts[1]) < rows_needed(distant_frames, clip.fps):
                left_out[f"under {distant_frames} distant frames"] += 1
            else:
                references[int(track.track_id[0])] = parts[1][rows]
        for traffic in clip.traffic():
            index = np.flatnonzero([track.track_id in references for track in traffic.tracks])
            blind = replace(traffic, tracks=[replace(track, distant=np.empty((0, 4))) for track in traffic.tracks])
            if len(index):
                reference = Boxes.concat(references[traffic.tracks[i].track_id] for i in index.tolist())
                found.append(Cases(clip, blind, index, reference))
    return found, left_out
