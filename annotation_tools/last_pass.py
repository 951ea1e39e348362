"""Finds movement that no track covers, so that a clip's missed vehicles are not left out."""

from dataclasses import dataclass

import cv2
import numpy as np

from farlane.annotation_tools.footage import Footage
from farlane.pipeline.tracking.background import median_picture, moving_boxes
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes, Floats, centres, feet
from farlane.storage.clips import Clip

BACKGROUND_S = 10
BACKGROUND_PICTURES = 21
LOOKS_PER_S = 8
LEAST_LOOKS = 4
COVER_MARGIN = 0.15
"""In sizes of a track's box: the part of a vehicle that a tight box leaves out is not a second one."""
SHAKE_PX = 2
SMALLEST_SIDE_PX = 4
"""Below this a blob cannot be told from noise, and its vehicle is larger somewhere else."""
COMPARED_BOXES = 200
LEAST_WIDTH = 0.3
"""As a share of a usual vehicle's there: a motorcycle passes, the edge of a shadow does not."""
LEAST_STRAIGHTNESS = 0.7
LEAST_TRAVEL = 0.6
"""In sizes of the blob. A caption or a patch of light changes without going anywhere."""


@dataclass(frozen=True)
class Movement:
    frame: list[int]
    ltwh: list[list[float]]


def uncovered_movement(footage: Footage, clip: Clip, covered: Boxes, first: int, last: int) -> list[Movement]:
    """The background is that of these few seconds, since light changes over a long clip and its camera may move."""
    spread = np.linspace(max(min(first, last - BACKGROUND_S * clip.fps), 0), last, BACKGROUND_PICTURES).astype(int)
    background = median_picture([footage.read(clip, frame) for frame in spread.tolist()])
    around = np.ones((2 * SHAKE_PX + 1,) * 2, np.uint8)
    darkest, brightest = (np.asarray(extreme(background, around), np.uint8) for extreme in (cv2.erode, cv2.dilate))
    step = max(round(clip.fps / LOOKS_PER_S), 1)
    chains: list[Movement] = []
    for frame in range(first, last + 1, step):
        for blob in _uncovered(footage.read(clip, frame), darkest, brightest, covered.ltwh[covered.frame == frame]):
            recent = [chain for chain in chains if frame - 2 * step <= chain.frame[-1] < frame]
            chain = min(recent, key=lambda chain: _apart(np.array(chain.ltwh[-1]), blob), default=None)
            if chain is None or _apart(np.array(chain.ltwh[-1]), blob) > 1:
                chains.append(chain := Movement([], []))
            chain.frame.append(frame)
            chain.ltwh.append(blob.tolist())
    lasting = [(chain, np.array(chain.ltwh)) for chain in chains if len(chain.frame) >= LEAST_LOOKS]
    return [chain for chain, ltwh in lasting if _travels(ltwh) and _is_large_enough(ltwh, covered.ltwh)]


def _is_large_enough(ltwh: Floats, tracked: Floats) -> bool:
    """Beside the tracked vehicles that are as far away."""
    _, top, width, height = ltwh[ltwh[:, 2].argmax()]
    alike = np.abs(feet(tracked)[:, 1] - (top + height)).argsort()[:COMPARED_BOXES]
    return not len(alike) or bool(width >= LEAST_WIDTH * np.median(tracked[alike, 2]))


def _travels(ltwh: Floats) -> bool:
    """A vehicle goes somewhere, and fairly straight. Medians keep a fixed blob from moving with one that joins it."""
    third = len(ltwh) // 3
    steps = np.diff(centres(ltwh), axis=0)
    straight = np.linalg.norm(steps.sum(0)) >= LEAST_STRAIGHTNESS * np.linalg.norm(steps, axis=1).sum()
    return bool(straight) and _apart(np.median(ltwh[:third], 0), np.median(ltwh[-third:], 0)) >= LEAST_TRAVEL


def _uncovered(picture: Picture, darkest: Picture, brightest: Picture, boxes: Floats) -> Floats:
    """Blobs darker or brighter than all of the background around them. One that touches a box is its shadow."""
    explained = np.clip(picture, darkest, brightest)
    margin = COVER_MARGIN * boxes[:, 2:] + 1
    corners = np.hstack([boxes[:, :2] - margin, boxes[:, :2] + boxes[:, 2:] + margin]).round().clip(0).astype(int)
    for left, top, right, bottom in corners:
        explained[top:bottom, left:right] = picture[top:bottom, left:right]
    blobs = moving_boxes(picture, explained)
    reaches = (blobs[:, None, :2] <= corners[:, 2:]) & (blobs[:, None, :2] + blobs[:, None, 2:] >= corners[:, :2])
    return blobs[~np.any(reaches.all(2), 1) & (blobs[:, 2:].min(1) >= SMALLEST_SIDE_PX)]


def _apart(one: Floats, other: Floats) -> float:
    """The distance between two boxes' centres, in their mean size."""
    return float(np.linalg.norm(centres(one) - centres(other)) / np.mean([one[2:].max(), other[2:].max()]))
