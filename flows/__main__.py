"""The two child processes of `farlane up`: `python -m farlane.flows server|workers PLAN`."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

from farlane.flows.control import Prefect
from farlane.flows.services import Plan


def run_server(plan: Plan) -> None:
    from farlane.flows.server import serve

    serve(plan.host, plan.port)


def run_workers(plan: Plan) -> None:
    from farlane.flows.worker import configure, work

    prefect = Prefect(os.environ["PREFECT_API_URL"])
    configure(prefect, Path(os.environ["FARLANE_WORKSPACE"]))
    from farlane.flows.deployments import deploy

    while not prefect.answers():
        time.sleep(0.25)
    deploy(plan.watch, plan.every_s)
    work(prefect, plan.pools, control=True)


def _follow_parent() -> None:
    """The parent holds the other end of standard input, which closes even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, daemon=True).start()
    {"server": run_server, "workers": run_workers}[sys.argv[1]](Plan(**json.loads(sys.argv[2])))
