"""Where a shot's traffic passes, and which way."""

import numpy as np
from scipy.spatial import KDTree

from farlane.pipeline.tracking.geometry import JITTER_PX, sizes
from farlane.pipeline.tracking.tracklet import Tracklet
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Floats, centres

_MOVES_BEYOND = 0.6
"""Of a vehicle's own size."""
_FEWEST_TRACKLETS = 6
_REACH = 2.5
"""In vehicle sizes: a little over a lane."""
_NEIGHBOURS = 24
_STEP = 2


def moves(boxes: Boxes) -> bool:
    ends = max(min(len(boxes) // 3, 3), 1)
    first, last = boxes.ltwh[:ends].mean(0), boxes.ltwh[-ends:].mean(0)
    travelled = np.linalg.norm(centres(last) - centres(first))
    return bool(travelled > _MOVES_BEYOND * (min(sizes(first), sizes(last)) + JITTER_PX))


class Flow:
    def __init__(self, tracklets: list[Tracklet]) -> None:
        moving = [one for one in tracklets if moves(one.boxes)]
        self.is_known = len(moving) >= _FEWEST_TRACKLETS
        self._numbers = {tracklet: number for number, tracklet in enumerate(moving)}
        self._places = KDTree(Boxes.concat(one.boxes[::_STEP] for one in moving).bottom_centre)
        self._heading = np.vstack([np.empty((0, 2)), *(_headings(one.boxes)[::_STEP] for one in moving)])
        self._owner = np.repeat(np.arange(len(moving)), [len(one.boxes[::_STEP]) for one in moving])

    def compare(self, tracklet: Tracklet, view: View) -> tuple[float, float]:
        """The share of its places that other traffic passes too, and how well it heads their way, from -1 to 1."""
        if not self._places.n:
            return 0.0, 0.0
        rows = slice(None, None, 1 + len(tracklet.boxes) // 50)
        places = tracklet.boxes.bottom_centre[rows]
        reach = _REACH * view.size_at(places)[:, None]
        distance, nearest = self._places.query(places, range(1, min(_NEIGHBOURS + len(places), self._places.n) + 1))
        company = (self._owner[nearest] != self._numbers.get(tracklet)) & (distance < reach)
        alike = (self._heading[nearest] * _headings(tracklet.boxes)[rows, None]).sum(-1)
        closeness = company * np.exp(-4 * distance / reach)
        return float(company.any(1).mean()), float((alike * closeness).sum() / (closeness.sum() + 1e-9))


def _headings(boxes: Boxes) -> Floats:
    """(N, 2) unit vectors, each over about a second."""
    rows, centre = np.arange(len(boxes)), boxes.centre
    step = centre[np.minimum(rows + 3, rows[-1])] - centre[np.maximum(rows - 3, 0)]
    return step / (np.linalg.norm(step, axis=1, keepdims=True) + 1e-6)
