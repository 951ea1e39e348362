import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane.pipeline.exchange.checks import check_release
from farlane.pipeline.exchange.comparing import ClipChange, compare_releases
from farlane.pipeline.exchange.export import export_release
from farlane.pipeline.exchange.importing import import_labels
from farlane.pipeline.exchange.splitting import deal
from farlane.pipeline.maps.scene import detach_clips
from farlane.storage.boxes import Boxes
from farlane.storage.clips import background_key
from farlane.storage.errors import FarlaneError
from farlane.storage.release import open_release
from farlane.storage.scene_map import MapFit
from farlane.storage.scenes import save_map
from farlane.storage.tables import State, clips, tracks
from farlane.storage.workspace import Workspace
from support.labels import receding, review, straight_map, write_rows
from support.releases import make_release
from support.simulated import add_truth, simulated


def add(workspace, *scenes, state=State.VERIFIED, **columns):
    boxes = Boxes.concat([receding(1, range(260)), receding(2)])
    return [add_truth(workspace, scene, "clip", boxes, state, **columns) for scene in scenes]


def splits_of(workspace, **options):
    return open_release(export_release(workspace, **options).location).splits


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_release_holds_verified_tracks_and_says_what_it_left_out(workspace):
    add(workspace, "a13")
    add(workspace, "a40", state=State.CANDIDATE)
    exported = export_release(workspace)
    assert Path(exported.location) == workspace.folder / "releases" / exported.content_hash[:12]
    assert (exported.clips, exported.tracks, exported.boxes, exported.usable_tracks) == (1, 2, 270, 1)
    assert exported.left_out[:2] == ["Tracks not reviewed yet: 2.", "Clips without a verified track (1): a40/clip."]
    assert "Maps of a13: none is approved" in exported.left_out[2]
    assert "farlane map approve" in exported.left_out[2]
    assert "![A sample of the tracks]" in Path(exported.location, "README.md").read_text()
    assert "provisionally" in exported.notes[0]
    table = pd.read_parquet(Path(exported.location) / "boxes.parquet")
    assert table[["scene", "clip", "split", "origin"]].drop_duplicates().values.tolist() == [
        ["a13", "clip", "train", "imported"]
    ]
    assert check_release(exported.location).errors == []


def test_paths_may_be_text_and_a_misspelt_split_is_an_error(tmp_path):
    folder, labels = str(tmp_path / "work"), str(write_rows(tmp_path / "a13/clip.txt", receding(1)))
    (tmp_path / "split.csv").write_text("a13,val\n")
    import_labels(folder, labels, verified=True)
    release = open_release(export_release(folder, str(tmp_path / "out"), split=str(tmp_path / "split.csv")).location)
    assert (len(release.boxes_of("val")), len(release.boxes_of("test"))) == (10, 0)
    with pytest.raises(FarlaneError, match="The splits are train, val, test"):
        release.boxes_of("validation")


def test_labels_are_not_released_with_a_smaller_video_that_came_after_them(workspace):
    add(workspace, "a13", width_px=64, height_px=48)
    with pytest.raises(FarlaneError, match="wholly outside the 64x48 picture"):
        export_release(workspace)


def test_a_detached_view_stays_in_its_camera_s_split(workspace):
    add(workspace, "a", "b", "c", "d")
    add_truth(workspace, "a", "turned", receding(1), State.VERIFIED)
    view = detach_clips(workspace, "a", ["turned"])
    given = [{"split": {scene: split}} for scene, split in (("a", "val"), (view, "test"), ("a", "train"))]
    for options in ({}, {"resplit": True}, *given, given[1] | {"resplit": True}):
        splits = splits_of(workspace, **options)
        assert splits["a"] == splits[view] and options.get("split", {}).items() <= splits.items()
    with pytest.raises(FarlaneError, match="views of one camera"):
        splits_of(workspace, split={"a": "train", view: "test"})


def test_nothing_verified_is_an_error(workspace):
    add(workspace, "a13", state=State.CANDIDATE)
    with pytest.raises(FarlaneError, match=r"No track is verified.*not reviewed yet: 2"):
        export_release(workspace)


def test_the_same_state_gives_the_same_files_however_it_came_about(workspace, tmp_path):
    other = Workspace(tmp_path / "other", create=True)
    add(workspace, "a", "b", "c")
    add(other, "c", "b", "a")
    first, again, second = export_release(workspace), export_release(workspace), export_release(other)
    assert (first.new, again.new, again.location) == (True, False, first.location)
    assert contents(first.location) == contents(second.location)
    assert compare_releases(first.location, second.location).same


