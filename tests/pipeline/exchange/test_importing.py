import json
from zipfile import ZipFile

import pytest

from farlane.pipeline.exchange.importing import import_labels
from farlane.pipeline.maps.scene import detach_clips
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.review_tables import reviews
from farlane.storage.scenes import latest_map
from farlane.storage.tables import State, tracks
from support.labels import (
    clips_of,
    cvat_box,
    dump,
    receding,
    review,
    states,
    stored_boxes,
    track_rows,
    write_cvat_xml,
    write_rows,
)
from support.simulated import add_truth

ROW = "1,1,10,10,5,5,1,1,1\n"


def test_tracks_go_to_the_queue_until_they_are_imported_as_verified(workspace, tmp_path):
    path = write_rows(tmp_path / "a13" / "clip.txt", receding(1), receding(7, [0, 1, 5, 6]))
    result = import_labels(workspace, path)
    assert [vars(clip) for clip in result.clips] == [
        {"scene": "a13", "clip": "clip", "format": "MOT", "tracks": 2, "boxes": 14, "outcome": {"added": 2}}
    ]
    assert result.quirks == {"missing frames": 1}
    assert "352x288 pixels (--size) and 25 fps (--fps)" in result.notes[0]
    assert [(row.state, row.reasons) for row in track_rows(workspace)] == [
        (State.CANDIDATE, []),
        (State.CANDIDATE, ["missing frames"]),
    ]
    import_labels(workspace, path, verified=True)
    assert states(workspace) == {1: State.VERIFIED, 7: State.VERIFIED}


def test_a_repeat_changes_nothing_even_after_review(workspace, tmp_path):
    path = write_rows(tmp_path / "a13" / "clip.txt", receding(1), receding(7))
    import_labels(workspace, path, verified=True)
    review(workspace, 1, State.VERIFIED, receding(1, left=21))
    review(workspace, 7, State.REJECTED)
    before = dump(workspace)
    for again in (path, write_rows(tmp_path / "downloads" / "clip.txt", receding(7), receding(1))):
        assert not import_labels(workspace, again, verified=True).changed_anything
    assert dump(workspace) == before
    import_labels(workspace, path, verified=True, replace=True)
    assert states(workspace) == {1: State.VERIFIED, 7: State.VERIFIED}
    assert stored_boxes(workspace) == Boxes.concat([receding(1), receding(7)])


@pytest.mark.parametrize("other", [receding(1, left=21), receding(5, left=21)], ids=["same id", "another id"])
def test_reviewed_work_is_never_overwritten_or_doubled_unasked(workspace, tmp_path, other):
    add_truth(workspace, "a13", "z", receding(1), State.VERIFIED)
    write_rows(tmp_path / "in/a13/fine.txt", receding(1))
    write_rows(tmp_path / "in/a13/z.txt", other)
    before = dump(workspace)
    with pytest.raises(FarlaneError, match=r"z\.txt differs from 1 .* a13/z \(ids 1\)"):
        import_labels(workspace, tmp_path / "in")
    assert dump(workspace) == before


def test_labels_keep_their_ids_and_take_the_place_of_the_detector_s_candidates(workspace, tmp_path):
    """By lane: 1 is the detector's 1, 3 is its 2, and 4 is new. Its own 3 is unlabelled, and its 4 was rejected."""
    found = Boxes.concat(receding(track_id, left=50 * track_id) for track_id in (1, 2, 3, 4))
    add_truth(workspace, "a13", "clip", found.with_columns(origin=Origin.DETECTED))
    review(workspace, 4, State.REJECTED)
    with workspace.writing() as db:
        db.execute(tracks.update().where(tracks.c.track_id == 4).values(partners=[3, 2]))
    path = write_rows(tmp_path / "a13/clip.txt", receding(1, left=51), receding(3, left=101), receding(4, left=300))
    outcome = import_labels(workspace, path, verified=True).clips[0].outcome
    assert outcome == {"changed": 1, "added": 2, "renumbered": 1, "removed": 1}
    lanes = [(track.track_id[0], track.ltwh[0, 0]) for track in stored_boxes(workspace).tracks()]
    assert lanes == [(1, 51), (2, 100), (3, 101), (4, 200), (5, 150), (6, 300)]
    assert list(states(workspace).values()) == ["verified", "removed", "verified", "rejected", "candidate", "verified"]
    assert (track_rows(workspace)[3].partners, clips_of(workspace)["a13/clip"].last_track_id) == ([5, 2], 6)
    assert not import_labels(workspace, path, verified=True, replace=True).changed_anything


def test_an_assumed_size_and_rate_can_be_put_right(workspace, tmp_path):
    path = write_rows(tmp_path / "a13/clip.txt", receding(1))
    import_labels(workspace, path)
    assert [import_labels(workspace, path, fps=10, size_px=(640, 480)).changed_anything for _ in range(2)] == [
        True,
        False,
    ]
    clip = clips_of(workspace)["a13/clip"]
    assert (clip.width_px, clip.height_px, clip.fps, clip.fps_assumed) == (640, 480, 10, False)


