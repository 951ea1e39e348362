"""Times commands and calls, with their peak memory, and reports each figure as a row of the one table."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROWS_VARIABLE = "FARLANE_BENCH_ROWS"
"""Names the file in which `python -m benchmarks` gathers rows."""

# Linux counts a parent's memory in its child's peak, so commands are started by a parent that has next to none.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss / 1024}")
sys.exit(status != 0)
"""


@dataclass
class Timing:
    seconds: float = 0.0
    peak_mb: float = 0.0
    output: str = ""


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="farlane-bench-") as folder:
        yield Path(folder)


def needs(variable: str) -> Path:
    """The folder that a variable names. Without it the benchmark ends here, and the table says so."""
    if not os.environ.get(variable):
        _emit([Path(sys.argv[0]).stem, "", f"not measured: set {variable}", "", ""])
        sys.exit(0)
    return Path(os.environ[variable]).absolute()


def run(*command: object, **options: Any) -> Timing:
    """Runs a command, which must succeed. The peak is that of its largest process."""
    with scratch() as folder:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, str(folder / "usage"), *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True, **options)
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        seconds, peak_mb = map(float, (folder / "usage").read_text().split())
    return Timing(seconds, peak_mb, done.stdout)


def farlane(*arguments: object, **options: Any) -> Timing:
    return run(sys.executable, "-m", "farlane", *arguments, **options)


@contextmanager
def timed() -> Iterator[Timing]:
    """Times a block. The peak is this whole process's, from the start of the block."""
    Path("/proc/self/clear_refs").write_text("5")
    timing, start = Timing(), time.perf_counter()
    yield timing
    timing.seconds = time.perf_counter() - start
    timing.peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def report(
    what: str,
    size: str,
    result: Timing | float,
    unit: str = "s",
    *,
    peak_mb: float | None = None,
    peer: str = "",
    peer_value: float | None = None,
) -> None:
    """`peer_value` is in the same unit as the result."""
    if isinstance(result, Timing):
        result, peak_mb = result.seconds, result.peak_mb
    beside = peer if peer_value is None else f"{peer}: {_figure(peer_value, unit)}"
    _emit([what, size, _figure(result, unit), "" if peak_mb is None else f"{peak_mb:,.0f} MB", beside])


def _figure(value: float, unit: str) -> str:
    return f"{value:{',.0f' if abs(value) >= 100 else '.3g'}} {unit}".strip()


def _emit(cells: list[str]) -> None:
    print(" | ".join(filter(None, cells)), flush=True)
    if ROWS_VARIABLE in os.environ:
        with Path(os.environ[ROWS_VARIABLE]).open("a") as file:
            print(json.dumps(cells), file=file)
