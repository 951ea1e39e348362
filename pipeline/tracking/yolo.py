"""Finds vehicles with YOLO11, in the windows that `looks` chooses."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy.special import expit, logit

from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.tracking.footage import Block, Sample
from farlane.pipeline.tracking.geometry import overlap
from farlane.pipeline.tracking.looks import CANVAS_PX, STRIDES, Look, plan_looks
from farlane.storage.boxes import Floats

if TYPE_CHECKING:
    from farlane.pipeline.tracking.network import Network

LOWEST_SCORE = 0.04
_SURVEYED_SCORE = 0.15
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
        self.identity = {"detector": "yolo", "weights_sha256": sha256(weights.read_bytes()).hexdigest()}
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
        size_px = block.background.shape[1], block.background.shape[0]
        whole = Look.covering(np.zeros(2), np.array(size_px), size_px)
        step = -(-len(block.samples) // _SURVEYED_SAMPLES)
        survey = self._run(block.samples[step // 2 :: step], [whole])
        looks = plan_looks(block, survey.ltwh[survey.score >= _SURVEYED_SCORE])
        return self._run(block.samples if looks else [], looks)

    def _run(self, samples: Sequence[Sample], looks: Sequence[Look]) -> Detections:
        network, pool = self.load()

        def run_batch(start: int) -> list[Detections]:
            batch = samples[start : start + network.batch_size]
            seen = [
                [_decode(*output, look, batch[0].picture.shape[1::-1]) for output in zip(*outputs, strict=True)]
                for look in looks
                for outputs in [network(np.stack([look.canvas(sample.picture) for sample in batch]))]
            ]
            return [
                _merge(sample, np.vstack(boxes), network.classes) for sample, *boxes in zip(batch, *seen, strict=True)
            ]

        batches = pool.map(run_batch, range(0, len(samples), network.batch_size))
        return Detections.concat(detections for batch in batches for detections in batch)


def _decode(edges: Floats, logits: Floats, look: Look, size_px: tuple[int, ...]) -> Floats:
    """(N, 6): left, top, width and height in the picture, score and class, without boxes that the window cut off."""
    kept = np.flatnonzero(logits.max(0) > logit(LOWEST_SCORE))
    odds = np.exp(edges[:, :, kept])
    reach = (np.arange(edges.shape[1]) @ odds / odds.sum(1)).T * _ANCHORS[kept, 2:]
    near, far = _ANCHORS[kept, :2] - reach[:, :2], _ANCHORS[kept, :2] + reach[:, 2:]
    origin = np.array([look.left, look.top])
    cut_off = (near < _CUT_OFF_PX) & (origin > 1)
    cut_off |= (far > np.subtract(CANVAS_PX, _CUT_OFF_PX)) & (origin + np.divide(CANVAS_PX, look.zoom) + 1 < size_px)
    near, far = (np.clip(corner / look.zoom + origin, 0, size_px) for corner in (near, far))
    rows = np.column_stack([near, far - near, expit(logits[:, kept].max(0)), logits[:, kept].argmax(0)])
    return rows[~cut_off.any(1) & ((far - near).min(1) >= 1)]


def _merge(sample: Sample, rows: Floats, classes: list[str]) -> Detections:
    """One box a vehicle, whatever its class or look: the mean of the boxes that the best one suppresses."""
    ltwh, score = rows[:, :4], rows[:, 4]
    best = np.array(cv2.dnn.NMSBoxes(ltwh.tolist(), score.tolist(), 0, _SAME_VEHICLE_OVERLAP), int)
    votes = (overlap(ltwh[best, None], ltwh) > _SAME_VEHICLE_OVERLAP) * score**2
    merged = votes @ ltwh / votes.sum(1, keepdims=True)
    return Detections.seen_in(sample, merged, score[best], np.array(classes, object)[rows[best, 5].astype(int)])
