import json
from dataclasses import asdict

import cv2
import numpy as np
import pytest

from farlane.pipeline.maps.checks import centreline, check_map
from farlane.pipeline.maps.picture import draw_map
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.scene_map import SceneMap, Zone


def zone(name, direction, left, right, **others):
    return Zone(name=name, direction=direction, left=left, right=right, centreline=centreline(left, right), **others)


def map_of(*zones):
    return SceneMap(size_px=(352, 288), zones=list(zones), source="drawn")


def track(track_id, start, end):
    frames = np.arange(30)
    ltwh = np.hstack([np.linspace(start, end, 30) - (3, 6), np.full((30, 2), 6)])
    return Boxes.of(frames, frames / 25, ltwh, origin=Origin.DETECTED, track_id=track_id, clip_id=4)


UP = zone("up", 1, [(200, 280), (200, 50)], [(300, 280), (200, 50)])
DOWN = zone("down", -1, [(100, 280), (200, 50)], [(200, 280), (200, 50)])


def test_tracks_off_the_map_and_against_its_direction_are_named():
    good, off, wrong = track(1, (250, 270), (210, 100)), track(2, (20, 270), (20, 99)), track(3, (210, 99), (250, 270))
    standing = track(4, (150, 270), (150, 269))
    check = check_map(map_of(UP, DOWN), Boxes.concat([good, off, wrong, standing]))
    assert json.loads(json.dumps(asdict(check))) == {
        "crossings": [],
        "off_map": [[4, 2]],
        "wrong_way": [[4, 3]],
        "on_map": 0.75,
    }


@pytest.mark.parametrize(
    ("left", "right", "point"),
    [
        ([(100, 200), (200, 100)], [(200, 200), (100, 100)], (150, 150)),
        ([(100, 280), (100, 150), (50, 200), (120, 200), (100, 50)], [(200, 280), (200, 50)], (100, 200)),
    ],
)
def test_boundaries_that_cross_are_located(left, right, point):
    (crossing,) = check_map(map_of(zone("a", 1, left, right)), Boxes.empty()).crossings
    assert (crossing.zones, crossing.point) == (["a"], point)


def test_opposite_carriageways_may_not_overlap_but_a_ramp_may():
    lines = [(150, 280), (180, 50)], [(260, 280), (200, 50)]
    assert [c.zones for c in check_map(map_of(UP, zone("b", -1, *lines)), Boxes.empty()).crossings] == [["up", "b"]]
    assert check_map(map_of(UP, zone("b", -1, *lines, ramp=True)), Boxes.empty()).crossings == []


def test_the_centreline_runs_midway_whichever_end_was_drawn_first():
    assert centreline([(0, 100), (40, 0)], [(60, 0), (100, 100)]) == [(50, 100), (50, 0)]


def test_the_picture_shows_boundaries_and_tracks_where_they_are():
    def lit(scene_map, boxes, x, y):
        png = np.frombuffer(draw_map(scene_map, boxes, (352, 288)), np.uint8)
        return cv2.imdecode(png, cv2.IMREAD_GRAYSCALE)[2 * y - 2 : 2 * y + 2, 2 * x - 2 : 2 * x + 2].max() > 70

    lone = track(1, (20, 270), (20, 100))
    assert [lit(map_of(UP), lone, x, 200) for x in (20, 100, 200)] == [True, False, True]
    assert [lit(None, Boxes.empty(), x, 200) for x in (20, 200)] == [False, False]
