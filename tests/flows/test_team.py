"""Several workers with no folder in common, on PostgreSQL and S3, behind Prefect's login. One of them is killed."""

import os
import signal

import httpx
import pytest

from farlane.annotation_tools.client import ReviewClient
from farlane.pipeline.ingest import ingest_folder
from farlane.pipeline.recordings import open_recording
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.storage.clips import list_clips
from farlane.storage.jobs import Batch
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace
from support.scenes import add_verified_scenes, write_clip
from support.services import running_up, wait_for
from support.team import environment, secrets_of, team_servers

PASSWORD = "a-long-password-for-prefect"


@pytest.fixture(scope="module")
def variables():
    with team_servers() as variables, environment(variables | {"PREFECT_API_AUTH_STRING": f"team:{PASSWORD}"}):
        yield variables


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module")
def up(variables, home):
    with running_up(home / "workspace", "--pool", "cpu", cwd=home) as up:
        yield up


def boxes_by_clip(workspace):
    with workspace.reading() as db:
        rows = {
            clip.name: db.execute(tracks.select().where(tracks.c.clip_id == clip.id)).all() for clip in list_clips(db)
        }
    return {name: read_boxes(workspace.store, own).with_columns(clip_id=0) for name, own in rows.items()}


def test_prefect_requires_its_login(up):
    for login in (None, ("team", "wrong")):
        assert httpx.post(f"{up.server.api_url}/flows/filter", auth=login, trust_env=False).status_code == 401


@pytest.mark.parametrize(
    ("changed", "advice"),
    [({"FARLANE_DATABASE_URL": ""}, "FARLANE_DATABASE_URL"), ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "its bucket exists")],
)
def test_a_worker_that_cannot_reach_the_workspace_does_not_start(up, tmp_path, farlane, changed, advice):
    env = up.env | {"PREFECT_API_URL": up.server.page_url} | changed
    done = farlane("worker", "--pool", "cpu", cwd=tmp_path, env=env, check=False, timeout=60)
    assert done.returncode == 1 and advice in done.stderr


def test_one_run_spreads_over_the_workers_and_outlives_one_of_them(up, home):
    for seed in range(4):
        write_clip(home / f"videos/road/{seed}.mp4", seed, frames=150)
    workspace = Workspace(up.folder)
    with up.worker(home / "second machine") as second:
        run = up.server.start("ingest-videos", folder="videos", detector="motion")
        wait_for(lambda: up.server.read(run.id).state == "RUNNING")
        up.child("workers").suspend()  # Or the first machine might finish them all.
        wait_for(lambda: list(home.glob("second machine/cache/downloads/*/*.mp4")), pause_s=0.01)
        os.killpg(second.pid, signal.SIGKILL)
        up.child("workers").resume()
        assert any(job.holder and not job.result for job in Batch(workspace, run.id).read())
        run = up.ended(run)
    assert [row["status"] for row in up.server.table(run, "ingested-clips")] == ["ingested"] * 4
    [lost] = [share for share in up.runs("ingest-clips") if share.state == "CRASHED"]
    assert "its worker was killed" in lost.message
    alone = Workspace(home / "alone", create=True, embedded=True)
    ingest_folder(alone, home / "videos", TrackingOptions(detector="motion"))
    assert boxes_by_clip(workspace) == boxes_by_clip(alone)


def test_a_second_ingest_skips_everything_without_a_worker(up):
    shares = len(up.runs("ingest-clips"))
    assert "4 skipped" in up.run("ingest-videos", folder="videos", detector="motion").message
    assert len(up.runs("ingest-clips")) == shares


def test_review_needs_no_folder_of_recordings(up, home):
    (home / "videos").rename(home / "gone")
    workspace = Workspace(up.folder)
    with workspace.reading() as db:
        video, index = open_recording(workspace, list_clips(db)[0])
    assert next(video.frames_from(0, index)).bgr().shape == (288, 352, 3)
    with ReviewClient(up.page_url, name="annotator-1") as client:
        assert client.edit(client.next(), "accept")["state"] == "verified"


def test_a_gpu_worker_needs_only_prefects_address_and_the_releases_url(up, home):
    workspace = Workspace(up.folder)
    add_verified_scenes(workspace, count=4)
    release = up.run("export-release", train=False).message.split()[-1]
    assert release.startswith("s3://")
    bare = {name: value for name, value in up.env.items() if not name.startswith("FARLANE_")}
    with up.worker(home / "gpu machine", "gpu", env=bare):
        up.run("train-model", release=release, preset="tiny")
        scores = up.server.table(up.run("evaluate-models", release=release), "scores")
    assert len(scores) == 3 + 1
    assert {"weights.safetensors", "report.html"} <= {key.split("/")[-1] for key in workspace.store.keys("")}
    assert not (home / "gpu machine/workspace").exists()


def test_no_secret_reaches_a_log_a_parameter_or_the_store(up, home, variables):
    store = Workspace(up.folder).store
    written = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    written += map(store.read_bytes, store.keys(""))
    assert (up.folder / "prefect/prefect.db").exists()
    for secret in (PASSWORD, *secrets_of(variables)):
        assert not any(secret.encode() in data for data in written)
