import os
import shutil
import threading
import time

import cv2
import numpy as np
import pytest

from farlane import FarlaneError, TrackingOptions, ingest_folder
from farlane.demo.simulator import Scenario, Simulation
from farlane.pipeline import ingest
from farlane.pipeline.finding import find_recordings
from farlane.pipeline.recordings import open_recording
from farlane.storage.clips import add_clip, list_clips
from farlane.storage.tables import State, tracks
from farlane.storage.tracks import read_boxes

MOTION = TrackingOptions(detector="motion")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    scenarios = [Scenario(seed=1, frames=100), Scenario(seed=2, frames=100), Scenario(frames=30, vehicles_per_minute=0)]
    return [Simulation(scenario).write_video(folder / f"{number}.mp4") for number, scenario in enumerate(scenarios)]


def place(video, path, modified_at=1e9):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(video, path)
    os.utime(path, (modified_at, modified_at))


def outcomes(results):
    return {(result.scene, result.clip): result.status for result in results}


def track_rows(workspace):
    with workspace.reading() as db:
        return db.execute(tracks.select().order_by(tracks.c.id)).all()


def test_cases_8_and_9_odd_names_twins_copies_and_bad_files(workspace, videos, tmp_path):
    folder = tmp_path / "in"
    place(videos[0], folder / "成都 #1/mon/100%.mp4")
    place(videos[1], folder / "成都 #1/tue/100%.mp4")
    place(videos[0], folder / "成都 #2/again.mp4")
    place(videos[2], folder / "quiet.mp4")
    (folder / "empty.mp4").touch()
    (folder / "text.mp4").write_text("no video")
    results = ingest_folder(workspace, folder, MOTION)
    assert outcomes(results) == {
        ("成都 #1", "mon_100%"): "ingested",
        ("成都 #1", "tue_100%"): "ingested",
        ("成都 #2", "again"): "copy",
        ("in", "quiet"): "ingested",
        ("in", "empty"): "failed",
        ("in", "text"): "failed",
    }
    assert sum(result.tracklets for result in results) == len(track_rows(workspace)) > 4
    assert all(f"{result.clip}.mp4" in result.note for result in results if result.status == "failed")


def test_a_folder_of_pictures_is_a_scene_like_a_folder_of_videos(tmp_path):
    for folder in ("a", "b/img1", "c/monday"):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(5):
            cv2.imwrite(str(tmp_path / folder / f"{number}.png"), np.zeros((8, 8, 3), np.uint8))
    found = [(one.scene, one.name) for one in find_recordings(tmp_path)]
    assert found == [("a", "a"), ("b", "b"), ("c", "monday")]


def test_a_second_ingest_skips_and_a_moved_recording_is_found_again(workspace, videos, tmp_path):
    place(videos[0], tmp_path / "old/cam/a.mp4")
    ingest_folder(workspace, tmp_path / "old", MOTION)
    before = track_rows(workspace)
    assert outcomes(ingest_folder(workspace, tmp_path / "old", MOTION)) == {("cam", "a"): "skipped"}
    (tmp_path / "old").rename(tmp_path / "new")
    with workspace.reading() as db, pytest.raises(FarlaneError, match=r"old/cam/a\.mp4 is missing"):
        open_recording(workspace, *list_clips(db))
    assert outcomes(ingest_folder(workspace, tmp_path / "new", MOTION)) == {("cam", "a"): "skipped"}
    with workspace.reading() as db:
        assert open_recording(workspace, *list_clips(db))[0].path == tmp_path / "new/cam/a.mp4"
    assert track_rows(workspace) == before


def test_a_map_is_proposed_after_a_killed_ingest_but_not_again_for_nothing(workspace, videos, tmp_path, monkeypatch):
    proposed = []

    def killed_the_second_time(_, scene):
        proposed.append(scene)
        if len(proposed) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(ingest, "refresh_proposal", killed_the_second_time)
    place(videos[0], tmp_path / "in/cam/a.mp4")
    ingest_folder(workspace, tmp_path / "in", MOTION)
    place(videos[1], tmp_path / "in/cam/b.mp4")
    with pytest.raises(KeyboardInterrupt):
        ingest_folder(workspace, tmp_path / "in", MOTION)
    for _ in range(2):
        ingest_folder(workspace, tmp_path / "in", MOTION)
        assert proposed == ["cam"] * 3


