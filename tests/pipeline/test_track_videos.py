import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import farlane as public
from benchmarks import harness
from farlane.demo.simulator import Scenario, Simulation
from farlane.pipeline.finding import clip_names
from farlane.pipeline.track_videos import track_videos
from farlane.pipeline.tracking.detections import MotionDetector
from farlane.pipeline.video import Video
from support.recorders import record


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [
        Simulation(Scenario(seed=seed, frames=120)).write_video(folder / f"{name}.mp4")
        for seed, name in enumerate("ab")
    ]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/v/a.mp4", "/v/day/b.mp4"], ["a", "b"]),
        (["/v/mon/0800.mp4", "/v/tue/0800.mp4", "/v/tue/0900.mp4"], ["mon_0800", "tue_0800", "0900"]),
        (["/v/1/cam/a.mp4", "/v/2/cam/A.mp4"], ["1_cam_a", "2_cam_A"]),
        (["/v/a.mp4", "/v/a.avi"], ["a_mp4", "a_avi"]),
    ],
)
def test_folders_join_a_name_only_where_stems_collide(paths, names):
    assert clip_names([Path(path) for path in paths]) == names


@given(st.sets(st.lists(st.sampled_from(["a", "A", "b", "a_b"]), min_size=1, max_size=3).map("/".join), max_size=8))
def test_clip_names_never_collide(stems):
    assert len({name.casefold() for name in clip_names([Path(f"/{stem}.mp4") for stem in stems])}) == len(stems)


def test_case_13_a_clip_gives_the_same_tracks_alone_after_another_and_beside_it(clips, tmp_path):
    detector, (a, b) = MotionDetector(), clips
    for out, videos in (("alone", [b]), ("after", [a]), ("after", [b]), ("beside", [a, b])):
        track_videos(videos, tmp_path / out, detector, file_format="mot")
    (text,) = {(tmp_path / out / "b.txt").read_text() for out in ("alone", "after", "beside")}
    assert text.count("\n") > 200


def test_case_14_memory_hardly_grows_with_length(tmp_path):
    simulation = Simulation(Scenario(frames=300, vehicles_per_minute=15))
    record(
        tmp_path / "part.h264", range(300), gop=100, picture=lambda frame, _: simulation.picture(frame)[::2, ::2].copy()
    )
    peaks_mb = []
    for repeats in (10, 100):
        (tmp_path / "clip.h264").write_bytes((tmp_path / "part.h264").read_bytes() * repeats)
        done = harness.farlane("track", tmp_path / "clip.h264", "--detector", "motion", "--out", tmp_path / "out")
        assert f"Frames: {300 * repeats:,} " in done.output
        peaks_mb.append(done.peak_mb)
    assert peaks_mb[1] - peaks_mb[0] < 80


def test_the_command_writes_tracks_and_previews_and_goes_on_past_a_bad_file(farlane, clips, tmp_path):
    video = shutil.copy(clips[0], tmp_path / "高速 #1 100% [red].mp4")
    (tmp_path / "notes.mp4").write_text("not a video")
    done = farlane("track", tmp_path, "--detector", "motion", "--preview", "--out", tmp_path / "out", check=False)
    assert done.returncode == 1 and "notes.mp4" in done.stderr and video.stem in done.stdout
    table = pd.read_parquet(tmp_path / f"out/{video.stem}.parquet")
    boxes = public.track(video, public.TrackingOptions(detector="motion"))
    assert np.array_equal(table[["left", "top", "width", "height"]], boxes.ltwh) and len(boxes) > 200
    assert set(table["clip"]) == {video.stem} and {"origin", "label", "vehicle_class", "doubt", "reasons"} < set(table)
    assert sum(1 for _ in Video(tmp_path / f"out/{video.stem}.preview.mp4").frames()) == 120


def test_only_its_own_earlier_output_is_overwritten(clips, tmp_path):
    (tmp_path / "a.txt").write_text("somebody's labels")
    track_videos(clips[:1], tmp_path / "elsewhere", MotionDetector(), file_format="mot")
    track_videos(clips[1:], tmp_path, MotionDetector(), file_format="mot")
    renamed = shutil.copy(clips[0], tmp_path / "b.mp4")
    kept, replaced = track_videos([clips[0], renamed], tmp_path, MotionDetector(), file_format="mot")
    assert (kept.status, replaced.status) == ("failed", "tracked") and "a.txt was not written by Farlane" in kept.note
    assert (tmp_path / "a.txt").read_text() == "somebody's labels"
    assert (tmp_path / "b.txt").read_text() == (tmp_path / "elsewhere/a.txt").read_text()


def test_without_weights_nothing_switches_to_another_detector(farlane, clips, tmp_path):
    done = farlane("track", clips[0], "--weights", tmp_path / "none.pt", "--out", tmp_path / "out", check=False)
    assert done.returncode == 1 and "none.pt" in done.stderr and not (tmp_path / "out").exists()
