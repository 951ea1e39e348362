"""Files on the local disk, which appear whole or not at all."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

PARTIAL = ".partial-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
QUICK_LISTING_S = 0.0005

_next_sweep: dict[Path, float] = {}


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or make a folder, which takes the name `path` only if the block succeeds."""
    with scratch_place(path.parent, path.suffix) as unfinished:
        yield unfinished
        for written in (*unfinished.rglob("*"), unfinished):
            _sync(written)
        unfinished.replace(path)
        _sync(path.parent)


@contextmanager
def scratch_place(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yields a free name in a folder, and afterwards removes whatever has that name.

    The writer holds a lock beside it, by which a later writer tells the remains of a killed one from work in hand.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _sweep(folder)
    lock = folder / f"{PARTIAL}{uuid4().hex[:12]}{suffix}.held"
    with FileLock(lock):
        try:
            yield lock.with_suffix("")
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            advice = "Finished work is kept: make room, and run it again"
            raise OSError(error.errno, f"{os.strerror(error.errno)} in {folder}. {advice}.") from error
        finally:
            _discard(lock)


def _sweep(folder: Path) -> None:
    """Listing a large folder at each write would take time by the square, so a slow listing is repeated seldom."""
    started = time.thread_time()
    if time.monotonic() >= _next_sweep.get(folder, 0):
        locks = list(folder.glob(f"{PARTIAL}*.held"))
        if (took_s := time.thread_time() - started) > QUICK_LISTING_S:
            _next_sweep[folder] = time.monotonic() + 50 * took_s
        for lock in locks:
            with suppress(Timeout, PermissionError), FileLock(lock, blocking=False):
                _discard(lock)


def _discard(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
    lock.with_suffix("").unlink(missing_ok=True)
    lock.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    """The database may refer to a file at once, so it must outlast a power cut as the database does."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def cache_folder() -> Path:
    """For what can be made or fetched again: weights, compiled networks and downloads."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "farlane"
    return Path(os.environ.get("FARLANE_CACHE") or default).absolute()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