def test_other_settings_replace_untouched_candidates_and_leave_reviewed_work(workspace, videos, tmp_path, monkeypatch):
    place(videos[0], tmp_path / "in/cam/a.mp4")
    (first,) = ingest_folder(workspace, tmp_path / "in", MOTION)
    with workspace.writing() as db:
        for track_id, state in ((1, State.VERIFIED), (2, State.REJECTED)):
            db.execute(tracks.update().where(tracks.c.track_id == track_id).values(state=state, version=1))
    reviewed = track_rows(workspace)[:2]
    boxes = read_boxes(workspace.store, reviewed)
    monkeypatch.setattr(ingest, "TRACKING_REVISION", "other")
    (second,) = ingest_folder(workspace, tmp_path / "in", MOTION)
    rows = track_rows(workspace)
    assert rows[:2] == reviewed and read_boxes(workspace.store, rows[:2]) == boxes
    assert second.tracklets == first.tracklets - 2
    assert [row.state for row in rows[2:]] == [State.REMOVED] * second.tracklets + [State.CANDIDATE] * second.tracklets
    assert len({row.track_id for row in rows}) == len(rows)


@pytest.mark.parametrize(("reviewed", "names"), [(False, ["a"]), (True, ["a", "cam_a"])])
def test_a_file_that_was_overwritten_takes_over_its_clip_unless_reviewed(workspace, videos, tmp_path, reviewed, names):
    place(videos[0], tmp_path / "in/cam/a.mp4")
    ingest_folder(workspace, tmp_path / "in", MOTION)
    with workspace.writing() as db:
        db.execute(tracks.update().values(version=int(reviewed)))
    place(videos[1], tmp_path / "in/cam/a.mp4", 2e9)
    ingest_folder(workspace, tmp_path / "in", MOTION)
    with workspace.reading() as db:
        assert [clip.name for clip in list_clips(db)] == names


def test_a_video_meets_its_labels_in_another_view_of_its_camera(workspace, videos, tmp_path):
    with workspace.writing() as db:
        for scene in ("cam (view 2)", "other"):
            add_clip(db, scene, "a", width_px=352, height_px=288, fps=25, frame_count=100)
    place(videos[0], tmp_path / "in/cam/a.mp4")
    assert outcomes(ingest_folder(workspace, tmp_path / "in", MOTION)) == {("cam (view 2)", "a"): "ingested"}


def test_a_file_that_is_being_written_is_left_alone(workspace, videos, tmp_path):
    path, stop = tmp_path / "in/a.mp4", threading.Event()
    place(videos[0], path, time.time())

    def keep_writing():
        with path.open("ab", buffering=0) as file:
            while not stop.wait(0.05):
                file.write(b"\0")

    threading.Thread(target=keep_writing).start()
    try:
        assert outcomes(ingest_folder(workspace, path.parent, MOTION)) == {("in", "a"): "writing"}
    finally:
        stop.set()
    assert track_rows(workspace) == []


def test_the_command_ingests_into_one_scene_with_previews(farlane, videos, tmp_path):
    place(videos[0], tmp_path / "in/x/a.mp4")
    done = farlane("ingest", "in", "--scene", "M4 west", "--detector", "motion", "--preview", cwd=tmp_path)
    assert "1 ingested" in done.stdout and "Next: farlane review" in done.stdout
    assert (tmp_path / "workspace/previews/M4 west/a.preview.mp4").exists()


def test_a_folder_without_videos_makes_no_workspace(farlane, tmp_path):
    done = farlane("ingest", ".", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "no video under" in done.stderr and not list(tmp_path.iterdir())
