"""The same tracks with poorer input: what a tracker really delivers, and what the paper's protocol allows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from farlane.model.evaluation.cases import Cases
from farlane.model.road import Road
from farlane.model.traffic import Traffic
from farlane.storage.boxes import Floats

_JITTER_WIDTHS = 0.15
_DROPPED_SHARE = 0.5
_SWITCH_FRAMES, _SWITCH_WIDTHS = 25, 2.0
_SHORT_FRAMES = 15
PAPER_INPUT = "the paper's input"


def conditions(observed_frames: int) -> dict[str, tuple[str, Callable[[Cases], Cases]]]:
    """By name: a description, and the change. It is seeded, and made once for all methods."""
    rng = np.random.default_rng(0)

    def jitter(ltwh: Floats) -> Floats:
        return ltwh + rng.normal(0, _JITTER_WIDTHS * abs(ltwh[-1, 2]), ltwh.shape)

    def drop_frames(ltwh: Floats) -> Floats:
        rows = np.arange(len(ltwh))
        kept = rows[(rng.random(len(rows)) > _DROPPED_SHARE) | (rows == 0) | (rows == rows[-1])]
        return np.column_stack([np.interp(rows, kept, side) for side in ltwh[kept].T])

    def switch_id(ltwh: Floats) -> Floats:
        switched = ltwh.copy()
        switched[:-_SWITCH_FRAMES, 0] += rng.choice([-1, 1]) * _SWITCH_WIDTHS * ltwh[:-_SWITCH_FRAMES, 2]
        return switched

    def paper_input(cases: Cases) -> Cases:
        clip, traffic = cases.clip, _each_history(cases.traffic, lambda ltwh: ltwh[-observed_frames:])
        as_drawn = clip.scene_map and clip.scene_map.size_px == clip.size_px
        road = Road(clip.scene_map) if clip.scene_map and as_drawn else traffic.road
        return replace(cases, traffic=replace(traffic, road=road, isolated=True))

    def histories(change: Callable[[Floats], Floats]) -> Callable[[Cases], Cases]:
        return lambda cases: replace(cases, traffic=_each_history(cases.traffic, change))

    return {
        "jitter": (f"Gaussian noise of {_JITTER_WIDTHS:.0%} of the last box's width on every side", histories(jitter)),
        "dropped frames": (f"{_DROPPED_SHARE:.0%} of the rows are lost and interpolated", histories(drop_frames)),
        "id switch": (
            f"until {_SWITCH_FRAMES} frames before its end, the track is in the next lane",
            histories(switch_id),
        ),
        "short history": (f"only the last {_SHORT_FRAMES} frames", histories(lambda ltwh: ltwh[-_SHORT_FRAMES:])),
        "no map": ("the map is taken away", lambda cases: replace(cases, traffic=replace(cases.traffic, road=None))),
        PAPER_INPUT: (f"{observed_frames} frames of the one vehicle, and the map as drawn, not fitted", paper_input),
    }


def _each_history(traffic: Traffic, change: Callable[[Floats], Floats]) -> Traffic:
    return replace(traffic, tracks=[replace(track, observed=change(track.observed)) for track in traffic.tracks])
