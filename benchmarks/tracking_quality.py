"""How good the candidates are: by the reference scorer on real clips, and against exact truth on simulated ones."""

import json
import sys
from pathlib import Path

from benchmarks.harness import needs, report, run, scratch
from benchmarks.simulated_scores import SimulatedScores
from farlane.demo.simulator import Scenario, Simulation
from farlane.pipeline.track_videos import track_videos
from farlane.pipeline.tracking.candidates import find_candidates
from farlane.pipeline.tracking.detections import Detector
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import Video
from farlane.storage.files import Store

SCENARIOS = [
    Scenario("straight", view=11, seed=11, frames=750),
    Scenario("curved", view=12, seed=12, frames=750, vehicles_per_minute=45, caption="CAM 12"),
    Scenario("ramp", view=13, seed=13, frames=750, vehicles_per_minute=45, sign=True),
    Scenario("straight", view=14, seed=14, frames=750, vehicles_per_minute=60, shake_px=1.5),
    Scenario("curved", view=15, seed=15, frames=750, queue=True, sign=True),
    Scenario("ramp", view=16, seed=16, frames=750, vehicles_per_minute=60),
]


def real_scores(shared: Path, detector: Detector, out: Path) -> dict[str, float]:
    scores = {}
    for reference in (shared / "footage/labelled", shared / "footage/shrunk"):
        track_videos([reference], out, detector, file_format="mot")
        scores |= json.loads(run(sys.executable, shared / "tools/score_tracks.py", reference, out).output)
    return scores


def simulated_scores(detector: Detector, videos: Path, out: Path) -> dict[str, float]:
    scores = SimulatedScores()
    for number, scenario in enumerate(SCENARIOS):
        simulation, path = Simulation(scenario), videos / f"{number}.mp4"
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
