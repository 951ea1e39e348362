"""The one decoder behind the detector, the review page and every picture that Farlane draws.

Frames are numbered from 0 in the order in which they decode, and shown as they are stored: not turned by a rotation
flag, stretched to square pixels or deinterlaced.
"""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Self
from zlib import crc32

import av
import numpy as np
import pyarrow as pa
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from farlane.pipeline.video_pictures import Pictures
from farlane.pipeline.video_stream import Decoded, Stream
from farlane.pipeline.video_time import Clock, recording_time
from farlane.storage.boxes import Floats
from farlane.storage.errors import FarlaneError
from farlane.storage.files import hash_file
from farlane.storage.formats import limits
from farlane.storage.settings import MODEL_FPS

Picture = NDArray[np.uint8]
_NO_TICK = np.iinfo(np.int64).min
_KEYS_TRIED = 3
_REORDERED_FRAMES = 32


@dataclass(frozen=True)
class FrameIndex:
    """What a whole decode found, a row a frame: enough to reach any frame again."""

    time_s: Floats
    pts: NDArray[np.int64]
    place: NDArray[np.int64]
    """Where decoding starts in order to reach a key frame."""
    checksum: NDArray[np.int64]
    """Of a key frame's pixels, which proves that a seek has found it. -1 for other frames."""

    @property
    def key(self) -> NDArray[np.bool_]:
        return self.checksum >= 0

    def to_arrow(self) -> pa.Table:
        return pa.table(vars(self), metadata={"farlane.frames": "1"})

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        return cls(**{name: table[name].to_numpy() for name in table.column_names})


@dataclass(frozen=True)
class Frame:
    number: int
    time_s: float
    _decoded: av.VideoFrame
    _reformatter: VideoReformatter
    _size_px: tuple[int, int]

    def bgr(self) -> Picture:
        """(height, width, 3). Converted on demand, so a frame that is passed over costs only its decoding."""
        converted = self._reformatter.reformat(self._decoded, *self._size_px, format="bgr24", threads=1)
        return np.ascontiguousarray(converted.to_ndarray(), np.uint8)


