"""`farlane up` and `farlane worker`."""

import os
from contextlib import ExitStack
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from farlane.cli.terminal import DEFAULT_WORKSPACE, WorkspaceOption, say, until_stopped
from farlane.storage.errors import FarlaneError

app = typer.Typer()

RECORDER_PAUSE_S = 120
"""A scheduled ingest takes a file for complete once it has not changed for this long."""


class Pool(StrEnum):
    CPU = "cpu"
    GPU = "gpu"


@app.command()
def up(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The review page's port.")] = 8765,
    prefect_port: Annotated[int, typer.Option(min=0, max=65535, help="Prefect's port.")] = 4200,
    prefect_host: Annotated[str, typer.Option(help="Beyond loopback, Prefect needs a login.")] = "127.0.0.1",
    pool: Annotated[list[Pool] | None, typer.Option(help="Work only for this pool. By default, for both.")] = None,
    watch: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Ingest this folder's new recordings on a schedule."),
    ] = None,
    every: Annotated[float, typer.Option(min=0.1, help="Minutes between scheduled ingests.")] = 10,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Start a Prefect server, cpu and gpu workers, the deployments and the review page. Ctrl+C stops them."""
    from farlane.annotation_tools.access import Address
    from farlane.annotation_tools.server import serving
    from farlane.flows.control import LOGIN_VARIABLE, start_export
    from farlane.flows.services import Plan, running_services
    from farlane.storage.workspace import Workspace

    opened = Workspace(workspace, create=True)
    scheduled = {"folder": str(watch.absolute()), "min_age_s": RECORDER_PAUSE_S} if watch else None
    plan = Plan(prefect_host, prefect_port, tuple(dict.fromkeys(pool or Pool)), scheduled, every * 60)
    with until_stopped(), ExitStack() as stack:
        page_url = stack.enter_context(serving(opened, Address(port=port), partial(start_export, opened)))
        services = stack.enter_context(running_services(opened, plan))
        say(f"Review page:  {page_url}")
        say(f"Prefect:      {services.prefect.page_url}")
        say(f"Workspace:    {opened.folder}")
        if watch:
            say(f"Ingesting {watch.absolute()} every {every:g} min.")
        say(f"Ready. Relative paths in parameters count from {Path.cwd()}. In another terminal:")
        login = f" {LOGIN_VARIABLE}=USER:PASSWORD" if os.environ.get(LOGIN_VARIABLE) else ""
        say(f"  export PREFECT_API_URL={services.prefect.api_url} DO_NOT_TRACK=1{login}")
        say("  prefect deployment run ingest-videos/default -p folder=FOLDER --watch")
        services.supervise(say)


@app.command()
def worker(
    pool: Annotated[list[Pool], typer.Option(help="The pool to work for. It may be given twice.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Lend this machine to the `farlane up` that PREFECT_API_URL names. Ctrl+C stops it."""
    from farlane.flows.control import Prefect
    from farlane.flows.doctor import probe_store
    from farlane.flows.worker import configure, work
    from farlane.storage.jobs import NOT_SHARED
    from farlane.storage.workspace import NoWorkspace, Workspace

    if not os.environ.get("PREFECT_API_URL"):
        raise FarlaneError("Set PREFECT_API_URL to the address that `farlane up` printed.")
    prefect = Prefect(os.environ["PREFECT_API_URL"])
    prefect.workers(pool[0])  # Fails plainly if the server is away or wants its login.
    try:
        probe_store(Workspace(workspace))
    except NoWorkspace:
        if Pool.CPU in pool:
            raise FarlaneError(NOT_SHARED) from None
        say("With no database set, this worker can train and evaluate, but not ingest.")
    configure(prefect, workspace)
    say(f"Working for {prefect.page_url}, in: {', '.join(pool)}")
    work(prefect, dict.fromkeys(map(str, pool)))
