"""Scores candidates against a simulation's exact truth, where invented tracks and overlong ones can be seen."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from farlane.pipeline.tracking.candidates import Candidates
from farlane.storage.boxes import Boxes, Origin, rows_of_frame

_REAL_SHARE = 0.5
_CLEAN_SHARE = 0.9
_COMPLETE_SHARE = 0.8
_FINDABLE_PX, _FINDABLE_FRAMES = 4.0, 25
"""A vehicle counts if it is in sight, at least this wide, for a second."""
_QUEUE_HEAD = 0.3


@dataclass
class SimulatedScores:
    """A tracklet is faulty if under 90% of its rows lie on one vehicle, if that vehicle has another tracklet too,
    or if it covers under 80% of the frames in which the vehicle can be seen."""

    counts: Counter[str] = field(default_factory=Counter)
    queue: list[tuple[float, bool]] = field(default_factory=list)

    def add(self, candidates: Candidates, truth: Boxes) -> None:
        boxes = candidates.boxes
        on = _vehicles_under(boxes, truth)
        visible = truth[~truth.occluded & (truth.ltwh[:, 2] >= _FINDABLE_PX)]
        findable = {vehicle for vehicle, rows in Counter(visible.track_id).items() if rows >= _FINDABLE_FRAMES}
        shares = {track_id: on[boxes.track_id == track_id].mean(0) for track_id in candidates.notes}
        vehicles = {track_id: share.argmax() for track_id, share in shares.items() if share.max() >= _REAL_SHARE}
        tracklets_of = Counter(vehicles.values())
        for track_id, share in shares.items():
            vehicle = share.argmax()
            covered = boxes.frame[(boxes.track_id == track_id) & on[:, vehicle]]
            wanted = visible.frame[visible.track_id == vehicle]
            complete = np.isin(wanted, covered).sum() >= _COMPLETE_SHARE * len(wanted)
            sound = share.max() >= _CLEAN_SHARE and tracklets_of[vehicle] == 1 and complete
            self.queue.append((candidates.notes[track_id].doubt, not sound))
        followed = boxes.origin == Origin.FOLLOWED
        self.counts.update(
            candidates=len(shares),
            real=len(vehicles),
            vehicles=len(findable),
            found=len(findable & set(tracklets_of)),
            followed=int(followed.sum()),
            astray=int((followed & ~on.any(1)).sum()),
        )

    def shares(self) -> dict[str, float]:
        faulty = np.array([fault for _, fault in sorted(self.queue, key=lambda entry: -entry[0])])
        counts = self.counts
        return {
            "candidates that are real": counts["real"] / max(counts["candidates"], 1),
            "vehicles with a candidate": counts["found"] / max(counts["vehicles"], 1),
            "followed rows on no vehicle": counts["astray"] / max(counts["followed"], 1),
            "faulty tracklets": float(faulty.mean()),
            "of those, in the queue's first 30%": faulty[: int(_QUEUE_HEAD * len(faulty))].sum() / max(faulty.sum(), 1),
        }


def _vehicles_under(boxes: Boxes, truth: Boxes) -> np.ndarray:
    """(rows, vehicle ids): centres within half a width, or 1.5 px, and sides within a factor of two."""
    on = np.zeros((len(boxes), truth.track_id.max(initial=0) + 1), bool)
    truth = truth[truth.frame.argsort(kind="stable")]
    for frame in np.unique(boxes.frame):
        rows, real = np.flatnonzero(boxes.frame == frame), truth[rows_of_frame(truth.frame, frame)]
        own = boxes[rows]
        near = np.linalg.norm(own.centre[:, None] - real.centre, axis=-1) <= np.maximum(real.ltwh[:, 2] / 2, 1.5)
        on[rows[:, None], real.track_id] = near & (np.abs(np.log2(own.ltwh[:, None, 2:] / real.ltwh[:, 2:])) <= 1).all(
            -1
        )
    return on
