"""A detector that reports scripted boxes, and plain footage to go with it."""

from collections import defaultdict

import numpy as np

from farlane.pipeline.tracking.candidates import find_candidates
from farlane.pipeline.tracking.detections import Detections
from farlane.pipeline.video import Video
from support.recorders import record

SIZE_PX = (352, 288)


def receding(frame, lane=0.0, speed=1.0):
    """The box of a car that starts 40 px wide at frame 0, under a horizon at y = 40."""
    depth = 1 + speed * frame / 25
    width, foot_x, foot_y = 40 / depth, 176 + 70 * lane / depth, 40 + 220 / depth
    return np.array([foot_x - width / 2, foot_y - 0.8 * width, width, 0.8 * width])


class ScriptedDetector:
    def __init__(self):
        self.identity = {"detector": "scripted"}
        self.rows = defaultdict(list)

    def sees(self, frames, box, score=0.8):
        """`box` and `score` are functions of the frame, or constants."""
        for frame in frames:
            self.rows[frame].append(
                [*(box(frame) if callable(box) else box), score(frame) if callable(score) else score]
            )
        return self

    def detect(self, block):
        rows = np.array([[one.frame, *row] for one in block.samples for row in self.rows[one.frame]]).reshape(-1, 6)
        unknown, cars = np.full((len(rows), 2), np.nan), np.full(len(rows), "car", object)
        return Detections(rows[:, 0].astype(np.int32), rows[:, 1:5], unknown, rows[:, 5], cars)


def film(path, frames, vehicles=lambda frame: ()):
    """A grey road with a dark, antialiased rectangle at each box that `vehicles(frame)` gives."""

    def picture(frame, size):
        grey = np.full(size[::-1], 140.0)
        for left, top, width, height in vehicles(frame):
            across, down = (
                np.clip(np.minimum(np.arange(pixels) + 1, start + side) - np.maximum(np.arange(pixels), start), 0, 1)
                for pixels, start, side in ((size[0], left, width), (size[1], top, height))
            )
            grey -= (grey - 30) * np.outer(down, across)
        return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)

    record(path, range(frames), size=SIZE_PX, picture=picture, gop=100, options={"crf": "16"})
    return path


def candidates_of(path, detector):
    return find_candidates(Video(path), detector, None)
