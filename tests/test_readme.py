"""Runs the README's commands as it shows them, on simulated video, with a scripted annotator at the page."""

import os
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from farlane import Workspace
from farlane.annotation_tools.client import ReviewClient
from farlane.demo.annotator import review_clip
from farlane.demo.simulator import Scenario, Simulation
from farlane.storage.clips import list_clips
from support.reviewing import running_review
from support.services import running_up

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
COMMANDS = [
    shlex.split(line, comments=True)
    for block in re.findall(r"```sh\n(.*?)```", README, re.S)
    for line in block.splitlines()
]
SCENES = {
    road: Simulation(Scenario(road, view=view, seed=view, frames=330))
    for view, road in enumerate(("straight", "curved", "ramp"))
}
WITHOUT_WEIGHTS = {
    "ingest": ["--detector", "motion"],
    "track": ["--detector", "motion"],
    "ingest-videos/default": ["-p", "detector=motion"],
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for road, simulation in SCENES.items():
        os.utime(simulation.write_video(home / f"videos/{road}/clip.mp4"), (1e9, 1e9))
    return home


def review_everything(home):
    workspace = Workspace(home / "workspace")
    with running_review(workspace) as (_, url), ReviewClient(url) as client, workspace.reading() as db:
        for clip in list_clips(db):
            assert review_clip(client, clip.id, SCENES[clip.scene].truth)["accepted"]


def test_the_farlane_commands(farlane, home):
    for _, name, *arguments in (command for command in COMMANDS if command[0] == "farlane"):
        if name == "review":
            review_everything(home)
        else:
            farlane(name, *arguments, *WITHOUT_WEIGHTS.get(name, ()), cwd=home)
    assert set(pd.read_parquet(home / "release/boxes.parquet")["split"]) == {"train", "val", "test"}
    assert "constant velocity" in next(home.glob("report/*.html")).read_text().lower()
    assert len(list(home.glob("tracks/*.txt"))) == len(list(home.glob("tracks/*.preview.mp4"))) == len(SCENES)


def test_the_prefect_commands(home):
    with running_up(home / "workspace", cwd=home) as up:
        up.pause("gpu")
        for _, *arguments in (command for command in COMMANDS if command[0] == "prefect"):
            up.prefect(*arguments, *WITHOUT_WEIGHTS.get(arguments[2], ()))
        assert len(up.runs("train-model")) == 2


def test_no_command_is_left_untried_and_every_link_leads_somewhere():
    assert {command[0] for command in COMMANDS} == {"make", "farlane", "export", "prefect"}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
