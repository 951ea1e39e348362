"""Names a batch of videos, and works through it a few at a time."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from farlane.pipeline.video import Video
from farlane.storage.errors import FarlaneError
from farlane.storage.progress import Progress

T = TypeVar("T")

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
AT_ONCE = 3 if _CORES > 1 else 1
"""While one clip waits for the network, another is decoded or followed. More only queue for the interpreter."""


@dataclass(frozen=True)
class Recording:
    path: Path
    scene: str
    name: str
    file: dict[str, Any] | None = field(default=None, compare=False)
    """The original's path, size and time, where `path` is a download of it."""


@dataclass(frozen=True)
class ClipResult:
    scene: str
    clip: str
    status: Literal["ingested", "tracked", "skipped", "copy", "writing", "failed"]
    frames: int = 0
    tracklets: int = 0
    seconds: float = 0.0
    note: str = ""


def clip_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems collide, as many folders as it takes, and failing that the suffix."""
    parts = [[*path.absolute().parent.parts[1:], path.name if path.is_dir() else path.stem] for path in paths]
    twins = Counter("/".join(own).casefold() for own in parts)
    for own, path in zip(parts, paths, strict=True):
        own[-1] += f"_{path.suffix[1:]}" if twins["/".join(own).casefold()] > 1 else ""
    depths = [1] * len(paths)
    while True:
        names = ["_".join(own[-depth:]) for own, depth in zip(parts, depths, strict=True)]
        uses = Counter(name.casefold() for name in names)
        clashing = [index for index, name in enumerate(names) if uses[name.casefold()] > 1]
        if not any(depths[index] < len(parts[index]) for index in clashing):
            return [f"{name}_{index + 1}" if index in clashing else name for index, name in enumerate(names)]
        for index in clashing:
            depths[index] += 1


def work_through(
    recordings: Sequence[Recording], work: Callable[[Recording, Progress], T], progress: Progress
) -> list[T]:
    """Results in the order given. Progress is in frames over the whole batch; an interrupt stops every clip."""
    totals = {recording: float(_expected_frames(recording.path)) for recording in recordings}
    done = dict.fromkeys(recordings, 0.0)
    stopping = threading.Event()

    def one(recording: Recording) -> T:
        def report(what: str, own_done: float, own_total: float) -> None:
            if stopping.is_set():
                raise CancelledError
            done[recording], totals[recording] = own_done, own_total
            progress(what, sum(done.values()), sum(totals.values()))

        return work(recording, report)

    pool = ThreadPoolExecutor(AT_ONCE, "clip")
    try:
        return list(pool.map(one, recordings))
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _expected_frames(path: Path) -> int:
    with suppress(FarlaneError, OSError):
        return Video(path).expected_frames
    return 0
