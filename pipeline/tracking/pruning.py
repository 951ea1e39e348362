"""Drops what is not a vehicle of its own: flickers, second boxes on one vehicle, and signs and captions."""

from itertools import compress

import numpy as np
from scipy.spatial import KDTree

from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.flow import moves
from farlane.pipeline.tracking.geometry import at_border, overlap, shared_area, sizes
from farlane.pipeline.tracking.tracklet import Tracklet, by_frame, frame_by_frame
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Origin, feet

_CONVINCING_SCORE = 0.3
_LEAST_EVIDENCE = 0.55
"""The sum of a tracklet's detection scores."""
_LONGEST_SIDE = 3.0
"""In sizes of the usual vehicle at that place."""
_ODDEST_SHAPE = 1.6
"""The factor by which a box's proportions may differ from the usual ones."""
_SAME_OVERLAP = 0.5
_INSIDE_SHARE = 0.75
_DUPLICATE_SHARE = 0.5
_SUSPECT_ROWS = 4
_CLEAR_SCORE, _FAINT_SCORE = 0.25, 0.12
"""The mean score of a standing box."""
_VEHICLE_SIZES, _CAR_SIZES = 2.5, 1.4
"""Factors by which a size may differ from the usual one."""
_DRIVEN_THROUGH, _BY_TRAFFIC, _IN_QUEUE = 0.3, 1.5, 3.0
"""Distances between feet, in vehicle sizes."""


def evidence(boxes: Boxes) -> float:
    return float(boxes.score[boxes.origin == Origin.DETECTED].sum())


def plausible(detections: Detections, size_px: tuple[int, int]) -> Detections:
    """Without faint boxes that no vehicle at their place could fill, such as those on a caption or on two cars."""
    ltwh = detections.ltwh
    clear = ltwh[detections.score >= _CONVINCING_SCORE / 2]
    if not len(clear):
        return detections
    oversized = ltwh[:, 2:].max(1) > _LONGEST_SIDE * View.learn(size_px, clear).size_at(feet(ltwh))
    oddness = np.abs(np.log(ltwh[:, 2] / ltwh[:, 3] / np.median(clear[:, 2] / clear[:, 3])))
    misshapen = (oddness > np.log(_ODDEST_SHAPE)) & ~at_border(ltwh, size_px)
    return detections[~(oversized | misshapen) | (detections.score >= _CONVINCING_SCORE)]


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
    likely = [one for one in tracklets if evidence(one.boxes) >= _LEAST_EVIDENCE or one.has_specks]
    moving = dict.fromkeys(one for one in likely if moves(one.boxes))
    return [*moving, *_standing_vehicles([one for one in likely if one not in moving], by_frame(list(moving)), view)]


def _standing_vehicles(still: list[Tracklet], traffic: Boxes, view: View) -> list[Tracklet]:
    """A box that never moves must have a vehicle's size, with nothing driving through it, and stand beside moving
    traffic or in a queue. A faint one must have a car's size, and stand in a queue."""
    boxes = np.array([np.median(one.boxes.ltwh, axis=0) for one in still]).reshape(-1, 4)
    places, size = feet(boxes), view.size_at(feet(boxes))
    score, oddness = (
        np.array([evidence(one.boxes) / len(one.boxes) for one in still]),
        np.abs(np.log(sizes(boxes) / size)),
    )
    clear = (score >= _CLEAR_SCORE) & (oddness < np.log(_VEHICLE_SIZES))
    possible = clear | ((score >= _FAINT_SCORE) & (oddness < np.log(_CAR_SIZES)))
    for index, one in enumerate(still):
        meanwhile = traffic[slice(*traffic.frame.searchsorted(one.boxes.frame[[0, -1]]))]
        nearest = np.linalg.norm(meanwhile.bottom_centre - places[index], axis=1).min(initial=np.inf)
        possible[index] &= nearest > _DRIVEN_THROUGH * size[index]
    by_traffic = KDTree(traffic.bottom_centre).query(places)[0] < _BY_TRAFFIC * size
    standing = KDTree(places[possible])
    around, upon = (standing.query_ball_point(places, reach * size, return_length=True) for reach in (_IN_QUEUE, 0.5))
    return list(compress(still, possible & ((clear & by_traffic) | (around > upon))))
