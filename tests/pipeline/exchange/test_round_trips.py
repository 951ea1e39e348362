import json
import re
import shutil
from configparser import ConfigParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farlane.pipeline.exchange.export import export_release
from farlane.pipeline.exchange.importing import import_labels
from farlane.pipeline.exchange.label_export import export_labels
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.clips import add_clip
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.cvat import read_cvat
from farlane.storage.formats.cvat_writer import write_cvat
from farlane.storage.formats.labels import ClipLabels
from farlane.storage.formats.sequence import read_sequence, write_sequence
from farlane.storage.formats.splits import read_split
from farlane.storage.release import open_release
from farlane.storage.scenes import latest_map, save_map
from farlane.storage.tables import State
from farlane.storage.tracks import TrackNotes
from farlane.storage.workspace import Workspace
from support.filled import add_tracks
from support.labels import clips_of, dump, receding, review, states, stored_boxes, straight_map, track_rows, write_rows

FORMATS = ["lorft", "mot", "cvat"]
FRAMES, FPS = 12, 30000 / 1001


@st.composite
def clip_labels(draw):
    places, sizes = st.floats(-50, 400).map(lambda x: round(x, 30)), st.floats(0, 100).map(lambda x: round(x, 30))
    row = st.tuples(st.tuples(places, places, sizes, sizes), st.floats(0, 1, width=32), st.booleans(), st.booleans())
    rows = st.dictionaries(st.integers(0, FRAMES - 1), st.tuples(row, st.sampled_from(Origin)), min_size=1)
    tracks = draw(st.dictionaries(st.integers(0, 2_000_000), rows, max_size=3))
    boxes = Boxes.concat(
        Boxes.of(frame, frame / FPS, ltwh, origin=origin, track_id=track_id, score=score, occluded=hidden, label=far)
        for track_id, own in tracks.items()
        for frame, ((ltwh, score, hidden, far), origin) in own.items()
    )
    classes = {track_id: draw(st.sampled_from(["car", '<"货车" & co>'])) for track_id in tracks}
    return ClipLabels("clip", boxes.sorted(), "scene", classes, (352, 288), FPS, FRAMES)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=30)
@given(labels=clip_labels())
def test_any_tracks_come_back_exactly(tmp_path_factory, format, labels):
    folder = tmp_path_factory.mktemp(format)
    if format == "cvat":
        write_cvat(folder / "clip.xml", labels)
        back = read_cvat(folder / "clip.xml")[0]
    else:
        write_sequence(folder, labels, lorft=format == "lorft")
        back = read_sequence(folder / "gt/gt.txt", lorft=format == "lorft")
    assert back.boxes == labels.boxes
    for name in ("name", "classes", "size_px", "fps", "frame_count"):
        assert getattr(back, name) == getattr(labels, name)


def fill(workspace, scene="a13", name="clip"):
    """Track 1 is on the first frame and track 7 on the last. Track 10 has a gap, and ends in guesses."""
    guessed = receding(10, [2, 3, 6, 7, 8, 9]).with_columns(origin=[0, 1, 2, 3, 4, 4], score=0.87)
    boxes = Boxes.concat([receding(1, range(6)), receding(7, range(14, 20)), guessed])
    with workspace.writing() as db:
        clip = add_clip(db, scene, name, width_px=352, height_px=288, fps=25, frame_count=20)
        add_tracks(db, workspace.store, clip.id, boxes, {7: TrackNotes("bus")}, State.VERIFIED)
        save_map(db, clip.scene_id, straight_map(), approved_by="lead-1")
    return boxes


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("scene", "name"), [("a13", "clip"), ("../成渝 #1", "../../100%25 wet")])
def test_case_25_boxes_on_the_first_and_last_frame_through_a_workspace(workspace, tmp_path, format, scene, name):
    boxes, out = fill(workspace, scene, name), tmp_path / "deep" / "er" / "out"
    export_labels(workspace, out, format)
    assert {path for path in tmp_path.rglob("*") if workspace.folder not in (path, *path.parents)} == {
        *out.parents[:2],
        out,
        *out.rglob("*"),
    }
    other = Workspace(tmp_path / "other", create=True)
    import_labels(other, out, verified=True)
    assert stored_boxes(other) == boxes == open_release(export_release(other).location).boxes
    assert [row.vehicle_class for row in track_rows(other)] == ["vehicle", "bus", "vehicle"]
    assert [(key, clip.frame_count) for key, clip in clips_of(other).items()] == [(f"{scene}/{name}", 20)]
    if format == "lorft":
        with other.reading() as db:
            assert latest_map(db, 1, approved=True).map == straight_map()

    before = dump(workspace)
    assert not import_labels(workspace, out, verified=True).changed_anything
    assert dump(workspace) == before


