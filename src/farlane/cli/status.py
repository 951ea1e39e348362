"""`farlane status` and `farlane doctor`."""

import typer

from farlane.cli.terminal import DEFAULT_WORKSPACE, WorkspaceOption, complain, say, show_table

app = typer.Typer()


@app.command()
def status(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Show progress and usable training tracks, by scene."""
    from farlane.storage.overview import scene_overview
    from farlane.storage.workspace import Workspace

    opened = Workspace(workspace)
    rows = scene_overview(opened)
    if not rows:
        say("The workspace has no clips yet. Add some with `farlane ingest FOLDER`.")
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
