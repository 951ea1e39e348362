"""Measures how far the camera has shaken or turned since a reference picture."""

import cv2
import numpy as np

from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

_CORNERS = 48
_FEWEST_CORNERS = 12
_AGREEING_SHARE = 0.3
"""Corners on vehicles and captions go their own way; below this share, the picture is another one."""
_AGREEMENT_PX = 0.6
_NOISE_PX = 0.3
_LARGEST_SHAKE = 0.015
"""Of the picture's width: about 5 px at 352."""


class Anchor:
    """The corners of one grey picture, which itself lies `shift` away from the camera's rest position."""

    def __init__(self, grey: Picture, shift: Floats) -> None:
        self._grey, self._shift = grey, shift
        self._corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.002, grey.shape[1] / 11)

    def shift_of(self, grey: Picture) -> Floats | None:
        """(x, y) from the rest position, or None if that is more than shake."""
        if self._corners is None or len(self._corners) < _FEWEST_CORNERS:
            return self._shift
        found, seen, _ = cv2.calcOpticalFlowPyrLK(
            self._grey, grey, self._corners, self._corners.copy(), winSize=(11, 11), maxLevel=1
        )
        moves = (found - self._corners)[seen[:, 0] == 1, 0]
        agree = np.abs(moves[:, None] - moves[None]).max(-1) < _AGREEMENT_PX * max(1, grey.shape[1] / 704)
        if agree.sum(1).max(initial=0) < _AGREEING_SHARE * len(self._corners):
            return None
        move = np.median(moves[agree[agree.sum(1).argmax()]], axis=0)
        shift = self._shift + (move if np.abs(move).max() > _NOISE_PX else 0)
        return shift if np.abs(shift).max() <= _LARGEST_SHAKE * grey.shape[1] else None


def steadied(picture: Picture, shift: Floats) -> Picture:
    if not shift.any():
        return picture
    back = np.column_stack([np.eye(2), -shift])
    return np.asarray(cv2.warpAffine(picture, back, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), np.uint8)