@pytest.mark.parametrize("format", FORMATS)
def test_case_24_ids_are_kept_when_one_is_deleted(workspace, tmp_path, format):
    import_labels(workspace, write_rows(tmp_path / "a.txt", *map(receding, (1, 7, 10))), verified=True)
    review(workspace, 7, State.REJECTED)
    assert open_release(export_release(workspace).location).tracks.track_id.tolist() == [1, 10]
    export_labels(workspace, tmp_path / "out", format)
    other = Workspace(tmp_path / "other", create=True)
    import_labels(other, tmp_path / "out")
    assert list(states(other)) == [1, 10]


def test_case_28_trackeval_scores_an_export_against_itself_at_100(workspace, tmp_path):
    trackeval = pytest.importorskip("trackeval")
    fill(workspace)
    export_labels(workspace, tmp_path / "out", "mot")
    (tmp_path / "trackers/ours/data").mkdir(parents=True)
    shutil.copy(tmp_path / "out/a13/clip/gt/gt.txt", tmp_path / "trackers/ours/data/clip.txt")
    folders = {"GT_FOLDER": str(tmp_path / "out/a13"), "TRACKERS_FOLDER": str(tmp_path / "trackers")}
    dataset = trackeval.datasets.MotChallenge2DBox(folders | {"SKIP_SPLIT_FOL": True, "SEQ_INFO": {"clip": None}})
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "clip"), "pedestrian")
    assert data["num_gt_dets"] == 16, "all but the two reconstructed boxes"
    assert trackeval.metrics.HOTA().eval_sequence(data)["HOTA"] == pytest.approx(1)


def test_seqinfo_has_exactly_the_seven_keys_that_cvat_wants(workspace, tmp_path):
    fill(workspace)
    export_labels(workspace, tmp_path / "out", "mot")
    parser = ConfigParser()
    parser.optionxform = str
    parser.read(tmp_path / "out/a13/clip/seqinfo.ini")
    expected = {"name": "clip", "imDir": "img1", "frameRate": "25", "seqLength": "20", "imWidth": "352"}
    assert dict(parser["Sequence"]) == expected | {"imHeight": "288", "imExt": ".jpg"}


def test_a_clip_goes_through_cvat_and_back(workspace, tmp_path):
    """CVAT numbers tracks afresh and rounds to two decimals. The annotator moves a box of 1 and deletes 7."""
    boxes = fill(workspace)
    export_labels(workspace, tmp_path / "out", "cvat", only=["a13/clip"])
    labels = json.loads((tmp_path / "out/cvat-labels.json").read_text())
    assert [label["name"] for label in labels] == ["bus", "vehicle"]
    text = (tmp_path / "out/a13/clip.xml").read_text()
    text = re.sub(r'<track id="7".*?</track>', "", text, flags=re.S).replace('xtl="20.0"', 'xtl="21.004"', 1)
    text = text.replace('<track id="1"', '<track id="0"').replace('<track id="10"', '<track id="1"')
    edited = tmp_path / "out/a13/clip.xml"
    edited.write_text(text.replace('xtl="200.0"', 'xtl="200.004"'))

    with pytest.raises(FarlaneError, match=r"ids 1\).*--replace"):
        import_labels(workspace, edited)
    outcome = import_labels(workspace, edited, replace=True).clips[0].outcome
    assert outcome == {"changed": 1, "removed": 1, "unchanged": 1}
    assert states(workspace) == {1: State.CANDIDATE, 7: State.REMOVED, 10: State.VERIFIED}
    boxes.ltwh[0, [0, 2]] = 21.004, 10.996
    assert stored_boxes(workspace) == boxes


def test_the_real_benchmark_goes_in_and_out_unchanged(workspace, tmp_path, lorft):
    imported = import_labels(workspace, lorft, verified=True)
    export_labels(workspace, tmp_path / "out", "lorft")
    quirks = {"three or more label runs": 60, "one label only": 210, "missing frames": 19, "a box with no area": 12}
    assert quirks.items() <= imported.quirks.items()
    theirs = sorted(path.relative_to(lorft) for path in lorft.glob("data/gt/*/*/gt/gt.txt"))
    assert len(theirs) == len(imported.clips) == 54
    for name in theirs:
        a, b = (
            pd.read_csv(root / name, header=None, engine="pyarrow").drop(columns=[6, 7, 8])
            for root in (lorft, tmp_path / "out")
        )
        assert np.array_equal(a.sort_values([0, 1]), b), name
    for path in lorft.glob("data/map_files/*.json"):
        assert json.loads(path.read_text()) == json.loads((tmp_path / "out" / path.relative_to(lorft)).read_text())
    assert read_split(tmp_path / "out/configs/data.yaml") == read_split(lorft / "configs/data.yaml")
