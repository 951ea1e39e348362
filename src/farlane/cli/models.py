"""`farlane train`, `farlane evaluate` and `farlane reconstruct`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from farlane.cli.terminal import ReleaseArgument, progress_bar, say, show_table
from farlane.storage.errors import FarlaneError

app = typer.Typer()

_SET_HELP = (
    "NAME=VALUE, repeatable: observed_frames, distant_frames, epochs; for map-rstnet also map_features, offsets, "
    "refresh, step_limit, refresh_interval, boundary_weight, y_weight."
)


@app.command()
def train(
    release: ReleaseArgument,
    out: Annotated[str, typer.Option(metavar="RUN", help="A folder or s3:// URL. An unfinished run there is resumed.")],
    model: Annotated[Literal["perspective-net", "map-rstnet"], typer.Option(case_sensitive=False)] = "perspective-net",
    preset: Annotated[
        Literal["auto", "paper", "compact", "tiny"],
        typer.Option(case_sensitive=False, help="'auto' is 'paper' on a GPU and 'compact' on a CPU."),
    ] = "auto",
    seed: int = 0,
    changes: Annotated[list[str] | None, typer.Option("--set", help=_SET_HELP)] = None,
) -> None:
    """Train a model on a release's train split."""
    from farlane.model.options import TrainingOptions
    from farlane.storage.release import open_release

    opened = open_release(release)
    options = TrainingOptions.for_release(opened, **{"model": model, "preset": preset, "seed": seed} | _pairs(changes))

    from farlane.model import training

    with progress_bar("epochs") as bar:
        record = training.train(opened, out, options, bar)
    show_table((dict(row) for row in record.history[-5:]), "The last epochs")
    for note in record.notes:
        say(note)
    say(f"Trained on {record.tracks:,} tracks of {len(record.scenes)} scenes in {record.seconds:,.0f} s.")
    say(f"The run is in {out}.")


def _pairs(changes: list[str] | None) -> dict[str, str]:
    pairs = [change.partition("=") for change in changes or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise FarlaneError(f"--set takes NAME=VALUE, not '{name}'.")
    return {name.strip().lower().replace("-", "_"): value.strip() for name, _, value in pairs}


@app.command()
def evaluate(
    release: ReleaseArgument,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder or s3:// URL for report.html and report.json.")],
    sources: Annotated[list[str] | None, typer.Argument(help="Runs, or folders of <scene>/<clip>.txt.")] = None,
    split: Annotated[
        Literal["train", "val", "test"] | None,
        typer.Option(case_sensitive=False, help="By default test, or val if there is no test scene."),
    ] = None,
) -> None:
    """Score runs and other people's predictions, beside three baselines."""
    from farlane.model.evaluation import report as reporting

    with progress_bar("steps") as bar:
        report = reporting.evaluate(release, sources or [], out, split, bar)
    headline = dict.fromkeys(["method", "ADE", "FDE", list(report.summary()[0])[-1]])
    show_table(({key: row[key] for key in headline} for row in report.summary()), report.caption)
    for row in report.data["comparisons"]:
        say(f"{row['method']} against {row['against']}: ADE {row['ADE difference']:+.2f}, {row['verdict']}.")
    say(f"The report is {report.page}.")


@app.command()
def reconstruct(
    path: Annotated[str, typer.Argument(help="A LoRFT folder, a release, or what `farlane track` wrote.")],
    model: Annotated[str, typer.Option(metavar="RUN", help="A trained run's folder or s3:// URL.")],
    out: Annotated[Path, typer.Option(help="The folder for the new rows.")],
    file_format: Annotated[
        Literal["parquet", "mot"] | None, typer.Option("--format", case_sensitive=False, help="By default, like PATH.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0.04, max=60, help="By default, the model's horizon.")] = None,
    fps: Annotated[float | None, typer.Option(min=0.1, max=1000, help="The rate of tracks in MOT text.")] = None,
) -> None:
    """Continue each track's observed rows into the distance."""
    from farlane.model import reconstruct_files

    with progress_bar("clips") as bar:
        done = reconstruct_files.reconstruct(
            path, model, out, file_format=file_format, seconds=seconds, fps=fps, progress=bar
        )
    for note in done.notes:
        say(note)
    say(f"Continued {done.tracks:,} tracks in {done.clips:,} clips. The new rows are in {out}.")
    if done.notes and not done.tracks:
        raise typer.Exit(1)
