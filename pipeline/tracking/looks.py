"""Decides where the network looks: once at all the traffic, and once, magnified, where that gains most."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.tracking.background import moving_pixels
from farlane.pipeline.tracking.footage import Block
from farlane.pipeline.tracking.view import View
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

CANVAS_PX = (384, 288)
STRIDES = (8, 16, 32)
"""Of the grids of anchors that the network lays over its canvas."""
_GRID_COLUMNS = 88
_MOST_ZOOM = 5.0
_FOUND = (8, 20, 50), (0, 0.7, 1)
"""Sizes of a vehicle on the canvas, in pixels, and about how often the network finds one of each."""
_SMALLEST_PX = 3.0
_LEAST_GAIN = 0.03
"""The share of the traffic that a magnified look must add to be worth its time."""


@dataclass(frozen=True)
class Look:
    """A window on the picture, which `zoom` makes as large as the network's canvas."""

    left: float
    top: float
    zoom: float
    mirrored: bool = False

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

    def mirror(self) -> Self:
        return replace(self, mirrored=not self.mirrored)

    def canvas(self, picture: Picture) -> Picture:
        zoom, source = self.zoom, picture
        while zoom < 0.7:  # Plain interpolation would skip pixels.
            source = np.asarray(cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
            zoom *= 2
        offset = (zoom - 1) / 2 - np.multiply((self.left, self.top), self.zoom)
        warp = np.column_stack([np.eye(2) * zoom, offset])
        if self.mirrored:
            warp[0] = (0, 0, CANVAS_PX[0] - 1) - warp[0]
        return np.asarray(cv2.warpAffine(source, warp, CANVAS_PX, borderValue=(114, 114, 114)), np.uint8)


class Activity:
    """How much of the time each cell of a coarse grid over a block's picture holds something that moves."""

    def __init__(self, block: Block) -> None:
        self.size_px = block.background.shape[1], block.background.shape[0]
        self._cell_px = self.size_px[0] / _GRID_COLUMNS
        # Against the background's range in each neighbourhood, or every edge would flicker as the camera trembles.
        around = np.ones((3, 3), np.uint8)
        darkest, brightest = cv2.erode(block.background, around), cv2.dilate(block.background, around)
        samples = block.samples[::3]
        moving = sum(moving_pixels(one.picture, one.picture.clip(darkest, brightest)) for one in samples)
        scale = 1 / self._cell_px
        busy = cv2.resize(np.asarray(moving, np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._busy = np.where(busy > 0.2, busy / len(samples), 0)

    def wide_look(self, surveyed: Floats) -> Look | None:
        """All that moves, and the vehicles found in a few whole pictures. An empty road gets no look at all."""
        cells = np.argwhere(self._busy + self._cells_under(surveyed))[:, ::-1]
        if not len(cells):
            return None
        corner, far_corner = (cells.min(0) - 2) * self._cell_px, (cells.max(0) + 3) * self._cell_px
        return Look.covering(np.maximum(corner, 0), np.minimum(far_corner, self.size_px), self.size_px)

    def far_look(self, wide: Look, seen: Floats) -> Look | None:
        """The window and zoom that should add the most vehicles to those that the wide look has `seen`."""
        under = self._cells_under(seen)
        busy = np.minimum(self._busy + 0.05 * under, 0.2)
        if under.any():  # Trees and clocks move too, but no vehicle is seen on them.
            regions = cv2.connectedComponents(cv2.dilate((busy > 0).view(np.uint8), np.ones((3, 3), np.uint8)))[1]
            busy *= np.isin(regions, regions[under])
        centres = (np.indices(busy.shape)[::-1].transpose(1, 2, 0) + 0.5) * self._cell_px
        size = View.learn(self.size_px, seen).size_at(centres) if len(seen) else np.full(busy.shape, _SMALLEST_PX)
        # Between counting vehicles, which would make the power 2, and counting their pixels.
        vehicles = busy * (size >= _SMALLEST_PX) / np.maximum(size, 2 * _SMALLEST_PX) ** 1.5
        best_gain, best = _LEAST_GAIN * vehicles.sum(), None
        for zoom in np.geomspace(wide.zoom * 1.5, _MOST_ZOOM, 6) if wide.zoom * 1.5 < _MOST_ZOOM else ():
            gain = vehicles * (_found(size * zoom) - _found(size * wide.zoom))
            window = np.maximum(np.divide(CANVAS_PX, zoom * self._cell_px), 1).astype(int).tolist()
            gains = cv2.boxFilter(gain, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
            if gains.max() > best_gain:
                centre = centres[gains >= 0.99 * gains.max()].mean(0)
                best_gain, best = gains.max(), Look.centred(centre, zoom, self.size_px)
        return best

    def _cells_under(self, ltwh: Floats) -> NDArray[np.bool_]:
        under = np.zeros(self._busy.shape, bool)
        corners = np.hstack([ltwh[:, :2], ltwh[:, :2] + ltwh[:, 2:]]) // self._cell_px
        for left, top, right, bottom in corners.astype(int).tolist():
            under[top : bottom + 1, left : right + 1] = True
        return under


def _found(canvas_size_px: Floats) -> Floats:
    return np.interp(canvas_size_px, *_FOUND)
