import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane.model.clips import MappedClip
from farlane.model.histories import Histories
from farlane.model.prediction import PERSPECTIVE_FIT, baselines
from farlane.model.traffic import sliding_windows
from farlane.storage.boxes import Origin
from farlane.storage.scene_map import MapFit
from support.roads import SIZE_PX, steady_track, steady_traffic, straight_map


def traffic_of(boxes, fps=25):
    return MappedClip("scene", "clip", SIZE_PX, fps, boxes).traffic()[0]


@pytest.mark.parametrize("aside_px", [40, -40])
@pytest.mark.parametrize("fps", [10, 12.5, 30, 50])
def test_any_rate_and_either_direction_give_the_same_samples(fps, aside_px):
    (usual,), (other,) = (traffic_of(steady_track(aside_px=aside_px, fps=rate), rate).tracks for rate in (25, fps))
    assert other.direction == np.sign(aside_px)
    np.testing.assert_allclose(other.observed, usual.observed)
    np.testing.assert_allclose(other.distant[:125], usual.distant[:125])


@given(st.sets(st.integers(1, 99), max_size=60))
def test_dropped_frames_are_placed_by_their_timestamps(dropped):
    whole = steady_track()
    holed = whole[np.delete(np.arange(len(whole)), list(dropped))]
    np.testing.assert_allclose(traffic_of(holed).tracks[0].observed, traffic_of(whole).tracks[0].observed)


def test_guessed_rows_are_never_a_target():
    track = steady_track()
    guessed = track.with_columns(origin=np.where(track.frame > 130, Origin.RECONSTRUCTED, Origin.MANUAL))
    assert len(traffic_of(guessed).tracks[0].distant) == 30


def test_each_camera_position_has_its_own_road_or_none():
    fits = [MapFit(status="fits"), MapFit(first_frame=260, status="needs_new_map")]
    before, after = MappedClip("scene", "clip", SIZE_PX, 25, steady_traffic(), straight_map(), fits).traffic()
    assert [track.track_id for track in before.tracks] == [1, 2, 3]
    assert before.road is not None
    assert after.road is None


def test_windows_slide_in_step_with_the_split():
    tracks = traffic_of(steady_track()).tracks
    assert sliding_windows(tracks, 60, 125, None).start.tolist() == list(range(1, 66, 5))
    true = sliding_windows(tracks, 60, 125, reach_frames=0).boxes(np.array([0]))[0]
    np.testing.assert_array_equal(true, np.vstack([tracks[0].observed[-60:], tracks[0].distant[:125]]))


def test_rows_before_a_change_of_vehicle_are_not_believed():
    clean = traffic_of(steady_track()).tracks[0].observed
    switched = clean + np.outer(np.arange(len(clean)) < len(clean) - 25, [15, 0, 0, 0])
    noisy = clean + np.random.default_rng(0).normal(0, 1, clean.shape)
    assert Histories.of([clean, switched, noisy], SIZE_PX, 60).seen.sum(1).tolist() == [60, 25, 60]


def test_the_baselines_by_hand():
    traffic, index = traffic_of(steady_track()), np.array([0])
    (track,), found = traffic.tracks, {name: f(traffic, index) for name, f in baselines(60, 125).items()}
    np.testing.assert_array_equal(found["Held still"].ltwh[0, -1], track.observed[-1])
    np.testing.assert_allclose(found["Constant velocity"].ltwh[0, 9], 2 * track.observed[-1] - track.observed[-11])
    np.testing.assert_allclose(found[PERSPECTIVE_FIT].ltwh[0], track.distant[:125], atol=0.1)
    beyond_horizon = found[PERSPECTIVE_FIT].at(np.array([[149 / 25]]))
    np.testing.assert_allclose(beyond_horizon.ltwh[0, 0], track.distant[148], atol=0.1)
