"""How fast the models are on LoRFT, beside the figures measured for the authors' code on the same two cores."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.flow_timing import flow
from benchmarks.harness import farlane, python, report, timed
from benchmarks.lorft_inputs import Input, inputs
from farlane.model.clips import clips_in, scenes_in
from farlane.model.map_rstnet.learning import BATCH, MapRstnetLearner
from farlane.model.map_rstnet.windows import prepare_windows
from farlane.model.options import TrainingOptions
from farlane.model.reconstruct_files import continue_clip
from farlane.model.reconstruction import Reconstructor
from farlane.model.traffic import observed_rows
from farlane.storage.release import Release, open_release
from tests.support.services import running_up

PAPER = TrainingOptions(model="map-rstnet", preset="paper")
CPU = torch.device("cpu")
AUTHORS = "The authors' code"
STEPS = 8
_ONE_TRACK = """
import numpy
release = farlane.open_release(given[0])
track, clip = next(release.clip_boxes(0).tracks())[:60], release.clips[0]
asked = track, track.time_s[-1] + numpy.arange(1, 126) / 25, clip.size_px, farlane.Road(release.maps[clip.scene])
"""


def windows(size: str, release: Release) -> None:
    with timed() as timing:
        prepare_windows(clips_in(release, release.splits), PAPER, CPU)
    report("Preparing the `paper` windows of all clips", size, timing, peer=AUTHORS, peer_value=6000)


def refresh(size: str, release: Release) -> None:
    """Steps with and without it take turns, so that both meet the same machine."""
    clips = [next(clips_in(release, scenes_in(release, "train")))]
    learners = [MapRstnetLearner(clips, [], PAPER.with_changes(refresh=on), CPU) for on in (True, False)]
    seconds = np.zeros((STEPS, 2))
    for step, which in np.ndindex(seconds.shape):
        started = time.perf_counter()
        learners[which].step(torch.arange(BATCH), forcing=0.5)
        seconds[step, which] = time.perf_counter() - started
    on, off = np.median(seconds[1:], 0)
    report(f"A `paper` training step of {BATCH}", size, on, peer=AUTHORS, peer_value=2.1)
    report("Geometry refresh adds to it", size, 100 * (on / off - 1), "%", peer=AUTHORS, peer_value=130)


def one_model(size: str, given: Input, run: Path) -> None:
    name = run.name
    trained = farlane("train", given.release, "--model", name, "--preset", "compact", "--out", run)
    report(f"`farlane train`, {name}, `compact`", size, trained)
    whole = farlane("reconstruct", given.source, "--model", run, "--out", run.with_name(f"{name}-rows"))
    report(f"`farlane reconstruct`, {name}", size, whole)
    if given.copies == 1:
        release, model = open_release(given.release), Reconstructor(run)
        clips = [replace(clip, boxes=observed_rows(clip.boxes)) for clip in clips_in(release, release.splits)]
        with timed() as timing:
            tracks = sum(len(continue_clip(model, clip, model.horizon_s)[0].track_bounds()) - 1 for clip in clips)
        peer = {"peer": f"{AUTHORS}, at the paper's size", "peer_value": 16} if name == "map-rstnet" else {}
        report(f"Reconstructing alone, {name}", size, tracks / timing.seconds, "tracks/s", **peer)
        call = python("farlane.Reconstructor(given[1]).extend(*asked)", given.release, run, setup=_ONE_TRACK)
        report(f"`farlane.Reconstructor().extend()`, one track, {name}", size, call)


def flows(size: str, given: Input, runs: list[Path], out: Path) -> None:
    release = str(given.release)
    with running_up(out / "workspace") as up:
        training = flow(up, "train-model", release=release, preset="compact", out=str(out / "by-flow"))
        report("Flow `train-model`, perspective-net, `compact`", size, training)
        scoring = flow(up, "evaluate-models", release=release, runs=[*map(str, runs)], split="val", out=str(out / "by"))
        report("Flow `evaluate-models`, likewise", size, scoring)
        if given.copies == 1:
            copy = shutil.copytree(release, out / "grid/release")
            grid = flow(up, "train-grid", release=str(copy), seeds=[0], preset="tiny")
            report("Flow `train-grid`, four `tiny` variants", size, grid)


def main() -> None:
    for size, given, out in inputs("Models"):
        runs = [out / "perspective-net", out / "map-rstnet"]
        for run in runs:
            one_model(size, given, run)
        scoring = farlane("evaluate", given.release, *runs, "--split", "val", "--out", out / "report")
        report("`farlane evaluate`, both runs on `val`", size, scoring)
        flows(size, given, runs, out)
        if given.copies == 1:
            windows(size, open_release(given.release))
            refresh(size, open_release(given.release))


if __name__ == "__main__":
    main()
