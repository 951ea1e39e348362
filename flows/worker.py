"""A machine's Prefect workers, in one process: `farlane worker`, and the workers of `farlane up`."""

import asyncio
import os
import signal
import socket
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import httpx

from farlane.flows.control import CONTROL_QUEUE, Prefect, PrefectDown

START_FOLDER_VARIABLE = "FARLANE_START_FOLDER"
RUN_COMMAND = """sh -c 'exec "$FARLANE_PYTHON" -m prefect.engine'"""
"""A pool has one command, but each machine has its own interpreter."""
POLL_S = 1
HEARTBEAT_S = 30
CONTROL_RUNS = 8


@dataclass(frozen=True)
class Post:
    """Where one worker serves."""

    pool: str
    queue: str
    name: str
    runs_at_once: int


def configure(prefect: Prefect, workspace: Path) -> None:
    """Sets what the workers and their runs read from the environment. Call it before Prefect is imported."""
    os.environ.update(
        {
            START_FOLDER_VARIABLE: str(Path.cwd()),
            "FARLANE_PYTHON": sys.executable,
            "FARLANE_WORKSPACE": str(workspace.expanduser().absolute()),
            "PREFECT_API_URL": prefect.api_url,
            "PREFECT_WORKER_PREFETCH_SECONDS": "0",
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
        }
    )
    for variable in ("FARLANE_WEIGHTS", "FARLANE_CACHE"):
        if os.environ.get(variable):
            os.environ[variable] = str(Path(os.environ[variable]).expanduser().absolute())


def work(prefect: Prefect, pools: Iterable[str], *, control: bool = False) -> None:
    """Until SIGINT or SIGTERM. Each pool's worker takes one run at a time, since one run uses the whole machine."""
    posts = [Post(pool, "default", worker_name(control), 1) for pool in pools]
    if control:
        posts.append(Post("cpu", CONTROL_QUEUE, CONTROL_QUEUE, CONTROL_RUNS))
    asyncio.run(_serve_all(prefect, posts))


def worker_name(control: bool) -> str:
    return f"{socket.gethostname()} {'up' if control else os.getpid()}"


async def _serve_all(prefect: Prefect, posts: list[Post]) -> None:
    serving = asyncio.gather(*(_serve(prefect, post) for post in posts))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving


async def _serve(prefect: Prefect, post: Post) -> None:
    """Prefect's own loop gives up on an absent server, killing its runs, and its poll costs the server far more
    than a count does. So the worker polls only when a run is due, or to show that it is alive."""
    from prefect.workers.process import ProcessWorker

    worker = ProcessWorker(
        post.pool,
        [post.queue],
        name=post.name,
        limit=post.runs_at_once,
        heartbeat_interval_seconds=HEARTBEAT_S,
        create_pool_if_not_found=False,
    )
    async with worker:
        for tick in count():
            with suppress(PrefectDown, httpx.HTTPError):
                beat = tick % round(HEARTBEAT_S / POLL_S) == 0
                if beat:
                    await worker.sync_with_backend()
                if beat or (worker.limiter.available_tokens and await asyncio.to_thread(_any_due, prefect, post)):
                    await worker.get_and_submit_flow_runs()
            await asyncio.sleep(POLL_S)


def _any_due(prefect: Prefect, post: Post) -> bool:
    due = {"state": {"type": {"any_": ["SCHEDULED"]}}, "next_scheduled_start_time": {"before_": time.time()}}
    place = {"work_pools": {"name": {"any_": [post.pool]}}, "work_pool_queues": {"name": {"any_": [post.queue]}}}
    return prefect.request("POST", "/flow_runs/count", {"flow_runs": due} | place) > 0
