import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farlane.demo.simulator import CameraMove
from farlane.model.map_fit import boxes_on_map, fit_map, fit_numbers, fitted_map, to_clip
from farlane.model.road import Road
from farlane.storage.boxes import Boxes, Label
from farlane.storage.scene_map import MapFit
from support.simulated import jittered, simulated

ROADS = ["straight", "curved", "ramp"]


def shift(fit):
    return np.array(fit.transform)[:, 2]


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize("frames", [250, 1000])
def test_a_clip_that_fits_is_left_alone_despite_shake_and_jitter(road, frames):
    clip = simulated(road, frames, shake_px=1.5)
    (fit,) = fit_map(clip.scene_map, jittered(clip.truth))
    assert (fit.status, fit.transform) == ("fits", MapFit().transform)
    assert fit.on_map > 0.95


@settings(max_examples=15)
@given(st.sampled_from(ROADS), st.floats(12, 60), st.floats(0, 2 * np.pi))
def test_a_shift_is_found(road, distance_px, angle):
    clip, move = simulated(road), distance_px * np.array([np.cos(angle), np.sin(angle)])
    moved = clip.truth.with_columns(ltwh=clip.truth.ltwh + np.r_[move, 0, 0])
    (fit,) = fit_map(clip.scene_map, jittered(moved))
    assert fit.status == "moved"
    assert shift(fit) == pytest.approx(move, abs=3)
    assert Road(fitted_map(clip.scene_map, fit)).on_road(moved.bottom_centre).mean() > 0.9


def test_a_roll_of_the_camera_is_found():
    clip, turn = simulated("ramp"), 0.08
    rolled = MapFit(transform=((np.cos(turn), -np.sin(turn), 10), (np.sin(turn), np.cos(turn), -8)))
    ltwh = clip.truth.ltwh.copy()
    ltwh[:, :2] += to_clip(clip.truth.bottom_centre, rolled) - clip.truth.bottom_centre
    (fit,) = fit_map(clip.scene_map, clip.truth.with_columns(ltwh=ltwh))
    assert fit.status == "moved"
    assert fit.on_map > 0.95


@pytest.mark.parametrize("told", [(), (800,)])
def test_a_move_within_a_clip_is_found_with_or_without_the_pixels(told):
    clip = simulated("curved", 1500, camera_move=CameraMove(800, 14, -9))
    before, after = fits = fit_map(clip.scene_map, jittered(clip.truth), told)
    assert (before.status, before.first_frame, after.status) == ("fits", 0, "moved")
    assert after.first_frame == pytest.approx(800, abs=0 if told else 12)
    assert shift(after) == pytest.approx([14, -9], abs=2)
    assert fit_numbers(fits, [0, 700, after.first_frame, 1499]).tolist() == [0, 0, 1, 1]
    assert Road(clip.scene_map).on_road(boxes_on_map(clip.truth, fits).bottom_centre).mean() > 0.95


def test_distant_rows_are_not_read():
    clip = simulated("curved", camera_move=CameraMove(0, 12, 6))
    spoilt = clip.truth.with_columns(ltwh=clip.truth.ltwh + 50 * (clip.truth.label == Label.DISTANT)[:, None])
    assert fit_map(clip.scene_map, spoilt) == fit_map(clip.scene_map, clip.truth)


def test_another_view_needs_a_new_map():
    clip = simulated()
    mirrored = clip.truth.ltwh * (-1, 1, 1, 1) + np.outer(352 - clip.truth.ltwh[:, 2], (1, 0, 0, 0))
    other = clip.truth.with_columns(ltwh=mirrored)
    fits = fit_map(clip.scene_map, other)
    assert [(fit.status, fit.transform) for fit in fits] == [("needs_new_map", MapFit().transform)]
    assert boxes_on_map(other, fits) == other


def test_a_turn_to_another_view_within_a_clip_spoils_only_the_rest_of_it():
    clip = simulated("curved", 1500, camera_move=CameraMove(800, -150, 40))
    before, after = fit_map(clip.scene_map, clip.truth)
    assert (before.status, after.status) == ("fits", "needs_new_map")
    assert after.first_frame == pytest.approx(800, abs=12)


def test_too_little_moving_traffic_is_no_verdict():
    queue = simulated(frames=100, vehicles_per_minute=0, queue=True)
    assert [fit.status for fit in fit_map(queue.scene_map, queue.truth)] == ["unknown"]
    assert fit_map(queue.scene_map, Boxes.empty()) == [MapFit()]


def test_a_clip_of_another_size_gets_the_scale_in_its_transform():
    clip = simulated()
    doubled = clip.truth.with_columns(ltwh=2 * clip.truth.ltwh)
    (fit,) = fit_map(clip.scene_map, doubled, size_px=(704, 576))
    assert (fit.status, fit.transform) == ("fits", ((2, 0, 0), (0, 2, 0)))
    assert boxes_on_map(doubled, [fit]).ltwh == pytest.approx(clip.truth.ltwh)
