"""Carries a track on into the far field from whatever is at hand, and through the points that a person clicks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from farlane.model.bending import Guesses, bend
from farlane.model.perspective import fit_perspective, interpolate_boxes
from farlane.model.scene_memory import SceneMemory
from farlane.storage.boxes import Boxes, Floats, Label, Origin, boxes_around, feet
from farlane.storage.errors import FarlaneError

_HISTORY_S, _HISTORY_ROWS = 4.0, 8
_PERSPECTIVE_SPREAD_PX_S, _PERSPECTIVE_LOOSENESS = 0.5, 2.3
_BLIND_WEIGHT = 0.01
"""Of a model or of perspective, neither of which has seen this far road. A perfectly matching verified track has 1."""
_SAME_VEHICLE = 0.6
"""In box widths. A click farther than this from a followed box says that the pixels showed another vehicle."""
_FOLLOWED_SIGMA_WIDTHS = 0.1

MOST_CLICKS = 125
SIGMAS_IN_RADIUS = 2.146
"""Of the circle that holds 90% of a round Gaussian."""

Clicks = Mapping[int, tuple[float, float]]


@dataclass(frozen=True)
class Proposal:
    boxes: Boxes
    """The new rows alone, sorted."""
    sigma_px: Floats
    """(N,): one standard deviation of each position."""


@dataclass(frozen=True)
class Forecast:
    """A trained model's answer for each wanted frame."""

    ltwh: Floats
    sigma_px: Floats


