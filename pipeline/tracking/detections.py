"""What a detector saw: the narrow seam between it and the tracker."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from farlane.pipeline.tracking.background import moving_boxes
from farlane.pipeline.tracking.footage import Block, Sample
from farlane.storage.boxes import SIDES, Floats

_PROBES = np.array([(0.5, 0.5), (0.3, 0.35), (0.7, 0.65)])
"""Where in a box its movement is measured."""


@dataclass(frozen=True)
class Detections:
    """N boxes of steadied pictures, in order of frame. `velocity` is (N, 2) in px/s, and NaN where unknown."""

    frame: NDArray[np.int32]
    ltwh: Floats
    velocity: Floats
    score: Floats
    vehicle_class: NDArray[np.object_]

    @classmethod
    def seen_in(cls, sample: Sample, ltwh: Floats, score: Floats, vehicle_class: NDArray[np.object_]) -> Self:
        return cls(np.full(len(ltwh), sample.frame, np.int32), ltwh, _velocities(sample, ltwh), score, vehicle_class)

    @classmethod
    def concat(cls, parts: Iterable["Detections"]) -> Self:
        empty = np.empty(0, np.int32), np.empty((0, 4)), np.empty((0, 2)), np.empty(0), np.empty(0, object)
        return cls(*map(np.concatenate, zip(empty, *(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def to_arrow(self) -> pa.Table:
        columns = {
            "frame": self.frame,
            **dict(zip(SIDES, self.ltwh.T, strict=True)),
            **dict(zip(("x_px_per_s", "y_px_per_s"), self.velocity.T, strict=True)),
            "score": self.score,
            "vehicle_class": pa.array(self.vehicle_class, pa.string()),
        }
        return pa.table(columns, metadata={"farlane.detections": "1"})

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        frame, *sides, across, down, score, vehicle_class = (column.to_numpy() for column in table.columns)
        return cls(frame, np.column_stack(sides), np.column_stack([across, down]), score, vehicle_class)


class Detector(Protocol):
    identity: dict[str, str]
    """All that its results depend on, beside the pictures."""

    def detect(self, block: Block) -> Detections: ...


class MotionDetector:
    """Needs no weights. It merges vehicles that touch, misses those that stand, and takes shadows for body."""

    def __init__(self) -> None:
        self.identity = {"detector": "motion"}

    def detect(self, block: Block) -> Detections:
        parts = []
        for sample in block.samples:
            ltwh = moving_boxes(sample.picture, block.background)
            score = 1 - np.exp(-ltwh[:, 2] * ltwh[:, 3] / 150)
            parts.append(Detections.seen_in(sample, ltwh, score, np.full(len(ltwh), "vehicle", object)))
        return Detections.concat(parts)


def _velocities(sample: Sample, ltwh: Floats) -> Floats:
    """Optical flow tells a new box's speed at once, so that a fast vehicle is not mistaken for the one behind it."""
    if sample.sequel is None or not len(ltwh):
        return np.full((len(ltwh), 2), np.nan)
    probes = (ltwh[:, None, :2] + ltwh[:, None, 2:] * _PROBES - 0.5).reshape(-1, 1, 2).astype(np.float32)
    levels = 2 + int(np.log2(max(sample.grey.shape[1] / 352, 1)))
    found, seen, _ = cv2.calcOpticalFlowPyrLK(
        sample.grey, sample.sequel, probes, probes.copy(), winSize=(7, 7), maxLevel=levels, criteria=(3, 8, 0.05)
    )
    moves = np.where(seen[..., None] == 1, found - probes, np.nan).reshape(len(ltwh), -1, 2)
    return np.sort(moves, axis=1)[:, len(_PROBES) // 2].astype(float) / sample.sequel_s
