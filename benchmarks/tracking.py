"""The speed of `farlane track` and `farlane ingest` beside Ultralytics' OpenVINO path, on the same real clips."""

import sys
from pathlib import Path

from benchmarks.harness import farlane, needs, report, run, scratch, timed
from farlane import TrackingOptions, track
from farlane.pipeline.finding import find_videos
from farlane.pipeline.track_videos import track_videos
from farlane.pipeline.tracking.yolo import YoloDetector

PEER = "Ultralytics OpenVINO"


def main() -> None:
    shared = needs("FARLANE_SHARED")
    folder, weights = shared / "footage/highway", shared / "weights/yolo11n.pt"
    videos = find_videos(folder)
    size = f"{len(videos)} clips"
    with scratch() as out:
        fps = _rate_without_loading(videos, weights, out)
        peer = run(sys.executable, shared / "tools/stock_tracker.py", *videos, "--out", out / "peer", "--openvino")
        report("track, loading left out", size, fps, "fps", peer=PEER, peer_value=float(peer.output.split()[-2]))

        command = "track", *videos, "--weights", weights, "--format", "mot", "--out", out / "command"
        report("farlane track", size, farlane(*command), peer=f"{PEER}, with its export", peer_value=peer.seconds)
        report("farlane track, from stored detections", size, farlane(*command))
        one = "track", videos[0], "--weights", weights
        report("farlane track", "1 clip", farlane(*one, "--out", out / "one"))
        report("farlane track --preview", "1 clip", farlane(*one, "--out", out / "preview", "--preview"))
        ingest = "ingest", folder, "--weights", weights, "--workspace", out / "workspace"
        report("farlane ingest", size, farlane(*ingest))
        report("farlane ingest, nothing new", size, farlane(*ingest))
    with timed() as timing:
        track(videos[0], TrackingOptions(weights=weights))
    report("farlane.track()", "1 clip", timing)


def _rate_without_loading(videos: list[Path], weights: Path, out: Path) -> float:
    """All that the command does once its network is loaded, from opening the videos to writing the tracks."""
    detector = YoloDetector(weights)
    track_videos(videos[:1], out / "warm", detector)
    with timed() as timing:
        results = track_videos(videos, out / "timed", detector, file_format="mot")
    return sum(result.frames for result in results) / timing.seconds


if __name__ == "__main__":
    main()
