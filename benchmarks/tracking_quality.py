"""How good the candidates are: by the reference scorer on real clips, and against exact truth on simulated ones."""

import json
import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from benchmarks.harness import needs, report, run, scratch
from benchmarks.simulated_scores import SimulatedScores
from farlane.demo.simulator import Scenario, Simulation
from farlane.pipeline.track_videos import track_videos
from farlane.pipeline.tracking.candidates import find_candidates
from farlane.pipeline.tracking.detections import Detector
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import Video
from farlane.storage.store import Store

_KINDS = [
    Scenario("straight"),
    Scenario("curved", vehicles_per_minute=45, caption="CAM 12"),
    Scenario("ramp", vehicles_per_minute=45, sign=True),
    Scenario("straight", vehicles_per_minute=60, shake_px=1.5),
    Scenario("curved", queue=True, sign=True),
    Scenario("ramp", vehicles_per_minute=60),
]
UNTUNED_SEEDS = range(41, 53)
"""Tune on lower ones."""


def real_scores(shared: Path, detector: Detector, out: Path) -> dict[str, float]:
    scores = {}
    for reference in (shared / "footage/labelled", shared / "footage/shrunk"):
        track_videos([reference], out, detector, file_format="mot")
        scores |= json.loads(run(sys.executable, shared / "tools/score_tracks.py", reference, out).output)
    return scores


def simulated_scores(detector: Detector, videos: Path, out: Path, seeds: range = UNTUNED_SEEDS) -> dict[str, float]:
    scores = SimulatedScores()
    for seed, kind in zip(seeds, cycle(_KINDS)):
        simulation, path = Simulation(replace(kind, view=seed, seed=seed, frames=750)), videos / f"{seed}.mp4"
        video = Video(path if path.exists() else simulation.write_video(path))
        scores.add(find_candidates(video, detector, Store(out)), simulation.truth)
    return scores.shares()


def main() -> None:
    shared = needs("FARLANE_SHARED")
    detector = YoloDetector(shared / "weights/yolo11n.pt")
    with scratch() as out:
        for name, score in real_scores(shared, detector, out).items():
            report(f"candidates: {name}", "real clips", score, "")
        for name, share in simulated_scores(detector, out, out).items():
            report(f"candidates: {name}", "simulated", 100 * share, "%")


if __name__ == "__main__":
    main()
