"""Starts and watches runs from outside a flow. It speaks Prefect's REST API, and so spares callers Prefect's import."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import httpx
from filelock import FileLock, Timeout

from farlane.storage.errors import FarlaneError
from farlane.storage.workspace import Workspace

POOLS = ("cpu", "gpu")
CONTROL_QUEUE = "control"
"""The queue of the cpu pool that only `farlane up` serves. Its runs read that machine's folders and direct the others,
so they must never wait behind them."""
LOGIN_VARIABLE = "PREFECT_API_AUTH_STRING"
FINAL_STATES = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
BUSY_PAUSES_S = (0, 0.1, 0.3, 1, 2, 4)
"""The server answers 503, having done nothing, when two requests meet in its SQLite database."""


class PrefectDown(FarlaneError):
    """The server cannot be reached."""


@dataclass(frozen=True)
class Run:
    id: str
    name: str
    state: str
    message: str
    parameters: dict[str, Any]

    @classmethod
    def of(cls, found: dict[str, Any]) -> Self:
        return cls(
            found["id"], found["name"], found["state_type"], found["state"]["message"] or "", found["parameters"]
        )


class Prefect:
    """A server, by the URL of its API or of its page."""

    def __init__(self, url: str) -> None:
        self.page_url = url.rstrip("/").removesuffix("/api")
        self.api_url = f"{self.page_url}/api"
        user, _, password = os.environ.get(LOGIN_VARIABLE, "").partition(":")
        secure = url.startswith("https:")  # Otherwise a proxy would see the login.
        self._http = httpx.Client(base_url=self.api_url, auth=(user, password), timeout=30, trust_env=secure)

    def request(self, method: str, path: str, body: object = None) -> Any:
        for pause_s in BUSY_PAUSES_S:
            time.sleep(pause_s)
            try:
                reply = self._http.request(method, path, json=body)
            except httpx.TransportError:
                raise PrefectDown(f"Prefect does not answer at {self.api_url}. Start it with `farlane up`.") from None
            if reply.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            raise FarlaneError(
                f"Prefect at {self.api_url} wants its login: set {LOGIN_VARIABLE} as `farlane up` has it."
            )
        if reply.is_error:
            problem = PrefectDown if reply.is_server_error else FarlaneError
            raise problem(f"Prefect at {self.api_url} answered {reply.status_code} to {path}: {reply.text[:300]}")
        return reply.json() if reply.content else None

    def answers(self) -> bool:
        with suppress(PrefectDown):
            return self.request("GET", "/health")
        return False

    def start(self, flow: str, once_for: str | None = None, **parameters: object) -> Run:
        """If a run was started with the same `once_for`, that one is returned instead."""
        deployment = self.request("GET", f"/deployments/name/{flow}/default")
        path = f"/deployments/{deployment['id']}/create_flow_run"
        return Run.of(self.request("POST", path, {"parameters": parameters, "idempotency_key": once_for}))

    def read(self, run_id: str) -> Run:
        return Run.of(self.request("GET", f"/flow_runs/{run_id}"))

    def table(self, run: Run, key: str) -> list[dict[str, Any]]:
        """One of the tables that a run shows on its page; empty if it has none by that key."""
        query = {"artifacts": {"key": {"any_": [key]}, "flow_run_id": {"any_": [run.id]}}}
        found = self.request("POST", "/artifacts/filter", query)
        return json.loads(found[0]["data"]) if found else []

    def wait(self, run: Run) -> Run:
        """Until it has ended, even if the server is away meanwhile."""
        while True:
            with suppress(PrefectDown):
                if (run := self.read(run.id)).state in FINAL_STATES:
                    return run
            time.sleep(1)

    def has_ended(self, run_id: str) -> bool:
        """True also of a run that this server does not know."""
        found = self.request("POST", "/flow_runs/filter", {"flow_runs": {"id": {"any_": [run_id]}}})
        return all(run["state_type"] in FINAL_STATES for run in found)

    def set_state(self, run_id: str, state: str, message: str) -> None:
        details = {"scheduled_time": time.time()} if state == "SCHEDULED" else {}
        body = {"state": {"type": state, "message": message, "state_details": details}, "force": True}
        self.request("POST", f"/flow_runs/{run_id}/set_state", body)

    def workers(self, pool: str) -> list[str]:
        """The names of those that are online and take the pool's heavy work."""
        found = self.request("POST", f"/work_pools/{pool}/workers/filter", {})
        names = [worker["name"] for worker in found if worker["status"] == "ONLINE"]
        return sorted(name for name in names if name != CONTROL_QUEUE)


def prefect_home(workspace: Workspace) -> Path:
    return workspace.folder / "prefect"


def services_lock(workspace: Workspace) -> FileLock:
    """Held by `farlane up` for as long as it serves this workspace."""
    return FileLock(prefect_home(workspace) / "up.lock", blocking=False)


def address_file(workspace: Workspace) -> Path:
    return prefect_home(workspace) / "api-url"


def find_prefect(workspace: Workspace) -> Prefect:
    """The server of this workspace's `farlane up`, or on another machine the one that PREFECT_API_URL names."""
    if address_file(workspace).exists():
        try:
            services_lock(workspace).acquire().lock.release()
        except Timeout:
            return Prefect(address_file(workspace).read_text())
    # An embedded workspace is never served from elsewhere: that server's runs would work on another workspace.
    if workspace.settings.database_url and os.environ.get("PREFECT_API_URL"):
        return Prefect(os.environ["PREFECT_API_URL"])
    raise PrefectDown("Prefect is not running for this workspace. Start it with `farlane up`.")


def start_export(workspace: Workspace) -> str:
    """For the review page's button. Returns a sentence for the lead."""
    prefect = find_prefect(workspace)
    run = prefect.start("export-release")
    return f"The export has started as the run {run.name}. Follow it at {prefect.page_url}/runs/flow-run/{run.id}"
