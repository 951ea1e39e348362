"""Decides where the network looks: once at all the traffic, and once, magnified, where that gains most."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from farlane.pipeline.tracking.background import moving_pixels
from farlane.pipeline.tracking.footage import Block
from farlane.pipeline.tracking.view import View
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

CANVAS_PX = (448, 256)
STRIDES = (8, 16, 32)
"""Of the grids of anchors that the network lays over its canvas."""
_GRID_COLUMNS = 88
_MOST_ZOOM = 5.0
_FOUND_BETWEEN_PX = (8, 24)
"""The network finds hardly any vehicle of the first size on its canvas, and nearly all of the second."""
_SMALLEST_PX = 3.0
_LEAST_GAIN = 0.03
"""The share of the traffic that a magnified look must add to be worth its time."""


@dataclass(frozen=True)
class Look:
    """A window on the picture, which `zoom` makes as large as the network's canvas."""

    left: float
    top: float
    zoom: float

    @classmethod
    def covering(cls, corner: Floats, far_corner: Floats, size_px: tuple[int, int]) -> Self:
        zoom = min(*np.divide(CANVAS_PX, far_corner - corner), _MOST_ZOOM)
        return cls.centred((corner + far_corner) / 2, zoom, size_px)

    @classmethod
    def centred(cls, centre: Floats, zoom: float, size_px: tuple[int, int]) -> Self:
        window = np.divide(CANVAS_PX, zoom)
        spare = size_px - window
        left, top = np.clip(centre - window / 2, np.minimum(spare, 0), np.maximum(spare, 0))
        return cls(float(left), float(top), float(zoom))

    def canvas(self, picture: Picture) -> Picture:
        zoom, source = self.zoom, picture
        while zoom < 0.7:  # Plain interpolation would skip pixels.
            zoom, source = zoom * 2, cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        offset = (zoom - 1) / 2 - np.multiply((self.left, self.top), self.zoom)
        warp = np.column_stack([np.eye(2) * zoom, offset])
        return np.asarray(cv2.warpAffine(source, warp, CANVAS_PX, borderValue=(114, 114, 114)), np.uint8)


def plan_looks(block: Block, surveyed: Floats) -> list[Look]:
    """`surveyed` are the boxes found in a few whole pictures of the block. An empty road gets no look at all."""
    height, width = block.background.shape[:2]
    cell_px = width / _GRID_COLUMNS
    busy = _busy_cells(block, surveyed, cell_px)
    rows, columns = np.nonzero(busy)
    if not len(rows):
        return []
    cells = np.column_stack([columns, rows])
    corner = np.maximum((cells.min(0) - 2) * cell_px, 0)
    wide = Look.covering(corner, np.minimum((cells.max(0) + 3) * cell_px, (width, height)), (width, height))
    centres = (np.indices(busy.shape)[::-1].transpose(1, 2, 0) + 0.5) * cell_px
    size = View.learn((width, height), surveyed).size_at(centres)
    vehicles = busy * (size >= _SMALLEST_PX) / np.maximum(size, 2 * _SMALLEST_PX) ** 2
    best_gain, far = _LEAST_GAIN * vehicles.sum(), None
    for zoom in np.geomspace(wide.zoom * 1.5, _MOST_ZOOM, 6) if wide.zoom * 1.5 < _MOST_ZOOM else ():
        gain = vehicles * (_found(size * zoom) - _found(size * wide.zoom))
        window = np.maximum(np.divide(CANVAS_PX, zoom * cell_px), 1).astype(int).tolist()
        gains = cv2.boxFilter(gain, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
        if gains.max() > best_gain:
            best_gain, far = gains.max(), Look.centred(centres.reshape(-1, 2)[gains.argmax()], zoom, (width, height))
    return [wide, far] if far else [wide]


def _found(canvas_size_px: Floats) -> Floats:
    return np.interp(canvas_size_px, _FOUND_BETWEEN_PX, (0, 1))


def _busy_cells(block: Block, surveyed: Floats, cell_px: float) -> Floats:
    """How much of the time each cell of a coarse grid holds something that moves, or a vehicle that stands."""
    samples = block.samples[::3]
    moving = sum(moving_pixels(sample.picture, block.background) for sample in samples).astype(np.float32)
    busy = cv2.resize(moving, None, fx=1 / cell_px, fy=1 / cell_px, interpolation=cv2.INTER_AREA)
    busy = np.where(busy > 0.3, busy / len(samples), 0)
    for left, top, width, height in surveyed / cell_px:
        busy[int(top) : int(top + height) + 1, int(left) : int(left + width) + 1] += 0.1
    return np.minimum(busy, 0.3)
