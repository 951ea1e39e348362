"""Vehicles that stay too small for the detector for the whole clip, found as specks that move with the traffic."""

from collections import Counter

import numpy as np

from farlane.pipeline.tracking.association import associate
from farlane.pipeline.tracking.background import Specks
from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.flow import Flow, moves
from farlane.pipeline.tracking.footage import Span
from farlane.pipeline.tracking.geometry import shared_area
from farlane.pipeline.tracking.tracklet import Tracklet, by_frame
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Floats, Origin, rows_of_frame

_SIZES_PX = (2.0, 7.0)
_CAR_SHAPE = (1.2, 1.05)
_SCORE = 0.5
_FEWEST_SAMPLES = 6
_LEAST_AGREEMENT = 0.8


def unclaimed_vehicles(specks: Specks, tracklets: list[Tracklet], view: View, shot: Span) -> list[Tracklet]:
    """Runs of specks that touch no tracklet, last a while, and go the way of the traffic."""
    claimed = by_frame(tracklets)
    free = Detections.concat(
        _free_boxes(frame, specks[frame].astype(float) + 0.5, claimed.ltwh[rows_of_frame(claimed.frame, frame)], view)
        for frame in shot.frames.tolist()
    )
    runs = [run for run in associate(free, shot)[0] if len(run.boxes) >= _FEWEST_SAMPLES and moves(run.boxes)]
    flow = Flow(tracklets if runs else [])
    return [
        Tracklet(run.boxes.with_columns(origin=Origin.FOLLOWED), Counter(vehicle=1), has_specks=True)
        for run in runs
        if min(flow.compare(run, view)) > _LEAST_AGREEMENT
    ]


def _free_boxes(frame: int, centres: Floats, claimed: Floats, view: View) -> Detections:
    """A speck is too blurred to measure, so it gets the box of a usual car at its place."""
    size = view.size_at(centres)
    sides = np.outer(size, _CAR_SHAPE)
    ltwh = np.hstack([centres - sides / 2, sides])[(_SIZES_PX[0] < size) & (size < _SIZES_PX[1])]
    ltwh = ltwh[~shared_area(ltwh[:, None], claimed).any(1)]
    unknown, vehicles = np.full((len(ltwh), 2), np.nan), np.full(len(ltwh), "vehicle", object)
    return Detections(np.full(len(ltwh), frame, np.int32), ltwh, unknown, np.full(len(ltwh), _SCORE), vehicles)
