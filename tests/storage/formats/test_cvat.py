from xml.etree import ElementTree

import numpy as np
import pytest

from farlane.storage.boxes import Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.cvat import read_cvat
from farlane.storage.formats.drawings import read_labelme
from support.labels import cvat_box, write_cvat_xml


def track(*boxes, cvat_id=0):
    return f'<track id="{cvat_id}" label="car">\n{"".join(boxes)}</track>\n'


def read(tmp_path, body, **options):
    return read_cvat(write_cvat_xml(tmp_path / "a.xml", body, **options))[0]


def test_case_26_keyframes_and_outside_boxes(tmp_path):
    keys = [cvat_box(0, 0), cvat_box(10, 100), cvat_box(11, 100, 1), cvat_box(20, 200), cvat_box(25, 250, 1)]
    for listed in (keys, keys[::-1]):
        boxes = read(tmp_path, track(*listed)).boxes
        assert boxes.frame.tolist() == [*range(11), *range(20, 25)]
        assert boxes.ltwh == pytest.approx(np.array([[10 * frame, 50, 10, 8] for frame in boxes.frame]))
        assert boxes.frame[boxes.origin == Origin.IMPORTED].tolist() == [0, 10, 20]
        assert set(boxes.origin) == {Origin.IMPORTED, Origin.INTERPOLATED}


def test_without_a_closing_outside_box_the_last_lasts_to_the_end(tmp_path):
    boxes = read(tmp_path, track(cvat_box(36, 5))).boxes
    assert (boxes.frame.tolist(), boxes.ltwh[:, 0].tolist()) == ([36, 37, 38, 39], [5] * 4)


def test_ids_travel_as_attributes_and_tracks_drawn_or_split_in_cvat_get_new_ones(tmp_path):
    own, none = (f'<attribute name="farlane_id">{value}</attribute>' for value in (7, ""))
    body = "".join(track(cvat_box(39, 9 * k, more=more), cvat_id=k) for k, more in enumerate([none, own, own]))
    labels = read(tmp_path, body)
    assert dict(zip(labels.boxes.track_id, labels.boxes.ltwh[:, 0], strict=True)) == {7: 9, 8: 0, 9: 18}
    assert labels.unnumbered == {8, 9}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (track(cvat_box(3, 0), cvat_box(3, 9)), "line 4: its track already has a box in frame 3"),
        (track(cvat_box(-1, 0)), "line 3: frame -1 is below 0"),
        (track(cvat_box(0, 0).replace('ytl="50"', 'ytl="5,5"')), "line 3: '5,5' is not a number"),
        (track(cvat_box(0, 0).replace('ytl="50"', "")), "line 3: 'ytl' is missing"),
        (track(cvat_box(0, 0).replace("keyframe", 'rotation="30" keyframe')), "line 3: the box is rotated"),
        (track(cvat_box(0, 0, more='<attribute name="farlane_label">far</attribute>')), "'far' is none of observed"),
        ("<track>", "line 2: 'id' is missing"),
        ("<a>" * 40, "nest more than 32 deep"),
        ("<a></b>", "line 2: mismatched tag"),
        ("<meta><task/></meta>", "a project of several videos"),
        (track(cvat_box(0, 0), cvat_box(9_000_000, 0), cvat_box(10_000_000, 0)), "more than 10,000,000 boxes"),
    ],
)
def test_a_fault_is_refused_with_its_line(tmp_path, body, message):
    with pytest.raises(FarlaneError, match=rf"a\.xml.*{message}"):
        read(tmp_path, body)


def test_entities_are_refused(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>')
    with pytest.raises(FarlaneError, match="XML entity"):
        read_cvat(tmp_path / "a.xml")


def test_the_public_samples(shared):
    labels, drawing = read_cvat(shared / "samples/datumaro/cvat_video.xml")
    boxes = labels.boxes
    assert (boxes.frame.tolist(), boxes.ltwh.tolist(), boxes.occluded.tolist()) == ([10], [[3, 4, 7, 1]], [True])
    assert (labels.classes, labels.size_px, labels.frame_count) == ({0: "II"}, (25, 20), 20)
    assert [shape.points for shape in drawing.shapes] == [[(7.85, 13.88), (3.5, 6.67), (15.9, 2), (13.31, 7.21)]]
    drawing = read_labelme(shared / "samples/labelme/primitives.json")
    shapes = [(shape.label, len(shape.points), shape.closed) for shape in drawing.shapes]
    assert shapes == [("polygon", 4, True), ("line", 2, False), ("line_strip", 3, False)]
    assert drawing.size_px == (560, 450)


@pytest.mark.parametrize("name", ["jamcam_3", "jamcam_5", "jamcam_11"])
def test_people_s_tracks_are_the_boxes_that_the_file_lists(shared, name):
    path = shared / f"footage/labelled/{name}.xml"
    listed = sorted(
        [int(track.get("id")), *(float(box.get(key)) for key in ("frame", "xtl", "ytl", "xbr", "ybr"))]
        for track in ElementTree.parse(path).iter("track")
        for box in track.iter("box")
        if box.get("outside") == "0"
    )
    labels = read_cvat(path)[0]
    boxes = labels.boxes
    found = np.column_stack([boxes.track_id, boxes.frame, boxes.ltwh[:, :2], boxes.ltwh[:, :2] + boxes.ltwh[:, 2:]])
    assert found.shape == np.shape(listed) and np.allclose(found, listed)
    assert "car" in labels.classes.values()
