"""Vehicles that stay too small for the detector for the whole clip, found as specks that move with the traffic."""

import numpy as np

from farlane.pipeline.tracking.association import associate
from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.flow import Flow, moves
from farlane.pipeline.tracking.footage import Span
from farlane.pipeline.tracking.geometry import shared_area, sizes
from farlane.pipeline.tracking.tracklet import Tracklet, by_frame
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Origin, feet, rows_of_frame

_SIZE_RANGE = (0.6, 1.9)
"""Of the usual vehicle's size at that place."""
_FEWEST_SAMPLES = 8
_LEAST_AGREEMENT = 0.8


def unclaimed_vehicles(specks: Detections, tracklets: list[Tracklet], view: View, shot: Span) -> list[Tracklet]:
    """Runs of specks of a vehicle's size that touch no tracklet, last a while, and go the way of those around them."""
    bulk = sizes(specks.ltwh) / view.size_at(feet(specks.ltwh))
    specks = specks[(_SIZE_RANGE[0] < bulk) & (bulk < _SIZE_RANGE[1])]
    claimed, free = by_frame(tracklets), np.ones(len(specks), bool)
    for frame in np.unique(specks.frame).tolist():
        rows = rows_of_frame(specks.frame, frame)
        free[rows] = ~shared_area(specks.ltwh[rows, None], claimed.ltwh[rows_of_frame(claimed.frame, frame)]).any(1)
    runs = [run for run in associate(specks[free], shot)[0] if len(run.boxes) >= _FEWEST_SAMPLES and moves(run.boxes)]
    flow = Flow(tracklets if runs else [])
    return [
        Tracklet(run.boxes.with_columns(origin=Origin.FOLLOWED), run.class_votes)
        for run in runs
        if min(flow.compare(run, view)) > _LEAST_AGREEMENT
    ]
