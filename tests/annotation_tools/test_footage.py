from concurrent.futures import ThreadPoolExecutor

import numpy as np

from farlane.annotation_tools.footage import Footage
from farlane.storage.tables import clips
from support.reviewing import TRAFFIC, add_recording, annotators, detected


def test_frames_in_any_order_from_many_threads_are_exact_and_the_cache_stays_bounded(workspace, recording):
    clip = add_recording(workspace, recording, [detected(TRAFFIC.truth)])
    limit = 40 * 352 * 288
    footage, numbers = Footage(workspace, limit), np.random.default_rng(0).integers(200, size=24).tolist()
    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(lambda number: footage.read(clip, number), numbers))
    assert all(np.array_equal(picture, recording.pictures[n]) for picture, n in zip(pictures, numbers, strict=True))
    assert np.array_equal(footage.glance(clip, [3, 90, 199]), [recording.pictures[n] for n in (3, 90, 199)])
    assert 0 < footage.cached_pixels <= limit


def test_a_missing_recording_is_named_and_its_tracks_can_still_be_decided(workspace, recording, tmp_path):
    add_recording(workspace, recording, [detected(TRAFFIC.truth)])
    with workspace.writing() as db:
        db.execute(clips.update().values(recording=str(tmp_path / "gone.mp4")))
    with annotators(workspace, 1) as (client,):
        track = client.next()
        assert "gone.mp4 is missing" in track["clip"]["problem"]
        assert client.edit(track, "accept")["state"] == "verified"


def test_a_clip_whose_vehicles_all_have_tracks_shows_no_uncovered_movement(workspace, recording):
    clip = add_recording(workspace, recording, [detected(TRAFFIC.truth)])
    with annotators(workspace, 1) as (client,):
        assert client.call("GET", f"/clips/{clip.id}/uncovered?first=0&count=250") == []
