"""Follows vehicles past the ends of their tracks, forwards and backwards in time, while the evidence lasts."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from farlane.pipeline.tracking.appearance import Appearance, Difference, Match, difference
from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.footage import SAMPLE_S, Footage, Span
from farlane.pipeline.tracking.geometry import SAME_VEHICLE, mismatch
from farlane.pipeline.tracking.tracklet import Motion, Tracklet, by_frame
from farlane.pipeline.tracking.view import View
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes, Floats, Origin, rows_of_frame

_LEAST_LIKENESS = 0.77
_LEAST_LIKENESS_REGAINED = 0.87
"""After a sample without the vehicle, when a neighbour is likelier to have come into reach."""
_LEAST_CONTRAST = 4.0
_STRENGTH_RANGE = (0.4, 2.0)
_SMALLEST_PX = 2.2
_PATIENCE_S = 0.9
"""How long a vehicle may go unseen, behind a pole or a lorry, before the search ends."""
_MOST_COLLISIONS = 1
"""With other tracks' boxes. One may be a passing; more means that the two can no longer be told apart."""


class _Follower:
    """One end of one track."""

    def __init__(self, view: View, track: Boxes, forward: bool, picture: Difference) -> None:
        outward = slice(None, None, 1 if forward else -1)
        self._view, self._time_s, self._ltwh = view, track.time_s[outward], track.ltwh[outward]
        self._motion = Motion.fit(view, self._time_s, self._ltwh)
        self._rows: list[tuple[int, float, Floats, float, Origin]] = []
        self._collisions, self._missed = 0, False
        self._appearance = Appearance(picture, self._ltwh[-1])
        self.searching = True

    def step(self, frame: int, time_s: float, picture: Difference, spare: Detections, taken: Floats) -> Floats | None:
        """Looks in the next picture, among `spare` detections and in the pixels, anywhere but on `taken` boxes."""
        predicted = self._motion.at(time_s)
        if not self._is_in_sight(predicted) or abs(time_s - self._motion.time_s) > _PATIENCE_S:
            self.searching = False
            return None
        match = self._appearance.find(picture, predicted)
        seen, self._missed = self._convinces(match), True
        ltwh, score, origin = match.ltwh if seen else predicted, match.likeness, Origin.FOLLOWED
        close = mismatch(ltwh, np.concatenate([taken, spare.ltwh])) < SAME_VEHICLE
        if close[: len(taken)].any():
            self._collisions += 1
            self.searching = self._collisions <= _MOST_COLLISIONS
            return None
        if close.any():
            best = (close[len(taken) :] * spare.score).argmax()
            ltwh, score, origin = (spare.ltwh[best] + ltwh) / 2, spare.score[best], Origin.DETECTED
        elif not seen:
            return None
        self._missed = False
        self._appearance.learn(picture, ltwh)
        self._time_s, self._ltwh = np.append(self._time_s, time_s), np.concatenate([self._ltwh, ltwh[None]])
        self._motion = Motion.fit(self._view, self._time_s, self._ltwh)
        self._rows.append((frame, time_s, ltwh, score, origin))
        return ltwh

    def _is_in_sight(self, ltwh: Floats) -> bool:
        left, top, width, height = ltwh.tolist()
        inside = 0 < left + width / 2 < self._view.size_px[0] and 0 < top + height / 2 < self._view.size_px[1]
        return inside and max(width, height) >= _SMALLEST_PX

    def _convinces(self, match: Match) -> bool:
        return (
            match.likeness >= (_LEAST_LIKENESS_REGAINED if self._missed else _LEAST_LIKENESS)
            and match.contrast >= _LEAST_CONTRAST
            and _STRENGTH_RANGE[0] <= match.strength <= _STRENGTH_RANGE[1]
        )

    def found(self) -> Boxes:
        if not self._rows:
            return Boxes.empty()
        frame, time_s, ltwh, score, origin = zip(*sorted(self._rows, key=lambda row: row[0]), strict=True)
        return Boxes.of(frame, time_s, ltwh, score=score, origin=origin)


def follow_tracklets(
    tracklets: list[Tracklet], view: View, spare: Detections, footage: Footage, spans: Sequence[Span]
) -> None:
    """Lengthens the tracklets of one shot. All are followed together, so that none can take another's vehicle."""
    for forward in (True, False):
        order = slice(None, None, 1 if forward else -1)
        every = by_frame(tracklets)
        ending = defaultdict(list)
        for tracklet in sorted(tracklets, key=lambda tracklet: -len(tracklet.boxes)):
            ending[int(tracklet.boxes.frame[order][-1])].append(tracklet)
        active: dict[Tracklet, _Follower] = {}
        for block in footage.reread(spans[order]):
            for sample in block.samples[order]:
                if not active and sample.frame not in ending:
                    continue
                picture, nearby = (
                    difference(sample.picture, block.background),
                    spare[rows_of_frame(spare.frame, sample.frame)],
                )
                taken = every.ltwh[rows_of_frame(every.frame, sample.frame)]
                for tracklet, follower in list(active.items()):
                    ltwh = follower.step(sample.frame, sample.time_s, picture, nearby, taken)
                    if ltwh is not None:
                        taken = np.vstack([taken, ltwh])
                    if not follower.searching:
                        _lengthen(tracklet, active.pop(tracklet))
                active |= {end: _Follower(view, end.boxes, forward, picture) for end in ending.get(sample.frame, ())}
        for tracklet, follower in active.items():
            _lengthen(tracklet, follower)


def _lengthen(tracklet: Tracklet, follower: _Follower) -> None:
    tracklet.boxes = Boxes.concat([tracklet.boxes, follower.found()]).sorted()


def follow_track(
    track: Boxes,
    read: Callable[[int], Picture],
    time_s: Floats,
    background: Picture,
    forward: bool,
    neighbours: Boxes,
    limit: int,
) -> Boxes:
    """Rows for up to `limit` frames beyond one end of a finished track, a few a second. `time_s` is of every frame."""
    step = max(round(SAMPLE_S * (len(time_s) - 1) / max(time_s[-1], SAMPLE_S)), 1) * (1 if forward else -1)
    sampled = track[::-step][::-1].sorted()
    both = Boxes.concat([sampled, neighbours[neighbours.frame % abs(step) == 0]])
    view = View.learn((background.shape[1], background.shape[0]), both.ltwh, both.track_id)
    end = int(track.frame[-1 if forward else 0])
    follower = _Follower(view, sampled, forward, difference(read(end), background))
    for frame in range(end + step, min(end + limit + 1, len(time_s)) if forward else max(end - limit - 1, -1), step):
        picture, taken = difference(read(frame), background), neighbours.ltwh[neighbours.frame == frame]
        follower.step(frame, float(time_s[frame]), picture, Detections.concat([]), taken)
        if not follower.searching:
            break
    return follower.found().with_columns(clip_id=track.clip_id[0], track_id=track.track_id[0])
