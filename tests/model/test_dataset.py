import re
from pathlib import Path

import numpy as np
import pytest

from farlane.model.dataset import WindowDataset
from farlane.storage.errors import FarlaneError
from support.releases import make_release
from support.roads import steady_track, steady_traffic


def test_a_window_is_split_where_the_labels_are_and_runs_from_near_to_far(tmp_path):
    release = make_release(tmp_path / "release", {"a/1": steady_track(5, aside_px=-40, fps=50)}, fps=50)
    (item,), usual = WindowDataset(release), steady_track(aside_px=-40)[::-1].ltwh
    np.testing.assert_allclose(item["observed"], usual[41:101], rtol=1e-5)
    np.testing.assert_allclose(item["distant"], usual[101:226], rtol=1e-5)
    assert [item[name] for name in ("direction", "clip_id", "track_id")] == [-1, 0, 5]
    assert len(WindowDataset(release, step=5)) == 13
    assert len(WindowDataset(release, distant_frames=1000)) == 0
    with pytest.raises(FarlaneError, match="It has: train"):
        WindowDataset(release, "validation")


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    (example,) = (code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "WindowDataset" in code)
    make_release(tmp_path / "release", {"a/1": steady_traffic()})
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert len(example.splitlines()) <= 10
    assert names["loss"].isfinite()