class Video:
    """A file, or a folder of numbered pictures. `fps` is the rate of one that carries no timestamps."""

    index: FrameIndex | None = None
    """Set once `frames()` has run to the end, as are `problems`."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        self._source = Pictures(path) if path.is_dir() else Stream(path)
        self._files = self._source.paths if isinstance(self._source, Pictures) else [path]
        self.size_bytes, self.modified_at = self._size_and_time()
        self._header = header = self._source.header()
        self.width_px, self.height_px = header.width_px, header.height_px
        if not 0 < min(self.width_px, self.height_px) <= max(self.width_px, self.height_px) <= limits.PICTURE_SIDE_PX:
            raise FarlaneError(f"{path} is not a video of 1 to {limits.PICTURE_SIDE_PX:,} pixels a side.")
        self.fps_assumed = header.tick_s is None
        self.fps = (fps if self.fps_assumed else None) or header.fps or MODEL_FPS
        self.expected_frames = header.frames or round((header.duration_s or 0) * self.fps)
        if self.expected_frames > limits.FRAMES:
            self.expected_frames = 0
        self.recorded_at = recording_time(path.name, header.created_at)
        self.problems: list[str] = []

    def _size_and_time(self) -> tuple[int, float]:
        try:
            facts = [path.stat() for path in self._files]
        except OSError as error:
            raise FarlaneError(f"{self.path} cannot be read: {error.strerror}.") from None
        if len(facts) == 1 and not facts[0].st_size:
            raise FarlaneError(f"{self.path} is not a video: it is empty.")
        return sum(fact.st_size for fact in facts), max((fact.st_mtime for fact in facts), default=0.0)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the file, or of the pictures' own SHA-256s."""
        digests = list(map(hash_file, self._files))
        return digests[0] if len(digests) == 1 else sha256("".join(digests).encode()).hexdigest()

    def frames(self) -> Iterator[Frame]:
        """Every frame that decodes. Time starts at 0 and always rises."""
        troubles, reformatter, size_px = Counter[str](), VideoReformatter(), (self.width_px, self.height_px)
        clock = Clock(float(self._header.tick_s or 1 / self.fps), 1 / self.fps, troubles)
        counted = isinstance(self._source, Stream) and self.fps_assumed
        times, rows = array("d"), array("q")
        decoded: Iterator[Any] = chain(islice(self._source.decode(troubles), limits.FRAMES + 1), [(None, None, None)])
        for number, ((frame, tick, place), (_, following, _)) in enumerate(pairwise(decoded)):
            times.append(clock.read(number, None) if counted else clock.read(tick, following))
            is_key = place >= 0 and frame.key_frame
            rows.extend((_NO_TICK if tick is None else tick, place, _checksum(frame) if is_key else -1))
            if (frame.width, frame.height) != size_px:
                troubles["Frames of another size, scaled to that of the first"] += 1
            yield Frame(number, times[-1], frame, reformatter, size_px)
        if not 0 < len(times) <= limits.FRAMES:
            cause = f"over {limits.FRAMES:,} frames, which is the limit" if times else "no frame that can be decoded"
            raise FarlaneError(f"{self.path} has {cause}.")
        self.index = FrameIndex(np.array(times), *np.array(rows).reshape(-1, 3).T.copy())
        self._correct_rate(self.index.time_s)
        self.problems[:] = self._problems(troubles, self.index.time_s)

    def _correct_rate(self, time_s: Floats) -> None:
        """Some recorders state a rate that they do not keep. Pauses of over a second are no part of it."""
        steps = np.diff(time_s)
        steps = steps[steps <= max(1, 2 * np.median(steps))] if len(steps) else steps
        if len(steps) and not np.isclose([np.median(steps), steps.mean()], 1 / self.fps, rtol=0.05, atol=0).any():
            self.fps = self.fps if self.fps_assumed else round(float(1 / steps.mean()), 3)

    def _problems(self, troubles: Counter[str], time_s: Floats) -> list[str]:
        said = [f"{what}: {count:,}." for what, count in troubles.items() if count]
        header, lasted_s = self._header, time_s[-1] + 1 / self.fps
        if (header.duration_s or 0) > lasted_s + 3 / self.fps and not 0 < header.frames <= len(time_s):
            said.append(f"It ends at {lasted_s:.1f} s ({len(time_s):,} frames) but claims {header.duration_s:.1f} s.")
        if self.fps_assumed:
            said.append(f"It has no timestamps, so {self.fps:g} fps is assumed (--fps).")
        return said

    def frames_from(self, number: int, index: FrameIndex) -> Iterator[Frame]:
        """From a key frame at or before `number` onwards, with the same pixels as a decode from the start."""
        keys = np.flatnonzero(index.checksum[: number + 1] >= 0)[::-1][:_KEYS_TRIED].tolist()
        attempts = ((key, self._seek(key, near, index)) for nth, key in enumerate(keys) for near in keys[nth : nth + 2])
        found = next(((key, frames) for key, frames in attempts if frames), None) if any(keys[:1]) else None
        start, decoded = found or (0, self._source.decode(Counter()))
        reformatter, size_px = VideoReformatter(), (self.width_px, self.height_px)
        for row, (frame, _, _) in zip(range(start, len(index.time_s)), decoded, strict=False):
            yield Frame(row, float(index.time_s[row]), frame, reformatter, size_px)

    def _seek(self, key: int, near: int, index: FrameIndex) -> Iterator[Decoded] | None:
        """The frames from `key` on, if decoding from the key frame `near` reaches it with the right pixels.

        It may not: formats seek roughly, and a damaged key frame is patched from the frames before it.
        """
        decoded = self._source.decode(Counter(), int(index.place[near]))
        only_one = np.count_nonzero(index.checksum == index.checksum[key]) == 1
        for entry in islice(decoded, key - near + _REORDERED_FRAMES):
            frame, tick, _ = entry
            if frame.key_frame and (only_one or tick == index.pts[key]) and _checksum(frame) == index.checksum[key]:
                return chain([entry], decoded)
        return None


def _checksum(frame: av.VideoFrame) -> int:
    """Of some rows of its first plane, without the padding after each."""
    plane: Any = frame.planes[0]
    rows = np.frombuffer(plane, np.uint8, plane.line_size * plane.height).reshape(plane.height, -1)
    return crc32(rows[::3, : plane.width].tobytes())
