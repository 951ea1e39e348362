"""The real network, and the figures that the candidates must keep."""

import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from benchmarks.tracking_quality import UNTUNED_SEEDS, real_scores, simulated_scores
from farlane import FarlaneError
from farlane.pipeline.track_videos import track_videos
from farlane.pipeline.tracking.footage import Footage
from farlane.pipeline.tracking.geometry import overlap
from farlane.pipeline.tracking.network import TorchNetwork
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import Video

WATCHED = """
import sys
sys.addaudithook(lambda event, args: event in ("socket.connect", "socket.getaddrinfo") and print("NETWORK", args))
sys.addaudithook(lambda event, args: event == "subprocess.Popen" and "install" in str(args[1]) and print("INSTALL"))
from farlane.cli import main
main()
"""


@pytest.fixture(scope="module")
def weights(shared):
    return shared / "weights/yolo11n.pt"


@pytest.fixture(scope="module")
def detector(weights):
    return YoloDetector(weights)


@pytest.fixture(scope="module")
def clip(shared):
    return shared / "footage/highway/a40/old_oak_road.mp4"


def test_scores_on_real_clips(shared, detector, tmp_path):
    scores = real_scores(shared, detector, tmp_path)
    assert scores["idf1"] >= 0.82
    assert scores["far_recall"] >= 0.80 and scores["near_recall"] >= 0.92
    assert scores["stray"] <= 0.06 and scores["tracks_per_vehicle"] <= 1.15


def test_scores_on_simulated_scenes(detector, tmp_path):
    shares = simulated_scores(detector, tmp_path, tmp_path, UNTUNED_SEEDS[:6])
    assert shares["candidates that are real"] >= 0.95 and shares["vehicles with a candidate"] >= 0.95
    assert shares["followed rows on no vehicle"] <= 0.03
    assert shares["of those, in the queue's first 30%"] >= 0.8


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))],
)
def test_batched_pytorch_finds_the_same_boxes_as_openvino(weights, clip, monkeypatch, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    (block,) = Footage(Video(clip)).read()
    compiled = YoloDetector(weights).detect(block)
    monkeypatch.setattr("farlane.pipeline.tracking.network.open_network", lambda *_: TorchNetwork(weights, device))
    batched = YoloDetector(weights).detect(block)
    sure = compiled[compiled.score > 0.5]
    alike = overlap(sure.ltwh[:, None], batched.ltwh) * (sure.frame[:, None] == batched.frame)
    assert len(sure) > 100 and np.median(alike.max(1)) > 0.95 and (alike.max(1) > 0.7).mean() > 0.98


def test_stored_detections_are_tracked_again_without_the_network(detector, weights, clip, tmp_path, monkeypatch):
    track_videos([clip], tmp_path, detector, file_format="mot")
    first = (tmp_path / "old_oak_road.txt").read_text()
    monkeypatch.setattr(YoloDetector, "load", lambda _: pytest.fail("the network was loaded"))
    track_videos([clip], tmp_path, YoloDetector(weights), file_format="mot")
    assert (tmp_path / "old_oak_road.txt").read_text() == first != ""


def test_a_first_run_reaches_for_no_network_and_installs_nothing(weights, clip, tmp_path):
    command = [sys.executable, "-c", WATCHED, "track", clip, "--weights", weights, "--out", tmp_path / "out"]
    fresh = os.environ | {"FARLANE_CACHE": str(tmp_path / "cache"), "HOME": str(tmp_path), "CI": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=fresh, check=True)
    assert "1 tracked" in done.stdout and "NETWORK" not in done.stdout and "INSTALL" not in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("names", "classes"), [(["person", "Car", "van"], ["car", "van"]), (["cat", "dog", "owl"], None)]
)
def test_a_checkpoint_as_ultralytics_trains_it_is_cut_down_to_its_vehicles(tmp_path, names, classes):
    from ultralytics.nn.tasks import DetectionModel  # Only now that Farlane has switched it offline.

    model = DetectionModel("yolo11n.yaml", nc=len(names), verbose=False)
    model.names = dict(enumerate(names))
    torch.save({"model": model.half(), "train_args": {"task": "detect"}}, tmp_path / "own.pt")
    with nullcontext() if classes else pytest.raises(FarlaneError, match="no vehicle class"):
        network, _ = YoloDetector(tmp_path / "own.pt").load()
        edges, logits = network(np.zeros((1, 288, 384, 3), np.uint8))
        assert network.classes == classes and (edges.shape, logits.shape) == ((1, 4, 16, 2268), (1, 2, 2268))


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_checkpoint_that_would_run_code_is_refused(tmp_path):
    torch.save({"model": Marks(tmp_path / "ran")}, tmp_path / "weights.pt")
    with pytest.raises(FarlaneError, match="loaded safely"):
        YoloDetector(tmp_path / "weights.pt").load()
    assert not (tmp_path / "ran").exists()
