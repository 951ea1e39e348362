"""Finds movement that no track covers, so that a clip's missed vehicles are not left out."""

from dataclasses import dataclass

import numpy as np

from farlane.annotation_tools.footage import Footage
from farlane.pipeline.tracking.background import moving_boxes
from farlane.storage.boxes import Boxes, Floats, centres
from farlane.storage.clips import Clip

LOOKS_PER_S = 8
LEAST_LOOKS = 4
COVER_MARGIN = 0.3
"""In sizes of a track's box: a shadow, or the part of a vehicle that a tight box leaves out, is not a second one."""
SMALLEST_SIDE_PX = 5
"""Below this a blob cannot be told from noise, and its vehicle is larger somewhere else."""
LEAST_TRAVEL = 0.75
"""In sizes of the blob. A caption or a patch of light changes without going anywhere."""


@dataclass(frozen=True)
class Movement:
    frame: list[int]
    ltwh: list[list[float]]


def uncovered_movement(footage: Footage, clip: Clip, covered: Boxes, first: int, last: int) -> list[Movement]:
    background = footage.background(clip)
    step = max(round(clip.fps / LOOKS_PER_S), 1)
    chains: list[Movement] = []
    for frame in range(first, last + 1, step):
        blobs = moving_boxes(footage.read(clip, frame), background)
        for blob in _uncovered(blobs, covered.ltwh[covered.frame == frame]):
            recent = [chain for chain in chains if frame - 2 * step <= chain.frame[-1] < frame]
            chain = min(recent, key=lambda chain: _apart(np.array(chain.ltwh[-1]), blob), default=None)
            if chain is None or _apart(np.array(chain.ltwh[-1]), blob) > 1:
                chains.append(chain := Movement([], []))
            chain.frame.append(frame)
            chain.ltwh.append(blob.tolist())
    lasting = (chain for chain in chains if len(chain.frame) >= LEAST_LOOKS)
    return [chain for chain in lasting if _apart(np.array(chain.ltwh[0]), np.array(chain.ltwh[-1])) >= LEAST_TRAVEL]


def _uncovered(blobs: Floats, boxes: Floats) -> Floats:
    """A blob is covered if its centre is on a box, or if it holds a box's centre and is not much larger than that."""
    blobs = blobs[blobs[:, 2:].max(1, initial=0) >= SMALLEST_SIDE_PX]
    offset = np.abs(centres(blobs)[:, None] - centres(boxes))
    on_box = (offset <= boxes[:, 2:] * (0.5 + COVER_MARGIN)).all(2).any(1)
    held_area = (offset <= blobs[:, None, 2:] / 2).all(2) @ boxes[:, 2:].prod(1)
    return blobs[~on_box & (held_area < blobs[:, 2:].prod(1) / 4)]


def _apart(one: Floats, other: Floats) -> float:
    """The distance between two boxes' centres, in their mean size."""
    return float(np.linalg.norm(centres(one) - centres(other)) / np.mean([one[2:].max(), other[2:].max()]))
