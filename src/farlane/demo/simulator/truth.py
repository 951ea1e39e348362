"""The exact boxes of simulated vehicles."""

import numpy as np

from farlane.demo.simulator.scenario import FPS, HEIGHT_PX, WIDTH_PX
from farlane.demo.simulator.site import Site
from farlane.demo.simulator.traffic import Trip
from farlane.storage.boxes import Boxes, Floats, Origin

DISTANT_WIDTH_PX = 7.0
_LEAST_IN_PICTURE = 0.15
"""The share of a vehicle's box that must lie in the picture for it to count as there."""
_PROBES = np.stack(np.meshgrid(*2 * [(np.arange(5) + 0.5) / 5]), -1).reshape(-1, 2)
"""Spread over a unit box, to measure how much of it is hidden."""


def true_boxes(site: Site, trips: list[Trip], shifts_px: Floats) -> tuple[Boxes, dict[int, str]]:
    """Sorted boxes, and each track's class. `shifts_px` is (frames, 2): where the camera has moved the picture."""
    tracks: list[Boxes] = []
    aheads_m, classes = [np.empty(0)], {}
    for trip in trips:
        track, ahead_m = _track(site, trip, shifts_px)
        if len(track):
            tracks.append(track.with_columns(track_id=len(tracks) + 1))
            aheads_m.append(ahead_m)
            classes[len(tracks)] = trip.shape.vehicle_class
    boxes = Boxes.concat(tracks)
    return boxes.with_columns(occluded=_mostly_hidden(boxes, np.concatenate(aheads_m))), classes


def _track(site: Site, trip: Trip, shifts_px: Floats) -> tuple[Boxes, Floats]:
    frames = np.arange(max(trip.first_frame, 0), min(trip.stop_frame, len(shifts_px)))
    rows = slice(frames[0] - trip.first_frame, frames[-1] + 1 - trip.first_frame)
    ahead_m = trip.position[rows, 2]
    points = site.project(trip.shape.outline @ trip.turns(rows) + trip.position[rows, None])
    whole = np.stack([points.min(1), points.max(1)]) + shifts_px[frames]
    low, high = whole.clip(0, (WIDTH_PX, HEIGHT_PX))
    size_px = whole[1] - whole[0]
    distant = ahead_m >= ahead_m[size_px[:, 0] < DISTANT_WIDTH_PX].min(initial=np.inf)
    boxes = Boxes.of(frames, frames / FPS, np.hstack([low, high - low]), origin=Origin.IMPORTED, label=distant)
    inside = (high - low).prod(1) >= _LEAST_IN_PICTURE * size_px.prod(1)
    return boxes[inside], ahead_m[inside]


def _mostly_hidden(boxes: Boxes, ahead_m: Floats) -> np.ndarray:
    """(N,): whether the boxes of nearer vehicles cover more than half of each box."""
    hidden = np.zeros(len(boxes), bool)
    order = np.lexsort((ahead_m, boxes.frame))
    for rows in np.split(order, np.flatnonzero(np.diff(boxes.frame[order])) + 1):
        corner, size = boxes.ltwh[rows, None, :2], boxes.ltwh[rows, None, 2:]
        within = ((corner + size * _PROBES)[:, None] - corner) / size
        inside = np.abs(within - 0.5) < 0.5
        covered = inside[..., 0] & inside[..., 1] & np.tri(len(rows), k=-1, dtype=bool)[..., None]
        hidden[rows] = covered.any(1).mean(1) > 0.5
    return hidden
