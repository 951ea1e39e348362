"""Beyond the detector's reach: the picture shows the vehicle, and the scripted detector has lost it."""

import numpy as np
import pytest

from farlane.pipeline.tracking.follow import follow_track
from farlane.pipeline.video import Video
from farlane.storage.boxes import Boxes, Label, Origin, centres
from support.scripted import ScriptedDetector, candidates_of, film, receding


def errors_px(boxes, truth):
    return np.linalg.norm(boxes.centre - centres(np.array([truth(frame) for frame in boxes.frame])), axis=1)


def braking(frame):
    """Slows and changes lane after the detector has lost it, which no blind prediction could know."""
    late = max(frame - 80, 0)
    return receding(frame - late**2 / 900, min(late / 120, 1))


@pytest.mark.parametrize("approaching", [False, True])
def test_a_vehicle_is_followed_to_a_dot_in_either_direction_of_time(tmp_path, approaching):
    def truth(frame):
        return braking(280 - frame if approaching else frame)

    path = film(tmp_path / "clip.mp4", 281, lambda frame: [truth(frame)])
    (track,) = candidates_of(
        path, ScriptedDetector().sees(range(210, 281) if approaching else range(71), truth)
    ).boxes.tracks()
    followed = track[track.origin == Origin.FOLLOWED]
    assert (track.frame[0], track.frame[-1]) == (0, 280)
    assert len(followed) == 30 and set(followed.label) == {Label.DISTANT}
    assert (followed.score > 0.75).all() and followed.ltwh[:, 2].min() < 5
    assert errors_px(track, truth).max() < 1


def test_following_stops_where_the_evidence_ends(tmp_path):
    path = film(tmp_path / "clip.mp4", 260, lambda frame: [receding(frame)] * (frame < 150))
    (track,) = candidates_of(path, ScriptedDetector().sees(range(71), receding)).boxes.tracks()
    assert track.frame[-1] == 147


def test_the_follower_does_not_hop_to_a_neighbour(tmp_path):
    def neighbour(frame):
        return receding(frame, 0.7)

    path = film(tmp_path / "clip.mp4", 260, lambda frame: [neighbour(frame), *[receding(frame)] * (frame < 150)])
    detector = ScriptedDetector().sees(range(71), receding).sees(range(71), neighbour)
    vanishing, lasting = candidates_of(path, detector).boxes.tracks()
    assert (vanishing.frame[-1], lasting.frame[-1]) == (147, 259)
    assert errors_px(vanishing, receding).max() < 1.5 and errors_px(lasting, neighbour).max() < 1.5


def test_one_finished_track_can_be_followed_on_request(tmp_path):
    pictures = [frame.bgr() for frame in Video(film(tmp_path / "clip.mp4", 200, lambda f: [braking(f)])).frames()]
    time_s, frames = np.arange(200) / 25, np.arange(71)
    track = Boxes.of(frames, time_s[frames], [braking(frame) for frame in frames], origin=Origin.MANUAL, track_id=9)
    background = np.full_like(pictures[0], pictures[0][0, 0])
    rows = follow_track(track, pictures.__getitem__, time_s, background, True, Boxes.empty(), 100)
    assert rows.frame.tolist() == list(range(77, 171, 7)) and set(rows.track_id) == {9}
    assert errors_px(rows, braking).max() < 1
