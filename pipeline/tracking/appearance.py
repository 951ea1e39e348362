"""What one vehicle looks like against the background, at a scale that does not change with its distance."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

Difference = NDArray[np.float32]

_BOX_CELLS = 8
"""Pictures are resampled so that a box is this many cells a side, whatever its size."""
_TEMPLATE_CELLS = 12
_REACH_CELLS = 3
_LEARNING = 0.25
"""The share of the template that each new sighting replaces."""
_BLUR_PX = 10
_CENTRING = 0.25
_PRIOR = 0.015
"""Likeness given up for each squared cell between a match and the prediction."""

_window = np.hanning(_TEMPLATE_CELLS + 2)[1:-1].astype(np.float32)
_WINDOW = np.outer(_window, _window)[..., None].repeat(3, axis=-1)
_WINDOW_AREA = float(_WINDOW.sum())
_CELLS = (np.indices(_WINDOW.shape)[1::-1].reshape(2, -1) - (_TEMPLATE_CELLS - 1) / 2).astype(np.float32)
_PENALTY = (_PRIOR * ((np.indices((2 * _REACH_CELLS + 1,) * 2) - _REACH_CELLS) ** 2).sum(0)).astype(np.float32)


def difference(picture: Picture, background: Picture) -> Difference:
    return np.asarray(cv2.subtract(picture, background, dtype=cv2.CV_32F), np.float32)


@dataclass(frozen=True)
class Match:
    ltwh: Floats
    likeness: float
    """Correlation with the template, up to 1."""
    contrast: float
    """Grey levels between the vehicle and the background."""
    strength: float
    """Its contrast over the template's."""


class Appearance:
    def __init__(self, picture: Difference, ltwh: Floats) -> None:
        self._template = _cut(picture, ltwh, _TEMPLATE_CELLS)

    def learn(self, picture: Difference, ltwh: Floats) -> None:
        self._template += _LEARNING * (_cut(picture, ltwh, _TEMPLATE_CELLS) - self._template)

    def find(self, picture: Difference, predicted: Floats) -> Match:
        area = _cut(picture, predicted, _TEMPLATE_CELLS + 2 * _REACH_CELLS)
        weighted = self._template * _WINDOW
        own_energy = float(np.vdot(weighted, self._template)) + 1e-6
        patches = _patches(area)
        product = (patches @ weighted.ravel()).reshape(_PENALTY.shape)
        energy = ((patches * patches) @ _WINDOW.ravel()).reshape(_PENALTY.shape)
        likeness = product / np.sqrt(energy * own_energy + 1e-6)
        merit = likeness - _PENALTY
        row, column = divmod(int(merit.argmax()), len(merit))
        # The prior only chooses the peak: let it shift the peak, and the template learns a lag that grows into drift.
        offset = np.array([_peak(likeness[row].tolist(), column), _peak(likeness[:, column].tolist(), row)])
        ltwh = predicted.copy()
        ltwh[:2] += (offset - _REACH_CELLS + self._off_centre(predicted)) * predicted[2:] / _BOX_CELLS
        found = float(energy[row, column])
        return Match(ltwh, float(likeness[row, column]), (found / _WINDOW_AREA) ** 0.5, (found / own_energy) ** 0.5)

    def _off_centre(self, ltwh: Floats) -> Floats | float:
        """A pull, in cells, towards the middle of a vehicle that has shrunk to a blur, which undoes drift."""
        if ltwh[2] > _BLUR_PX:
            return 0.0
        mass = (np.abs(self._template) * _WINDOW**0.5).reshape(-1)
        return _CENTRING * (_CELLS @ mass) / (mass.sum() + 1e-6)


def _cut(picture: Difference, ltwh: Floats, cells: int) -> Difference:
    left, top, width, height = ltwh.tolist()
    x, y, before = width / _BOX_CELLS, height / _BOX_CELLS, (cells - _BOX_CELLS - 1) / 2
    warp = np.array([[x, 0, left - before * x - 0.5], [0, y, top - before * y - 0.5]])
    return np.asarray(cv2.warpAffine(picture, warp, (cells, cells), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


def _patches(area: Difference) -> Difference:
    """Every template-sized part of the searched area, a row each."""
    shape = (*_PENALTY.shape, _TEMPLATE_CELLS, _TEMPLATE_CELLS * 3)
    row, cell, colour = area.strides
    return np.ndarray(shape, np.float32, area, strides=(row, cell, row, colour)).reshape(_PENALTY.size, -1)


def _peak(values: list[float], index: int) -> float:
    """The top of the parabola through a maximum and its neighbours."""
    if not 0 < index < len(values) - 1:
        return index
    before, top, after = values[index - 1 : index + 2]
    return index + min(max((after - before) / (2 * max(2 * top - before - after, 1e-6)), -0.7), 0.7)
