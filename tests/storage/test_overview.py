import subprocess
import sys

from farlane.storage.overview import scene_overview
from farlane.storage.tables import State
from support.filled import add_filled_clip, receding


def test_tracks_are_counted_by_state_and_by_how_long_they_last(any_workspace):
    add_filled_clip(any_workspace, "b", "1", [receding(1), receding(2, observed=59), receding(3, distant=124)])
    add_filled_clip(any_workspace, "b", "slow", [receding(1, 30, 63), receding(2, 30, 62)], State.CANDIDATE, fps=12.5)
    add_filled_clip(any_workspace, "b", "3", [receding(1)], State.REJECTED)
    add_filled_clip(any_workspace, "a", "empty", [])
    assert [list(row.values()) for row in scene_overview(any_workspace)] == [
        ["a", "", "none", 1, 0, 0, 0, 0, 0],
        ["b", "", "none", 3, 2, 3, 1, 2, 1],
    ]


def test_status_prints_names_as_they_are_and_loads_nothing_heavy(workspace):
    add_filled_clip(workspace, "[red]A1", "1", [receding(1)])
    command = [sys.executable, "-X", "importtime", "-m", "farlane", "status", "-w", workspace.folder]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "[red]A1" in done.stdout
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "sqlalchemy" in loaded and not loaded & {"alembic", "numpy", "pyarrow", "prefect", "torch"}
