"""`train-model`, `evaluate-models` and `train-grid`. They need a release and no workspace."""

from pathlib import PurePosixPath
from typing import Any, Literal
from urllib.parse import urlsplit

from prefect.runtime import flow_run

from farlane.flows.running import Location, farlane_flow, full_location, progress, say, server, show_table, start_child
from farlane.model.options import ModelName, NothingToTrain, PresetName, Study, TrainingOptions, grid
from farlane.model.runs import runs_under
from farlane.storage.errors import FarlaneError
from farlane.storage.release import open_release
from farlane.storage.store import Store, is_url

Split = Literal["train", "val", "test"]


@farlane_flow
def train_model(
    release: Location,
    model: ModelName = "perspective-net",
    preset: PresetName = "auto",
    seed: int = 0,
    out: Location | None = None,
    options: dict[str, Any] | None = None,
) -> str:
    """Trains a model on a release. Run again, it goes on from its last checkpoint.

    Args:
        release: A folder or an s3:// URL.
        preset: `auto` suits the worker's device.
        out: By default, under `runs` beside the release.
        options: Further training options, such as {"epochs": 5}.
    """
    from farlane.model.training import train

    release = full_location(release)
    opened = open_release(release)
    chosen = TrainingOptions.for_release(opened, **{"model": model, "preset": preset, "seed": seed} | (options or {}))
    name = run_name(model, preset, seed)
    out = full_location(out) if out else default_folder(release, opened.content_hash, "runs", name)
    try:
        record = train(opened, out, chosen, progress)
    except NothingToTrain as reason:
        return f"{model} is not trained: {reason}"
    for note in record.notes:
        say(note)
    show_table("training", record.history, "Training, by epoch")
    return f"{model} was trained on {record.tracks} tracks on {record.device}. The run is at {out}"


@farlane_flow
def evaluate_models(
    release: Location, runs: list[Location] | None = None, split: Split | None = None, out: Location | None = None
) -> str:
    """Scores trained models beside the baselines, and writes a report.

    Args:
        release: A folder or an s3:// URL.
        runs: Runs, or folders of predictions. By default, every run under `runs` beside the release.
        split: By default test, or val if test is empty.
        out: By default, under `reports` beside the release.
    """
    from farlane.model.evaluation.report import evaluate

    release = full_location(release)
    opened = open_release(release)
    if runs is None:
        home = default_folder(release, opened.content_hash, "runs")
        if not (runs := list(runs_under(Store(home), ""))):
            raise FarlaneError(
                f"There is no finished run in {home}. Name some in `runs`, or give [] for the baselines."
            )
    out = full_location(out) if out else default_folder(release, opened.content_hash, "reports", flow_run.id[:8])
    report = evaluate(opened, list(map(full_location, runs)), out, split, progress)
    show_table("scores", report.summary(), "Scores")
    scores = "; ".join(f"{row['method']} {row['ADE']:.2f}" for row in report.summary())
    return f"ADE on {report.caption}: {scores}\nThe report is at {report.page}"


@farlane_flow
def train_grid(
    release: Location,
    study: Study = "ablation",
    seeds: tuple[int, ...] = (0, 1, 2),
    preset: PresetName = "auto",
    split: Split = "val",
) -> str:
    """Trains Map-RSTNet's variants over seeds on the gpu pool's workers, then scores them in one report.

    Args:
        release: A folder or an s3:// URL.
        study: The paper's ablations, or its sensitivity settings.
        split: The scenes to score on.
    """
    release = full_location(release)
    opened = open_release(release)
    started = {}
    for name, options in grid(study, TrainingOptions.for_release(opened, preset=preset), seeds).items():
        out = default_folder(release, opened.content_hash, "runs", f"{study}-{preset}", name)
        chosen = options.model_dump(mode="json", exclude={"model", "preset", "seed"})
        named = {"model": options.model, "preset": preset, "seed": options.seed}
        started[name] = start_child("train-model/default", release=release, out=out, options=chosen, **named)
    ended = {}
    for name, run in started.items():
        ended[name] = server().wait(run)
        progress(name, len(ended), len(started) + 1)
    rows = [{"variant": name, "state": run.state.lower(), "message": run.message} for name, run in ended.items()]
    show_table("grid", rows, "Trainings")
    if failed := [f"{name}: {run.message}" for name, run in ended.items() if run.state != "COMPLETED"]:
        raise FarlaneError(
            "\n".join([f"{len(failed)} of {len(ended)} trainings failed. The others are kept.", *failed])
        )
    runs = [run.parameters["out"] for run in ended.values()]
    scored = server().wait(start_child("evaluate-models/default", release=release, runs=runs, split=split))
    if scored.state != "COMPLETED":
        raise FarlaneError(scored.message)
    return scored.message


def run_name(model: str, preset: str, seed: int) -> str:
    return f"{model}-{preset}-seed{seed}"


def default_folder(release: str, content_hash: str, kind: str, *names: str) -> str:
    """`<kind>/<hash>/<names>` beside a release, or beside the `releases` folder that holds it."""
    parts = urlsplit(release)
    parent = PurePosixPath(parts.path if is_url(release) else release).parent
    folder = (parent.parent if parent.name == "releases" else parent).joinpath(kind, content_hash[:12], *names)
    return parts._replace(path=str(folder)).geturl() if is_url(release) else str(folder)
