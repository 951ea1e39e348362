"""How likely each tracklet is to need more than a glance, and why, in an annotator's words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from farlane.pipeline.tracking.geometry import at_border, mismatch, sizes
from farlane.pipeline.tracking.pruning import evidence, moves
from farlane.pipeline.tracking.tracklet import Motion, Tracklet
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Floats, feet

_WORTH_SAYING = 0.25
_FEWEST_FOR_FLOW = 6
"""With fewer moving tracklets, nobody can say where the road is or which way it runs."""
_NEIGHBOURS = 24
_EDGE_S = 0.5
"""A tracklet that ends this close to the clip's end or the picture's edge has its reason."""

Suspicion = tuple[float, str]


def doubts(tracklets: list[Tracklet], view: View, span_s: tuple[float, float]) -> list[tuple[float, list[str]]]:
    """A score from 0 to 1 and the reasons for it, strongest first. `span_s` is the shot's first and last time."""
    flow = _Flow.of(tracklets)
    fading_px = np.median([sizes(tracklet.boxes.ltwh).min() for tracklet in tracklets] or [0])
    found = []
    for index, tracklet in enumerate(tracklets):
        suspicions = sorted(
            [
                *_switches(tracklet, view),
                *_loose_ends(tracklet, view, span_s, float(fading_px)),
                *_size_jump(tracklet.boxes, view),
                *(flow.objections(tracklet.boxes, index, view) if flow else ()),
                (_ramp(-evidence(tracklet.boxes), -4, -0.5) * 0.6, "faint detections only"),
            ],
            reverse=True,
        )
        doubt = 1 - float(np.prod([1 - strength for strength, _ in suspicions]))
        reasons = dict.fromkeys(reason for strength, reason in suspicions if strength >= _WORTH_SAYING)
        found.append((round(doubt, 3), list(reasons)))
    return found


def _ramp(value: float, harmless: float, certain: float) -> float:
    return 0.9 * min(max(float(value - harmless) / (certain - harmless), 0), 1)


def _switches(tracklet: Tracklet, view: View) -> Iterator[Suspicion]:
    """A box that changes vehicle leaves its steady course, or has crossed a gap."""
    boxes = tracklet.boxes[~at_border(tracklet.boxes.ltwh, view.size_px)]
    swerves, places = [0.0], [int(tracklet.boxes.frame[0])]
    if len(boxes) > 6:
        lifted, t = view.lift(boxes.ltwh), boxes.time_s[:, None]
        between = lifted[:-6] + (lifted[6:] - lifted[:-6]) * (t[3:-3] - t[:-6]) / (t[6:] - t[:-6])
        swerves, places = mismatch(View.project(between), boxes.ltwh[3:-3]).tolist(), boxes.frame[3:-3].tolist()
    yield _ramp(max(swerves), 0.2, 0.7), f"possible id switch near frame {places[int(np.argmax(swerves))]}"
    gaps_s = np.diff(tracklet.boxes.time_s)
    strength = max(_ramp(gaps_s.max(initial=0), 0.5, 3), _ramp(tracklet.worst_link, 0.3, 0.9))
    yield strength * 0.7, f"possible id switch: unseen after frame {tracklet.boxes.frame[gaps_s.argmax()]}"


def _loose_ends(tracklet: Tracklet, view: View, span_s: tuple[float, float], fading_px: float) -> Iterator[Suspicion]:
    """`fading_px` is the size at which this clip's vehicles are usually lost."""
    boxes = tracklet.boxes
    for row, verb, outward in ((0, "starts", -1), (-1, "ends", 1)):
        beyond_s = boxes.time_s[row] + outward * _EDGE_S
        beyond = Motion.leaving(view, boxes, outward > 0).at(beyond_s)
        if span_s[0] < beyond_s < span_s[1] and not at_border(np.stack([boxes.ltwh[row], beyond]), view.size_px).any():
            yield _ramp(sizes(boxes.ltwh[row]) / fading_px, 0.9, 2.2), f"{verb} mid-road at frame {boxes.frame[row]}"
    if tracklet.partners:
        yield 0.5, "may be one vehicle with another track"


def _size_jump(boxes: Boxes, view: View) -> Iterator[Suspicion]:
    boxes = boxes[~at_border(boxes.ltwh, view.size_px)]
    if len(boxes) > 3:
        bulk = median_filter(np.log(sizes(boxes.ltwh) / view.size_at(feet(boxes.ltwh))), 3, mode="nearest")
        jumps = np.abs(bulk[2:] - bulk[:-2])
        yield _ramp(jumps.max(), 0.15, 0.7), f"jump in size near frame {boxes.frame[jumps.argmax() + 1]}"


@dataclass(frozen=True)
class _Flow:
    """Where the traffic passes, and which way: a point for each step of each moving tracklet."""

    places: KDTree
    heading: Floats
    owner: np.ndarray

    @classmethod
    def of(cls, tracklets: list[Tracklet]) -> "_Flow | None":
        moving = {index: one.boxes for index, one in enumerate(tracklets) if moves(one.boxes)}
        if len(moving) < _FEWEST_FOR_FLOW:
            return None
        places = np.vstack([boxes.bottom_centre[::2] for boxes in moving.values()])
        heading = np.vstack([_headings(boxes)[::2] for boxes in moving.values()])
        owner = np.repeat(list(moving), [len(boxes[::2]) for boxes in moving.values()])
        return cls(KDTree(places), heading, owner)

    def objections(self, boxes: Boxes, index: int, view: View) -> Iterator[Suspicion]:
        reach = 2.5 * view.size_at(boxes.bottom_centre)[:, None]
        distance, nearest = self.places.query(boxes.bottom_centre, min(_NEIGHBOURS + len(boxes) // 2, self.places.n))
        company = (self.owner[nearest] != index) & (distance < reach)
        yield _ramp(1 - company.any(1).mean(), 0.4, 1.2), "off the road"
        if moves(boxes) and company.any():
            alike = (self.heading[nearest] * _headings(boxes)[:, None]).sum(-1)
            closeness = company * np.exp(-4 * distance / reach)
            yield _ramp(-(alike * closeness).sum() / closeness.sum(), 0.2, 0.9), "wrong way"


def _headings(boxes: Boxes) -> Floats:
    """(N, 2) unit vectors, each over about a second."""
    rows = np.arange(len(boxes))
    step = boxes.centre[np.minimum(rows + 3, rows[-1])] - boxes.centre[np.maximum(rows - 3, 0)]
    return step / (np.linalg.norm(step, axis=1, keepdims=True) + 1e-6)
