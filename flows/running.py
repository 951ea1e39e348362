"""What every flow shares: its paths, its progress and tables on Prefect's page, its sign of life, and its failure."""

import logging
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, wraps
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import httpx
from prefect import Flow, flow, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.deployments import run_deployment
from prefect.exceptions import FailedRun
from prefect.runtime import flow_run
from prefect.states import Completed, Failed, State
from pydantic import Field

from farlane.flows.control import Prefect, PrefectDown, Run
from farlane.flows.watchdog import BEAT_LABEL, BEAT_S
from farlane.flows.worker import START_FOLDER_VARIABLE
from farlane.storage.errors import FarlaneError
from farlane.storage.store import is_url
from farlane.storage.wording import explained
from farlane.storage.workspace import Workspace

Location = Annotated[str, Field(json_schema_extra={"not": {"type": "string", "pattern": "://[^?]*@"}})]
"""A path or an s3:// URL. The server refuses a URL with a key in it, and so never stores one."""

STEP_PERCENT = 5
"""Each change of the progress bar is a line in the terminal of whoever watches the run."""

_percent = [0.0]
"""Of this process's one run."""


def farlane_flow(job: Callable[..., str]) -> Flow[..., State]:
    """Makes a flow, named after its function, of a job that returns its last word or raises what went wrong."""

    @wraps(job)
    def run(*arguments: Any, **options: Any) -> State:
        ended = threading.Event()
        pulse = threading.Thread(target=_pulse, args=(flow_run.id, ended), daemon=True)
        pulse.start()
        try:
            message = job(*arguments, **options)
        except (FarlaneError, OSError) as error:
            get_run_logger().error("%s", explained(error))
            logging.getLogger("prefect.flow_runs").addFilter(_is_not_the_same_again)
            return Failed(message=explained(error))
        else:
            progress("", 1, 1)
            say(message)
            return Completed(message=message)
        finally:
            ended.set()
            pulse.join(BEAT_S)

    return flow(name=job.__name__.replace("_", "-"), persist_result=False)(run)


def _is_not_the_same_again(record: logging.LogRecord) -> bool:
    """Prefect's engine follows a failed state with a traceback of its own code."""
    return not (record.exc_info and record.exc_info[0] is FailedRun)


def progress(what: str, done: float, total: float) -> None:
    """The `Progress` of the running flow. It only takes a note, so work never waits for the server."""
    if total:
        _percent[0] = min(100.0, 100 * done / total)


def _pulse(run_id: str, ended: threading.Event) -> None:
    """Prefect's client is not used here: after an outage it would wait longer than the watchdog does."""
    bar, shown = None, 0.0
    for beat in count():
        last, percent = ended.is_set(), _percent[0] // STEP_PERCENT * STEP_PERCENT
        with suppress(FarlaneError):
            server().request("PATCH", f"/flow_runs/{run_id}/labels", {BEAT_LABEL: beat})
            state = {"data": percent, "description": f"{percent:.0f}%"}
            if bar is None:
                bar = server().request("POST", "/artifacts/", state | {"type": "progress", "flow_run_id": run_id})
            elif percent != shown:
                server().request("PATCH", f"/artifacts/{bar['id']}", state)
            shown = percent
        if last:
            return
        ended.wait(BEAT_S)


def say(text: str) -> None:
    get_run_logger().info("%s", text)


def show_table(key: str, rows: Sequence[Mapping[str, object]], description: str) -> None:
    """`key` is in lower case, with hyphens. The description is read as Markdown, so it must hold no user's text."""
    cells = [{name: round(cell, 3) if isinstance(cell, float) else cell for name, cell in row.items()} for row in rows]
    if cells:
        with suppress(httpx.HTTPError):
            create_table_artifact(cells, key=key, description=description)


def full_path(path: str | int) -> Path:
    """A run starts in a temporary folder, so a relative path counts from where its worker was started."""
    return Path(os.environ[START_FOLDER_VARIABLE], Path(str(path)).expanduser())


def full_location(location: str) -> str:
    return location if is_url(location) else str(full_path(location))


def open_workspace() -> Workspace:
    """The worker's own. No parameter names a workspace, so none holds a password."""
    return Workspace(os.environ["FARLANE_WORKSPACE"])


@cache
def server() -> Prefect:
    return Prefect(os.environ["PREFECT_API_URL"])


def start_child(deployment: str, **parameters: Any) -> Run:
    """A run on another worker, shown under this one and cancelled with it."""
    try:
        child: Any = run_deployment(deployment, parameters=parameters, timeout=0)
    except httpx.HTTPError as error:
        raise PrefectDown(f"Prefect did not start {deployment}: {error}") from None
    return Run(str(child.id), child.name, "SCHEDULED", "", parameters)
