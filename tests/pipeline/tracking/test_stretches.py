"""A long clip, with stretches shortened so that a minute of video has several."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane.pipeline.tracking import shot, stretches
from farlane.pipeline.tracking.candidates import find_candidates
from farlane.pipeline.tracking.footage import Span
from farlane.pipeline.tracking.stretches import Candidate, Stitcher
from farlane.pipeline.video import Video
from farlane.storage.boxes import Boxes, Origin, segments
from farlane.storage.store import Store
from farlane.storage.tracks import TrackNotes
from support.scripted import ScriptedDetector, candidates_of, film, receding

FRAMES = 1800


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    return film(tmp_path_factory.mktemp("road") / "road.mp4", FRAMES)


@pytest.fixture(scope="module")
def detector():
    """A car every two seconds, and one that crawls through the whole clip."""
    detector = ScriptedDetector().sees(range(FRAMES), lambda frame: receding(frame, -1.5, 0.03))
    for start in range(0, FRAMES - 150, 50):
        detector.sees(range(start, start + 150), lambda frame, start=start: receding(frame - start, start % 100 / 50))
    return detector


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr(stretches, "STRETCH_S", 20)
    monkeypatch.setattr(stretches, "OVERLAP_S", 10)


def test_stretches_give_the_same_vehicles_as_one_pass(road, detector, request):
    whole = candidates_of(road, detector).boxes
    request.getfixturevalue("short_stretches")
    stitched = candidates_of(road, detector).boxes
    assert len(whole.track_bounds()) - 1 == 34
    assert np.array_equal(whole.track_id, stitched.track_id) and np.array_equal(whole.frame, stitched.frame)
    assert np.abs(whole.ltwh - stitched.ltwh).max() < 1


@pytest.mark.usefixtures("short_stretches")
def test_a_run_that_stopped_tracks_only_the_stretches_that_were_unfinished(road, detector, tmp_path, monkeypatch):
    store, begun, track_shot = Store(tmp_path), [], shot.track_shot

    def stop_in_the_third(footage, spans, *rest):
        begun.append(spans[0].frames[0])
        if len(begun) == 3:
            raise KeyboardInterrupt
        return track_shot(footage, spans, *rest)

    undisturbed = candidates_of(road, detector)
    monkeypatch.setattr(shot, "track_shot", stop_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        find_candidates(Video(road), detector, store)
    resumed = find_candidates(Video(road), ScriptedDetector(), store)
    assert begun[0] < begun[1] < begun[2] == begun[3] < begun[4] and len(begun) == 5
    assert (resumed.boxes, resumed.notes) == (undisturbed.boxes, undisturbed.notes)


def test_progress_goes_on_while_vehicles_are_followed_so_that_a_clip_can_be_stopped_then(road, detector):
    told = []
    find_candidates(Video(road), detector, None, lambda what, done, total: told.append(done / total))
    assert told == sorted(told) and told[-1] == 1 and np.diff(told).max() < 0.2


@given(st.lists(st.integers(1, 70), min_size=1, max_size=4))
def test_stretches_cover_every_block_and_never_two_camera_positions(shot_lengths):
    shots = np.repeat(range(len(shot_lengths)), shot_lengths)
    spans = [Span(own, np.zeros(2), 13.0 * np.array([k, k + 1]), np.zeros((2, 2))) for k, own in enumerate(shots)]
    parts = [range(len(spans))[blocks] for blocks in stretches.stretches(spans)]
    assert set().union(*parts) == set(range(len(spans)))
    assert all(len(set(shots[part])) == 1 and len(part) * 13 < 2 * stretches.STRETCH_S for part in parts)


def piece(frames, lane=0, distant_from=1000, **notes):
    frames = np.array(frames)
    ltwh = [receding(frame, lane, 0.1) for frame in frames]
    boxes = Boxes.of(frames, frames / 25, ltwh, origin=Origin.DETECTED, label=frames >= distant_from)
    return Candidate(boxes, TrackNotes(**notes))


def test_pieces_of_one_vehicle_become_one_track_with_one_split_and_partners_follow():
    stitcher = Stitcher()
    stitcher.add([piece(range(100), distant_from=95)], 0)
    later = [piece(range(50, 60)), piece(range(62, 150), distant_from=140), piece(range(55, 150), 1, partners=[1, 2])]
    stitcher.add(later, 50)
    joined, neighbour = stitcher.finish()
    assert joined.boxes.frame.tolist() == list(range(150)) and len(segments(joined.boxes)[1]) == 10
    assert neighbour.notes.partners == [1] and set(neighbour.boxes.track_id) == {2}
