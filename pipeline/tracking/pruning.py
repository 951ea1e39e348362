"""Drops what is not a vehicle of its own: flickers, second boxes on one vehicle, and signs and captions."""

import numpy as np
from scipy.spatial import KDTree

from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.flow import moves
from farlane.pipeline.tracking.geometry import overlap, shared_area, sizes
from farlane.pipeline.tracking.tracklet import Tracklet, by_frame, frame_by_frame
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Origin, feet

_CONVINCING_SCORE = 0.3
_LEAST_EVIDENCE = 0.8
"""The sum of a tracklet's detection scores."""
_LONGEST_SIDE = 3.0
"""In sizes of the usual vehicle at that place."""
_FLATTEST = 3.0
_SAME_OVERLAP = 0.5
_INSIDE_SHARE = 0.75
_DUPLICATE_SHARE = 0.5
_SUSPECT_ROWS = 4
_STANDING_SCORE = 0.2
_STANDING_SIZES = (0.4, 2.5)
_DRIVEN_THROUGH, _BY_TRAFFIC, _IN_QUEUE = 0.3, 1.5, 2.5
"""Distances between feet, in vehicle sizes."""


def evidence(boxes: Boxes) -> float:
    return float(boxes.score[boxes.origin == Origin.DETECTED].sum())


def plausible(detections: Detections, size_px: tuple[int, int]) -> Detections:
    """Without faint boxes that no vehicle at their place could fill, such as those on a caption or a whole queue."""
    ltwh = detections.ltwh
    usual = View.learn(size_px, ltwh[detections.score >= _CONVINCING_SCORE / 2]).size_at(feet(ltwh))
    oversized = (ltwh[:, 2:].max(1) > _LONGEST_SIDE * usual) | (ltwh[:, 2] > _FLATTEST * ltwh[:, 3])
    return detections[~oversized | (detections.score >= _CONVINCING_SCORE)]


def drop_duplicates(tracklets: list[Tracklet]) -> list[Tracklet]:
    """One that mostly lies on or in a tracklet with more evidence goes. One that does so briefly loses those rows if
    they are at its ends, and is otherwise noted as its partner."""
    ranked = sorted(tracklets, key=lambda tracklet: -evidence(tracklet.boxes))
    every = by_frame(ranked)
    covered, twin = np.zeros(len(every), bool), np.full(len(every), -1)
    for rows in frame_by_frame(every):
        ltwh = every.ltwh[rows]
        same = np.tril(overlap(ltwh[:, None], ltwh) > _SAME_OVERLAP, -1)
        inside = np.tril(shared_area(ltwh[:, None], ltwh) > _INSIDE_SHARE * ltwh[:, None, 2:].prod(-1), -1)
        covered[rows], twin[rows] = (
            (same | inside).any(1),
            np.where(same.any(1), every.track_id[rows][same.argmax(1)], -1),
        )
    kept = []
    own_rows = np.split(every.track_id.argsort(kind="stable"), np.cumsum([len(one.boxes) for one in ranked]))
    for tracklet, own in zip(ranked, own_rows, strict=False):
        if covered[own].mean() < _DUPLICATE_SHARE:
            alone = np.flatnonzero(twin[own] < 0)
            tracklet.boxes = tracklet.boxes[alone[0] : alone[-1] + 1]
            others, counts = np.unique(twin[own[alone[0] : alone[-1]]], return_counts=True)
            for other in others[(others >= 0) & (counts >= _SUSPECT_ROWS)]:
                tracklet.pair_with(ranked[other])
            kept.append(tracklet)
    return kept


def drop_false(tracklets: list[Tracklet], view: View) -> list[Tracklet]:
    """A box that never moves stays if it could be a vehicle, and stands beside moving traffic or in a queue."""
    likely = [one for one in tracklets if evidence(one.boxes) >= _LEAST_EVIDENCE]
    moving = dict.fromkeys(one for one in likely if moves(one.boxes))
    traffic = by_frame(list(moving))
    still = [one for one in likely if one not in moving and _could_stand(one.boxes, traffic, view)]
    places = feet(np.array([np.median(one.boxes.ltwh, axis=0) for one in still]).reshape(-1, 4))
    size = view.size_at(places)
    by_traffic = KDTree(traffic.bottom_centre).query(places)[0] < _BY_TRAFFIC * size
    standing = KDTree(places)
    around, upon = (standing.query_ball_point(places, reach * size, return_length=True) for reach in (_IN_QUEUE, 0.5))
    return [*moving, *(one for one, stays in zip(still, by_traffic | (around > upon), strict=True) if stays)]


def _could_stand(boxes: Boxes, traffic: Boxes, view: View) -> bool:
    """It has a vehicle's size, the detector keeps seeing it, and nothing drives through it meanwhile."""
    place = np.median(boxes.ltwh, axis=0)
    usual = view.size_at(feet(place))
    meanwhile = traffic[slice(*traffic.frame.searchsorted(boxes.frame[[0, -1]]))]
    through = np.linalg.norm(meanwhile.bottom_centre - feet(place), axis=1) < _DRIVEN_THROUGH * usual
    return bool(
        _STANDING_SIZES[0] < sizes(place) / usual < _STANDING_SIZES[1]
        and evidence(boxes) / len(boxes) >= _STANDING_SCORE
        and not through.any()
    )
