"""Spreads a correction of one box over the frames around it, so that a dense track needs no frame-by-frame work.

Each keyframe remembers how far it was moved. The rows between two keyframes move by a blend of the two, and so keep
the shape that the tracker saw. Where no keyframe is near, the correction fades out.
"""

import numpy as np

from farlane.annotation_tools.shaping import SMALLEST_SIDE_PX, row_at
from farlane.model.perspective import interpolate_boxes
from farlane.storage.boxes import Boxes, Floats, Origin, centres

FADE_S = 1.0
LONGEST_BLEND_S = 4.0
"""Keyframes farther apart than this are taken to mend two separate faults."""

Corrections = dict[str, list[float]]
"""By frame: the shift of the centre in pixels, and the logarithms of the change in width and height."""


def corrected(track: Boxes, corrections: Corrections, frame: int, ltwh: Floats) -> tuple[Boxes, Corrections]:
    """The track with `ltwh` as a keyframe on `frame`, which has a box already."""
    row = row_at(track, frame)
    before = _spread(track, corrections)
    corrections = corrections | {str(frame): (before[row] + _pose(ltwh) - _pose(track.ltwh[row])).tolist()}
    keyed = track.with_columns(origin=np.where(track.frame == frame, Origin.MANUAL, track.origin))
    change = _spread(keyed, corrections) - before
    follows = change.any(1) & (keyed.origin != Origin.MANUAL)
    moved = np.where(follows[:, None], _box(_pose(track.ltwh) + change), track.ltwh)
    moved[row] = ltwh

    guessed = keyed.origin == Origin.INTERPOLATED
    known_s, wanted_s = track.time_s[~guessed], track.time_s[guessed]
    old_line, new_line = (interpolate_boxes(known_s, boxes[~guessed], wanted_s) for boxes in (track.ltwh, moved))
    moved[guessed] = track.ltwh[guessed] + (new_line - old_line)
    moved[guessed, 2:] = moved[guessed, 2:].clip(SMALLEST_SIDE_PX)
    return keyed.with_columns(ltwh=moved), corrections


def _spread(track: Boxes, corrections: Corrections) -> Floats:
    """(N, 4): the correction of each row."""
    keys = track[track.origin == Origin.MANUAL]
    if not len(keys):
        return np.zeros((len(track), 4))
    apart = np.diff(keys.time_s) > LONGEST_BLEND_S
    faded_s = np.r_[keys.time_s[np.r_[True, apart]] - FADE_S, keys.time_s[np.r_[apart, True]] + FADE_S]
    knots_s = np.r_[keys.time_s, faded_s]
    values = np.array([corrections.get(str(frame), [0.0] * 4) for frame in keys.frame] + [[0.0] * 4] * len(faded_s))
    order = knots_s.argsort()
    return np.column_stack([np.interp(track.time_s, knots_s[order], column) for column in values[order].T])


def _pose(ltwh: Floats) -> Floats:
    return np.concatenate([centres(ltwh), np.log(ltwh[..., 2:].clip(SMALLEST_SIDE_PX))], -1)


def _box(pose: Floats) -> Floats:
    size = np.exp(pose[..., 2:])
    return np.concatenate([pose[..., :2] - size / 2, size], -1)
