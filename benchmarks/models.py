"""How fast the models are on LoRFT, beside the figures measured for the authors' code on the same two cores."""

import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks.harness import farlane, needs, report, scratch, timed
from benchmarks.reconstruction import lorft_release
from farlane.model.clips import clips_in, scenes_in
from farlane.model.map_rstnet.learning import BATCH, MapRstnetLearner
from farlane.model.map_rstnet.windows import prepare_windows
from farlane.model.options import TrainingOptions
from farlane.model.reconstruct_files import continue_clip
from farlane.model.reconstruction import Reconstructor
from farlane.model.traffic import observed_rows
from farlane.storage.release import Release

PAPER = TrainingOptions(model="map-rstnet", preset="paper")
CPU = torch.device("cpu")
AUTHORS = "The authors' code"
STEPS = 8


def windows(release: Release) -> None:
    with timed() as timing:
        prepared = prepare_windows(clips_in(release, release.splits), PAPER, CPU)
    size = f"{len(prepared.states) + prepared.dropped:,} windows"
    report("Prepare Map-RSTNet's windows", size, timing, peer=AUTHORS, peer_value=6000)


def refresh(release: Release) -> None:
    """Steps with and without it take turns, so that both meet the same machine."""
    clips = [next(clips_in(release, scenes_in(release, "train")))]
    learners = [MapRstnetLearner(clips, [], PAPER.with_changes(refresh=on), CPU) for on in (True, False)]
    seconds = np.zeros((STEPS, 2))
    for step, which in np.ndindex(seconds.shape):
        started = time.perf_counter()
        learners[which].step(torch.arange(BATCH), forcing=0.5)
        seconds[step, which] = time.perf_counter() - started
    on, off = np.median(seconds[1:], 0)
    report("A `paper` training step", f"{BATCH} windows", on, peer=AUTHORS, peer_value=2.1)
    report("Geometry refresh adds to it", f"{BATCH} windows", 100 * (on / off - 1), "%", peer=AUTHORS, peer_value=130)


def main() -> None:
    lorft = needs("FARLANE_LORFT")
    with scratch() as work:
        release = lorft_release(work)
        windows(release)
        refresh(release)
        clips = [replace(clip, boxes=observed_rows(clip.boxes)) for clip in clips_in(release, release.splits)]
        tracks = sum(len(clip.boxes.track_bounds()) - 1 for clip in clips)
        for name in ("perspective-net", "map-rstnet"):
            whole = farlane("train", release.folder, "--model", name, "--preset", "compact", "--out", work / name)
            report(f"`farlane train`, {name}, compact", "the train split", whole)
            model = Reconstructor(work / name)
            with timed() as timing:
                for clip in clips:
                    continue_clip(model, clip, model.horizon_s)
            size = f"{tracks:,} tracks"
            report(f"Reconstruct, {name}", size, tracks / timing.seconds, "tracks/s", peer=AUTHORS, peer_value=16)
            whole = farlane("reconstruct", lorft, "--model", work / name, "--out", work / f"{name}-rows")
            report(f"`farlane reconstruct`, {name}, files in and out", size, whole)
        runs = [work / "perspective-net", work / "map-rstnet"]
        whole = farlane("evaluate", release.folder, *runs, "--split", "val", "--out", work / "report")
        report("`farlane evaluate`, two runs", "the validation split", whole)


if __name__ == "__main__":
    main()
