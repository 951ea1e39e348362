"""`farlane backup`, `restore` and `carry-over`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farlane.cli.terminal import DEFAULT_WORKSPACE, WorkspaceOption, complain, progress_bar, say
from farlane.storage.errors import FarlaneError
from farlane.storage.wording import counted, some_of

if TYPE_CHECKING:
    from farlane.storage.backup import Copied

app = typer.Typer()


@app.command()
def backup(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    recordings: Annotated[bool, typer.Option("--recordings", help="Copy the videos too.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Back up a workspace, even while people work in it."""
    from farlane.storage.backup import back_up
    from farlane.storage.workspace import Workspace

    with progress_bar("parts") as progress:
        copied = back_up(Workspace(workspace), out, recordings=recordings, progress=progress)
    _tell(copied, f"to {out}, {'with' if recordings else 'without'} recordings")


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A folder that `farlane backup` wrote.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Fill an empty workspace from a backup."""
    from farlane.storage.backup import restore

    with progress_bar("parts") as progress:
        _tell(restore(backup, workspace, progress), f"to {workspace}")


@app.command("carry-over")
def carry_over(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Copy a workspace's work to the PostgreSQL database and S3 store that its settings now name."""
    from farlane.storage.backup import carry_over

    with progress_bar("parts") as progress:
        _tell(carry_over(workspace, progress), "to the database and store")
    say(f"The files in {workspace} are kept, but take no more edits. Restart `farlane up` or `review` if it runs.")


def _tell(copied: "Copied", where: str) -> None:
    counts = ", ".join(counted(copied.rows[f"{thing}s"], thing) for thing in ("scene", "clip", "track", "edit"))
    say(f"Copied {counts} {where}.")
    for recording in copied.missing_recordings:
        complain(f"The recording {recording} is missing. If it moved, ingest its new folder.")
    if copied.missing_files:
        raise FarlaneError(f"The copy is incomplete, since the original lacks {some_of(copied.missing_files, 3)}.")
