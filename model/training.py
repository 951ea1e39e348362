"""Trains a model on a release, an epoch at a time, so that a killed run goes on to the very same result."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock

from farlane.model import runs
from farlane.model.clips import clips_in, scenes_in
from farlane.model.learner import (
    Learner,
    best_device,
    checkpoint_record,
    copy_weights,
    restore_checkpoint,
    save_checkpoint,
    save_tensors,
    threads_for,
)
from farlane.model.map_rstnet.learning import MapRstnetLearner
from farlane.model.options import NothingToTrain, TrainingOptions
from farlane.model.perspective_net.learning import PerspectiveNetLearner
from farlane.model.runs import RunRecord
from farlane.storage.errors import FarlaneError
from farlane.storage.progress import Progress, silent
from farlane.storage.release import Release, open_release
from farlane.storage.store import Store, working_copy

_EPOCH_SEEDS = 100_003


def train(
    release: Release | Path | str,
    out: Path | str,
    options: TrainingOptions,
    progress: Progress = silent,
    *,
    scenes: Sequence[str] | None = None,
) -> RunRecord:
    """On the release's `train` split, or on `scenes` for a cross-validation. `out` is a folder or an `s3://` URL.

    A finished run there is returned as it is, and an unfinished one goes on, whichever machine began it.
    """
    release = open_release(release)
    home, device, notes = Store(out), best_device(), []
    if options.preset == "auto":
        options = options.with_changes(preset="paper" if device.type == "cuda" else "compact")
        if device.type == "cpu":
            notes.append("There is no GPU, so training ran on the CPU with the preset 'compact'.")
    with working_copy(out) as folder, _claimed(folder), threads_for(options), torch.random.fork_rng():
        earlier = _earlier_run(folder, home, release, options)
        if earlier and (folder / runs.RECORD).exists():
            return earlier
        started = time.monotonic()
        progress("Preparing windows", 0, 1)
        learner = _learner(release, scenes, options, device)
        record = earlier or RunRecord(
            options=options,
            release=release.location,
            release_hash=release.content_hash,
            scenes=learner.scenes,
            recordings=[c.fingerprint for c in release.clips if c.fingerprint and c.scene in learner.scenes],
            validation_scenes=learner.validation_scenes,
            tracks=learner.tracks,
            windows=learner.windows,
            device=device.type,
            notes=notes + learner.notes,
        )
        _run_epochs(learner, record, folder, home, started - record.seconds, progress)
        return record


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """A second training of the same run waits for the first. One that never starts leaves no folder."""
    lock = out / ".lock"
    try:
        with FileLock(lock):
            yield
    except NothingToTrain:
        lock.unlink(missing_ok=True)
        with suppress(OSError):
            out.rmdir()
        raise


def _earlier_run(out: Path, home: Store, release: Release, options: TrainingOptions) -> RunRecord | None:
    if not runs.is_run(out):
        return None
    record = runs.read_run(out) if (out / runs.RECORD).exists() else checkpoint_record(out / runs.CHECKPOINT)
    differing = [name for name, value in options if getattr(record.options, name) != value]
    differing += ["release"] * (record.release_hash != release.content_hash)
    if differing:
        raise FarlaneError(
            f"{home.url('')} holds a run with another {' and '.join(differing[:2])}. Choose a new folder."
        )
    return record


def _learner(release: Release, scenes: Sequence[str] | None, options: TrainingOptions, device: torch.device) -> Learner:
    torch.manual_seed(options.seed)
    training = clips_in(release, scenes_in(release, "train") if scenes is None else scenes)
    if options.model == "perspective-net":
        return PerspectiveNetLearner(training, options, device)
    validation = clips_in(release, scenes_in(release, "val") if scenes is None else ())
    return MapRstnetLearner(training, validation, options, device)


def _run_epochs(
    learner: Learner, record: RunRecord, out: Path, home: Store, started: float, progress: Progress
) -> None:
    checkpoint, history = out / runs.CHECKPOINT, record.history
    best = restore_checkpoint(checkpoint, learner) if history else {}
    while len(history) < learner.epochs and not learner.should_stop(history):
        progress(f"Training {record.options.model}", len(history), learner.epochs)
        torch.manual_seed(record.options.seed * _EPOCH_SEEDS + len(history) + 1)
        row = learner.run_epoch(history)
        if not torch.tensor(row["loss"]).isfinite():
            raise FarlaneError(f"Training diverged in epoch {len(history) + 1}. Try another --seed in a new folder.")
        history.append({"epoch": len(history) + 1} | row)
        if learner.is_best(history):
            best = copy_weights(learner.network)
        record.seconds = time.monotonic() - started
        save_checkpoint(checkpoint, learner, best, record)
        if home.remote:
            home.upload(checkpoint, runs.CHECKPOINT)
    progress(f"Training {record.options.model}", learner.epochs, learner.epochs)
    save_tensors(out / runs.WEIGHTS, best)
    runs.plot_curves(out, record)
    runs.write_run(out, record)
    checkpoint.unlink()
