import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane.annotation_tools import shaping
from farlane.annotation_tools.agreement import compare
from farlane.annotation_tools.corrections import corrected
from farlane.storage.boxes import Boxes, Origin
from support.reviewing import vehicle

TIMES = np.arange(400) / 25


def shifted(track, x_px):
    return track.with_columns(ltwh=track.ltwh + np.array([x_px, 0, 0, 0]))


def test_a_gap_between_40_and_5_px_is_filled_in_perspective():
    ends = Boxes.of([0, 100], TIMES[[0, 100]], [[100, 200, 40, 40], [170, 80, 5, 5]], origin=Origin.DETECTED)
    whole = shaping.filled(ends, TIMES, 0, 100)
    assert whole.ltwh[50, 2] == pytest.approx(8.9, abs=0.02)
    assert set(whole.origin[1:-1]) == {Origin.INTERPOLATED}


def test_a_gap_is_filled_by_time_and_not_by_frame():
    time_s = np.array([0, 0.9, 1.0])
    ends = Boxes.of([0, 2], time_s[[0, 2]], [[0, 0, 10, 10], [10, 0, 10, 10]], origin=Origin.DETECTED)
    assert shaping.filled(ends, time_s, 0, 2).ltwh[1, 0] == pytest.approx(9)


def test_two_corrections_carry_the_frames_between_and_fade_beyond():
    truth = vehicle(1)
    track, corrections = shifted(truth, 3), {}
    for frame in (100, 150):
        track, corrections = corrected(track, corrections, frame, truth.ltwh[frame])
    error_px = (track.ltwh - truth.ltwh)[:, 0]
    assert error_px[100:151] == pytest.approx(0, abs=1e-9)
    assert error_px[:75] == pytest.approx(3)
    assert np.all(np.diff(error_px[75:101]) < 0) and np.all(np.diff(error_px[150:176]) > 0)
    assert track.frame[track.origin == Origin.MANUAL].tolist() == [100, 150]


def test_the_rows_of_a_drawn_track_follow_a_moved_keyframe_in_perspective():
    truth = vehicle(1)
    start = truth[:1].with_columns(origin=Origin.MANUAL)
    track = shaping.with_new_keyframe(start, TIMES, 184, np.array([90.0, 90, 12, 12]))
    track, _ = corrected(track, {}, 184, truth.ltwh[184])
    assert track.ltwh == pytest.approx(truth.ltwh)


@given(st.lists(st.tuples(st.integers(0, 184), st.floats(-20, 20), st.floats(0.3, 60)), min_size=1, max_size=6))
def test_every_keyframe_stays_exactly_where_it_was_put(placings):
    track, corrections, placed = vehicle(1), {}, {}
    track = track.with_columns(origin=np.where(track.frame % 4, Origin.INTERPOLATED, Origin.DETECTED))
    for frame, x_px, side_px in placings:
        placed[frame] = [170 + x_px, 100, side_px, side_px]
        track, corrections = corrected(track, corrections, frame, np.array(placed[frame]))
    assert {frame: track.ltwh[frame].tolist() for frame in placed} == placed
    assert np.all(track.ltwh[:, 2:] > 0) and np.isfinite(track.ltwh).all()


@given(st.lists(st.sampled_from(list(Origin)), min_size=1, max_size=30))
def test_a_guess_is_interpolated_only_between_boxes_that_are_not_guesses(origins):
    settled = shaping.with_true_origins(vehicle(1, last=len(origins) - 1).with_columns(origin=origins)).origin
    real = [row for row, origin in enumerate(origins) if origin not in (Origin.INTERPOLATED, Origin.RECONSTRUCTED)]
    for row, origin in enumerate(settled):
        guess = Origin.INTERPOLATED if real and real[0] < row < real[-1] else Origin.RECONSTRUCTED
        assert origin == (origins[row] if row in real else guess)


def test_the_split_of_an_approaching_vehicle_makes_its_earlier_rows_distant():
    approaching = vehicle(1).with_columns(ltwh=vehicle(1).ltwh[::-1])
    assert np.flatnonzero(shaping.with_boundary(approaching, 40).label).tolist() == list(range(41))


def test_agreement_is_fair_to_a_3_px_box():
    dot = Boxes.of(np.arange(50), TIMES[:50], np.tile([100, 80, 3, 3], (50, 1)), origin=Origin.MANUAL)
    agreement = compare(dot, shifted(dot, 1))
    assert (agreement.identity, agreement.distance_px, agreement.disputed) == (1, 1, False)
    assert compare(dot, shifted(dot, 8)).disputed
    assert compare(dot, dot[:25]).identity == 0.5
