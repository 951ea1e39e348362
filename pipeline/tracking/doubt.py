"""How likely each tracklet is to need more than a glance, and why, in an annotator's words."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import median_filter

from farlane.pipeline.tracking.flow import Flow, moves
from farlane.pipeline.tracking.footage import Span
from farlane.pipeline.tracking.geometry import at_border, mismatch, sizes
from farlane.pipeline.tracking.pruning import evidence
from farlane.pipeline.tracking.tracklet import Motion, Tracklet, by_frame, frame_by_frame
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Origin, feet

_WORTH_SAYING = 0.25
_BRIEF_S = 1.2
_EDGE_S = 0.5
"""A tracklet that ends this close to the clip's end or the picture's edge has its reason."""

Suspicion = tuple[float, str]


def doubts(tracklets: list[Tracklet], view: View, shot: Span) -> list[tuple[float, list[str]]]:
    """A score from 0 to 1 and the reasons for it, strongest first."""
    flow = Flow(tracklets)
    fading_px = np.quantile([sizes(tracklet.boxes.ltwh).min() for tracklet in tracklets] or [0], 0.35)
    found = []
    for tracklet, close_call in zip(tracklets, _close_calls(tracklets), strict=True):
        suspicions = sorted(
            [
                *_switches(tracklet, view),
                *_loose_ends(tracklet, view, shot, float(fading_px)),
                *_size_jump(tracklet.boxes, view),
                *_against_flow(tracklet, flow, view),
                close_call,
                *_weak_grounds(tracklet.boxes),
            ],
            reverse=True,
        )
        doubt = 1 - float(np.prod([1 - strength for strength, _ in suspicions]))
        reasons = dict.fromkeys(reason for strength, reason in suspicions if strength >= _WORTH_SAYING)
        found.append((round(doubt, 3), list(reasons)))
    return found


def _ramp(value: float, harmless: float, certain: float) -> float:
    """The strength of a suspicion. No single one is ever sure, so that a second still moves a track up the queue."""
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
    if len(gaps_s):
        yield strength * 0.5, f"possible id switch: unseen after frame {tracklet.boxes.frame[gaps_s.argmax()]}"


def _loose_ends(tracklet: Tracklet, view: View, shot: Span, fading_px: float) -> Iterator[Suspicion]:
    """`fading_px` is the size at which this clip's vehicles are usually lost."""
    boxes = tracklet.boxes
    for row, verb, outward in ((0, "starts", -1), (-1, "ends", 1)):
        beyond_s = boxes.time_s[row] + outward * _EDGE_S
        beyond = Motion.leaving(view, boxes, outward > 0).at(beyond_s)
        leaves = at_border(np.stack([boxes.ltwh[row], beyond]), view.size_px).any()
        if shot.time_s[0] < beyond_s < shot.time_s[-1] and not leaves:
            too_large = float(sizes(boxes.ltwh[row])) / fading_px
            yield _ramp(too_large, 1.0, 1.9) * 0.85, f"{verb} mid-road at frame {boxes.frame[row]}"
    if tracklet.partners:
        yield 0.5, "may be the same vehicle as another track"


def _weak_grounds(boxes: Boxes) -> Iterator[Suspicion]:
    if found := evidence(boxes):
        yield _ramp(-found, -3.5, -1) * 0.75, "faint detections only"
    else:
        yield 0.45, "a moving speck that was never detected"
    yield 0.75 * (boxes.time_s[-1] - boxes.time_s[0] < _BRIEF_S), "very short"
    yield 0.35 * (not moves(boxes)), "never moves: a queue, or a sign"


def _size_jump(boxes: Boxes, view: View) -> Iterator[Suspicion]:
    boxes = boxes[~at_border(boxes.ltwh, view.size_px)]
    if len(boxes) > 3:
        bulk = median_filter(np.log(sizes(boxes.ltwh) / view.size_at(feet(boxes.ltwh))), 3, mode="nearest")
        jumps = np.abs(bulk[2:] - bulk[:-2])
        yield _ramp(jumps.max(), 0.15, 0.55) * 0.6, f"jump in size near frame {boxes.frame[jumps.argmax() + 1]}"


def _against_flow(tracklet: Tracklet, flow: Flow, view: View) -> Iterator[Suspicion]:
    if flow.is_known:
        on_road, agreement = flow.compare(tracklet, view)
        yield _ramp(1 - on_road, 0.4, 1.2), "off the road"
        yield _ramp(-agreement, 0.2, 0.9) * moves(tracklet.boxes), "wrong way"


def _close_calls(tracklets: list[Tracklet]) -> list[Suspicion]:
    """For each, its nearest approach to a box of like size while the pixels alone were holding it."""
    every = by_frame(tracklets)
    nearest = np.full(len(every), np.inf)
    for rows in frame_by_frame(every):
        apart = mismatch(every.ltwh[rows, None], every.ltwh[rows])
        np.fill_diagonal(apart, np.inf)
        nearest[rows] = np.where(every.origin[rows] == Origin.FOLLOWED, apart.min(1), np.inf)
    order = np.lexsort((nearest, every.track_id))
    worst = order[np.unique(every.track_id[order], return_index=True)[1]]
    reason = "possible id switch: touches another vehicle at frame"
    return [(_ramp(-nearest[row], -0.9, -0.3) * 0.9, f"{reason} {every.frame[row]}") for row in worst]
