"""A real `farlane up`, and further workers, for tests and benchmarks."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from farlane.flows.control import Prefect, Run


def wait_for(condition, seconds=180, pause_s=0.1):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause_s)
    return value


def only_on(core):
    """For `preexec_fn`."""
    return None if core is None else lambda: os.sched_setaffinity(0, {core})


@contextmanager
def _running(arguments, log, core, **options):
    with log.open("w") as file:
        command = [sys.executable, "-m", "farlane", *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=file, stderr=file, start_new_session=True, preexec_fn=only_on(core), **options
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Up:
    def __init__(self, process, log, folder):
        self.process, self.log, self.folder = process, log, folder
        wait_for(lambda: "--watch" in log.read_text() or process.poll() is not None, 300)
        assert process.poll() is None, log.read_text()
        self.page_url = re.search(r"Review page: +(\S+)", log.read_text())[1]
        self.server = Prefect(re.search(r"PREFECT_API_URL=(\S+)", log.read_text())[1])
        told = {"PREFECT_API_URL": self.server.api_url, "DO_NOT_TRACK": "1"}
        self.env = os.environ | told | {"PREFECT_HOME": str(log.parent / "prefect-client")}

    def prefect(self, *arguments, check=True):
        """Runs Prefect's own command, as the README does."""
        command = [sys.executable, "-m", "prefect", *map(str, arguments)]
        done = subprocess.run(command, env=self.env | {"COLUMNS": "500"}, capture_output=True, text=True, timeout=600)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def ended(self, run, state="COMPLETED"):
        wait_for(lambda: self.server.has_ended(run.id), 300, 0.5)
        run = self.server.read(run.id)
        assert run.state == state, run
        return run

    def run(self, flow, state="COMPLETED", **parameters):
        return self.ended(self.server.start(flow, **parameters), state)

    def runs(self, flow):
        """The newest first."""
        query = {"flows": {"name": {"any_": [flow]}}, "sort": "EXPECTED_START_TIME_DESC"}
        return list(map(Run.of, self.server.request("POST", "/flow_runs/filter", query)))

    def pause(self, pool, paused=True):
        self.server.request("PATCH", f"/work_pools/{pool}", {"is_paused": paused})

    def child(self, part):
        """'server' or 'workers'."""
        return next(child for child in psutil.Process(self.process.pid).children() if part in child.cmdline())

    @contextmanager
    def worker(self, folder, pool="cpu", core=None, env=None):
        """`farlane worker` with a folder, cache and home of its own, as on another machine."""
        folder.mkdir(parents=True, exist_ok=True)
        own = {"FARLANE_CACHE": str(folder / "cache"), "PREFECT_HOME": str(folder / "prefect"), "FARLANE_WEIGHTS": ""}
        arguments, log = ["worker", "--pool", pool], folder / "worker.log"
        with _running(arguments, log, core, cwd=folder, env=(env or self.env) | own) as process:
            wait_for(lambda: any(name.endswith(f" {process.pid}") for name in self.server.workers(pool)), pause_s=0.5)
            yield process


@contextmanager
def running_up(folder, *options, cwd=None, core=None):
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    log = folder.parent / "up.log"
    with _running(["up", "--port", 0, "--prefect-port", 0, "-w", folder, *options], log, core, cwd=cwd) as process:
        yield Up(process, log, folder)
