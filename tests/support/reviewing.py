"""Workspaces to review, a server on them, and ways to see what it stored."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from farlane.annotation_tools.access import Address
from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.server import serving
from farlane.demo.simulator import Scenario, Simulation
from farlane.pipeline.enqueue import enqueue
from farlane.pipeline.finding import Recording
from farlane.pipeline.tracking.candidates import Candidates
from farlane.pipeline.video import Video
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.clips import add_clip
from farlane.storage.tables import tracks
from farlane.storage.tracks import TrackNotes, read_boxes
from support.filled import add_tracks, receding

TRAFFIC = Simulation(Scenario("curved", frames=200, vehicles_per_minute=40, seed=1))


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Generated traffic, decoded once so that it has its index."""
    video = Video(TRAFFIC.write_video(tmp_path_factory.mktemp("footage") / "morning.mp4"))
    video.pictures = [frame.bgr() for frame in video.frames()]
    return video


def add_recording(workspace, video, parts, notes=None):
    boxes = Boxes.concat(parts).sorted()
    candidates = Candidates(boxes, notes or {}, TRAFFIC.background(), [], video.index, [])
    provenance = {"file": {"path": str(video.path)}}
    return enqueue(workspace, Recording(video.path, "bend", "morning"), video, candidates, "key", provenance).clip


def add_labels(workspace, parts, notes=None, scene="bridge", name="labels"):
    """A clip without video. Unless `notes` say otherwise, the queue goes by track id."""
    boxes = Boxes.concat(parts)
    by_id = {int(number): TrackNotes("car", 0.4 / number) for number in np.unique(boxes.track_id)}
    with workspace.writing() as db:
        clip = add_clip(db, scene, name, width_px=352, height_px=288, fps=25, frame_count=400)
        add_tracks(db, workspace.store, clip.id, boxes, by_id | (notes or {}))
    return clip


def vehicle(number, first=0, last=184, lane=None):
    """Part of a receding vehicle's track. Tracks with the same `lane` are of the same vehicle."""
    whole = receding(10 * (number if lane is None else lane)).with_columns(track_id=number)
    return whole[(whole.frame >= first) & (whole.frame <= last)]


def detected(boxes):
    return boxes.with_columns(origin=Origin.DETECTED)


def stored(workspace, number):
    """The row and the boxes of the one track with this id."""
    with workspace.reading() as db:
        row = db.execute(tracks.select().where(tracks.c.track_id == number)).one()
    return row, read_boxes(workspace.store, [row])


def served(workspace, start_export=lambda: "Started.", **address):
    return serving(workspace, Address(**{"port": 0} | address), start_export)


@contextmanager
def annotators(workspace, count=2):
    with served(workspace) as url:
        clients = [ReviewClient(url, name=f"annotator-{number + 1}") for number in range(count)]
        yield clients
        for client in clients:
            client.http.close()


@contextmanager
def running_review(workspace):
    command = [sys.executable, "-m", "farlane", "review", "--port", "0", "-w", workspace.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()
