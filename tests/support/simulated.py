"""Simulated truth as tracks: as a tracker might give it, and put into a workspace."""

from functools import cache

import numpy as np

from farlane.demo.simulator import Scenario, Simulation
from farlane.storage.clips import add_clip
from farlane.storage.tables import State
from support.filled import add_tracks

SIZE_PX = (352, 288)


@cache
def simulated(road="straight", frames=1000, vehicles_per_minute=60, **options):
    return Simulation(Scenario(road, frames=frames, vehicles_per_minute=vehicles_per_minute, **options))


def jittered(boxes, seed=0):
    """Each side of each box is off by about 4% of its size, and a third of a pixel."""
    noise = np.random.default_rng(seed).normal(size=boxes.ltwh.shape)
    return boxes.with_columns(ltwh=boxes.ltwh + noise * (0.3 + 0.04 * np.tile(boxes.ltwh[:, 2:], 2)))


def add_truth(workspace, scene, name, boxes, state=State.CANDIDATE, **columns):
    size = {"width_px": SIZE_PX[0], "height_px": SIZE_PX[1], "frame_count": int(boxes.frame.max(initial=0)) + 1}
    with workspace.writing() as db:
        clip = add_clip(db, scene, name, **{"fps": 25} | size | columns)
        add_tracks(db, workspace.store, clip.id, boxes, {}, state)
    return clip
