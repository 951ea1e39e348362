"""One `farlane up` on the embedded defaults. The tests share it, and run in this order."""

import os
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from farlane.annotation_tools.client import ReviewClient
from farlane.flows.control import PrefectDown, start_export
from farlane.storage.errors import FarlaneError
from farlane.storage.jobs import Batch
from farlane.storage.release import open_release
from farlane.storage.workspace import Workspace
from support.filled import all_rows
from support.scenes import add_verified_scenes, write_clip
from support.services import running_up, wait_for


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "recorder").mkdir()
    return home


@pytest.fixture(scope="module")
def up(home):
    with running_up(home / "workspace", "--watch", "recorder", "--every", 600, cwd=home) as up:
        yield up


def statuses(up, run):
    return {row["clip"]: row["status"] for row in up.server.table(run, "ingested-clips")}


def test_a_bad_clip_fails_the_run_after_the_others_have_finished(up, home):
    for seed in (1, 2):
        write_clip(home / f"my videos/625/{seed}.mp4", seed)
    (home / "my videos/625/0.mp4").write_text("no video")
    line = ["ingest-videos/default", "-p", "folder=my videos", "-p", "scene=625", "-p", "detector=motion", "--watch"]
    watched = up.prefect("deployment", "run", *line, check=False)
    assert watched.returncode and "625/0: " in watched.stdout + watched.stderr
    assert "Traceback" not in watched.stdout + watched.stderr
    assert statuses(up, up.runs("ingest-videos")[-1]) == {"0": "failed", "1": "ingested", "2": "ingested"}
    bars = up.server.request("POST", "/artifacts/filter", {"artifacts": {"type": {"any_": ["progress"]}}})
    assert 100 in [bar["data"] for bar in bars]


def test_the_schedule_takes_new_recordings_and_leaves_one_that_is_being_written(up, home):
    deployment = up.server.request("GET", "/deployments/name/ingest-videos/scheduled")
    assert [(each["active"], each["schedule"]["interval"]) for each in deployment["schedules"]] == [(True, 36000)]
    os.utime(write_clip(home / "recorder/a/whole.mp4", 3), (1e9, 1e9))
    (home / "recorder/a/growing.mp4").write_bytes((home / "recorder/a/whole.mp4").read_bytes()[:5000])
    body = {"parameters": {"detector": "motion"}}
    run = up.server.read(up.server.request("POST", f"/deployments/{deployment['id']}/create_flow_run", body)["id"])
    assert statuses(up, up.ended(run)) == {"whole": "ingested", "growing": "writing"}


def test_review_and_work_in_hand_go_on_while_the_server_is_down_and_it_comes_back(up, home):
    write_clip(home / "later/625/3.mp4", 4)
    workspace = Workspace(up.folder)
    run = up.server.start("ingest-videos", folder="later", detector="motion")
    wait_for(lambda: any(job.holder for job in Batch(workspace, run.id).read()), pause_s=0.01)
    up.process.send_signal(signal.SIGSTOP)  # Holds back the restart.
    up.child("server").kill()
    wait_for(lambda: "3" in [row.name for row in all_rows(workspace)["clips"]])
    with pytest.raises(PrefectDown, match="farlane up"):
        start_export(workspace)
    up.process.send_signal(signal.SIGCONT)
    with ReviewClient(up.page_url, name="annotator-1") as client:
        assert client.edit(client.next(), "accept")["state"] == "verified"
    wait_for(up.server.answers)
    assert "server stopped, and is started again" in up.log.read_text()
    assert "1 ingested" in up.ended(run).message


def test_with_no_usable_track_the_buttons_export_trains_nothing_and_says_why(up):
    assert up.server.page_url in start_export(Workspace(up.folder))
    run = up.ended(up.runs("export-release")[0])
    assert "60 observed and 125 distant frames" in run.message and not up.runs("train-model")
    assert len(open_release(next((up.folder / "releases").iterdir())).tracks) == 1


def test_an_export_refuses_a_split_file_that_names_no_scene(up, home):
    (home / "split.csv").write_text("scene,split\n")
    assert "puts no scene" in up.run("export-release", "FAILED", split="split.csv").message


