"""Turns the boxes that a CVAT file lists, which may be keyframes only, into the boxes that CVAT shows."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from farlane.storage.boxes import Boxes, Floats, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.formats.labels import SourceLines

COLUMNS = ("line", "frame", "left", "top", "width", "height", "outside", "occluded", "label", "origin", "score")


@dataclass
class ListedTrack:
    """A `<track>` of boxes, as the file lists it."""

    cvat_id: int
    vehicle_class: str
    own_id: int | None = None
    """The id that it had when Farlane exported it. CVAT numbers tracks afresh, so that travels as an attribute."""
    rows: list[tuple[float, ...]] = field(default_factory=list)
    """Each has the values of `COLUMNS`."""


def shown_boxes(listed: Floats, track_id: int, last_frame: int, step: int, room: int, path: Path) -> Boxes:
    """`listed` is (N, len(COLUMNS)). A box lasts until the next one listed, or until `last_frame` if none is.

    In between, it moves in a straight line, even towards an `outside` box: that is what the annotator saw. `step` is
    how far apart the frames of the task are, and `room` how many more boxes the clip may have.
    """
    listed = listed[listed[:, 1].argsort(kind="stable")]
    column = dict(zip(COLUMNS, listed.T, strict=True))
    lines, ltwh = SourceLines(path, column["line"].astype(np.int64)), listed[:, 2:6]
    frame = lines.whole_numbers(column["frame"], "frame", 0, limits.FRAMES)
    lines.refuse(np.r_[False, np.diff(frame) == 0], "its track already has a box in frame {}", column["frame"])
    outside = column["outside"] != 0
    SourceLines(path, lines.numbers[~outside]).check_sides(ltwh[~outside])
    following = np.r_[frame[1:], max(last_frame, frame[-1]) + 1]
    lasting = np.where(outside, 0, np.maximum(following - frame - (step - 1) * np.r_[outside[1:], False], 1))
    if lasting.sum() > room:
        raise FarlaneError(f"{path} has more than {limits.BOXES:,} boxes, the limit for one clip.")
    key = np.repeat(np.arange(len(frame)), lasting)
    since = np.arange(len(key)) - np.repeat(lasting.cumsum() - lasting, lasting)
    sides, between = ltwh[key], np.flatnonzero(since)
    share = since[between] / (following - frame)[key[between]]
    sides[between] += share[:, None] * (ltwh[np.minimum(key[between] + 1, len(frame) - 1)] - sides[between])
    SourceLines(path, lines.numbers[key]).check_sides(sides)
    origin = column["origin"][key]
    return Boxes.of(
        frame[key] + since,
        0,
        sides,
        origin=np.where((since > 0) & (origin != Origin.RECONSTRUCTED), Origin.INTERPOLATED, origin),
        track_id=track_id,
        score=column["score"][key],
        occluded=column["occluded"][key],
        label=column["label"][key],
    )


def choose_ids(tracks: list[ListedTrack]) -> tuple[list[int], set[int]]:
    """Each track's id, and those of them that had to be made up: for one drawn in CVAT, or split off there."""
    ours = any(track.own_id is not None for track in tracks)
    wanted = [track.own_id if ours else track.cvat_id for track in tracks]
    highest = max((track_id for track_id in wanted if track_id is not None), default=0)
    ids, used, made_up = [], set[int](), set[int]()
    for track_id in wanted:
        if track_id is None or track_id in used:
            track_id = highest + len(made_up) + 1
            made_up.add(track_id)
        ids.append(track_id)
        used.add(track_id)
    return ids, made_up
