"""The one decoder behind the detector, the review page and every picture that Farlane draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import file_digest
from pathlib import Path
from typing import Self

import av
import numpy as np
import pyarrow as pa
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from farlane.storage.boxes import Floats
from farlane.storage.errors import FarlaneError

Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class FrameIndex:
    """What a whole decode found, a row a frame: enough to reach any frame again."""

    time_s: Floats
    pts: NDArray[np.int64]
    key: NDArray[np.bool_]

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

    def bgr(self) -> Picture:
        """(height, width, 3). Converted on demand, so a frame that is passed over costs only its decoding."""
        return np.asarray(self._reformatter.reformat(self._decoded, format="bgr24", threads=1).to_ndarray(), np.uint8)


class Video:
    """A recording. `fps` is the rate of one that carries no timestamps."""

    index: FrameIndex | None = None
    """Set once `frames()` has run to the end."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        self.problems: list[str] = []
        self.recorded_at: str | None = None
        self.fps_assumed = False
        self.size_bytes, self.modified_at = path.stat().st_size, path.stat().st_mtime
        try:
            with av.open(str(path)) as container:
                stream = container.streams.video[0]
                self.width_px, self.height_px = stream.width, stream.height
                self.fps = float(stream.average_rate or fps or 25)
                self.expected_frames = stream.frames
        except (av.FFmpegError, IndexError) as error:
            raise FarlaneError(f"{path} is not a video: {error}") from None

    @cached_property
    def fingerprint(self) -> str:
        with self.path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    def frames(self) -> Iterator[Frame]:
        rows: list[tuple[float, int, bool]] = []
        reformatter = VideoReformatter()
        with av.open(str(self.path)) as container:
            for number, frame in enumerate(container.decode(video=0)):
                rows.append((frame.time, frame.pts or 0, frame.key_frame))
                yield Frame(number, frame.time - rows[0][0], frame, reformatter)
        time_s, pts, key = map(np.array, zip(*rows, strict=True))
        self.index = FrameIndex(time_s - time_s[0], pts, key)

    def frames_from(self, number: int, index: FrameIndex) -> Iterator[Frame]:
        """From the key frame at or before `number` onwards, with the same pixels as a decode from the start."""
        start = int(np.flatnonzero(index.key[: number + 1]).max(initial=0))
        reformatter = VideoReformatter()
        with av.open(str(self.path)) as container:
            container.seek(int(index.pts[start]), stream=container.streams.video[0])
            for frame in container.decode(video=0):
                found = int(index.pts.searchsorted(frame.pts or 0))
                yield Frame(found, float(index.time_s[found]), frame, reformatter)


def find_videos(folder: Path) -> list[Path]:
    """Everything under a folder that should be tried as a recording."""
    return sorted(path for path in folder.rglob("*.mp4") if path.is_file())
