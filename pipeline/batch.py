"""Works through a batch of recordings, a few at a time."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from farlane.pipeline.finding import Recording
from farlane.pipeline.video import Video
from farlane.storage.errors import FarlaneError
from farlane.storage.progress import Progress

T = TypeVar("T")

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
AT_ONCE = 3 if _CORES > 1 else 1
"""While one clip waits for the network, another is decoded or followed. More only queue for the interpreter."""


@dataclass(frozen=True)
class ClipResult:
    scene: str
    clip: str
    status: Literal["ingested", "tracked", "skipped", "copy", "writing", "failed"]
    frames: int = 0
    tracklets: int = 0
    seconds: float = 0.0
    note: str = ""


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
