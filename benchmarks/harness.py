"""Times commands and calls, with their peak memory, and reports each figure as a row of the one table."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROWS_VARIABLE = "FARLANE_BENCH_ROWS"
"""Names the file in which `python -m benchmarks` gathers rows."""
WORK_VARIABLE = "FARLANE_BENCH_WORK"
"""Names the folder of the large inputs, which several parts use. Set it to keep them from run to run."""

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
        section(f"{Path(sys.argv[0]).stem} is not wholly measured: set {variable}")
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


def python(statement: str, *arguments: object, setup: str = "") -> Timing:
    """Times a statement in a new interpreter, after `setup` and the import of the `farlane.NAME`s that it uses.

    It finds the arguments, as text, in `given`.
    """
    imports = "; ".join(re.findall(r"farlane\.\w+", statement))
    script = f"import farlane, sys, time; given = sys.argv[1:]; {imports}\n{setup}\nstart = time.perf_counter()"
    done = run(sys.executable, "-c", f"{script}\n{statement}\nprint(time.perf_counter() - start)", *arguments)
    return Timing(float(done.output), done.peak_mb)


def median(timings: Iterable[Timing]) -> Timing:
    ordered = sorted(timings, key=lambda timing: timing.seconds)
    return ordered[len(ordered) // 2]


def peak_mb_of(process_id: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process_id}/status").read_text())[0]) / 1024


@contextmanager
def timed() -> Iterator[Timing]:
    """Times a block. The peak is this whole process's, from the start of the block."""
    Path("/proc/self/clear_refs").write_text("5")
    timing, start = Timing(), time.perf_counter()
    yield timing
    timing.seconds = time.perf_counter() - start
    timing.peak_mb = peak_mb_of(os.getpid())


def section(title: str, smaller: str = "", larger: str = "") -> None:
    """Begins a part of the table. Each row that follows is for one of these two inputs."""
    _emit(title=title, smaller=smaller, larger=larger)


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
    memory = "" if peak_mb is None else f", {peak_mb:,.0f} MB"
    peer, peer_result = (peer, "") if peer_value is None else (f"{peer}:", _figure(peer_value, unit))
    _emit(what=what, size=size, result=_figure(result, unit) + memory, peer=peer, peer_result=peer_result)


def _figure(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        value, unit = 1000 * value, "ms"
    return f"{value:{',.0f' if abs(value) >= 100 else '.3g'}} {unit}".strip()


def _emit(**cells: str) -> None:
    print(" | ".join(filter(None, cells.values())), flush=True)
    if ROWS_VARIABLE in os.environ:
        with Path(os.environ[ROWS_VARIABLE]).open("a") as file:
            print(json.dumps(cells), file=file)
