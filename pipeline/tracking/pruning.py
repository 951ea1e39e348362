"""Drops what is not a vehicle of its own: flickers, second boxes on one vehicle, and signs and captions."""

import numpy as np
from scipy.spatial import KDTree

from farlane.pipeline.tracking.geometry import JITTER_PX, overlap, shared_area, sizes
from farlane.pipeline.tracking.tracklet import Tracklet
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Origin, centres, feet

_LEAST_EVIDENCE = 0.8
"""The sum of a tracklet's detection scores."""
_MOVES_BEYOND = 0.6
"""Of its own size."""
_SIZE_RANGE = (0.4, 3.5)
"""Of the usual vehicle's size at that place: from a motorcycle to a double-decker."""
_QUEUE_REACH = 3.0
"""In vehicle sizes, from a standing vehicle to moving traffic or to the next in its queue."""
_CONVINCING_SCORE = 0.3
_DUPLICATE_SHARE = 0.6
INSIDE = 0.8


def evidence(boxes: Boxes) -> float:
    return float(boxes.score[boxes.origin == Origin.DETECTED].sum())


def moves(boxes: Boxes) -> bool:
    """Whether the whole box travels: a trembling one moves some of its edges only."""
    first, last = np.median(boxes.ltwh[:3], axis=0), np.median(boxes.ltwh[-3:], axis=0)
    travelled = np.linalg.norm(centres(last) - centres(first))
    return bool(travelled > _MOVES_BEYOND * (min(sizes(first), sizes(last)) + JITTER_PX))


def drop_duplicates(tracklets: list[Tracklet]) -> list[Tracklet]:
    """Of two tracklets on one vehicle, the one with less evidence goes."""
    kept: list[Tracklet] = []
    ranked = sorted(tracklets, key=lambda tracklet: -evidence(tracklet.boxes))
    every = Boxes.concat(tracklet.boxes.with_columns(track_id=rank) for rank, tracklet in enumerate(ranked))
    every = every[every.frame.argsort(kind="stable")]
    covered = np.zeros(len(every), bool)
    for rows in np.split(np.arange(len(every)), np.flatnonzero(np.diff(every.frame)) + 1):
        ltwh = every.ltwh[rows]
        inside = shared_area(ltwh[:, None], ltwh) / ltwh[:, None, 2:].prod(-1) > INSIDE
        covered[rows] = np.tril(inside | (overlap(ltwh[:, None], ltwh) > 0.5), -1).any(1)
    share = np.bincount(every.track_id, covered) / np.bincount(every.track_id)
    kept = [tracklet for tracklet, covered_share in zip(ranked, share, strict=True) if covered_share < _DUPLICATE_SHARE]
    return kept


def drop_false(tracklets: list[Tracklet], view: View) -> list[Tracklet]:
    """A box that never moves stays if it has a vehicle's size, and stands by moving traffic or in a queue."""
    likely = [one for one in tracklets if evidence(one.boxes) >= _LEAST_EVIDENCE]
    moving = [one for one in likely if moves(one.boxes)]
    still = [one for one in likely if not moves(one.boxes) and _could_stand(one.boxes, view)]
    if not still:
        return moving
    places = np.array([np.median(one.boxes.ltwh, axis=0) for one in still])
    reach = _QUEUE_REACH * view.size_at(feet(places))
    traffic = KDTree(feet(Boxes.concat(one.boxes for one in moving).ltwh))
    by_traffic = traffic.query(feet(places))[0] < reach
    apart = np.linalg.norm(feet(places)[:, None] - feet(places), axis=-1) / reach[:, None]
    queueing = ((apart > 0.1) & (apart < 1)).any(1)
    return moving + [one for one, stays in zip(still, by_traffic | queueing, strict=True) if stays]


def _could_stand(boxes: Boxes, view: View) -> bool:
    place = np.median(boxes.ltwh, axis=0)
    bulk = sizes(place) / view.size_at(feet(place))
    return _SIZE_RANGE[0] < bulk < _SIZE_RANGE[1] and evidence(boxes) / len(boxes) >= STILL_SCORE


STILL_SCORE = 0.12
