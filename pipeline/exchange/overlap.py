"""Whether two sets of tracks in one clip follow the same vehicles."""

import numpy as np
from numpy.typing import NDArray

from farlane.storage.boxes import Boxes, Floats, centres

NEAR_PX = 1.5
"""Centres this close always match, which is fair to a 3 px box."""
ROWS_AT_ONCE = 20_000


def same_place(a: Floats, b: Floats) -> NDArray[np.bool_]:
    """For (N, 4) boxes: centres within half the smaller box, and sizes within a factor of two."""
    smaller, larger = np.minimum(a[:, 2:], b[:, 2:]), np.maximum(a[:, 2:], b[:, 2:])
    near = np.abs(centres(a) - centres(b)) <= np.maximum(smaller / 2, NEAR_PX)
    return np.asarray((near & (larger <= 2 * smaller + NEAR_PX)).all(1))


def covered_tracks(boxes: Boxes, by: Boxes) -> set[int]:
    """The ids of the tracks in `boxes` that have at least half their rows on some box of `by`."""
    by = by[by.frame.argsort()]
    covered = np.zeros(len(boxes), bool)
    for start in range(0, len(boxes), ROWS_AT_ONCE):
        frame = boxes.frame[start : start + ROWS_AT_ONCE]
        first, stop = by.frame.searchsorted(frame), by.frame.searchsorted(frame, "right")
        for nth in range((stop - first).max()):
            rows = np.flatnonzero(first + nth < stop)
            covered[start + rows] |= same_place(boxes.ltwh[start + rows], by.ltwh[first[rows] + nth])
    track_ids, track = np.unique(boxes.track_id, return_inverse=True)
    return set(track_ids[2 * np.bincount(track, covered) >= np.bincount(track)].tolist())
