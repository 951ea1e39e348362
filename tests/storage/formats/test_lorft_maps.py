import json

import numpy as np
import pytest

from farlane.storage.errors import FarlaneError
from farlane.storage.formats.lorft_map import read_lorft_map, write_lorft_map
from farlane.storage.scene_map import SceneMap
from support.labels import straight_map


def upright(x):
    return np.linspace((x, 280), (x, 40), 12).tolist()


def their_map(ramps):
    """The receding road is on the right. `ramps` are (left, centre, right) lines of the one zone `ramp`."""
    boundaries, centres = {}, {}
    roads = [
        ("upstream", "", upright(180), upright(220), upright(260)),
        ("downstream", "", *map(upright, (170, 130, 90))),
    ]
    for zone, part, left, centre, right in [*roads, *(("ramp", str(k), *ramp) for k, ramp in enumerate(ramps))]:
        centres[zone + part] = {"points": centre, "zone": zone, "length": 1.5}
        # The fragments of the two sides need not be numbered alike.
        for side, line, number in (("left", left, part), ("right", right, part and str(1 - int(part)))):
            boundaries[f"{zone}:{side}_boundary{number and '_frag' + number}"] = {"points": line, "zone": zone}
    meta = {zone: {"direction": 1 if zone == "upstream" else -1} for zone in ("upstream", "downstream", "ramp")}
    return {
        "scene_name": "x",
        "boundaries": boundaries,
        "centerlines": centres,
        "zone_meta": meta,
        "image_size": [352, 288],
    }


@pytest.mark.parametrize(
    "ramps",
    [
        [[upright(x) for x in (70, 60, 50)], [upright(x) for x in (280, 290, 300)]],
        [[upright(a) + upright(b)[::-1] for a, b in ((280, 70), (290, 60), (300, 50))]],
    ],
    ids=["fragments", "one line up one side and down the other"],
)
def test_a_ramp_on_each_side_becomes_two_zones_and_is_written_back_as_it_came(tmp_path, ramps):
    path = tmp_path / "a.json"
    path.write_text(json.dumps(their_map(ramps)))
    scene_map = read_lorft_map(path)
    found = sorted((zone.left[0][0], zone.right[0][0], zone.direction) for zone in scene_map.zones if zone.ramp)
    assert found == [(70, 50, -1), (280, 300, 1)]
    write_lorft_map(path, "a", SceneMap.model_validate_json(scene_map.model_dump_json()))
    assert json.loads(path.read_text()) == their_map(ramps)

    edited = scene_map.model_copy(update={"zones": scene_map.zones[:2]})
    write_lorft_map(path, "a", edited)
    assert list(json.loads(path.read_text())["centerlines"]) == ["upstream", "downstream"]


def test_our_own_map_has_every_key_of_theirs(tmp_path):
    path = tmp_path / "a.json"
    write_lorft_map(path, "a", straight_map())
    assert read_lorft_map(path) == straight_map()
    document = json.loads(path.read_text())
    assert (document["scene_name"], document["image_size"]) == ("a", [352, 288])
    assert list(document["centerlines"]) == ["upstream", "downstream", "ramp_downstream"]
    zones = ("upstream", "downstream", "ramp")
    assert list(document["boundaries"]) == [f"{zone}:{side}_boundary" for zone in zones for side in ("left", "right")]
    for key, line in document["boundaries"].items():
        assert line.keys() == {"points", "label", "zone", "boundary_type", "closed", "length"}
        assert (len(line["points"]), line["length"]) == (400, pytest.approx(240 * 1080 / 288))
        assert document["boundary_fragments"][key] == [line]
    for meta in document["zone_meta"].values():
        assert meta.keys() == {
            "name",
            "direction",
            "left_boundary_id",
            "right_boundary_id",
            "main_connect",
            "ramp_type",
        }

    document["boundaries"]["upstream:left_boundary"]["points"][0] = [1, 2]
    path.write_text(json.dumps(document))
    assert read_lorft_map(path).zones[0].left[0] == (1, 2)


def test_a_missing_boundary_is_named(tmp_path):
    document = their_map([])
    del document["boundaries"]["upstream:left_boundary"]
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(FarlaneError, match="zone 'upstream' needs a left and a right boundary"):
        read_lorft_map(tmp_path / "a.json")