def test_two_exports_at_once_make_one_release(workspace):
    add(workspace, "a", "b", "c")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: export_release(workspace), range(3)))
    assert sorted(result.new for result in results) == [False, False, True]
    assert [str(path) for path in (workspace.folder / "releases").iterdir()] == [results[0].location]


def test_an_edit_during_an_export_is_in_the_next_release_only(workspace):
    add(workspace, "a", "b")
    before = export_release(workspace)
    during = export_release(workspace, progress=lambda *_: review(workspace, 2, State.REJECTED))
    assert (during.content_hash, export_release(workspace).tracks) == (before.content_hash, 2)


def test_a_folder_that_holds_anything_else_is_never_overwritten(workspace, tmp_path):
    add(workspace, "a")
    (tmp_path / "out").mkdir()
    before = contents(export_release(workspace, tmp_path / "out").location)
    review(workspace, 2, State.REJECTED)
    with pytest.raises(FarlaneError, match="never overwritten"):
        export_release(workspace, tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_splits_cover_unreviewed_scenes_and_hold_until_the_user_asks(workspace):
    add(workspace, "a", "b")
    assert splits_of(workspace) == {"a": "train", "b": "train"}
    add(workspace, *"cde", state=State.CANDIDATE)
    first = splits_of(workspace)
    assert Counter(first.values()) == {"train": 3, "val": 1, "test": 1}
    add(workspace, *"fghij")
    assert first.items() <= splits_of(workspace).items()
    all_test = dict.fromkeys("abcdefghij", "test")
    assert splits_of(workspace, split=all_test) == splits_of(workspace) == all_test
    assert Counter(splits_of(workspace, resplit=True).values()) == {"train": 6, "val": 2, "test": 2}
    with pytest.raises(FarlaneError, match=r"'aa' that is not here\. Did you mean 'a'"):
        export_release(workspace, split={"aa": "val"})


@given(st.lists(st.integers(1, 8), min_size=1, max_size=6).filter(lambda batches: batches[0] >= 3))
def test_however_scenes_arrive_none_moves_and_the_shares_stay_near_60_20_20(batches):
    splits = {}
    for count in np.cumsum(batches):
        earlier, splits = splits, deal([[f"scene {k}"] for k in range(count)], splits, ()).settled
        assert earlier.items() <= splits.items()
        shares = Counter(splits.values())
        assert len(shares) == 3 and all(abs(shares[split] - 0.2 * count) <= 1 for split in ("val", "test"))


def test_one_camera_under_several_names_stays_in_one_split(workspace):
    views = {"A13 east": 1, "a13_east": 2, "monday": 3, "tuesday": 3, "other": 4, "other (view 2)": 5}
    for scene, view in views.items():
        add(workspace, scene, fingerprint=scene)
        picture = cv2.convertScaleAbs(
            simulated(view=view, frames=1).background(), alpha=0.6 if scene == "monday" else 1
        )
        workspace.store.write_bytes(background_key(scene), cv2.imencode(".png", picture)[1].tobytes())
    splits = splits_of(workspace)
    assert (splits["A13 east"], splits["monday"]) == (splits["a13_east"], splits["tuesday"])
    assert splits["other"] == splits["other (view 2)"] and len(set(splits.values())) == 3
    with pytest.raises(FarlaneError, match="A13 east and a13_east name one camera"):
        export_release(workspace, split={"A13 east": "train", "a13_east": "test"})
    assert splits_of(workspace) == splits
    with pytest.raises(FarlaneError, match="monday and tuesday show one view"):
        export_release(workspace, split={"monday": "val" if splits["tuesday"] == "test" else "test"})
    assert splits_of(workspace, split={"monday": "train", "tuesday": "test"})["tuesday"] == "test"


def test_the_card_and_the_fit_of_a_camera_that_moved(workspace):
    simulation, scene = simulated(), "<b>|a13"
    moved = simulation.truth.with_columns(ltwh=simulation.truth.ltwh + np.array([20, 0, 0, 0]))
    provenance = {"detector": "yolo", "weights_sha256": "0ebbc80d", "settings": {"sample_s": 0.16}, "file": "/home/x"}
    clip = add_truth(workspace, scene, "moved", moved, State.VERIFIED, provenance=provenance)
    add_truth(workspace, scene, "still", simulation.truth, State.VERIFIED)
    with workspace.writing() as db:
        save_map(db, clip.scene_id, simulation.scene_map, approved_by="lead-1")
        db.execute(tracks.update().where(tracks.c.track_id == 1).values(agreement=0.75))
    release = open_release(export_release(workspace).location)
    assert [clip.fits[0].status for clip in release.clips] == ["moved", "fits"]
    assert release.clips[0].fits[0].transform[0][2] == pytest.approx(20, abs=2)
    assert release.maps == {scene: simulation.scene_map} and "file" not in release.clips[0].provenance
    card = (release.folder / "README.md").read_text()
    for fact in ("checked: 2", "mean 0.750", "weights 0ebbc80d", '"sample_s": 0.16', "camera has moved", r"\<b\>\|a13"):
        assert fact in card
    assert f"| train | 0 | 0 | 0 | 0 | 0 | {2 * len(moved):,} |" in card
    assert cv2.imread(str(release.folder / "pictures/%3Cb%3E%7Ca13.png")).std() > 10
    assert "(pictures/%253Cb%253E%257Ca13.png)" in card


def test_labels_drawn_on_another_size_than_their_later_video_are_not_released(workspace):
    add(workspace, "a")
    with workspace.writing() as db:
        imports = [{"sha256": "0", "format": "CVAT", "verified": True, "size_px": [704, 576]}]
        db.execute(clips.update().values(provenance={"imports": imports}))
    with pytest.raises(FarlaneError, match="drawn on 704x576 pixels, but its video has 352x288"):
        export_release(workspace)


def test_comparing_two_releases(workspace):
    (clip,) = add(workspace, "a")
    old = export_release(workspace).location
    review(workspace, 1, State.VERIFIED, receding(1, range(260), left=21))
    review(workspace, 2, State.REJECTED)
    add(workspace, "b")
    with workspace.writing() as db:
        save_map(db, clip.scene_id, straight_map(), approved_by="lead-1")
    differences = compare_releases(old, export_release(workspace).location)
    assert differences.general == ["Map of a: added", "Split of b: none -> train"]
    assert differences.clips == [
        ClipChange("a", "clip", [], [2], [1], ["fits"]),
        ClipChange("b", "clip", [1, 2], [], [], []),
    ]


LONG = receding(1, range(1000))


@pytest.mark.parametrize(
    ("boxes", "options", "error"),
    [
        ({"a/1": receding(1, [0, 1, 1, 2])}, {}, "track 1 has two boxes in frame 1"),
        ({"a/1": receding(1).with_columns(label=2)}, {}, "neither observed nor distant"),
        ({"a/1": receding(1).with_columns(ltwh=np.nan)}, {}, "not finite"),
        ({"a/1": receding(1).with_columns(time_s=0)}, {}, "does not advance in time"),
        ({"a/1": LONG, "b/1": LONG}, {"splits": {"b": "test"}}, "a and b hold the same boxes"),
        (
            {"a/1": LONG},
            {"maps": {"a": straight_map()}, "fits": {"a/1": []}},
            "does not say where its scene's map lies",
        ),
        ({"a/1": LONG}, {"maps": {"a": straight_map(99)}, "fits": {"a/1": [MapFit(on_map=1)]}}, "only 0% of its"),
    ],
)
def test_check_finds_unsound_content(tmp_path, boxes, options, error):
    (found,) = check_release(make_release(tmp_path / "release", boxes, **options).folder).errors
    assert error in found


def test_check_finds_files_that_were_changed(tmp_path):
    release = make_release(tmp_path / "release", {"a/1": receding(1)})
    other = make_release(tmp_path / "other", {"a/1": receding(1).with_columns(label=[0, 1] * 5)}, splits={"a": "val"})
    assert check_release(other.folder).warnings == ["Tracks flagged for three or more label runs: 1."]
    shutil.copy(other.folder / "boxes.parquet", release.folder)
    assert check_release(release.folder).errors == ["boxes.parquet has changed: its checksum is not the manifest's."]
    release.seal()
    errors = " ".join(check_release(release.folder).errors)
    assert "'flags' in tracks.parquet" in errors and "boxes.parquet puts it in another scene or split" in errors
    pd.read_parquet(other.folder / "boxes.parquet").drop(columns="score").to_parquet(release.folder / "boxes.parquet")
    release.seal()
    assert "does not have the columns" in check_release(release.folder).errors[0]
    (release.folder / "tracks.parquet").rename(release.folder / "extra")
    assert check_release(release.folder).errors == ["tracks.parquet is missing.", "extra is not in the manifest."]


def test_what_is_no_release_or_a_newer_one_is_refused(tmp_path):
    with pytest.raises(FarlaneError, match="is not a release"):
        open_release(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(FarlaneError, match="has format 2"):
        open_release(tmp_path)
