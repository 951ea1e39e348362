import math

from farlane.demo.simulator import Scenario
from farlane.demo.story import LEFT_TO_REVIEW, Demo
from farlane.storage.overview import scene_overview

CLIPS = {(f"road-{view}", "morning"): Scenario(view=view, seed=view, frames=400) for view in range(3)}


def test_without_weights_the_demo_says_so_and_runs_the_whole_chain(tmp_path, monkeypatch):
    monkeypatch.setenv("FARLANE_WEIGHTS", str(tmp_path / "absent.pt"))
    said = []
    demo = Demo(tmp_path, said.append)
    scores = demo.run(CLIPS | {("road-0", LEFT_TO_REVIEW): Scenario(seed=9, frames=100)}, preset="tiny")
    assert "background-motion detector" in said[0]
    assert len(scores) == 3 + 2
    assert all(math.isfinite(cell) for row in scores for cell in row.values() if isinstance(cell, float))
    scenes = scene_overview(demo.workspace)
    assert all(scene["usable"] for scene in scenes) and scenes[0]["to review"]
