"""A machine's Prefect workers, in one process: `farlane worker`, and the workers of `farlane up`."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from farlane.flows.control import CONTROL_QUEUE, Prefect

START_FOLDER_VARIABLE = "FARLANE_START_FOLDER"
RUN_COMMAND = """sh -c 'exec "$FARLANE_PYTHON" -m prefect.engine'"""
"""A pool has one command, but each machine has its own interpreter."""
POLL_S = 2
CONTROL_RUNS = 8


def configure(prefect: Prefect, workspace: Path) -> None:
    """Sets what the workers and their runs read from the environment. Call it before Prefect is imported."""
    os.environ.update(
        {
            START_FOLDER_VARIABLE: str(Path.cwd()),
            "FARLANE_PYTHON": sys.executable,
            "FARLANE_WORKSPACE": str(workspace.expanduser().absolute()),
            "PREFECT_API_URL": prefect.api_url,
            "PREFECT_WORKER_QUERY_SECONDS": str(POLL_S),
            "PREFECT_WORKER_PREFETCH_SECONDS": "0",
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
        }
    )
    for variable in ("FARLANE_WEIGHTS", "FARLANE_CACHE"):
        if os.environ.get(variable):
            os.environ[variable] = str(Path(os.environ[variable]).expanduser().absolute())


def work(prefect: Prefect, pools: Iterable[str], *, control: bool = False) -> None:
    """Until SIGINT or SIGTERM. Each pool's worker takes one run at a time, since one run uses the whole machine."""
    queues = [(pool, "default", worker_name(control), 1) for pool in pools]
    if control:
        queues.append(("cpu", CONTROL_QUEUE, CONTROL_QUEUE, CONTROL_RUNS))
    while True:
        try:
            return asyncio.run(_serve(queues))
        except Exception:
            # Prefect's workers give up on a server that stays away for long.
            if prefect.answers():
                raise
            print(f"Waiting for Prefect at {prefect.api_url}", file=sys.stderr, flush=True)
            prefect.wait_until_up()


def worker_name(control: bool) -> str:
    return f"{socket.gethostname()} {'up' if control else os.getpid()}"


async def _serve(queues: list[tuple[str, str, str, int]]) -> None:
    from prefect.workers.process import ProcessWorker

    workers = [
        ProcessWorker(pool, [queue], name=name, limit=limit, create_pool_if_not_found=False)
        for pool, queue, name, limit in queues
    ]
    serving = asyncio.gather(*(worker.start(printer=lambda *_: None) for worker in workers))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
