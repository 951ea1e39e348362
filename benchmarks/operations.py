"""Looking after a workspace: its status, health, copies and maps."""

import os
from pathlib import Path

from benchmarks.harness import farlane, median, needs, report
from benchmarks.lorft_inputs import inputs
from farlane.storage.clips import list_clips
from farlane.storage.workspace import Workspace
from tests.support.team import team_servers


def maps(size: str, folder: Path, out: Path) -> None:
    with Workspace(folder).reading() as db:
        clips = list_clips(db)
    scenes, workspace = sorted({clip.scene for clip in clips}), ("-w", folder)
    report("`farlane map show`, all scenes", size, farlane("map", "show", "--out", out / "maps", *workspace))
    report("`farlane map propose`, all scenes", size, farlane("map", "propose", *scenes, *workspace))
    report("`farlane map approve`, all scenes", size, farlane("map", "approve", *scenes, *workspace))
    report("`farlane map detach`, one clip", size, farlane("map", "detach", clips[0].scene, clips[0].name, *workspace))


def on_servers(size: str, backup: Path, folder: Path) -> None:
    farlane("restore", backup, "-w", folder)
    with team_servers() as variables:
        env = os.environ | variables
        report("`farlane carry-over`", size, farlane("carry-over", "-w", folder, env=env))
        report(
            "`farlane status`, on PostgreSQL", size, median(farlane("status", "-w", folder, env=env) for _ in range(5))
        )


def main() -> None:
    weights = {"FARLANE_WEIGHTS": str(needs("FARLANE_SHARED") / "weights/yolo11n.pt")}
    for size, given, out in inputs("Workspaces and maps"):
        workspace = "-w", given.workspace
        report("`farlane status`", size, median(farlane("status", *workspace) for _ in range(5)))
        report("`farlane doctor`", size, farlane("doctor", *workspace, env=os.environ | weights))
        report("`farlane backup`", size, farlane("backup", out / "backup", *workspace))
        report("`farlane restore`", size, farlane("restore", out / "backup", "-w", out / "restored"))
        if os.environ.get("FARLANE_TEST_DATABASE_URL"):
            on_servers(size, out / "backup", out / "carried")
        maps(size, out / "restored", out)


if __name__ == "__main__":
    main()