def test_an_empty_file_replaces_nothing(workspace, tmp_path):
    import_labels(workspace, write_rows(tmp_path / "a13/clip.txt", receding(1)))
    with pytest.raises(FarlaneError, match="would remove every track"):
        import_labels(workspace, write_rows(tmp_path / "a13/clip.txt"), replace=True)


def test_an_undo_in_the_page_cannot_take_back_an_import(workspace, tmp_path):
    import_labels(workspace, write_rows(tmp_path / "a13/clip.txt", receding(1)))
    with workspace.writing() as db:
        db.execute(reviews.insert().values(track=1, mark=5, rounds_done=1, corrections=[], decided_by="annotator-1"))
    import_labels(workspace, write_rows(tmp_path / "a13/clip.txt", receding(1, left=21)), replace=True)
    (row,) = dump(workspace)["reviews"]
    assert (row.mark, row.rounds_done, row.decided_by, track_rows(workspace)[0].version) == (-1, 0, None, 2)


def test_case_27_one_bad_row_imports_nothing(workspace, tmp_path):
    write_rows(tmp_path / "in/a.txt", receding(1))
    write_rows(tmp_path / "in/b.txt", receding(1, range(-1, 5)))
    with pytest.raises(FarlaneError, match=r"b\.txt, line 1: frame 0"):
        import_labels(workspace, tmp_path / "in")
    assert clips_of(workspace) == {}


@pytest.mark.parametrize(
    ("files", "clips"),
    [
        (["x/1.txt", "x/night/2.csv", "y/1/gt/gt.txt", "3.txt"], ["in/3", "x/1", "x/2", "y/1"]),
        (["gt/gt.txt"], ["in/in"]),
        (["1/gt/gt.txt", "1/det/det.txt", "2/GT/gt.csv"], ["in/1", "in/2"]),
        (["train/MOT-02/gt/gt.txt", "train/MOT-04/gt/gt.txt"], ["MOT-02/MOT-02", "MOT-04/MOT-04"]),
    ],
)
@pytest.mark.parametrize("packing", ["folder", "zip", "zip of the folder"])
def test_scenes_and_clips_come_from_the_layout(workspace, tmp_path, files, clips, packing):
    contents = dict.fromkeys(files, ROW) | {"README.txt": "Our labels, by frame.", "__MACOSX/._1.txt": "\0"}
    with ZipFile(tmp_path / "in.zip", "w") as archive:
        for name, text in contents.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_text(text)
            archive.writestr(name if packing == "zip" else f"in/{name}", text)
    import_labels(workspace, tmp_path / ("in" if packing == "folder" else "in.zip"))
    assert list(clips_of(workspace)) == clips


def test_a_zip_cannot_write_outside_its_folder_or_unpack_beyond_the_limit(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("../../escaped.txt", ROW)
        archive.writestr(f"{tmp_path}/absolute.txt", "0" + ROW[1:])
    with pytest.raises(FarlaneError, match=r"in\.zip/.*absolute\.txt, line 1: frame 0"):
        import_labels(workspace, tmp_path / "in.zip")
    assert list(tmp_path.rglob("*.txt")) == []
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 30)
    with pytest.raises(FarlaneError, match="unpacks to 40 bytes"):
        import_labels(workspace, tmp_path / "in.zip")


def test_cvat_s_download_finds_the_clip_of_its_video(workspace, tmp_path):
    add_truth(workspace, "a13", "clip", Boxes.empty(), fingerprint="f", frame_count=40)
    track = f'<track id="0" label="car">{cvat_box(39, 5)}</track>'
    path = write_cvat_xml(tmp_path / "annotations.xml", track, "<size>40</size><source>C:\\in\\clip.mp4</source>")
    import_labels(workspace, path)
    assert (list(clips_of(workspace)), states(workspace)) == (["a13/clip"], {0: State.CANDIDATE})


def test_labels_that_cannot_be_of_the_video_are_refused(workspace, tmp_path):
    add_truth(workspace, "a13", "clip", Boxes.empty(), fingerprint="f", frame_count=5, width_px=704)
    with pytest.raises(FarlaneError, match="boxes in 10 frames, but the video of a13/clip has only 5"):
        import_labels(workspace, write_rows(tmp_path / "clip.txt", receding(1)))
    with pytest.raises(FarlaneError, match="for a 352x288 picture, but a13/clip is 704x288"):
        import_labels(workspace, write_cvat_xml(tmp_path / "clip.xml", ""))


def test_boxes_beside_the_picture_are_refused_but_may_overhang_it(workspace, tmp_path):
    add_truth(workspace, "a13", "clip", Boxes.empty(), fingerprint="f", frame_count=100)
    with pytest.raises(FarlaneError, match=r"50% of the boxes lie wholly outside the 352x288 .* another size"):
        import_labels(workspace, write_rows(tmp_path / "clip.txt", receding(1), receding(2, left=900)))
    with pytest.raises(FarlaneError, match="not fractions"):
        import_labels(workspace, write_rows(tmp_path / "clip.txt", receding(1).with_columns(ltwh=0.25)))
    stray = receding(3, [0], left=900)
    import_labels(workspace, write_rows(tmp_path / "clip.txt", receding(1, left=-2), receding(2, left=350), stray))
    import_labels(workspace, path := write_rows(tmp_path / "a40/no-video.txt", receding(1)))
    with pytest.raises(FarlaneError, match=r"outside the 100x100 .* --size"):
        import_labels(workspace, path, size_px=(100, 100))


