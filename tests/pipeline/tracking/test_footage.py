import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from farlane.demo.simulator import CameraMove, Scenario, Simulation
from farlane.pipeline.tracking.background import median_picture, moving_pixels
from farlane.pipeline.tracking.detections import MotionDetector
from farlane.pipeline.tracking.footage import Footage
from farlane.pipeline.tracking.looks import CANVAS_PX, Activity, Look
from farlane.pipeline.tracking.view import View
from farlane.pipeline.video import Video
from farlane.storage.boxes import centres, feet
from support.recorders import number_in, painted, record
from support.scripted import SIZE_PX, candidates_of, film, receding


@given(st.integers(0, 10).flatmap(lambda half: arrays(np.uint8, (2 * half + 1, 3, 4, 3))))
def test_the_background_is_the_median(pictures):
    assert np.array_equal(median_picture(list(pictures)), np.median(pictures, axis=0))


def test_a_block_read_again_has_the_same_pictures(tmp_path):
    record(tmp_path / "clip.mp4", range(1000), gop=250, picture=_numbered)
    footage = Footage(Video(tmp_path / "clip.mp4"))
    blocks = list(footage.read())
    assert len(blocks) == 3 and blocks[-1].samples[-1].frame == 999
    for block, reread in zip(blocks[::-1], footage.reread(footage.spans[::-1]), strict=True):
        for first, again in zip(block.samples, reread.samples, strict=True):
            assert number_in(again.picture) == first.frame and np.array_equal(first.picture, again.picture)


def _numbered(number, size):
    """A still, textured picture under the frame's number."""
    picture = painted(number, size)
    picture[size[1] // 4 :] = painted(0, size)[size[1] // 4 :]
    return picture


def test_shake_does_not_break_the_background(tmp_path):
    scenario = Scenario(frames=100, vehicles_per_minute=0, shake_px=2)
    (block,) = Footage(Video(Simulation(scenario).write_video(tmp_path / "clip.mp4"))).read()
    assert max(np.abs(sample.shift).max() for sample in block.samples) > 1
    assert max(moving_pixels(sample.picture, block.background).mean() for sample in block.samples) < 0.005


def test_a_camera_that_moves_within_a_clip_is_noticed_and_no_track_crosses_the_move(tmp_path):
    simulation = Simulation(Scenario(frames=220, camera_move=CameraMove(120, 14, -6)))
    candidates = candidates_of(simulation.write_video(tmp_path / "clip.mp4"), MotionDetector())
    assert candidates.camera_moves == [126] and candidates.remarks == ["The camera moved at frame 126."]
    assert {(track.frame[0] < 126, track.frame[-1] < 126) for track in candidates.boxes.tracks()} == {
        (True, True),
        (False, False),
    }


def test_the_view_finds_the_horizon_among_cars_and_lorries():
    lanes_and_bulks = [(-1, 1), (0, 1), (1, 1.8), (0.5, 0.9)]
    boxes = np.array([receding(frame, lane) for lane, _ in lanes_and_bulks for frame in range(0, 150, 5)])
    bulk = np.repeat([bulk for _, bulk in lanes_and_bulks], 30)[:, None]
    boxes = np.hstack([feet(boxes) - boxes[:, 2:] * bulk * (0.5, 1), boxes[:, 2:] * bulk])
    view = View.learn(SIZE_PX, boxes, np.repeat(range(4), 30))
    assert abs(-(view.intercept + 176 * view.slope[0]) / view.slope[1] - 40) < 1


def test_the_far_look_magnifies_the_distant_road_and_an_empty_road_gets_no_look(tmp_path):
    def cars(frame):
        return [receding(frame + start, lane) for start, lane in ((0, 0), (60, 1), (110, -1))]

    (busy,), (empty,) = (
        Footage(Video(film(tmp_path / f"{n}.mp4", 150, own))).read() for n, own in enumerate((cars, lambda _: ()))
    )
    assert Activity(empty).wide_look(np.empty((0, 4))) is None
    far = Activity(busy).far_look(Look(-16, 0, 1), np.array([receding(frame) for frame in range(0, 50, 5)]))
    distant = np.array([box for frame in range(150) for box in cars(frame) if 4 <= box[2] < 8])
    on_canvas = (centres(distant) - (far.left, far.top)) * far.zoom
    assert far.zoom > 2.5 and ((on_canvas > 0) & (on_canvas < CANVAS_PX)).all(1).mean() > 0.9
