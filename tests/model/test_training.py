import signal
import subprocess
import sys

import pytest
import torch

from farlane.model import runs
from farlane.model.options import NothingToTrain, TrainingOptions
from farlane.model.reconstruction import Reconstructor
from farlane.model.training import train
from farlane.storage.errors import FarlaneError
from support.releases import make_release
from support.roads import steady_track, steady_traffic, straight_map

TINY = TrainingOptions(preset="tiny", epochs=2)
KILLED_AFTER_ONE_EPOCH = """
import os, signal, sys
from farlane.model.options import TrainingOptions
from farlane.model.training import train
options = TrainingOptions.model_validate_json(sys.argv[3])
train(sys.argv[1], sys.argv[2], options, lambda what, done, total: done and os.kill(os.getpid(), signal.SIGKILL))
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return make_release(tmp_path_factory.mktemp("small") / "release", {"a/1": steady_traffic()}, {"a": straight_map()})


def weights(run):
    return (run / runs.WEIGHTS).read_bytes()


@pytest.mark.parametrize("model", ["perspective-net", "map-rstnet"])
def test_a_killed_run_goes_on_to_the_same_weights_and_another_seed_does_not(small, tmp_path, model):
    options = TINY.with_changes(model=model)
    command = [
        sys.executable,
        "-c",
        KILLED_AFTER_ONE_EPOCH,
        small.folder,
        tmp_path / "killed",
        options.model_dump_json(),
    ]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    with pytest.raises(FarlaneError, match="has not finished"):
        Reconstructor(tmp_path / "killed")

    epochs = []
    train(small, tmp_path / "killed", options, lambda what, done, total: epochs.append(done))
    train(small, tmp_path / "whole", options)
    train(small, tmp_path / "other", options.with_changes(seed=1))
    assert epochs == [0, 1, 2]
    assert weights(tmp_path / "killed") == weights(tmp_path / "whole") != weights(tmp_path / "other")


def test_a_run_on_s3_that_was_killed_goes_on_at_another_machine(small, team_workspace, tmp_path, monkeypatch):
    store, epochs = team_workspace.store, []
    command = [sys.executable, "-c", KILLED_AFTER_ONE_EPOCH, small.folder, store.url("run"), TINY.model_dump_json()]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    monkeypatch.setenv("FARLANE_CACHE", str(tmp_path / "another machine"))
    train(small, store.url("run"), TINY, lambda what, done, total: epochs.append(done))
    train(small, tmp_path / "whole", TINY)
    assert epochs == [0, 1, 2] and not store.exists(f"run/{runs.CHECKPOINT}")
    assert store.read_bytes(f"run/{runs.WEIGHTS}") == weights(tmp_path / "whole")
    assert Reconstructor(store.url("run")).record.tracks == runs.read_run(tmp_path / "whole").tracks


def test_a_run_records_what_made_it(release, either_run):
    record = runs.read_run(either_run)
    assert (record.release_hash, record.scenes, record.options.preset) == (
        release.content_hash,
        ["a", "b", "c"],
        "tiny",
    )
    assert record.history[-1]["epoch"] == len(record.history) == 6
    assert {path.name for path in either_run.glob("[!.]*")} == {runs.RECORD, runs.WEIGHTS, runs.CURVES}
    assert (either_run / runs.CURVES).read_bytes().startswith(b"\x89PNG")


def test_a_finished_run_is_kept_and_never_replaced_by_another(release, small, perspective_run):
    record, before = runs.read_run(perspective_run), (perspective_run / runs.WEIGHTS).stat().st_mtime_ns
    assert train(release, perspective_run, record.options) == record
    with pytest.raises(FarlaneError, match="another seed and release"):
        train(small, perspective_run, record.options.with_changes(seed=5))
    assert (perspective_run / runs.WEIGHTS).stat().st_mtime_ns == before


def test_pickled_weights_are_refused(perspective_run, tmp_path):
    (tmp_path / runs.RECORD).write_bytes((perspective_run / runs.RECORD).read_bytes())
    torch.save({"weight": torch.ones(1)}, tmp_path / runs.WEIGHTS)
    with pytest.raises(FarlaneError, match="damaged"):
        Reconstructor(tmp_path)


def test_short_tracks_train_only_with_shorter_settings(tmp_path):
    short = make_release(tmp_path / "release", {"a/1": steady_track(seconds=3, observed_s=1.5)})
    with pytest.raises(NothingToTrain, match="60 observed and 125 distant frames"):
        train(short, tmp_path / "run", TINY)
    assert not (tmp_path / "run").exists()
    assert train(short, tmp_path / "run", TINY.with_changes(observed_frames=20, distant_frames=25)).tracks == 1
    assert Reconstructor(tmp_path / "run").horizon_s == 1


def test_map_rstnet_leaves_out_scenes_without_a_map_and_says_so(tmp_path):
    boxes, options = {"a/1": steady_traffic(), "b/1": steady_traffic()}, TINY.with_changes(model="map-rstnet", epochs=1)
    with pytest.raises(NothingToTrain, match="approved map"):
        train(make_release(tmp_path / "none", boxes), tmp_path / "run", options)
    record = train(make_release(tmp_path / "one", boxes, {"a": straight_map()}), tmp_path / "run", options)
    assert record.scenes == ["a"]
    assert "want of a map that fits: b/1" in " ".join(record.notes)


def test_the_command_chooses_a_preset_and_says_so(farlane, small, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "no GPU" in farlane("train", small.folder, "--out", tmp_path, "--set", "Epochs = 1").stdout
    assert runs.read_run(tmp_path).options == TrainingOptions(preset="compact", epochs=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"epoch": 3}, "Did you mean 'epochs'"), ({"epochs": "x"}, "epochs"), ({"refresh": False}, "map-rstnet only")],
)
def test_a_wrong_option_is_named(change, cause):
    with pytest.raises(FarlaneError, match=cause):
        TINY.with_changes(**change)