@pytest.mark.parametrize("path", ["in", "in/a13", "in/a13/b.txt"])
def test_labels_follow_a_clip_that_was_detached(workspace, tmp_path, path):
    for name in "ab":
        add_truth(workspace, "a13", name, receding(1))
    write_rows(tmp_path / "in/a13/b.txt", receding(1))
    detach_clips(workspace, "a13", ["b"])
    assert import_labels(workspace, tmp_path / path).clips[0].outcome == {"unchanged": 1}
    assert list(clips_of(workspace)) == ["a13/a", "a13 (view 2)/b"]


def test_a_replacing_import_says_that_candidates_which_the_file_lacks_stay(workspace, tmp_path):
    add_truth(workspace, "a13", "clip", Boxes.concat([receding(1), receding(2)]))
    (note,) = import_labels(workspace, write_rows(tmp_path / "a13/clip.txt", receding(1)), replace=True).notes
    assert "stay in the queue (1)" in note
    assert states(workspace) == {1: State.CANDIDATE, 2: State.CANDIDATE}


def labelme(path, *shapes, size=(352, 288)):
    shapes = [{"label": label, "points": points, "shape_type": "linestrip"} | more for label, points, more in shapes]
    path.write_text(json.dumps({"shapes": shapes, "imageData": None, "imageWidth": size[0], "imageHeight": size[1]}))
    return path


LEFT, RIGHT = [(100, 280), (160, 60)], [(200, 60), (300, 280)]


@pytest.mark.parametrize(
    "shapes",
    [
        [("receding left", LEFT, {}), ("Receding_Right", RIGHT, {}), ("sign", LEFT, {})],
        [("upstream:left_boundary", LEFT, {}), ("upstream:right_boundary", RIGHT, {})],
        [("left", LEFT, {"flags": {"away": True, "towards": False}}), ("right", RIGHT, {"shape_type": "line"})],
        [("road", LEFT + RIGHT, {"shape_type": "polygon", "description": "recedes"})],
    ],
)
def test_a_map_from_labelme(workspace, tmp_path, shapes):
    import_labels(workspace, labelme(tmp_path / "a13.json", *shapes))
    with workspace.reading() as db:
        stored = latest_map(db, 1)
    (zone,) = stored.map.zones
    assert (sorted(zone.left), sorted(zone.right), zone.direction, stored.approved_by) == (LEFT, RIGHT, 1, None)
    assert sorted([zone.centreline[0], zone.centreline[-1]]) == [(180, 60), (200, 280)]


def test_a_map_from_cvat_polylines(workspace, tmp_path):
    line = '<polyline frame="{}" outside="{}" points="{}"><attribute name="way">approaching</attribute></polyline>'
    body = "".join(
        f'<track id="1" label="ramp {side}">{line.format(0, 0, points)}{line.format(1, 1, "0,0;1,1")}</track>'
        for side, points in (("left", "100,280;160,60"), ("right", "200,60;300,280"))
    )
    result = import_labels(workspace, write_cvat_xml(tmp_path / "a.xml", body), scene="a13", verified=True)
    with workspace.reading() as db:
        (zone,) = latest_map(db, 1, approved=True).map.zones
    assert (result.maps, result.clips) == ({"a13": True}, [])
    assert (zone.left, zone.right, zone.direction, zone.ramp) == (LEFT, RIGHT, -1, True)


def test_a_map_is_scaled_to_its_scene_and_displaces_an_approved_one_only_when_asked(workspace, tmp_path):
    add_truth(workspace, "a13", "clip", receding(1))
    shapes = [("receding left", LEFT, {}), ("receding right", RIGHT, {})]
    first = labelme(tmp_path / "clip.json", *shapes, size=(704, 576))
    assert [import_labels(workspace, first, verified=True).changed_anything for _ in range(2)] == [True, False]
    second = labelme(tmp_path / "a13.json", *shapes)
    with pytest.raises(FarlaneError, match="another map that a person drew or approved"):
        import_labels(workspace, second, verified=True)
    for replace, left in ((False, [(50, 140), (80, 30)]), (True, LEFT)):
        import_labels(workspace, second, verified=replace, replace=replace)
        with workspace.reading() as db:
            assert latest_map(db, 1, approved=True).map.zones[0].left == left


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["left", "right"], "zone 'road' has no direction"),
        (["receding left"], "has no right line"),
        (["receding left", "receding left"], "has two left lines"),
        (["line", "kerb"], "no line's label names a part of a road"),
    ],
)
def test_a_map_that_leaves_something_open_is_refused(workspace, tmp_path, labels, message):
    shapes = [(label, points, {}) for label, points in zip(labels, (LEFT, RIGHT), strict=False)]
    with pytest.raises(FarlaneError, match=message):
        import_labels(workspace, labelme(tmp_path / "a13.json", *shapes))
