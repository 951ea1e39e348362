"""Faults that need no Prefect server: a command and its flow call the same function."""

import resource
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest

from farlane.annotation_tools.access import Address
from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.server import serving
from farlane.flows.control import start_export
from farlane.pipeline.exchange.export import export_release
from farlane.pipeline.ingest import ingest_folder
from farlane.pipeline.tracking import candidates
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.storage.errors import FarlaneError
from farlane.storage.release import open_release
from farlane.storage.tables import State
from farlane.storage.workspace import Workspace
from support.filled import add_filled_clip, all_boxes, all_rows, receding
from support.scenes import add_verified_scenes, write_clip

MOTION = TrackingOptions(detector="motion")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    write_clip(folder / "road/1.mp4", seed=1)
    return folder


@pytest.fixture(scope="module")
def expected(videos, tmp_path_factory):
    undisturbed = Workspace(tmp_path_factory.mktemp("undisturbed"), create=True)
    ingest_folder(undisturbed, videos, MOTION)
    assert len(all_boxes(undisturbed))
    return all_boxes(undisturbed)


@pytest.fixture
def annotator(any_workspace):
    with (
        serving(any_workspace, Address(port=0), partial(start_export, any_workspace)) as url,
        ReviewClient(url, name="annotator-1") as client,
    ):
        yield client


def with_room_for(size_bytes):
    """The kernel refuses a write past this size as it refuses one to a full disk, and needs no root to do so."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, size_bytes)), "check": False}


def assert_told_plainly(done, folder):
    assert done.returncode == 1 and "room" in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert not list(folder.rglob(".partial-*"))


def test_a_full_disk_stops_an_ingest_plainly_and_running_it_again_finishes_it(workspace, videos, expected, farlane):
    command = ["ingest", videos, "--detector", "motion", "-w", workspace.folder]
    assert_told_plainly(farlane(*command, **with_room_for(40_000)), workspace.folder)
    assert not all_rows(workspace)["clips"]
    ingest_folder(workspace, videos, MOTION)
    assert all_boxes(workspace) == expected


@pytest.mark.parametrize("command", [["export", "--out"], ["backup"]])
def test_a_full_disk_leaves_no_part_of_a_release_or_backup(workspace, tmp_path, farlane, command):
    add_verified_scenes(workspace, count=1)
    arguments = [*command, tmp_path / "out", "-w", workspace.folder]
    assert_told_plainly(farlane(*arguments, **with_room_for(40_000)), tmp_path)
    assert not (tmp_path / "out").exists()
    farlane(*arguments)


def test_the_same_ingest_twice_at_once_adds_each_tracklet_once(any_workspace, videos, expected):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: ingest_folder(Workspace(any_workspace.folder), videos, MOTION), range(2)))
    assert sorted(result.status for [result] in runs) == ["ingested", "skipped"]
    assert all_boxes(any_workspace) == expected


def test_an_ingest_with_other_settings_leaves_reviewed_work_as_it_is(any_workspace, annotator, videos, monkeypatch):
    ingest_folder(any_workspace, videos, MOTION)
    reviewed = [annotator.edit(annotator.next(), decision) for decision in ("accept", "reject")]
    monkeypatch.setattr(candidates, "DETECTION_REVISION", -1)
    assert [result.status for result in ingest_folder(any_workspace, videos, MOTION)] == ["ingested"]
    assert [annotator.track(track["id"])["boxes"] for track in reviewed] == [track["boxes"] for track in reviewed]
    states = [row.state for row in all_rows(any_workspace)["tracks"]]
    assert states.count(State.VERIFIED) == states.count(State.REJECTED) == 1
    assert states.count(State.CANDIDATE) == states.count(State.REMOVED)


def test_an_export_while_people_edit_is_of_one_moment_and_loses_no_edit(any_workspace, annotator):
    for name in "abcdef":
        add_filled_clip(any_workspace, name, "1", [receding(ord(name))])
    waiting = add_filled_clip(any_workspace, "f", "2", [receding(1)], State.CANDIDATE)
    edited = Event()

    def edit_meanwhile(*_):
        if not edited.is_set():
            edited.set()
            annotator.edit(annotator.track(6), "trim", first=0, last=99)
            annotator.edit(annotator.next(clip_id=waiting.id), "accept")

    during = open_release(export_release(any_workspace, progress=edit_meanwhile).location)
    after = open_release(export_release(any_workspace).location)
    assert edited.is_set()
    assert list(during.tracks.track_id) == list(map(ord, "abcdef")) and set(during.tracks.box_count) == {185}
    assert list(after.tracks.track_id) == [*map(ord, "abcde"), 1]


def test_without_prefect_the_export_button_says_what_to_start(any_workspace, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    with pytest.raises(FarlaneError, match="farlane up"):
        start_export(any_workspace)
