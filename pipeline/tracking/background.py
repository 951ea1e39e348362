"""The empty road, and what differs from it."""

from collections.abc import Sequence

import cv2
import numpy as np

from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

_MEDIAN_OF = 21
_CHANGE = 18
"""Grey levels by which a pixel must differ, in some colour, to count as moving: well above a codec's noise."""
_SMALLEST_BLOB_PX = 6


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


def moving_pixels(picture: Picture, background: Picture) -> Picture:
    """(height, width): 1 where the picture is not the background."""
    blue, green, red = cv2.split(cv2.absdiff(picture, background))
    return (np.maximum(np.maximum(blue, green), red) > _CHANGE).view(np.uint8)


def moving_boxes(picture: Picture, background: Picture) -> Floats:
    """(N, 4) left, top, width and height of the blobs that differ from the background."""
    joined = cv2.morphologyEx(moving_pixels(picture, background), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    blobs = cv2.connectedComponentsWithStats(joined)[2][1:]
    return blobs[(blobs[:, 4] >= _SMALLEST_BLOB_PX) & (blobs[:, 2:4].min(1) >= 2), :4].astype(float)
