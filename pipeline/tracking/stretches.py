"""A long shot is tracked in stretches that overlap, so that each can be kept as it is finished, and then stitched."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
from scipy.optimize import linear_sum_assignment

from farlane.model.traffic import with_one_boundary
from farlane.pipeline.tracking.footage import Span
from farlane.pipeline.tracking.geometry import SAME_VEHICLE, mismatch
from farlane.storage.boxes import Boxes, rows_of_frame
from farlane.storage.tracks import TrackNotes

STRETCH_S = 300.0
OVERLAP_S = 25.0
"""Longer than a vehicle is followed without a detection, so that one of two stretches sees all of that."""
_SAME_SHARE = 0.5
_NOTES = b"farlane.notes"


@dataclass(frozen=True)
class Candidate:
    """Its boxes lie on sampled frames only. Ids, and so its partners, count from 1 within its stretch."""

    boxes: Boxes
    notes: TrackNotes


def stretches(spans: Sequence[Span]) -> Iterator[slice]:
    """The blocks of each stretch. None holds two camera positions."""
    start_s = np.array([span.time_s[0] for span in spans])
    for _, numbers in groupby(range(len(spans)), lambda number: spans[number].shot):
        blocks = np.array(list(numbers))
        parts = round((spans[blocks[-1]].time_s[-1] - start_s[blocks[0]]) / STRETCH_S)
        firsts = [int(part[0]) for part in np.array_split(blocks, np.clip(parts, 1, len(blocks)))]
        for first, following in pairwise(firsts):
            yield slice(first, min(int(start_s.searchsorted(start_s[following] + OVERLAP_S)), int(blocks[-1]) + 1))
        yield slice(firsts[-1], int(blocks[-1]) + 1)


def to_arrow(found: list[Candidate]) -> pa.Table:
    table = Boxes.concat(one.boxes for one in found).to_arrow()
    return table.replace_schema_metadata(table.schema.metadata | {_NOTES: json.dumps([asdict(c.notes) for c in found])})


def from_arrow(table: pa.Table) -> list[Candidate]:
    notes = (TrackNotes(**own) for own in json.loads(table.schema.metadata[_NOTES]))
    return list(map(Candidate, Boxes.from_arrow(table).tracks(), notes))


class Stitcher:
    """Takes the stretches of a clip in order, and makes one candidate of a vehicle that two of them saw."""

    def __init__(self) -> None:
        self._by_key: dict[int, Candidate] = {}
        self._now_known_as: dict[int, int] = {}
        self._recent: list[int] = []
        self._count = 0

    def add(self, found: list[Candidate], first_frame: int) -> None:
        earlier = [key for key in self._recent if self._by_key[key].boxes.frame[-1] >= first_frame]
        later = list(range(self._count + 1, self._count + 1 + len(found)))
        for key, one in zip(later, found, strict=True):
            partners = [self._count + partner for partner in one.notes.partners]
            self._by_key[key] = Candidate(one.boxes, replace(one.notes, partners=partners))
        self._count += len(found)
        if earlier and later:
            self._join(earlier, later, first_frame)
        self._recent = [key for key in (*earlier, *later) if key in self._by_key]

    def _join(self, earlier: list[int], later: list[int], first_frame: int) -> None:
        old, new = (self._by_frame(keys) for keys in (earlier, later))
        old, new = old[old.frame >= first_frame], new[new.frame <= old.frame[-1]]
        shared = np.zeros((len(earlier), len(later)))
        for frame in np.unique(old.frame):
            was, now = old[rows_of_frame(old.frame, frame)], new[rows_of_frame(new.frame, frame)]
            shared[np.ix_(was.track_id, now.track_id)] += mismatch(was.ltwh[:, None], now.ltwh) < SAME_VEHICLE
        old_rows, new_rows = np.bincount(old.track_id), np.bincount(new.track_id, minlength=len(later))
        shared *= shared >= _SAME_SHARE * np.minimum.outer(old_rows, new_rows)
        pairs = [(a, b) for a, b in zip(*linear_sum_assignment(shared, maximize=True), strict=True) if shared[a, b]]
        for a, b in pairs:
            self._by_key[earlier[a]] = _spliced(self._by_key[earlier[a]], self._by_key.pop(later[b]))
            self._now_known_as[later[b]] = earlier[a]
        # Where one stretch broke a track that the other kept whole, the pieces that are left over repeat it.
        repeated = dict(zip((*earlier, *later), (*shared.sum(1), *shared.sum(0)), strict=True))
        for key in repeated.keys() - {key for a, b in pairs for key in (earlier[a], later[b])}:
            if repeated[key] >= _SAME_SHARE * len(self._by_key[key].boxes):
                del self._by_key[key]

    def _by_frame(self, keys: list[int]) -> Boxes:
        every = Boxes.concat(self._by_key[key].boxes.with_columns(track_id=place) for place, key in enumerate(keys))
        return every[every.frame.argsort(kind="stable")]

    def finish(self) -> list[Candidate]:
        """In order of appearance, with ids from 1."""
        keys = sorted(self._by_key, key=lambda key: self._by_key[key].boxes.frame[0])
        ids = {key: track_id for track_id, key in enumerate(keys, 1)}
        ids |= {was: ids[now] for was, now in self._now_known_as.items() if now in ids}
        finished = []
        for key in keys:
            one = self._by_key.pop(key)
            partners = dict.fromkeys(ids[other] for other in one.notes.partners if ids.get(other, ids[key]) != ids[key])
            boxes = one.boxes.with_columns(track_id=ids[key])
            finished.append(Candidate(boxes, replace(one.notes, partners=list(partners))))
        return finished


def _spliced(one: Candidate, other: Candidate) -> Candidate:
    """The longer, which has seen more to judge by, and beyond its ends the rows of the shorter."""
    longer, shorter = (one, other) if len(one.boxes) >= len(other.boxes) else (other, one)
    first, last = longer.boxes.frame[[0, -1]]
    rest = shorter.boxes
    boxes = Boxes.concat([rest[rest.frame < first], longer.boxes, rest[rest.frame > last]])
    return Candidate(with_one_boundary(boxes), longer.notes)
