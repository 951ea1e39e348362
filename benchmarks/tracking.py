"""Tracking and decoding through each interface, beside Ultralytics' OpenVINO path, on the same real clips."""

import sys
from collections.abc import Callable
from pathlib import Path

import av
import cv2

from benchmarks.flow_timing import flow
from benchmarks.harness import farlane, needs, python, report, run, scratch, section, timed
from farlane.pipeline.finding import find_videos
from farlane.pipeline.track_videos import track_videos
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import Video
from tests.support.services import running_up

PEER = "Ultralytics on OpenVINO"


def main() -> None:
    shared = needs("FARLANE_SHARED")
    videos = find_videos(shared / "footage/highway")
    sizes = {"1 clip of 10 s": videos[0], f"{len(videos)} clips of 10 s": shared / "footage/highway"}
    section("Short clips", *sizes)
    for size, source in sizes.items():
        with scratch() as out:
            tracking(shared, source, size, out)
    decoding(videos, size)


def tracking(shared: Path, source: Path, size: str, out: Path) -> None:
    videos, weights = find_videos(source) if source.is_dir() else [source], shared / "weights/yolo11n.pt"
    fps = _rate_without_loading(videos, weights, out)
    peer = run(sys.executable, shared / "tools/stock_tracker.py", *videos, "--out", out / "peer", "--openvino")
    report("Tracking, loading left out", size, fps, "fps", peer=PEER, peer_value=float(peer.output.split()[-2]))
    track = "track", source, "--weights", weights, "--out"
    whole = {"peer": f"{PEER}, with its export", "peer_value": peer.seconds}
    report("`farlane track`", size, farlane(*track, out / "tracks"), **whole)
    report("`farlane track`, from stored detections", size, farlane(*track, out / "tracks"))
    report("`farlane track --preview`", size, farlane(*track, out / "previews", "--preview"))
    options = "farlane.TrackingOptions(weights=given[0])"
    each = python(f"[farlane.track(video, {options}) for video in given[1:]]", weights, *videos)
    report("`farlane.track()`, a clip at a time", size, each)
    ingest = "ingest", source, "--weights", weights, "-w", out / "by-command"
    report("`farlane ingest`", size, farlane(*ingest))
    report("`farlane ingest`, nothing new", size, farlane(*ingest))
    call = python(f"farlane.ingest_folder(*given[1:], {options})", weights, out / "by-call", source)
    report("`farlane.ingest_folder()`", size, call)
    with running_up(out / "by-flow") as up:
        report("Flow `ingest-videos`", size, flow(up, "ingest-videos", folder=str(source), weights=str(weights)))


def _rate_without_loading(videos: list[Path], weights: Path, out: Path) -> float:
    """All that the command does once its network is loaded, from opening the videos to writing the tracks."""
    detector = YoloDetector(weights)
    track_videos(videos[:1], out / "warm", detector)
    with timed() as timing:
        results = track_videos(videos, out / "timed", detector, file_format="mot")
    return sum(result.frames for result in results) / timing.seconds


def decoding(paths: list[Path], size: str) -> None:
    def rate(count: Callable[[Path], int]) -> float:
        with timed() as timing:
            frames = sum(map(count, paths))
        return frames / timing.seconds

    frames = rate(lambda path: sum(1 for _ in Video(path).frames()))
    report("Decoding, one thread", size, frames, "fps", peer="PyAV", peer_value=rate(_pyav))
    pictures = rate(lambda path: sum(frame.bgr().ndim == 3 for frame in Video(path).frames()))
    report("Decoding to BGR pictures", size, pictures, "fps", peer="OpenCV", peer_value=rate(_opencv))


def _pyav(path: Path) -> int:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def _opencv(path: Path) -> int:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    return sum(1 for _ in iter(lambda: capture.read()[0], False))


if __name__ == "__main__":
    main()
