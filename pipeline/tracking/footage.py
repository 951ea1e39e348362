"""A video as the tracker sees it: a few steadied samples a second, in blocks that bound the memory in use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.tracking.background import median_picture
from farlane.pipeline.tracking.steadying import Anchor, steadied
from farlane.pipeline.video import Frame, Picture, Video
from farlane.storage.boxes import Floats

SAMPLE_S = 0.28
"""Shorter costs time in proportion and gains little; longer loses more of a near vehicle's first and last frames."""
_SEQUEL_S = 0.08
"""Two frames at 25 fps, since some recorders show every picture twice."""
_BLOCK_SAMPLES = 48
_FEWEST_BLOCK_SAMPLES = 12
_BLOCK_BYTES = 100e6
_ANCHOR_S = 5.0
_MOVED_S = 1.5
"""A picture that stays unlike its anchor for so long is a new camera position, not a passing lorry or a flash."""


@dataclass(frozen=True)
class Sample:
    frame: int
    time_s: float
    picture: Picture
    sequel: Picture | None = None
    """A grey picture from a moment later, which shows how fast things move."""
    sequel_s: float = 0.0
    shift: Floats = field(default_factory=lambda: np.zeros(2))
    """The shake that was taken out of the picture."""
    shot: int = 0
    """The first frame of this camera position."""

    @cached_property
    def grey(self) -> Picture:
        return _grey(self.picture)


@dataclass(frozen=True)
class Block:
    """Some seconds of samples from one camera position."""

    samples: list[Sample]
    background: Picture

    @classmethod
    def of(cls, samples: list[Sample]) -> Self:
        return cls(samples, median_picture([sample.picture for sample in samples]))


@dataclass(frozen=True)
class Span:
    """What is remembered of a block once its pictures are gone."""

    shot: int
    frames: NDArray[np.int64]
    time_s: Floats
    shifts: Floats

    @classmethod
    def joined(cls, spans: Sequence["Span"]) -> Self:
        columns = zip(*((span.frames, span.time_s, span.shifts) for span in spans), strict=True)
        return cls(spans[0].shot, *map(np.concatenate, columns))


class Footage:
    def __init__(self, video: Video, on_reread: Callable[[Span], None] = lambda span: None) -> None:
        self.video, self._on_reread = video, on_reread
        self.spans: list[Span] = []
        self._kept: tuple[Span, Block] | None = None

    def read(self) -> Iterator[Block]:
        """Decodes the video once, a block ahead of the caller."""
        return _ahead(map(self._remember, self._blocks()))

    def reread(self, spans: Sequence[Span]) -> Iterator[Block]:
        """Those blocks again, in any order. A short clip's only block is still at hand."""
        return _ahead(map(self._reread, spans))

    def _blocks(self) -> Iterator[list[Sample]]:
        """A short remainder joins the block before it, which knows the background better."""
        sample_bytes = self.video.width_px * self.video.height_px * 5
        size = int(np.clip(_BLOCK_BYTES / sample_bytes, _FEWEST_BLOCK_SAMPLES, _BLOCK_SAMPLES))
        waiting: list[Sample] = []
        for sample in _steady(_sample(self.video.frames())):
            if waiting and sample.shot != waiting[0].shot:
                yield waiting
                waiting = []
            elif len(waiting) == size * 3 // 2:
                yield waiting[:size]
                waiting = waiting[size:]
            waiting.append(sample)
        yield waiting

    def _reread(self, span: Span) -> Block:
        self._on_reread(span)
        if self._kept is None or self._kept[0] is not span:
            assert self.video.index is not None
            shifts = dict(zip(span.frames.tolist(), span.shifts, strict=True))
            samples = []
            for frame in self.video.frames_from(int(span.frames[0]), self.video.index):
                if frame.number in shifts:
                    samples.append(Sample(frame.number, frame.time_s, steadied(frame.bgr(), shifts[frame.number])))
                if frame.number >= span.frames[-1]:
                    break
            self._kept = span, Block.of(samples)
        return self._kept[1]

    def _remember(self, samples: list[Sample]) -> Block:
        columns = zip(*((sample.frame, sample.time_s, sample.shift) for sample in samples), strict=True)
        self.spans.append(Span(samples[0].shot, *map(np.array, columns)))
        self._kept = self.spans[-1], Block.of(samples)
        return self._kept[1]


def _ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    with ThreadPoolExecutor(1, "decode") as pool:
        coming = pool.submit(next, blocks, None)
        while block := coming.result():
            coming = pool.submit(next, blocks, None)
            yield block


def _grey(picture: Picture) -> Picture:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)


def _sample(frames: Iterable[Frame]) -> Iterator[Sample]:
    """The first frame, the last, and one about every `SAMPLE_S` between."""
    held, frame, previous_s = None, None, 0.0
    for frame in frames:
        since_s = frame.time_s - held.time_s if held else np.inf
        if held and held.sequel is None and since_s >= 0.8 * _SEQUEL_S:
            held = replace(held, sequel=_grey(frame.bgr()), sequel_s=since_s)
        step_s, previous_s = frame.time_s - previous_s, frame.time_s
        if since_s + 0.45 * step_s >= SAMPLE_S:
            if held:
                yield held
            held = Sample(frame.number, frame.time_s, frame.bgr())
    if held and frame:
        yield held
        if frame.number != held.frame:
            yield Sample(frame.number, frame.time_s, frame.bgr())


def _steady(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Takes the shake out, and starts a new shot where the camera has moved."""
    anchor, anchored_s, shaken_s, shot = None, 0.0, -np.inf, 0
    strange: list[Sample] = []
    for sample in samples:
        shift = anchor.shift_of(sample.grey) if anchor else np.zeros(2)
        if shift is None:
            strange.append(sample)
            if sample.time_s - strange[0].time_s < _MOVED_S:
                continue
            anchor, shift, shot = None, np.zeros(2), strange[0].frame
            strange.pop()
        yield from (replace(held, shot=shot) for held in strange)
        strange = []
        if anchor is None or sample.time_s - anchored_s > _ANCHOR_S:
            anchor, anchored_s = Anchor(sample.grey, shift), sample.time_s
        shaken_s = sample.time_s if shift.any() else shaken_s
        sequel = sample.sequel
        if sequel is not None and sample.time_s - shaken_s < _ANCHOR_S:
            sequel_shift = anchor.shift_of(sequel)
            sequel = steadied(sequel, shift if sequel_shift is None else sequel_shift)
        yield replace(sample, picture=steadied(sample.picture, shift), sequel=sequel, shift=shift, shot=shot)
    yield from (replace(held, shot=shot) for held in strange)
