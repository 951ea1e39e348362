"""`farlane up`: starts the Prefect server and this machine's workers, restarts one that dies, and stops them."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from filelock import Timeout

from farlane.flows.control import (
    CONTROL_QUEUE,
    LOGIN_VARIABLE,
    POOLS,
    Prefect,
    address_file,
    prefect_home,
    services_lock,
)
from farlane.flows.watchdog import BEAT_S, Watchdog
from farlane.flows.worker import worker_name
from farlane.storage.errors import FarlaneError
from farlane.storage.files import cache_folder
from farlane.storage.workspace import Workspace

START_S = 240
STOP_S = 15
MIN_PASSWORD_LENGTH = 12
RARE_CHORES = ("LATE_RUNS", "PAUSE_EXPIRATIONS", "REPOSSESSOR", "CLEANUP_RECONCILER", "SCHEDULER_RECENT_DEPLOYMENTS")
"""The server would do these every few seconds, on the cores that the workers need."""


@dataclass(frozen=True)
class Plan:
    host: str = "127.0.0.1"
    port: int = 4200
    """0 takes a free one."""
    pools: tuple[str, ...] = POOLS
    watch: dict[str, Any] | None = None
    """The parameters of a scheduled ingest."""
    every_s: float = 600


class Child:
    """A part of `python -m farlane.flows`, in a process group of its own. It ends when this process does."""

    def __init__(self, part: str, settings: dict[str, Any], environment: dict[str, str], log: Path) -> None:
        self.part, self.log = part, log
        self._command = [sys.executable, "-P", "-m", "farlane.flows", part, json.dumps(settings)]
        self._environment = environment
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def stop(self) -> None:
        """Whatever it started and left behind goes with it."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_S)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


@dataclass(frozen=True)
class Services:
    prefect: Prefect
    children: list[Child]

    def supervise(self, say: Callable[[str], None]) -> None:
        """Until interrupted."""
        watchdog = Watchdog(self.prefect)
        while True:
            time.sleep(BEAT_S)
            with suppress(FarlaneError, OSError):
                for child in self.children:
                    if child.process.poll() is not None:
                        say(f"Prefect's {child.part} stopped, and is started again. See {child.log}")
                        child.stop()
                        child.start()
                watchdog.look()


@contextmanager
def running_services(workspace: Workspace, plan: Plan) -> Iterator[Services]:
    """Yields once the deployments exist and the workers are online."""
    with ExitStack() as stack:
        try:
            stack.enter_context(services_lock(workspace))
        except Timeout:
            raise FarlaneError(f"`farlane up` is running already for {workspace.folder}.") from None
        host, port = _claim_address(plan.host, plan.port)
        prefect = Prefect(f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}/api")
        address_file(workspace).write_text(prefect.api_url)
        stack.callback(address_file(workspace).unlink, missing_ok=True)
        settings = asdict(plan) | {"host": host, "port": port}
        children = []
        for part in ("server", "workers"):
            log = prefect_home(workspace) / f"{part}.log"
            with suppress(FileNotFoundError):
                log.replace(log.with_suffix(".previous.log"))
            children.append(Child(part, settings, _environment(workspace, prefect), log))
            stack.callback(children[-1].stop)
        _wait_until_ready(prefect, children, {"cpu", *plan.pools})
        yield Services(prefect, children)


def _claim_address(host: str, port: int) -> tuple[str, int]:
    """The address in numbers, once it is known to be free, and to be safe to listen on."""
    try:
        number = socket.gethostbyname(host)
        user, _, password = os.environ.get(LOGIN_VARIABLE, "").partition(":")
        if (user or not ip_address(number).is_loopback) and len(password) < MIN_PASSWORD_LENGTH:
            raise FarlaneError(
                f"Set {LOGIN_VARIABLE} to USER:PASSWORD, with a password of {MIN_PASSWORD_LENGTH} characters or more. "
                "Whoever reaches Prefect can run code on the workers, so only on loopback may it be left unset."
            )
        with socket.create_server((number, port)) as probe:
            return probe.getsockname()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise FarlaneError(f"Prefect cannot listen on {host}:{port}: {reason}. Try --prefect-port.") from None


def _environment(workspace: Workspace, prefect: Prefect) -> dict[str, str]:
    """Whatever else the user does with Prefect, these processes have their own home, server and database."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    login = os.environ.get(LOGIN_VARIABLE)
    return kept | {
        "FARLANE_WORKSPACE": str(workspace.folder),
        "PREFECT_HOME": str(prefect_home(workspace)),
        "PREFECT_API_URL": prefect.api_url,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(cache_folder() / "prefect-ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": prefect.page_url,
        "PREFECT_SERVER_LOGS_STREAM_OUT_ENABLED": "true",  # With the next, `--watch` shows what a run says.
        "PREFECT_SERVER_LOGS_STREAM_PUBLISHING_ENABLED": "true",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        **{f"PREFECT_SERVER_SERVICES_{chore}_LOOP_SECONDS": "60" for chore in RARE_CHORES},
        "no_proxy": f"{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', 'localhost')},127.0.0.1",
        **({LOGIN_VARIABLE: login, "PREFECT_SERVER_API_AUTH_STRING": login} if login else {}),
    }


def _wait_until_ready(prefect: Prefect, children: list[Child], pools: set[str]) -> None:
    """The workers' first heartbeats come after the deployments are made."""
    started_at = time.time()
    query = {"workers": {"last_heartbeat_time": {"after_": started_at}}}
    own = (CONTROL_QUEUE, worker_name(control=True))
    while time.time() < started_at + START_S:
        for child in children:
            if child.process.poll() is not None:
                raise FarlaneError(f"Prefect's {child.part} did not start:\n{child.log.read_text()[-2000:]}")
        with suppress(FarlaneError):
            found = [prefect.request("POST", f"/work_pools/{pool}/workers/filter", query) for pool in pools]
            if all(any(worker["name"] in own for worker in workers) for workers in found):
                return
        time.sleep(0.25)
    raise FarlaneError(f"Prefect did not start within {START_S} s. See the logs in {children[0].log.parent}.")
