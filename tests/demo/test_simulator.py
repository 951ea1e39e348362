import av
import numpy as np
import pytest

from farlane.demo.simulator import CameraMove, Scenario, Simulation
from farlane.storage.boxes import segments


def changed(simulation, frame):
    return np.abs(simulation.picture(frame).astype(int) - simulation.background()).max(2)


@pytest.mark.parametrize("road", ["straight", "curved", "ramp"])
def test_vehicles_shrink_to_a_few_pixels_and_last_long_enough_to_train_on(road):
    truth = Simulation(Scenario(road, frames=700)).truth
    both = [pair for pair in map(segments, truth.tracks()) if pair and len(pair[0]) >= 60 and len(pair[1]) >= 125]
    assert len(both) >= 8
    assert {np.sign(distant.frame[-1] - observed.frame[0]) for observed, distant in both} == {-1, 1}
    assert np.median([distant.ltwh[-1, 2] for _, distant in both]) < 4
    assert truth == truth.sorted()


def test_the_pixels_change_inside_the_true_boxes_and_nowhere_else():
    simulation = Simulation(Scenario("curved", frames=60, vehicles_per_minute=60))
    difference, boxes = changed(simulation, 30), simulation.truth[simulation.truth.frame == 30]
    assert len(boxes) >= 8
    for left, top, width, height in boxes.ltwh[boxes.ltwh[:, 2] > 4]:
        assert difference[int(top) : int(top + height) + 1, int(left) : int(left + width) + 1].max() > 20
    for left, top, width, height in boxes.ltwh:
        shadow = 2 + 0.3 * width
        rows = slice(max(0, int(top - 2)), int(top + height + shadow))
        difference[rows, max(0, int(left - shadow)) : int(left + width + shadow)] = 0
    assert difference.max() < 10


def test_a_seed_repeats_and_clips_of_one_view_share_their_scene():
    one, again, other = (Simulation(Scenario(seed=seed, frames=20)) for seed in (1, 1, 2))
    assert one.truth == again.truth != other.truth
    assert np.array_equal(one.picture(7), again.picture(7))
    assert one.scene_map == other.scene_map
    assert np.array_equal(one.background(), other.background())


def test_dense_traffic_hides_some_vehicles_and_an_empty_road_has_none():
    assert 0.01 < Simulation(Scenario(frames=100, vehicles_per_minute=120)).truth.occluded.mean() < 0.3
    empty = Simulation(Scenario(frames=10, vehicles_per_minute=0))
    assert len(empty.truth) == 0
    assert changed(empty, 5).max() < 10


def test_a_queue_stands_still():
    truth = Simulation(Scenario(frames=50, queue=True, vehicles_per_minute=0)).truth
    assert [(len(track), np.ptp(track.ltwh, axis=0).max()) for track in truth.tracks()] == [(50, 0)] * 6


def test_a_camera_move_shifts_picture_and_truth_alike():
    scenario = Scenario(frames=20, queue=True, vehicles_per_minute=0, camera_move=CameraMove(10, -12, 5))
    simulation = Simulation(scenario)
    track = simulation.truth[simulation.truth.track_id == 3]
    assert track.ltwh[10] - track.ltwh[9] == pytest.approx([-12, 5, 0, 0])
    before, after = simulation.picture(9).astype(int), simulation.picture(10)
    assert np.abs(before[:-5, 12:] - after[5:, :-12]).mean() < 2 < np.abs(before - after).mean() / 3


def test_shake_stays_within_its_bound():
    truth = Simulation(Scenario(frames=100, queue=True, vehicles_per_minute=0, shake_px=1.5)).truth
    assert 1 < np.ptp(next(truth.tracks()).ltwh[:, 0]) <= 3


def test_the_video_is_h264_with_the_simulated_pictures(tmp_path):
    simulation = Simulation(Scenario(frames=12, caption="CAM 7", sign=True))
    with av.open(str(simulation.write_video(tmp_path / "clip.mp4"))) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.average_rate) == ("h264", 25)
        pictures = [frame.to_ndarray(format="bgr24") for frame in container.decode(stream)]
    assert len(pictures) == 12
    assert np.abs(pictures[-1].astype(int) - simulation.picture(11)).mean() < 4
