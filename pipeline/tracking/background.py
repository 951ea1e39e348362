"""The empty road, and what differs from it."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

Specks = Mapping[int, NDArray[np.int16]]
"""The `moving_specks` of each sampled frame."""

_MEDIAN_OF = 21
_CHANGE = 18
"""Grey levels by which a pixel must differ, in some colour, to count as moving: well above a codec's noise."""
_SMALLEST_BLOB_PX = 6
_SPECK_RATIO, _SPECK_CHANGE = 1.4, 4
"""A speck changes by so many times its surroundings, and so many grey levels more."""


def median_picture(pictures: Sequence[Picture]) -> Picture:
    """Each pixel's median over some evenly spread pictures, found bit by bit: ten times faster than sorting."""
    chosen = [pictures[index] for index in np.unique(np.linspace(0, len(pictures) - 1, _MEDIAN_OF).astype(int))]
    median = np.zeros_like(chosen[0])
    for bit in reversed(range(8)):
        trial, above = median | np.uint8(1 << bit), np.zeros_like(median)
        for picture in chosen:
            above += (picture >= trial).view(np.uint8)
        median |= (above > len(chosen) // 2).view(np.uint8) * np.uint8(1 << bit)
    return median


def _change(picture: Picture, background: Picture) -> Picture:
    blue, green, red = cv2.split(cv2.absdiff(picture, background))
    return np.maximum(np.maximum(blue, green), red, dtype=np.uint8)


def moving_specks(picture: Picture, background: Picture) -> NDArray[np.int16]:
    """(N, 2) x and y of the middle pixels of spots that differ from the background, while their surroundings do not."""
    change = _change(picture, background)
    spot, around = cv2.blur(change, (3, 3)), cv2.blur(change, (9, 9))
    stands_out = cv2.subtract(spot, cv2.addWeighted(around, _SPECK_RATIO, around, 0, _SPECK_CHANGE))
    peaks = (stands_out > 0) & (spot == cv2.dilate(spot, np.ones((5, 5), np.uint8)))
    peaks[1:] &= ~peaks[:-1]
    peaks[:, 1:] &= ~peaks[:, :-1]
    return np.argwhere(peaks)[:, ::-1].astype(np.int16)


def moving_pixels(picture: Picture, background: Picture) -> Picture:
    """(height, width): 1 where the picture is not the background."""
    return (_change(picture, background) > _CHANGE).view(np.uint8)


def moving_boxes(picture: Picture, background: Picture) -> Floats:
    """(N, 4) left, top, width and height of the blobs that differ from the background."""
    joined = cv2.morphologyEx(moving_pixels(picture, background), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    blobs = cv2.connectedComponentsWithStats(joined)[2][1:]
    return blobs[(blobs[:, 4] >= _SMALLEST_BLOB_PX) & (blobs[:, 2:4].min(1) >= 2), :4].astype(float)
