"""`farlane map`: propose a scene's map, look at it, approve it."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farlane.cli.terminal import DEFAULT_WORKSPACE, WorkspaceOption, say, show_table

if TYPE_CHECKING:
    from farlane.pipeline.maps.scene import MapSurvey
    from farlane.storage.workspace import Workspace

app = typer.Typer()
commands = typer.Typer(help="Propose, show and approve scene maps.", no_args_is_help=True)
app.add_typer(commands, name="map")

ScenesArgument = Annotated[list[str] | None, typer.Argument(metavar="[SCENE]...", help="Default: every scene.")]


@commands.command()
def propose(scenes: ScenesArgument = None, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Propose maps from the tracks. A scene whose map a person made or approved gets one only if you name it."""
    from farlane.pipeline.maps.scene import save_proposal
    from farlane.storage.scenes import find_scene, latest_map
    from farlane.storage.workspace import Workspace

    opened = Workspace(workspace)
    for scene in _chosen(opened, scenes):
        if saved := save_proposal(opened, scene, beside_persons=bool(scenes)):
            say(f"{scene}: version {saved.version} has the zones {', '.join(zone.name for zone in saved.map.zones)}.")
            continue
        with opened.reading() as db:
            kept = not scenes and latest_map(db, find_scene(db, scene))
        say(f"{scene}: keeps its map." if kept else f"{scene}: too few tracks move along a road to propose a map.")
    say("Look at a map with `farlane map show SCENE`, then run `farlane map approve SCENE`.")


@commands.command()
def show(
    scenes: ScenesArgument = None,
    out: Annotated[Path, typer.Option(help="The folder for the pictures, one <scene>.png each.")] = Path("maps"),
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Draw the latest map with its tracks, check it, and say how it fits each clip."""
    from farlane.pipeline.maps.scene import survey_map
    from farlane.storage.files import appearing_whole
    from farlane.storage.formats.names import file_name
    from farlane.storage.scenes import find_scene, latest_map
    from farlane.storage.workspace import Workspace

    opened = Workspace(workspace)
    for scene in _chosen(opened, scenes):
        with opened.reading() as db:
            if not scenes and latest_map(db, find_scene(db, scene)) is None:
                say(f"{scene}: no map yet.")
                continue
        survey = survey_map(opened, scene)
        path = out / f"{file_name(scene)}.png"
        with appearing_whole(path) as partial:
            partial.write_bytes(survey.png)
        _describe(scene, survey, path)


@commands.command()
def approve(
    scenes: Annotated[list[str], typer.Argument(metavar="SCENE...")],
    by: Annotated[str | None, typer.Option(help="Who approves. Default: your login name.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Approve the latest map of each scene, so that releases carry it."""
    from farlane.pipeline.maps.scene import approve_map
    from farlane.storage.workspace import Workspace

    opened = Workspace(workspace)
    for scene in _chosen(opened, scenes):
        stored = approve_map(opened, scene, by or getpass.getuser())
        say(f"{scene}: version {stored.version} is approved by {stored.approved_by}.")


@commands.command()
def detach(
    scene: Annotated[str, typer.Argument()],
    clips: Annotated[list[str], typer.Argument(metavar="CLIP...")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Give clips from a camera that was turned a scene and a map of their own. They stay in the same split."""
    from farlane.pipeline.maps.scene import detach_clips
    from farlane.storage.workspace import Workspace

    view = detach_clips(Workspace(workspace), scene, clips)
    say(f"They are now the scene '{view}'. Look at its map with `farlane map show`, then approve it.")


def _chosen(workspace: "Workspace", names: list[str] | None) -> list[str]:
    """A misspelt name is refused before anything is done."""
    from farlane.storage.scenes import find_scene
    from farlane.storage.tables import scenes

    with workspace.reading() as db:
        for name in names or ():
            find_scene(db, name)
        return names or sorted(scene.name for scene in db.execute(scenes.select()))


def _describe(scene: str, survey: "MapSurvey", picture: Path) -> None:
    from farlane.model.map_fit import describe_fit

    stored, check = survey.stored, survey.check
    state = f"approved by {stored.approved_by}" if stored.approved_by else "not approved"
    say(f"{scene}: version {stored.version}, {stored.map.source}, {state}. Picture: {picture}")
    say(f"Zones: {', '.join(zone.name for zone in stored.map.zones)}.")
    say(f"Tracks off the map: {len(check.off_map)}. Against their zone's direction: {len(check.wrong_way)}.")
    for crossing in check.crossings:
        say(
            f"Boundaries of {' and '.join(crossing.zones)} cross at ({crossing.point[0]:.0f}, {crossing.point[1]:.0f})."
        )
    show_table(
        {
            "clip": clip.name,
            "from frame": fit.first_frame,
            "camera": describe_fit(fit, stored.map.size_px),
            "on the map": "" if fit.on_map is None else f"{fit.on_map:.0%}",
        }
        for clip, fits in survey.fits
        for fit in fits
    )
    if check.wrong_way:
        say("Wrong-way tracks are red. If they fill a zone, turn its direction in `farlane review` or in your file.")
    unfit = [any(fit.status == "needs_new_map" for fit in fits) for _, fits in survey.fits]
    if unfit and all(unfit):
        say("The map fits no whole clip. Correct it, or get another with `farlane map propose SCENE`.")
    elif any(unfit):
        say("`farlane map detach SCENE CLIP...` gives clips that need a new map a scene of their own.")
