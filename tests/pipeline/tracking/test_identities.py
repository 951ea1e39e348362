"""Which boxes become which tracks, with a scripted detector over an empty picture."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farlane.storage.boxes import Label, Origin, segments
from support.scripted import ScriptedDetector, candidates_of, film, receding

FRAMES = 300


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    return film(tmp_path_factory.mktemp("road") / "road.mp4", FRAMES)


def spans(candidates):
    return [(int(track.frame[0]), int(track.frame[-1])) for track in candidates.boxes.tracks()]


def traffic():
    """Six cars that pass one after another in two lanes, which shows where the road is."""
    detector = ScriptedDetector()
    for start in range(0, 180, 30):
        detector.sees(range(start, FRAMES), lambda frame, start=start: receding(frame - start, start % 60 / 30, 0.6))
    return detector


def test_case_10_a_falling_score_does_not_break_the_track(road):
    detector = ScriptedDetector().sees(range(141), receding, lambda frame: 0.15 if 50 <= frame < 80 else 0.8)
    assert spans(candidates_of(road, detector)) == [(0, 140)]


@settings(max_examples=10)
@given(st.integers(0, 2**31))
def test_case_11_a_faint_trembling_dot_is_one_candidate(road, seed):
    jitter = np.random.default_rng(seed).uniform(-1, 1, (FRAMES, 2))
    detector = ScriptedDetector().sees(
        range(100, 240), lambda f: [*(np.array([170, 60]) + f / 20 + jitter[f]), 4, 4], 0.28
    )
    ((first, last),) = spans(candidates_of(road, detector))
    assert first <= 112 and last >= 231


def test_case_12_another_vehicle_in_the_same_place_is_another_track(road):
    detector = ScriptedDetector().sees(range(50), receding).sees(range(250, 300), lambda frame: receding(frame - 200))
    assert spans(candidates_of(road, detector)) == [(0, 49), (252, 299)]


def test_an_occlusion_is_bridged_in_perspective_and_marked(road):
    candidates = candidates_of(road, ScriptedDetector().sees([*range(43), *range(98, 200)], receding))
    (track,) = candidates.boxes.tracks()
    hidden = track[track.occluded]
    assert hidden.frame.tolist() == list(range(43, 98))
    assert set(hidden.origin) == {Origin.INTERPOLATED}
    assert np.abs(hidden.ltwh - [receding(frame) for frame in hidden.frame]).max() < 0.5
    assert any("unseen after frame 42" in reason for reason in candidates.notes[1].reasons)


def test_a_doubtful_link_is_suggested_and_not_made(road):
    detector = ScriptedDetector().sees(range(64), receding).sees(range(91, 200), lambda frame: receding(frame, 0.6))
    notes = candidates_of(road, detector).notes
    assert [note.partners for note in notes.values()] == [[2], [1]]
    assert "ends mid-road at frame 63" in notes[1].reasons


def test_a_second_box_on_one_vehicle_is_dropped(road):
    detector = ScriptedDetector().sees(range(200), receding)
    detector.sees(range(20, 90), lambda frame: receding(frame) * (1, 1, 0.6, 0.6), 0.4)
    assert spans(candidates_of(road, detector)) == [(0, 196)]


def test_a_sign_is_dropped_and_a_queue_is_kept(road):
    queue = [receding(frame, -1.0) for frame in (5, 12, 20)]
    detector = traffic().sees(range(FRAMES), [310, 120, 24, 20], 0.9)
    for box in queue:
        detector.sees(range(FRAMES), box, 0.6)
    candidates = candidates_of(road, detector)
    standing = {track.track_id[0]: track.ltwh[0] for track in candidates.boxes.tracks() if np.ptp(track.ltwh[:, 1]) < 1}
    assert np.allclose(sorted(map(tuple, standing.values())), sorted(map(tuple, queue)), atol=0.1)
    assert all("never moves: a queue, or a sign" in candidates.notes[track_id].reasons for track_id in standing)


def test_a_marking_that_traffic_drives_through_is_dropped(road):
    assert len(candidates_of(road, traffic().sees(range(FRAMES), receding(56, 0, 0.6) + 0.01, 0.25)).notes) == 6


@pytest.mark.parametrize(
    ("reason", "box"),
    [
        ("wrong way", lambda frame: receding(299 - frame, 0.5, 0.6)),
        ("off the road", lambda frame: receding(frame - 190, -2.5, 0.2)),
        ("jump in size", lambda frame: receding(frame - 190, -1, 0.6) * (1, 1, *[1 + 0.6 * (frame > 240)] * 2)),
        ("possible id switch", lambda frame: receding(frame - 190, -1 + 0.33 * np.clip((frame - 238) / 7, 0, 2), 0.6)),
    ],
)
def test_a_fault_is_named_and_comes_first_in_the_queue(road, reason, box):
    notes = candidates_of(road, traffic().sees(range(200, FRAMES), box)).notes
    worst = max(notes, key=lambda track_id: notes[track_id].doubt)
    assert worst >= 7
    assert any(said.startswith(reason) for said in notes[worst].reasons)


@pytest.mark.parametrize("approaching", [False, True])
def test_the_split_falls_where_detections_stop_being_reliable(road, approaching):
    def outward(frame):
        return 196 - frame if approaching else frame

    detector = ScriptedDetector().sees(
        range(197), lambda f: receding(outward(f)), lambda f: 0.7 if outward(f) <= 84 else 0.15
    )
    observed, distant = segments(candidates_of(road, detector).boxes)
    assert (len(observed), len(distant)) == (85, 112)
    assert distant.label[0] == Label.DISTANT and distant.ltwh[0, 2] < observed.ltwh[0, 2]


def test_an_empty_road_is_an_empty_result(road):
    candidates = candidates_of(road, ScriptedDetector())
    assert (len(candidates.boxes), candidates.notes, len(candidates.index.time_s)) == (0, {}, FRAMES)
