"""`farlane status` and `doctor`, and the commands that copy a workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farlane.cli.terminal import DEFAULT_WORKSPACE, WorkspaceOption, complain, progress_bar, say, show_table

if TYPE_CHECKING:
    from farlane.storage.backup import Copied

app = typer.Typer()


@app.command()
def status(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Show progress and usable training tracks, by scene."""
    from farlane.storage.overview import scene_overview
    from farlane.storage.workspace import DATABASE_NAME, Workspace

    opened = Workspace(workspace)
    rows = scene_overview(opened)
    if not rows:
        say("The workspace has no clips yet. Add some with `farlane ingest FOLDER`.")
        if opened.settings.database_url and (opened.folder / DATABASE_NAME).exists():
            say(f"`farlane carry-over` brings across the work in {opened.folder}.")
        return
    total = {name: sum(row[name] for row in rows) if isinstance(cell, int) else "" for name, cell in rows[0].items()}
    show_table([*rows, total | {"scene": "(all)"}] if len(rows) > 1 else rows)
    say(
        f"A track is long enough with {opened.settings.observed_frames} observed and {opened.settings.distant_frames} "
        "distant frames at 25 fps, and usable for training once it is verified too. To change the lengths, set "
        f"observed_frames and distant_frames in {opened.folder / 'farlane.toml'}."
    )


@app.command()
def doctor(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Check weights, device, libraries, database, store and workers, and name the fix for what is wrong."""
    from farlane.flows.doctor import examine

    healthy = True
    for finding in examine(workspace):
        (complain if finding.verdict == "FAIL" else say)(f"{finding.verdict:<5} {finding.part:<10} {finding.text}")
        healthy &= finding.verdict != "FAIL"
    raise typer.Exit(0 if healthy else 1)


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
        _tell(carry_over(workspace, progress), f"to the database and store. The files in {workspace} are untouched")


def _tell(copied: "Copied", where: str) -> None:
    counts = ", ".join(f"{copied.rows[table]} {table}" for table in ("scenes", "clips", "tracks", "edits"))
    say(f"Copied {counts} {where}.")
    for recording in copied.missing_recordings:
        complain(f"The recording {recording} is missing. If it moved, ingest its new folder.")
