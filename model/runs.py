"""A run's folder: `run.json`, `weights.safetensors` and `curves.png`. Reading one never unpickles anything."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from farlane.model.options import TrainingOptions
from farlane.storage.errors import FarlaneError
from farlane.storage.files import appearing_whole
from farlane.storage.formats.documents import read_json
from farlane.storage.store import Store, local_copy

RECORD, WEIGHTS, CURVES, CHECKPOINT = "run.json", "weights.safetensors", "curves.png", "checkpoint.safetensors"
History = list[dict[str, int | float]]
"""A row for each epoch."""


class RunRecord(BaseModel):
    format_version: Literal[1] = 1
    options: TrainingOptions
    """With the preset that "auto" chose."""
    release: str
    release_hash: str
    scenes: list[str]
    """Those that it was trained on."""
    recordings: list[str]
    """Fingerprints of the videos behind them, by which a renamed scene is still known."""
    validation_scenes: list[str]
    """Those that chose its best epoch."""
    tracks: int
    windows: int
    device: str
    seconds: float = 0.0
    notes: list[str] = []
    history: History = []


def is_run(folder: Path) -> bool:
    return (folder / RECORD).is_file() or (folder / CHECKPOINT).is_file()


def runs_under(store: Store, key: str) -> tuple[str, ...]:
    """The locations of the finished ones."""
    records = sorted(name for name in store.keys(key) if name.endswith(f"/{RECORD}"))
    return tuple(store.url(name.removesuffix(f"/{RECORD}")) for name in records)


def read_run(location: Path | str) -> RunRecord:
    folder = local_copy(location)
    if not (folder / RECORD).is_file():
        unfinished = " Its training has not finished: run the same `farlane train` again." if is_run(folder) else ""
        raise FarlaneError(f"{location} is not a trained run: it has no {RECORD}.{unfinished}")
    return read_json(folder / RECORD, RunRecord)


def write_run(folder: Path, record: RunRecord) -> None:
    with appearing_whole(folder / RECORD) as partial:
        partial.write_text(record.model_dump_json(indent=2), encoding="utf-8")


def plot_curves(folder: Path, record: RunRecord) -> None:
    from matplotlib.figure import Figure

    names = [name for name in record.history[0] if name != "epoch"]
    figure = Figure(figsize=(3.2 * len(names), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        axes.plot(*zip(*((row["epoch"], row[name]) for row in record.history), strict=True), marker=".")
        axes.set(title=name.replace("_", " "), xlabel="epoch")
        axes.grid(alpha=0.3)
    figure.suptitle(f"{record.options.model}, {record.options.preset}, seed {record.options.seed}")
    with appearing_whole(folder / CURVES) as partial:
        figure.savefig(partial, dpi=100)
