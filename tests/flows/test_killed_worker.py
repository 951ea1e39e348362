"""The workers are killed in the middle of an ingest, an export and a training. Each is then run again."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from farlane.model.runs import CHECKPOINT, read_run
from farlane.pipeline.ingest import ingest_folder
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.storage.clips import list_clips
from farlane.storage.release import open_release
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace
from support.scenes import add_verified_scenes, write_clip
from support.services import running_up, wait_for


def freeze(up, run, when):
    """Stops a run's process at the moment when something can be seen of its work."""

    def find():
        for child in up.child("workers").children():
            with suppress(psutil.NoSuchProcess):
                if child.environ().get("PREFECT__FLOW_RUN_ID") == run.id:
                    return child
        return None

    process = wait_for(find)
    wait_for(when, pause_s=0.002)
    process.suspend()


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    home = tmp_path_factory.mktemp("killed")
    workspace = Workspace(home / "workspace", create=True)
    add_verified_scenes(workspace, count=3)
    write_clip(home / "videos/road/long.mp4", seed=1, frames=700)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FARLANE_CACHE", str(home / "cache"))
        with running_up(workspace.folder, cwd=home) as up:
            up.pause("gpu")
            handed_off = up.server.table(up.run("export-release", out="first", preset="tiny"), "hand-off")
            training, other = (up.server.read(row["run"]) for row in handed_off)
            up.server.set_state(other.id, "COMPLETED", "One model is enough for this test.")
            up.pause("gpu", False)
            freeze(up, training, Path(training.parameters["out"], CHECKPOINT).exists)
            export = up.server.start("export-release", out="second", train=False)
            freeze(up, export, lambda: list(home.glob("cache/exports/.partial-*/*")))
            ingest = up.server.start("ingest-videos", folder="videos", detector="motion")
            share = wait_for(lambda: up.runs("ingest-clips"))[0]
            freeze(up, share, lambda: list(workspace.folder.glob("detections/*/[0-9]*")))
            os.killpg(up.child("workers").pid, signal.SIGKILL)
            yield SimpleNamespace(
                up=up, home=home, workspace=workspace, ingest=ingest, export=export, training=training
            )


def again(up, flow, run):
    message = up.ended(run, "CRASHED").message
    assert "its worker was killed" in message and "Run it again" in message
    return up.run(flow, **run.parameters)


def partial_files(folder):
    return list(Path(folder).rglob(".partial-*"))


def clip_boxes(workspace, name):
    with workspace.reading() as db:
        [clip] = [clip for clip in list_clips(db) if clip.name == name]
        rows = db.execute(tracks.select().where(tracks.c.clip_id == clip.id))
        return read_boxes(workspace.store, rows).with_columns(clip_id=0)


def test_a_killed_export_left_no_release_and_is_finished_by_running_it_again(killed):
    assert not (killed.home / "second").exists()
    again(killed.up, "export-release", killed.export)
    assert open_release(killed.home / "second").content_hash == open_release(killed.home / "first").content_hash
    assert not partial_files(killed.home / "cache")


def test_a_killed_training_is_handed_off_again_and_goes_on_from_its_checkpoint(killed):
    from farlane.model.learner import checkpoint_record

    folder = Path(killed.training.parameters["out"])
    before = checkpoint_record(folder / CHECKPOINT).history
    assert "its worker was killed" in killed.up.ended(killed.training, "CRASHED").message
    killed.up.run("export-release", out="second", preset="tiny")
    assert killed.up.ended(killed.training).parameters["release"] == str(killed.home / "second")
    after = read_run(folder)
    assert before and after.history[: len(before)] == before
    assert after.release == str(killed.home / "first"), "a run that started afresh would name the second"
    assert not partial_files(folder)


def test_a_killed_ingest_resumes_near_where_it_stopped_with_each_tracklet_once(killed):
    with killed.workspace.reading() as db:
        assert "long" not in [clip.name for clip in list_clips(db)]
    stored = {path: path.stat().st_mtime_ns for path in killed.workspace.folder.glob("detections/*/[0-9]*")}
    again(killed.up, "ingest-videos", killed.ingest)
    now = {path: path.stat().st_mtime_ns for path in killed.workspace.folder.glob("detections/*/[0-9]*")}
    assert stored.items() < now.items() and not partial_files(killed.workspace.folder)
    undisturbed = Workspace(killed.home / "undisturbed", create=True)
    ingest_folder(undisturbed, killed.home / "videos", TrackingOptions(detector="motion"))
    assert clip_boxes(killed.workspace, "long") == clip_boxes(undisturbed, "long")
