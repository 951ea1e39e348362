"""Times a flow from the request to its end, with the memory of all of `farlane up`."""

import time
from contextlib import suppress

import psutil

from benchmarks.harness import Timing
from tests.support.services import Up

LOOK_S = 0.25
LOOKS_TO_A_QUESTION = 8
"""Asking Prefect costs the cores that are being timed, so it is asked seldom while a run's process is there."""


def flow(up: Up, name: str, **parameters: object) -> Timing:
    root, workers, peak_mb, look = psutil.Process(up.process.pid), up.child("workers"), 0.0, 0
    start, run = time.perf_counter(), up.server.start(name, **parameters)
    while (workers.children() and (look := look + 1) % LOOKS_TO_A_QUESTION) or not up.server.has_ended(run.id):
        peak_mb = max(peak_mb, memory_mb(root))
        time.sleep(LOOK_S)
    seconds = time.perf_counter() - start
    up.ended(run)
    return Timing(seconds, peak_mb)


def memory_mb(root: psutil.Process) -> float:
    total = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20