@dataclass(frozen=True)
class Extension:
    """Everything here runs from near to far, so backwards in time if the vehicle approaches."""

    track: Boxes
    direction: int
    frames: np.ndarray
    """The frames to fill, which follow the track's without a gap."""
    time_s: Floats
    memory: SceneMemory
    followed: Boxes = field(default_factory=Boxes.empty)
    forecast: Forecast | None = None

    @cached_property
    def sources(self) -> list[str]:
        t, history = self._history(self.track, self.time_s)
        remembered = self.memory.replays(t, history, self.direction, int(self.track.clip_id[0]))
        found = {"pixels": len(self.followed), "scene memory": remembered, "model": self.forecast}
        return [name for name, source in found.items() if source] or ["perspective"]

    def through(self, clicks: Clicks | None = None, *, centre: bool = False) -> Proposal:
        """`clicks` holds the true bottom centre, or with `centre` the true middle, by frame; other frames' are ignored.

        Clicked rows are manual and those seen in the pixels followed. Beyond the last of either they are reconstructed.
        """
        clicks = clicks or {}
        if len(clicks) > MOST_CLICKS:
            raise FarlaneError(f"A proposal takes at most {MOST_CLICKS} clicks. Keep it, and extend the track again.")
        clicked = np.flatnonzero(np.isin(self.frames, list(clicks)))
        points = np.array([clicks[frame] for frame in self.frames[clicked]], float).reshape(-1, 2)
        if centre:
            heights_px = self._through(clicked[:0], points[:0]).boxes.ltwh[clicked, 3]
            outward = self._through(clicked, points + np.outer(heights_px, (0, 0.5)))
            # The clicks have changed the heights a little, so their boxes slide the last fraction of a pixel.
            outward.boxes.ltwh[clicked, :2] += points - outward.boxes.centre[clicked]
        else:
            outward = self._through(clicked, points)
        return Proposal(outward.boxes[:: self.direction], outward.sigma_px[:: self.direction])

    def _through(self, clicked: np.ndarray, points: Floats) -> Proposal:
        seen = self._trusted(clicked, points)
        done = int(np.abs(seen.frame - self.track.frame[-1]).max(initial=0))
        values, sigma_px = np.empty((len(self.frames), 4)), np.empty(len(self.frames))
        origin = np.full(len(self.frames), Origin.RECONSTRUCTED)
        origin[: max(done, clicked.max(initial=0))] = Origin.INTERPOLATED
        score, later = np.ones(len(self.frames)), clicked >= done
        if done:
            rows = np.abs(seen.frame - self.frames[0])
            values[:done] = _bent(Boxes.concat([self.track[-1:], seen]), clicked[~later], points[~later])
            sigma_px[:done] = _FOLLOWED_SIGMA_WIDTHS * values[:done, 2]
            origin[rows], score[rows] = seen.origin, seen.score
        if done < len(self.frames):
            known = Boxes.concat([self.track, self._boxes(values[:done], origin[:done])])
            values[done:], sigma_px[done:] = self._guess(known, done, clicked[later] - done, points[later])
        origin[clicked], sigma_px[clicked], score[clicked], values[clicked, :2] = Origin.MANUAL, 0, 1, points
        return Proposal(self._boxes(values, origin).with_columns(score=score), sigma_px)

    def _trusted(self, clicked: np.ndarray, points: Floats) -> Boxes:
        """The followed rows, or if a click contradicts them only those up to the last earlier click that agrees."""
        rows, agreed = np.abs(self.followed.frame - self.frames[0]), -1
        for row, point in zip(clicked, points, strict=True):
            if row > rows.max(initial=-1):
                break
            there = self.followed[[int(np.abs(rows - row).argmin())]]
            if np.linalg.norm(there.bottom_centre - point) > _SAME_VEHICLE * there.ltwh[0, 2]:
                return self.followed[rows <= agreed]
            agreed = row
        return self.followed

    def _guess(self, known: Boxes, done: int, clicked: np.ndarray, points: Floats) -> tuple[Floats, Floats]:
        """Values and their spread for the frames after the first `done`."""
        t, history = self._history(known, self.time_s[done:])
        guesses = [self._modelled(self.forecast, known, t) if self.forecast else self._steady(known, t)]
        if remembered := self.memory.replays(t, history, self.direction, int(self.track.clip_id[0])):
            guesses.append(remembered)
        values, sigma_px = bend(Guesses.concat(guesses), t, history, clicked + len(history), points)
        return values[len(history) :], sigma_px[len(history) :]

    def _steady(self, known: Boxes, t: Floats) -> Guesses:
        known_t = (known.time_s - known.time_s[-1]) * self.direction
        values = _values(known.ltwh[known_t >= t[0]])
        path = fit_perspective(known_t[known_t >= t[0]], values).at(t)
        path[:, 2:] = path[:, 2:].clip(values[-1, 2:] / 20)
        return Guesses.one(path, _BLIND_WEIGHT, _PERSPECTIVE_SPREAD_PX_S * t.clip(0), _PERSPECTIVE_LOOSENESS)

    def _modelled(self, forecast: Forecast, known: Boxes, t: Floats) -> Guesses:
        times_s = np.r_[self.track.time_s, self.time_s] * self.direction
        sigma_px = np.r_[np.zeros(len(self.track)), forecast.sigma_px]
        columns = *_values(np.r_[self.track.ltwh, forecast.ltwh]).T, sigma_px
        at_s = known.time_s[-1] * self.direction + t
        sampled = np.column_stack([np.interp(at_s, times_s, column) for column in columns])
        return Guesses.one(sampled[:, :4], _BLIND_WEIGHT, sampled[:, 4], 1)

    def _history(self, known: Boxes, wanted_s: Floats) -> tuple[Floats, Floats]:
        """Seconds outward from the last known row, of a few recent rows and then the wanted; and those rows' values."""
        t = (np.r_[known.time_s, wanted_s] - known.time_s[-1]) * self.direction
        first = min(t.searchsorted(-_HISTORY_S), len(known) - 2)
        rows = np.unique(np.linspace(first, len(known) - 1, _HISTORY_ROWS).round().astype(int))
        return np.r_[t[rows], t[len(known) :]], _values(known.ltwh[rows])

    def _boxes(self, values: Floats, origin: np.ndarray) -> Boxes:
        ltwh = boxes_around(values[:, :2], values[:, 2:])
        names = {"clip_id": self.track.clip_id[0], "track_id": self.track.track_id[0]}
        count = len(values)
        return Boxes.of(self.frames[:count], self.time_s[:count], ltwh, origin=origin, label=Label.DISTANT, **names)


def _values(ltwh: Floats) -> Floats:
    """(N, 4): bottom centre and size. A box without area gets a little, since sizes are divided by."""
    return np.hstack([feet(ltwh), ltwh[:, 2:].clip(0.1)])


def _bent(seen: Boxes, clicked: np.ndarray, points: Floats) -> Floats:
    """Values for each frame after the first of `seen`, up to its last, shifted to pass through the clicks."""
    steps = np.abs(seen.frame - seen.frame[0])
    every = np.arange(1.0, steps[-1] + 1)
    values = _values(interpolate_boxes(steps.astype(float), seen.ltwh, every))
    for axis, misses in enumerate((points - values[clicked, :2]).T):
        values[:, axis] += np.interp(every, np.r_[0, clicked + 1], np.r_[0, misses])
    return values
