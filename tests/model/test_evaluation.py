import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from farlane.model import runs
from farlane.model.clips import MappedClip
from farlane.model.evaluation.cases import find_cases
from farlane.model.evaluation.categories import categorise
from farlane.model.evaluation.plausibility import Ground
from farlane.model.evaluation.report import evaluate
from farlane.model.evaluation.scores import paired_interval
from farlane.model.reconstruct_files import reconstruct
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.mot import write_mot, write_rows
from support.releases import make_release
from support.roads import SIZE_PX, steady_track, steady_traffic, straight_map, zone


def by_method(rows):
    return {row["method"]: row for row in rows}


def cases_of(*tracks, scene_map=None):
    clip = MappedClip("scene", "clip", SIZE_PX, 25, Boxes.concat(tracks), scene_map or straight_map())
    return find_cases([clip], 60, 125)[0][0]


@pytest.fixture(scope="module")
def report(release, perspective_run, map_rstnet_run, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    evaluate(release, [perspective_run, map_rstnet_run], out)
    return json.loads((out / "report.json").read_text()), (out / "report.html").read_text()


def test_both_models_learn_something_on_scenes_that_they_never_saw(report):
    ade = {name: row["ADE"] for name, row in by_method(report[0]["scores"]).items()}
    assert ade["PerspectiveNet tiny"] < 0.8 * ade["Perspective fit"]
    assert ade["Map-RSTNet tiny"] < 0.6 * min(ade["Held still"], ade["Constant velocity"])
    assert 80 < report[0]["calibration"][0]["covered, %"] < 98


def test_perspective_net_bears_poor_input_better_than_the_fit(report):
    rows = by_method(report[0]["robustness"])
    assert all(
        rows["PerspectiveNet tiny"][name] < rows["Perspective fit"][name] for name in ("jitter", "id switch", "no map")
    )
    assert rows["Map-RSTNet tiny"]["no map"] is None


def test_the_page_stands_alone_and_shows_what_the_json_holds(report):
    data, page = report
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 3
    for table in ("scores", "comparisons", "by_scene", "by_category", "by_origin", "plausibility", "robustness"):
        assert all(f"{value:.2f}" in page for row in data[table] for value in row.values() if isinstance(value, float))
    assert sum(row["tracks"] for row in data["by_direction"]) == data["tracks"]


def test_a_model_is_not_scored_on_what_it_was_trained_on(release, perspective_run, tmp_path):
    with pytest.raises(FarlaneError, match="was trained on a, b, c"):
        evaluate(release, [perspective_run], tmp_path, "train")
    renamed = make_release(tmp_path / "release", {"new/1": steady_traffic()}, splits={"new": "test"})
    renamed.clips[0] = renamed.clips[0].model_copy(update={"fingerprint": "the same video"})
    copy = shutil.copytree(perspective_run, tmp_path / "run")
    runs.write_run(copy, runs.read_run(copy).model_copy(update={"recordings": ["the same video"]}))
    with pytest.raises(FarlaneError, match="was trained on new"):
        evaluate(renamed, [copy], tmp_path)


def test_runs_that_differ_only_in_seed_are_one_method(release, perspective_run, tmp_path):
    copy, record = shutil.copytree(perspective_run, tmp_path / "run"), runs.read_run(perspective_run)
    again = shutil.copytree(perspective_run, tmp_path / "again")
    runs.write_run(copy, record.model_copy(update={"options": record.options.with_changes(seed=1)}))
    data = evaluate(release, [perspective_run, again, copy], tmp_path, "val").data
    assert [(row["method"], row["seeds"]) for row in data["seeds"]] == [("PerspectiveNet tiny", 2)]
    assert data["comparisons"][0]["verdict"] == "one scene cannot tell"


def test_predictions_from_files_are_scored_exactly_and_may_skip_nothing(farlane, tmp_path):
    scene, guessed = "<b>$a", steady_track(9).with_columns(origin=np.repeat([Origin.MANUAL, Origin.RECONSTRUCTED], 125))
    boxes = Boxes.concat([steady_traffic(), steady_track(8, observed_s=1), guessed])
    proposed = straight_map().model_copy(update={"from_distant_rows": True})
    release = make_release(tmp_path / "release", {f"{scene}/1": boxes}, {scene: proposed}, {scene: "val"})
    path, off = tmp_path / "theirs/%3Cb%3E$a/1.txt", boxes.with_columns(ltwh=np.add(boxes.ltwh, (3, 4, 0, 0)))
    write_mot(path, off)
    assert "theirs" in farlane("evaluate", release.folder, tmp_path / "theirs", "--out", tmp_path).stdout
    data, page = json.loads((tmp_path / "report.json").read_text()), (tmp_path / "report.html").read_text()
    assert list(by_method(data["scores_native"])["theirs"].values())[1:] == pytest.approx([5] * 7)
    assert by_method(data["scores"])["theirs"]["ADE"] == pytest.approx(np.hypot(3 * 1920 / 352, 4 * 1080 / 288))
    assert (data["tracks"], data["left_out"]) == (6, {"under 60 observed frames": 1, "under 125 distant frames": 1})
    assert "shaped by the answers, in &lt;b&gt;$a" in page

    write_mot(path, off[off.frame != 150])
    with pytest.raises(FarlaneError, match="no box for id 1 in frame 151"):
        evaluate(release, [tmp_path / "theirs"], tmp_path)


def test_all_methods_lose_the_tracks_that_one_cannot_do(map_rstnet_run, tmp_path):
    boxes, splits = {"x/1": steady_traffic(), "y/1": steady_traffic(4)}, {"x": "test", "y": "test"}
    data = evaluate(
        make_release(tmp_path / "release", boxes, {"x": straight_map()}, splits), [map_rstnet_run], tmp_path
    ).data
    assert (data["tracks"], list(data["left_out"].values())) == (6, [4])


def test_a_slower_clip_is_scored_over_the_same_seconds(tmp_path):
    release = make_release(tmp_path / "release", {"a/1": steady_track(fps=10)}, splits={"a": "test"}, fps=10)
    scores = by_method(evaluate(release, [], tmp_path).data["scores_native"])
    assert scores["Held still"]["FDE"] == pytest.approx(
        np.linalg.norm(np.diff(steady_track().ltwh[[100, 225], :2], axis=0))
    )
    assert scores["Perspective fit"]["FDE"] < 0.1


def test_a_gain_in_one_scene_alone_is_within_noise():
    scene, level = np.repeat(list("abcd"), 500), np.full((1, 2000), 5.0)
    noise = np.random.default_rng(0).normal(0, 0.1, level.shape)
    everywhere, in_one = (paired_interval(level - gain + noise, level, scene) for gain in (1, 4 * (scene == "a")))
    assert everywhere == pytest.approx((-1, 0), abs=0.02)
    assert in_one == pytest.approx((-1, 3.18), abs=0.02)
    assert paired_interval(np.vstack([level - 2.5, level + 0.5]), level, scene)[1] > 1


def test_faults_are_found_in_the_paths_that_have_them():
    cases = cases_of(*(steady_track(n, (40, 100)[n % 2], start_s=n // 2 * 0.6) for n in range(8)))
    ground, ltwh = Ground(cases), cases.ltwh.copy()
    assert not any(flags.any() for flags in ground.faults(ltwh).values()), "boxes overlap, but vehicles do not"
    ltwh[1, :, 0] += np.linspace(0, 30, 125)
    ltwh[5, 25:] = ltwh[5, 25]
    faults = {name: np.flatnonzero(flags).tolist() for name, flags in ground.faults(ltwh).items()}
    assert faults == {"off road": [1], "implausible speed": [5], "implausible turning": [], "collision": [5, 7]}
    ltwh[2, 40:60, 0] += 12
    assert np.flatnonzero(ground.faults(ltwh)["implausible turning"]).tolist() == [2]


def test_categories_by_hand():
    changing, other_lane = steady_track(3, 40, start_s=20), steady_track(3, 100, start_s=20)
    share = np.interp(np.arange(250), [110, 180], [0, 1])[:, None]
    changing = changing.with_columns(ltwh=changing.ltwh * (1 - share) + other_lane.ltwh * share)
    tracks = steady_track(1), steady_track(2, start_s=1), changing, steady_track(4, 170, start_s=40)
    found = categorise(cases_of(*tracks, scene_map=straight_map(zone("ramp", 1, 140, 200, ramp=True))))
    expected = {"straight": [0, 1], "close following": [1], "lane change": [2], "ramp": [3], "curve": [], "no map": []}
    assert {name: np.flatnonzero(flags).tolist() for name, flags in found.items()} == expected


def test_our_scores_equal_the_benchmarks_scorer(shared, release, perspective_run, tmp_path):
    """Through a LoRFT folder without its distant rows. One track skips frames, and the scorer counts rows."""
    boxes = release.clip_boxes(4)
    boxes = boxes[~((boxes.label == 1) & (boxes.frame % 50 == 0))]
    write_rows(tmp_path / "lorft/data/gt/x/x_1/gt/gt.txt", boxes, [1, 1, 1, boxes.label])
    (tmp_path / "lorft/configs").mkdir()
    (tmp_path / "lorft/configs/data.yaml").write_text(yaml.safe_dump({"data_split": {"val_scenes": ["x"]}}))
    scorer = [sys.executable, shared / "tools/score_reconstruction.py", tmp_path / "lorft"]
    subprocess.run([*scorer, "--write-observed", tmp_path / "observed"], check=True)
    reconstruct(tmp_path / "observed", perspective_run, tmp_path / "rows")
    theirs = json.loads(subprocess.check_output([*scorer, tmp_path / "rows"]))

    same = make_release(tmp_path / "release", {"x/x_1": boxes}, splits={"x": "val"})
    data = evaluate(same, [tmp_path / "rows", perspective_run], tmp_path).data
    assert data["tracks"] == theirs["tracks"] > 10
    for table, unit in (("scores", "hd"), ("scores_native", "native")):
        expected = [theirs[unit]["ade"], theirs[unit]["fde"], *theirs[unit]["rmse"]]
        for row in data[table][-2:]:
            assert list(row.values())[1:] == pytest.approx(expected, abs=0.0051)
