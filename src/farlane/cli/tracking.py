"""`farlane track` and `farlane ingest`."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from farlane.cli.terminal import (
    DEFAULT_WORKSPACE,
    WorkspaceOption,
    complain,
    progress_bar,
    say,
    show_table,
    workspace_argument,
)

if TYPE_CHECKING:
    from farlane.pipeline.batch import ClipResult

app = typer.Typer()

Weights = Annotated[
    Path | None, typer.Option(envvar="FARLANE_WEIGHTS", help="YOLO11 weights. By default, the official YOLO11n.")
]
DetectorName = Annotated[
    Literal["yolo", "motion"], typer.Option(help="'motion' needs no weights, but merges vehicles that touch.")
]
Fps = Annotated[float | None, typer.Option(min=0.1, max=1000, help="The rate of recordings without timestamps.")]
Preview = Annotated[bool, typer.Option("--preview", help="Also write each video with its tracks drawn on.")]


@app.command()
def track(
    videos: Annotated[list[Path], typer.Argument(help="Videos, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for <clip>.parquet or <clip>.txt.")],
    file_format: Annotated[Literal["parquet", "mot"], typer.Option("--format", case_sensitive=False)] = "parquet",
    weights: Weights = None,
    detector: DetectorName = "yolo",
    fps: Fps = None,
    preview: Preview = False,
) -> None:
    """Track the vehicles in some videos, without a workspace."""
    from farlane.pipeline.track_videos import track_videos
    from farlane.pipeline.tracking.candidates import open_detector
    from farlane.pipeline.tracking.options import TrackingOptions

    opened = open_detector(TrackingOptions(detector=detector, weights=weights))
    started = time.perf_counter()
    with progress_bar("frames") as bar:
        results = track_videos(videos, out, opened, file_format=file_format, fps=fps, preview=preview, progress=bar)
    _summarise(results, time.perf_counter() - started, f"The tracks are in {out}.")


@app.command()
def ingest(
    folder: Annotated[Path, typer.Argument(help="Holds a folder of videos for each camera.")],
    scene: Annotated[str | None, typer.Option(help="Put all the videos in this one scene.")] = None,
    weights: Weights = None,
    detector: DetectorName = "yolo",
    fps: Fps = None,
    preview: Preview = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Track the vehicles in a folder of videos, and put them in the review queue."""
    from farlane.pipeline.ingest import ingest_folder
    from farlane.pipeline.preview import write_clip_previews
    from farlane.pipeline.tracking.options import TrackingOptions
    from farlane.storage.workspace import Workspace

    options, started = TrackingOptions(detector=detector, weights=weights, fps=fps), time.perf_counter()
    with progress_bar("frames") as bar:
        results = ingest_folder(workspace, folder, options, scene, bar)
    seconds = time.perf_counter() - started
    if preview:
        present = {(result.scene, result.clip) for result in results if result.status in ("ingested", "skipped")}
        say(f"The previews are in {write_clip_previews(Workspace(workspace), present)}.")
    _summarise(results, seconds, "Next: farlane review" + workspace_argument(workspace))


def _summarise(results: list["ClipResult"], seconds: float, closing: str) -> None:
    show_table(
        ({"scene": result.scene} if result.scene else {})
        | {"clip": result.clip, "result": result.status, "frames": result.frames, "tracklets": result.tracklets}
        for result in results
        if result.status != "skipped"
    )
    for result in results:
        if result.note:
            (complain if result.status == "failed" else say)(f"{result.clip}: {result.note}")
    counts = Counter(result.status for result in results)
    say(", ".join(f"{count} {status}" for status, count in counts.items()) + ".")
    done = [result for result in results if result.status in ("ingested", "tracked")]
    if done:
        frames, tracklets = sum(result.frames for result in done), sum(result.tracklets for result in done)
        say(f"Tracklets: {tracklets:,}. Frames: {frames:,} in {seconds:.1f} s, with loading.")
    if counts["failed"] < len(results):
        say(closing)
    if counts["failed"]:
        raise typer.Exit(1)