def test_two_exports_at_once_give_one_release_and_one_training_of_each_model(up, home):
    add_verified_scenes(Workspace(up.folder), count=5)
    up.pause("gpu")
    exports = [up.server.start("export-release", out="v1", preset="tiny") for _ in range(2)]
    first, second = (up.server.table(up.ended(run), "hand-off") for run in exports)
    assert first == second and [path.name for path in home.glob("*v1*")] == ["v1"]
    trainings = up.runs("train-model")
    assert sorted(run.parameters["model"] for run in trainings) == ["map-rstnet", "perspective-net"]
    assert {run.parameters["release"] for run in trainings} == {str(home / "v1")}
    for run in trainings:
        up.server.set_state(run.id, "CANCELLED", "The demo's test lets them train.")
    up.pause("gpu", False)


def test_an_evaluation_that_finds_no_run_says_so(up):
    assert "no finished run" in up.run("evaluate-models", "FAILED", release="v1").message


def test_a_grid_trains_each_variant_and_scores_them_together(up):
    run = up.run("train-grid", release="v1", seeds=[1], preset="tiny", split="test")
    assert [row["state"] for row in up.server.table(run, "grid")] == ["completed"] * 4
    assert Path(run.message.partition("The report is at ")[2]).exists()
    assert len(up.server.table(up.runs("evaluate-models")[0], "scores")) == 3 + 4


@pytest.mark.parametrize("header", [{"Origin": "http://example.org"}, {"Origin": "null"}, {"Host": "example.org"}])
def test_a_foreign_page_cannot_drive_prefect(up, header):
    reply = httpx.post(f"{up.server.api_url}/flows/", content='{"name": "foreign"}', headers=header, trust_env=False)
    assert reply.status_code == 403
    assert "foreign" not in [flow["name"] for flow in up.server.request("POST", "/flows/filter", {})]


def test_a_foreign_page_cannot_open_prefects_event_stream(up):
    url = up.server.api_url.replace("http", "ws") + "/events/in"
    with connect(url, origin=up.server.page_url, subprotocols=["prefect"], proxy=None):
        pass
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin="http://example.org", subprotocols=["prefect"], proxy=None)


def test_nothing_reports_usage(up):
    assert up.server.request("GET", "/admin/settings")["server"]["analytics_enabled"] is False
    assert up.child("workers").environ()["DO_NOT_TRACK"] == "1"
    assert "connect-src 'self'" in httpx.get(up.server.page_url, trust_env=False).headers["content-security-policy"]


def test_a_url_with_a_key_never_becomes_a_parameter(up):
    with pytest.raises(FarlaneError, match="Validation failed"):
        up.server.start("train-model", release="s3://key:hush@bucket/release")
    assert "hush" not in repr(up.runs("train-model"))


def test_doctor_finds_the_workers_and_names_the_fix_for_the_weights(up, farlane):
    done = farlane("doctor", "-w", up.folder, check=False)
    verdicts = {line.split()[1]: line.split()[0] for line in done.stdout.splitlines()}
    assert verdicts == dict.fromkeys(["libraries", "device", "database", "store", "recordings", "workers"], "ok")
    assert done.returncode and "FAIL  weights" in done.stderr and "Put the file" in done.stderr


def test_a_second_up_is_refused(up, farlane):
    assert "running already" in farlane("up", "--port", 0, "-w", up.folder, check=False).stderr


def test_all_listens_on_loopback_and_stops_cleanly(up):
    processes = [psutil.Process(up.process.pid), *psutil.Process(up.process.pid).children(recursive=True)]
    listening = {c.laddr.ip for each in processes for c in each.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    up.process.terminate()
    assert up.process.wait(60) == 0 and not any(process.is_running() for process in processes)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(up.server.api_url).port))
    with pytest.raises(PrefectDown, match="not running"):
        start_export(Workspace(up.folder))


def test_beyond_loopback_prefect_does_not_start_without_a_login(tmp_path, farlane):
    done = farlane("up", "--port", 0, "--prefect-host", "0.0.0.0", "-w", tmp_path, check=False, timeout=60)
    assert done.returncode and "PREFECT_API_AUTH_STRING" in done.stderr
