"""Pictures for the page. All are lossless, so that a magnified pixel is the decoder's own."""

from collections.abc import Sequence

import cv2
import numpy as np

from farlane.annotation_tools.footage import Footage, blank
from farlane.model.traffic import recedes
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes, Floats, Origin, centres
from farlane.storage.clips import Clip

STRIP_CROPS = 8
SEEN_WITHIN_ROWS = 4
CROP_PX = 96
CROP_IN_BOXES = 2.0
SMALLEST_CROP_PX = 20


def png(picture: Picture) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()


def differences(pictures: Sequence[Picture]) -> Picture:
    """(N, height, width, 3): the first picture, then each less the one before, modulo 256.

    A fixed camera leaves this mostly zero, so it compresses to under half the size of PNG in a quarter of the time.
    """
    block = np.empty((len(pictures), *pictures[0].shape), np.uint8)
    for place, picture in enumerate(pictures):
        np.subtract(picture, pictures[place - 1] if place else 0, out=block[place])
    return block


def strip_rows(track: Boxes) -> Boxes:
    """Evenly spaced rows, from near to far. A row that was seen is taken before a guess close beside it."""
    even = np.linspace(0, len(track) - 1, STRIP_CROPS)
    cost = np.abs(np.arange(len(track)) - even[:, None]) + SEEN_WITHIN_ROWS * (track.origin == Origin.INTERPOLATED)
    rows = track[np.unique(cost.argmin(1))]
    return rows if recedes(track) else rows[::-1]


def crop_side_px(ltwh: Floats) -> Floats:
    return np.maximum(CROP_IN_BOXES * ltwh[..., 2:].max(-1), SMALLEST_CROP_PX)


def strip(footage: Footage, clip: Clip, track: Boxes) -> Picture:
    """The crops of `strip_rows` side by side, each centred on its box.

    Without frames they are grey, since crops of the empty road would make a good track look like a false one.
    """
    rows = strip_rows(track)
    frames = sorted(rows.frame.tolist())
    pictures = [blank(clip)] * len(rows) if footage.problem(clip) else footage.glance(clip, frames)
    by_frame = dict(zip(frames, pictures, strict=True))
    return np.hstack([_crop(by_frame[frame], ltwh) for frame, ltwh in zip(rows.frame, rows.ltwh, strict=True)])


def _crop(picture: Picture, ltwh: Floats) -> Picture:
    scale = CROP_PX / crop_side_px(ltwh)
    # OpenCV puts a pixel's centre, not its corner, at its whole coordinates.
    shift = (CROP_PX - 1) / 2 - scale * (centres(ltwh) - 0.5)
    transform = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
    return np.asarray(cv2.warpAffine(picture, transform, (CROP_PX, CROP_PX), flags=cv2.INTER_CUBIC), np.uint8)
