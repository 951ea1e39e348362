"""Finds vehicles with YOLO11, in the windows that `looks` chooses."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.footage import Block, Sample
from farlane.pipeline.tracking.geometry import overlap
from farlane.pipeline.tracking.looks import CANVAS_PX, STRIDES, Activity, Look
from farlane.storage.boxes import Floats
from farlane.storage.files import hash_file

if TYPE_CHECKING:
    from farlane.pipeline.tracking.network import Network

_LOWEST_SCORE = 0.04
_CONFIDENT_SCORE = 0.15
_SURVEYED_SAMPLES = 3
_SAME_VEHICLE_OVERLAP = 0.5
_CUT_OFF_PX = 3


def _anchors() -> Floats:
    """(anchors, 3): x, y and stride, in the order of the network's output."""
    width, height = CANVAS_PX
    grids = (np.indices((height // stride, width // stride))[::-1].reshape(2, -1).T + 0.5 for stride in STRIDES)
    return np.vstack([np.c_[grid, np.ones(len(grid))] * stride for grid, stride in zip(grids, STRIDES, strict=True)])


_ANCHORS = _anchors()


class YoloDetector:
    """Safe to share between threads. The network loads when first needed, which stored detections make never."""

    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self.identity = {"detector": "yolo", "weights_sha256": hash_file(weights)}
        self._loading = threading.Lock()
        self._loaded: tuple[Network, ThreadPoolExecutor] | None = None

    def load(self) -> tuple["Network", ThreadPoolExecutor]:
        from farlane.pipeline.tracking.network import open_network

        with self._loading:
            if self._loaded is None:
                network = open_network(self._weights, self.identity["weights_sha256"])
                self._loaded = network, ThreadPoolExecutor(network.parallel_calls, "yolo")
        return self._loaded

    def detect(self, block: Block) -> Detections:
        activity, samples, classes = Activity(block), block.samples, self.load()[0].classes
        whole = Look.covering(np.zeros(2), np.array(activity.size_px), activity.size_px)
        step = -(-len(samples) // _SURVEYED_SAMPLES)
        wide = activity.wide_look(_confident(self._look(samples[step // 2 :: step], whole)))
        if wide is None:
            return Detections.concat([])
        rows = self._look(samples, wide)
        if far := activity.far_look(wide, _confident(rows[::3])):
            magnified = self._look(samples, far.mirror())
            rows = [np.vstack(both) for both in zip(rows, magnified, strict=True)]
        return Detections.concat(_merge(sample, own, classes) for sample, own in zip(samples, rows, strict=True))

    def _look(self, samples: Sequence[Sample], look: Look) -> list[Floats]:
        """The decoded boxes of each sample. Every other one is mirrored, so that the network does not make the
        same mistake on a slow vehicle or a sign time after time."""
        network, pool = self.load()
        looks, size_px = [look, look.mirror()], samples[0].picture.shape[1::-1]

        def run_batch(start: int) -> list[Floats]:
            batch = range(start, min(start + network.batch_size, len(samples)))
            edges, logits = network(np.stack([looks[index % 2].canvas(samples[index].picture) for index in batch]))
            return [_decode(edges[row], logits[row], looks[index % 2], size_px) for row, index in enumerate(batch)]

        return list(chain.from_iterable(pool.map(run_batch, range(0, len(samples), network.batch_size))))


def _confident(rows: Sequence[Floats]) -> Floats:
    return np.vstack([own[_best(own, _CONFIDENT_SCORE), :4] for own in rows])


def _best(rows: Floats, least_score: float) -> NDArray[np.int64]:
    """Suppresses overlapping boxes across classes, or a van would get one as a car and one as a lorry."""
    return np.array(
        cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), least_score, _SAME_VEHICLE_OVERLAP), int
    )


def _decode(edges: NDArray[np.float32], logits: NDArray[np.float32], look: Look, size_px: tuple[int, ...]) -> Floats:
    """(N, 6): left, top, width and height in the picture, score and class, without boxes that the window cut off."""
    kept = np.flatnonzero(logits.max(0) > logit(_LOWEST_SCORE))
    odds = np.exp(edges[:, :, kept])
    reach = (np.arange(edges.shape[1]) @ odds / odds.sum(1)).T * _ANCHORS[kept, 2:]
    near, far = _ANCHORS[kept, :2] - reach[:, :2], _ANCHORS[kept, :2] + reach[:, 2:]
    if look.mirrored:
        near[:, 0], far[:, 0] = CANVAS_PX[0] - far[:, 0], CANVAS_PX[0] - near[:, 0]
    origin = np.array([look.left, look.top])
    cut_off = (near < _CUT_OFF_PX) & (origin > 1)
    cut_off |= (far > np.subtract(CANVAS_PX, _CUT_OFF_PX)) & (origin + np.divide(CANVAS_PX, look.zoom) + 1 < size_px)
    near, far = (np.clip(corner / look.zoom + origin, 0, size_px) for corner in (near, far))
    rows = np.column_stack([near, far - near, expit(logits[:, kept].max(0)), logits[:, kept].argmax(0)])
    return rows[~cut_off.any(1) & ((far - near).min(1) >= 1)]


def _merge(sample: Sample, rows: Floats, classes: list[str]) -> Detections:
    """One box a vehicle, from both looks: the mean of the boxes that the best one suppresses."""
    ltwh, score = rows[:, :4], rows[:, 4]
    best = _best(rows, 0)
    votes = (overlap(ltwh[best, None], ltwh) > _SAME_VEHICLE_OVERLAP) * score**2
    merged = votes @ ltwh / votes.sum(1, keepdims=True)
    return Detections.seen_in(sample, merged, score[best], np.array(classes, object)[rows[best, 5].astype(int)])
