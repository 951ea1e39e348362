"""What the editor's tools do to the sorted boxes of one track. A keyframe is a row that a person placed."""

import numpy as np
from numpy.typing import NDArray

from farlane.model.perspective import interpolate_boxes
from farlane.model.traffic import recedes
from farlane.storage.boxes import Boxes, Floats, Origin
from farlane.storage.errors import FarlaneError

SMALLEST_SIDE_PX = 0.25


def row_at(track: Boxes, frame: int) -> int:
    rows = np.flatnonzero(track.frame == frame)
    if not len(rows):
        raise FarlaneError(f"Track {track.track_id[0]} has no box on frame {frame}.")
    return int(rows[0])


def with_boundary(track: Boxes, frame: int) -> Boxes:
    """`frame` and all that lie farther from the camera become distant, and the others observed."""
    return track.with_columns(label=track.frame >= frame if recedes(track) else track.frame <= frame)


def joined(*parts: Boxes) -> Boxes:
    """One box a frame. Where parts overlap the earlier one holds throughout: a mixture of two would zigzag."""
    rows = Boxes.concat(parts)
    rows = rows.with_columns(track_id=rows.track_id[0])
    return rows[np.unique(rows.frame, return_index=True)[1]]


def with_true_origins(track: Boxes) -> Boxes:
    """A guess is `interpolated` between two seen or placed boxes, and `reconstructed` beyond the last of them."""
    guessed = np.isin(track.origin, (Origin.INTERPOLATED, Origin.RECONSTRUCTED))
    between = np.maximum.accumulate(~guessed) & np.maximum.accumulate(~guessed[::-1])[::-1]
    guess = np.where(between, Origin.INTERPOLATED, Origin.RECONSTRUCTED)
    return track.with_columns(origin=np.where(guessed, guess, track.origin))


def filled(track: Boxes, time_s: Floats, first: int, last: int) -> Boxes:
    """With a box on each frame from `first` to `last` that lies in a gap. `time_s` has a time for every frame."""
    inside = np.arange(max(first, track.frame[0]), min(last, track.frame[-1]) + 1)
    missing = np.setdiff1d(inside, track.frame)
    before = track[track.frame.searchsorted(missing) - 1]
    ltwh = interpolate_boxes(track.time_s, track.ltwh, time_s[missing])
    new = before.with_columns(frame=missing, time_s=time_s[missing], ltwh=ltwh, origin=Origin.INTERPOLATED)
    return Boxes.concat([track, new]).sorted()


def gap_around(track: Boxes, frame: int) -> tuple[int, int]:
    """The frames of the nearest rows before and after `frame`, or `frame` itself where there is none."""
    earlier, later = track.frame[track.frame < frame], track.frame[track.frame > frame]
    return int(earlier[-1]) if len(earlier) else frame, int(later[0]) if len(later) else frame


def with_new_keyframe(track: Boxes, time_s: Floats, frame: int, ltwh: Floats) -> Boxes:
    """For a frame that has no box: the rows from there to the rest of the track are filled in."""
    nearest = track[[int(np.abs(track.frame - frame).argmin())]]
    key = nearest.with_columns(
        frame=frame, time_s=time_s[frame], ltwh=ltwh, origin=Origin.MANUAL, score=1, occluded=False
    )
    return filled(joined(track, key), time_s, *gap_around(track, frame))


def without_keyframe(track: Boxes, frame: int) -> Boxes:
    """The row is interpolated again, with those around it. At an end of the track they are dropped."""
    row = row_at(track, frame)
    anchors = np.flatnonzero((track.origin != Origin.INTERPOLATED) & (track.frame != frame))
    if not len(anchors):
        raise FarlaneError("This is the track's only box. Reject the track to be rid of it.")
    if not anchors[0] < row < anchors[-1]:
        return track[anchors[0] : anchors[-1] + 1]
    return _interpolated(track, anchors[anchors < row][-1], anchors[anchors > row][0])


def straightened(track: Boxes, frame: int) -> Boxes:
    """The rows between the keyframes on either side of `frame` are replaced by steady motion."""
    keys = np.flatnonzero(track.origin == Origin.MANUAL)
    before, after = keys[track.frame[keys] < frame], keys[track.frame[keys] >= frame]
    if not (len(before) and len(after)):
        raise FarlaneError("Interpolating needs a keyframe on each side of this frame. K makes one.")
    return _interpolated(track, before[-1], after[0])


def until_next_keyframe(track: Boxes, frame: int) -> NDArray[np.bool_]:
    later_keys = track.frame[(track.origin == Origin.MANUAL) & (track.frame > frame)]
    return (track.frame >= frame) & (track.frame < later_keys.min(initial=track.frame[-1] + 1))


def with_occlusion_toggled(track: Boxes, frame: int) -> Boxes:
    """From `frame` for as long as the flag stays as it is there, and at most until the next keyframe."""
    was = track.occluded[row_at(track, frame)]
    changes = track.frame[(track.frame > frame) & (track.occluded != was)]
    span = until_next_keyframe(track, frame) & (track.frame < changes.min(initial=track.frame[-1] + 1))
    return track.with_columns(occluded=track.occluded ^ span)


def swapped(one: Boxes, other: Boxes, frame: int) -> tuple[Boxes, Boxes]:
    """Each track goes on from `frame` with the other's rows."""
    if not all(track.frame[0] < frame <= track.frame[-1] for track in (one, other)):
        raise FarlaneError(f"To swap ids at frame {frame}, both tracks must have boxes before it and from it on.")
    return (
        joined(one[one.frame < frame], other[other.frame >= frame]),
        joined(other[other.frame < frame], one[one.frame >= frame]),
    )


def _interpolated(track: Boxes, first_row: int, last_row: int) -> Boxes:
    ends, between = track[[first_row, last_row]], slice(first_row + 1, last_row)
    ltwh, origin = track.ltwh.copy(), track.origin.copy()
    ltwh[between] = interpolate_boxes(ends.time_s, ends.ltwh, track.time_s[between])
    origin[between] = Origin.INTERPOLATED
    return track.with_columns(ltwh=ltwh, origin=origin)
