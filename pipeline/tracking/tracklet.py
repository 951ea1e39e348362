"""A track while it is being built, and the steady motion that continues it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from farlane.pipeline.tracking.geometry import at_border
from farlane.pipeline.tracking.view import View
from farlane.storage.boxes import Boxes, Floats

_MEMORY_S = 0.6
"""How fast the past fades from a prediction. Longer is steadier, and slower to follow a bend or braking."""
_ROWS_REMEMBERED = 16
_SIZE_TREND = 0.3


@dataclass(eq=False)
class Tracklet:
    """Its boxes lie on sampled frames only, in the steadied picture."""

    boxes: Boxes
    class_votes: Counter[str]
    has_specks: bool = False
    """Whether some of it was found by movement alone, in step with the traffic."""
    worst_link: float = 0.0
    """The cost of the least certain link that joined it."""
    partners: list["Tracklet"] = field(default_factory=list)
    """Others that may be the same vehicle."""

    def pair_with(self, other: "Tracklet") -> None:
        if other is not self and other not in self.partners:
            self.partners.append(other)
            other.partners.append(self)


def by_frame(tracklets: list[Tracklet]) -> Boxes:
    """All their boxes in order of frame, with each tracklet's place in the list as its track id."""
    every = Boxes.concat(tracklet.boxes for tracklet in tracklets)
    every.track_id[:] = np.repeat(np.arange(len(tracklets)), [len(tracklet.boxes) for tracklet in tracklets])
    return every[every.frame.argsort(kind="stable")]


def frame_by_frame(boxes: Boxes) -> Iterator[slice]:
    """The rows of each frame of boxes that are in order of frame."""
    starts = np.unique(boxes.frame, return_index=True)[1].tolist()
    return (slice(start, stop) for start, stop in pairwise([*starts, len(boxes)]))


@dataclass(frozen=True)
class Motion:
    """A straight line at a steady rate in the view's lifted coordinates."""

    time_s: float
    lifted: Floats
    rate: Floats

    @classmethod
    def fit(cls, view: View, time_s: Floats, ltwh: Floats) -> "Motion":
        """For continuing past the last of the rows, which may run backwards in time."""
        time_s, ltwh = time_s[-_ROWS_REMEMBERED:], ltwh[-_ROWS_REMEMBERED:]
        t, lifted = time_s - time_s[-1], view.lift(ltwh)
        weight = np.exp(-np.abs(t) / _MEMORY_S) * np.where(at_border(ltwh, view.size_px), 0.05, 1) / lifted[:, 4]
        weight /= weight.sum()
        mean_t, mean = weight @ t, weight @ lifted
        rate = (weight * (t - mean_t)) @ lifted / (weight @ (t - mean_t) ** 2 + 1e-4)
        # A vehicle keeps its size on the road, so a trend in its lifted width or height is mostly the boxes' noise.
        noise = rate[2:4] * (1 - _SIZE_TREND)
        rate += np.concatenate([noise * (0.5, 1.0), -noise, [0]])
        return cls(float(time_s[-1]), mean - rate * mean_t, rate)

    @classmethod
    def leaving(cls, view: View, boxes: Boxes, forward: bool) -> "Motion":
        order = slice(None, None, 1 if forward else -1)
        return cls.fit(view, boxes.time_s[order], boxes.ltwh[order])

    def at(self, time_s: Floats | float) -> Floats:
        return View.project(self.lifted + np.multiply.outer(np.subtract(time_s, self.time_s), self.rate))
