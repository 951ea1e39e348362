"""A folder of numbered pictures, read as a recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from io import BytesIO
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from farlane.pipeline.video_stream import DAMAGED, DECODER_OPTIONS, Decoded, Header
from farlane.pipeline.video_time import recording_time
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.names import visible_entries
from farlane.storage.formats.sequence import read_sequence_info

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
MOT_PICTURES = "img1"
LONGEST_COUNT = 10**8
"""A larger number in a name is a date or a time."""
GAPS = "Gaps in the pictures' numbers, taken as gaps in time"
_OPTIONS = DECODER_OPTIONS | {"format_whitelist": "jpeg_pipe,mjpeg,png_pipe,bmp_pipe,tiff_pipe,webp_pipe"}
_NUMBER = re.compile(r"\d+")


def numbered_pictures(folder: Path) -> list[Path]:
    """The largest set of pictures whose names differ in numbers only, in the order of those numbers."""
    folder = folder / MOT_PICTURES if (folder / MOT_PICTURES).is_dir() else folder
    sets = defaultdict(list)
    for path in visible_entries(folder):
        if path.suffix.lower() in PICTURE_SUFFIXES and _NUMBER.search(path.stem):
            sets[_NUMBER.sub("0", path.stem.casefold())].append(path)
    return sorted(sets[max(sets, key=lambda name: len(sets[name]))], key=_numbers) if sets else []


def _numbers(path: Path) -> list[int]:
    return [int(number) for number in _NUMBER.findall(path.stem)]


class Pictures:
    def __init__(self, folder: Path) -> None:
        self._folder, self.paths = folder, numbered_pictures(folder)

    def header(self) -> Header:
        """Only a MOTChallenge sequence states its rate."""
        fps = read_sequence_info(self._folder).framerate
        for frame, _, _ in self.decode(Counter()):
            return Header(frame.width, frame.height, fps, 1 / Fraction(fps) if fps else None, len(self.paths), None)
        raise FarlaneError(f"{self._folder} is not a video: it has no numbered picture that can be read.")

    def decode(self, troubles: Counter[str], place: int | None = None) -> Iterator[Decoded]:
        """A picture's tick is its number in the series, so that a missing one leaves a gap in time."""
        for row in range(place or 0, len(self.paths)):
            troubles[GAPS] += row > 0 and self._ticks[row] > self._ticks[row - 1] + 1
            try:
                with av.open(BytesIO(self.paths[row].read_bytes()), "r", options=_OPTIONS) as container:
                    frame = next(container.decode(video=0))
            except (av.FFmpegError, IndexError, StopIteration):
                troubles[DAMAGED] += 1
                continue
            yield frame, self._ticks[row], row

    @cached_property
    def _ticks(self) -> list[int]:
        """By the one number that changes, in units of its usual step. Any other names are simply counted."""
        numbers = np.array([_numbers(path) for path in self.paths], dtype=object)
        changing = [column for column in numbers.T if len(set(column)) > 1]
        if len(changing) != 1 or len(set(changing[0])) < len(self.paths) or changing[0][-1] >= LONGEST_COUNT:
            return list(range(len(self.paths)))
        count = changing[0].astype(np.int64)
        hours, minutes, seconds = count // 10_000, count // 100 % 100, count % 100
        if max(minutes.max(), seconds.max()) < 60:  # It may be a clock, on which 120100 follows 120059.
            by_clock = _in_usual_steps(3600 * hours + 60 * minutes + seconds)
            dated = len({recording_time(path.stem, None) for path in self.paths}) == len(self.paths)
            if dated or by_clock[-1] == len(self.paths) - 1:
                return by_clock
        return _in_usual_steps(count)


def _in_usual_steps(numbers: NDArray[np.int64]) -> list[int]:
    steps = np.diff(numbers)
    return np.r_[0, np.rint(steps / np.sort(steps)[(len(steps) - 1) // 2]).clip(1).cumsum()].astype(int).tolist()
