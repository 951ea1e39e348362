import subprocess
import sys

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from farlane.model.road import Road
from farlane.storage.scene_map import MapFit, Zone
from support.roads import point, straight_map, zone
from support.simulated import simulated


@pytest.mark.parametrize(
    ("aside_px", "depth", "direction", "name", "u"),
    [(40, 2, 1, "out", 0.25), (130, 10, 1, "out", 1), (-40, 2, -1, "in", 0.75), (-70, 5, -1, "in", 0.5)],
)
def test_a_point_is_placed_across_its_zone(aside_px, depth, direction, name, u):
    road = Road(straight_map())
    x, y = place = point(aside_px, depth)
    (number,) = road.zone_along(place[None, None], [direction])
    cut = road.section(number, y)
    assert (road.names[number], cut.valid, road.on_road(place, direction)) == (name, True, True)
    assert (cut.lateral(x), cut.width_px) == pytest.approx((u, 120 / depth))


@pytest.mark.parametrize(
    ("place", "direction"),
    [(point(300, 3), 1), (point(-70, 3), 1), (point(70, 100), 1), ([-1e6, 1e6], None), ([176, -50], None)],
    ids=["in the field", "against the traffic", "beyond the map", "far below", "in the sky"],
)
def test_points_off_the_road(place, direction):
    assert not Road(straight_map()).on_road(np.array([place], float), direction)[0]


def test_a_failed_lookup_is_a_mask():
    cuts = Road(straight_map()).section(0, [-50, 47, 49, 288, 289, 1e6])
    assert cuts.valid.tolist() == [False, False, True, True, False, False]


def test_it_does_not_matter_which_end_or_side_was_drawn_first():
    plain = straight_map()
    turned = [
        z.model_copy(update={"left": z.right[::-1], "right": z.left, "centreline": z.centreline[::-1]})
        for z in plain.zones
    ]
    np.testing.assert_allclose(Road(plain.model_copy(update={"zones": turned})).table, Road(plain).table)


def test_heading_chooses_between_a_ramp_and_the_carriageway_that_it_crosses():
    lines = {name: [(x + 100, 200), (x, 120)] for name, x in (("left", 170), ("centreline", 190), ("right", 210))}
    road = Road(straight_map(Zone(name="ramp", direction=-1, ramp=True, **lines)))
    zones = road.zone_along(np.array([[[215.0, 140]]] * 2), [1, 1], heading=np.array([[-0.3], [-0.9]]))
    assert [road.names[z] for z in zones] == ["out", "ramp"]


def test_a_path_off_the_map_keeps_to_the_carriageway_of_its_direction():
    road = Road(straight_map(zone("ramp", 1, 140, 200, farthest=4, ramp=True)))
    paths = np.stack([point(aside, [2, 3]) for aside in (900, 900, 170)])
    assert road.zone_along(paths, [1, -1, 1]).tolist() == [0, 1, 2]


def test_a_fit_moves_and_scales_the_map_into_the_clip():
    road = Road(straight_map(), MapFit(transform=((2, 0, 6), (0, 2, -4))), size_px=(704, 576))
    x, y = 2 * point(40, 1.1) + (6, -4)
    assert road.section(0, y).valid
    assert road.section(0, y).lateral(x) == pytest.approx(0.25)


@given(st.sampled_from(["straight", "curved", "ramp"]), st.integers(0, 3), st.floats(0.15, 0.9))
def test_cuts_agree_with_shapely(kind, view, share):
    scene_map = simulated(kind, frames=1, view=view).scene_map
    road = Road(scene_map)
    for number, drawn in enumerate(scene_map.zones):
        y = road.far_y[number] + share * (288 - road.far_y[number])
        crossings = [
            shapely.LineString(line) & shapely.LineString([(-1e4, y), (1e4, y)]) for line in (drawn.left, drawn.right)
        ]
        if all(crossing.geom_type == "Point" for crossing in crossings):
            left_x, right_x = sorted(crossing.x for crossing in crossings)
            cut = road.section(number, y)
            assert (cut.left_x, cut.width_px) == pytest.approx((left_x, right_x - left_x), abs=0.1)


def test_asking_about_roads_or_scoring_files_does_not_load_pytorch():
    code = "import sys, farlane.model.road, farlane.model.evaluation.report; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
