"""What takes no input: help, logins, and the start of the servers."""

import time

import psutil

from benchmarks.flow_timing import memory_mb
from benchmarks.harness import Timing, farlane, median, python, report, scratch, section
from farlane.storage.workspace import Workspace
from tests.support.services import running_up

SIZE = "An empty workspace"
IDLE_S = 15


def main() -> None:
    section("Start-up", SIZE)
    report("`farlane --help`", SIZE, median(farlane("--help") for _ in range(5)))
    with scratch() as folder:
        workspace = Workspace(folder / "workspace", create=True).folder
        report("`farlane status`", SIZE, median(farlane("status", "-w", workspace) for _ in range(5)))
        report("`farlane.Workspace()`", SIZE, python("farlane.Workspace(given[0])", workspace))
        for command in (("add", "annotator-1"), ("list",), ("revoke", "annotator-1")):
            report(f"`farlane user {command[0]}`", SIZE, farlane("user", *command, "-w", workspace))
        start = time.perf_counter()
        with running_up(workspace) as up:
            root = psutil.Process(up.process.pid)
            report("`farlane up`, until it is ready", SIZE, Timing(time.perf_counter() - start, memory_mb(root)))
            before_s = processor_s(root)
            time.sleep(IDLE_S)
            report("`farlane up`, idle", SIZE, 100 * (processor_s(root) - before_s) / IDLE_S, "% of a core")
            start = time.perf_counter()
            with up.worker(folder / "worker", env=up.env | {"FARLANE_WORKSPACE": str(workspace)}) as worker:
                online = Timing(time.perf_counter() - start, memory_mb(psutil.Process(worker.pid)))
            report("`farlane worker`, until it is online", SIZE, online)


def processor_s(root: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in (root, *root.children()))


if __name__ == "__main__":
    main()
