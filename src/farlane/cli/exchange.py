"""`farlane import`, `export`, `check` and `compare`."""

import re
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from farlane.cli.terminal import (
    DEFAULT_WORKSPACE,
    ReleaseArgument,
    WorkspaceOption,
    complain,
    progress_bar,
    say,
    show_table,
)
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits

if TYPE_CHECKING:
    from farlane.pipeline.exchange.importing import Imported

app = typer.Typer()
SHOWN_COUNTS = ("split", "scenes", "clips", "tracks", "usable", "boxes")


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="A LoRFT folder, MOT text, folder or zip, CVAT XML, or a LabelMe map.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    verified: Annotated[bool, typer.Option("--verified", help="Skip the review queue, and approve the maps.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite reviewed tracks, and remove those that a clip's file lacks.")
    ] = False,
    scene: Annotated[str | None, typer.Option(help="The scene of everything imported.")] = None,
    clip: Annotated[str | None, typer.Option(help="The clip, if its file is not named after it.")] = None,
    fps: Annotated[float | None, typer.Option(min=0.01, max=limits.FPS, help="For labels without video.")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size, likewise.")] = None,
) -> None:
    """Bring in labels or maps that were made elsewhere. All of it is imported, or none."""
    from farlane.pipeline.exchange.importing import import_labels

    size_px = _size(size) if size else None
    with progress_bar("clips") as progress:
        result = import_labels(
            workspace,
            path,
            verified=verified,
            replace=replace,
            scene=scene,
            clip=clip,
            fps=fps,
            size_px=size_px,
            progress=progress,
        )
    _report_import(result, verified)


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([1-9]\d{0,8})\s*[xX×*,]\s*([1-9]\d{0,8})\s*", text)
    if not match or max(map(int, match.groups())) > limits.PICTURE_SIDE_PX:
        raise FarlaneError(f"--size is a width and height of at most {limits.PICTURE_SIDE_PX}, such as 352x288.")
    return int(match[1]), int(match[2])


def _report_import(result: "Imported", verified: bool) -> None:
    from farlane.pipeline.exchange.track_facts import ONE_LABEL

    rows = [vars(clip) | {"outcome": _counted(clip.outcome)} for clip in result.clips]
    show_table(rows)
    outcome = sum((clip.outcome for clip in result.clips), Counter[str]())
    tracks, boxes = sum(clip.tracks for clip in result.clips), sum(clip.boxes for clip in result.clips)
    if result.clips:
        say(f"Clips: {len(result.clips):,}. Boxes: {boxes:,}. Tracks: {tracks:,} ({_counted(outcome)}).")
    for what, new in (("Maps", result.maps), ("Splits", result.splits)):
        if new:
            say(f"{what}: {len(new)} ({sum(new.values())} new)" + (f", for {', '.join(new)}." if len(new) < 9 else "."))
    for quirk, count in result.quirks.items():
        say(f"Tracks kept and flagged for {quirk}: {count:,}.")
    if tracks and result.quirks[ONE_LABEL] == tracks:
        say("No track has an observed/distant split. Set it in `farlane review`, or none can be trained on.")
    for note in result.notes:
        say(note)
    if outcome["renumbered"]:
        say("Renumbered tracks had the ids of other reviewed or imported vehicles in their clip.")
    if any(clip.format != "CVAT" for clip in result.clips):
        say("Text rows were read with frames from 1, and pixels were not shifted.")
    if not result.changed_anything:
        say("Nothing changed: the workspace has all this already.")
    elif not verified and (tracks or result.maps):
        say("What is new waits for `farlane review`. To trust it as it is, import it again with --verified.")


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items()) or "empty"


@app.command()
def export(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="A new folder. By default, in the workspace.")] = None,
    format: Annotated[
        Literal["parquet", "lorft", "mot", "cvat"], typer.Option(case_sensitive=False, help="parquet is a release.")
    ] = "parquet",
    split: Annotated[
        Path | None, typer.Option(help="A table, YAML or JSON file that gives scenes their splits.")
    ] = None,
    resplit: Annotated[bool, typer.Option("--resplit", help="Forget the earlier splits and deal again.")] = False,
    only: Annotated[list[str] | None, typer.Option(help="A scene, clip or scene/clip. Not for a release.")] = None,
    unreviewed: Annotated[
        bool, typer.Option("--unreviewed", help="Add the queue's tracks. Not for a release.")
    ] = False,
) -> None:
    """Write the verified tracks as a release, or in another tool's format."""
    from farlane.pipeline.exchange.export import export_release
    from farlane.pipeline.exchange.label_export import export_labels
    from farlane.storage.formats.splits import read_given_split
    from farlane.storage.store import is_url
    from farlane.storage.workspace import Workspace

    opened, given = Workspace(workspace), read_given_split(split) if split else None
    if format == "parquet":
        if only or unreviewed:
            raise FarlaneError("A release holds all verified tracks and no others. Choose --format lorft, mot or cvat.")
        with progress_bar("clips") as progress:
            release = export_release(opened, out, split=given, resplit=resplit, progress=progress)
        show_table({name: row[name] for name in SHOWN_COUNTS} for row in release.by_split)
        _report_export(release.left_out, release.notes)
        say(f"Content hash: {release.content_hash}")
        say(f"{'Release' if release.new else 'Nothing has changed since the release'}: {release.location}")
        return
    if out and is_url(out):
        raise FarlaneError(f"Only a release can go to a URL. Give a folder for the {format} files.")
    folder = Path(out).expanduser() if out else opened.folder / "exports" / f"{format}-{datetime.now():%Y%m%d-%H%M%S}"
    with progress_bar("clips") as progress:
        files = export_labels(
            opened,
            folder,
            format,
            only=only or (),
            unreviewed=unreviewed,
            split=given,
            resplit=resplit,
            progress=progress,
        )
    _report_export(files.left_out, files.notes)
    say(f"Clips: {files.clips:,}. Tracks: {files.tracks:,}. Boxes: {files.boxes:,}. Written to {folder}")


def _report_export(left_out: list[str], notes: list[str]) -> None:
    for line in [*(["Left out:"] if left_out else []), *(f"  {line}" for line in left_out), *notes]:
        say(line)


@app.command()
def check(release: ReleaseArgument) -> None:
    """Verify a release: checksums, schema, boxes, labels, map fits and splits."""
    from farlane.pipeline.exchange.checks import check_release

    with progress_bar("clips") as progress:
        findings = check_release(release, progress)
    for warning in findings.warnings:
        say(warning)
    for error in findings.errors:
        complain(error)
    if findings.errors:
        raise FarlaneError(f"{release} is not sound.")
    say(f"{release} is sound.")


@app.command()
def compare(old: ReleaseArgument, new: ReleaseArgument) -> None:
    """Show what differs between two releases: tracks, maps, splits and settings."""
    from farlane.pipeline.exchange.comparing import compare_releases
    from farlane.storage.wording import some_of

    differences = compare_releases(old, new)
    if differences.same:
        say("The two releases have the same content.")
        return
    for line in differences.general:
        say(line)
    totals = Counter(added=0, removed=0, changed=0)
    for clip in differences.clips:
        ids = {what: getattr(clip, what) for what in totals}
        totals.update({what: len(some) for what, some in ids.items()})
        parts = [f"{what} {some_of(some)}" for what, some in ids.items() if some]
        say(f"{clip.scene}/{clip.clip}: {'; '.join([*parts, *(f'other {fact}' for fact in clip.facts)])}")
    say(f"Tracks: {_counted(totals)}.")
