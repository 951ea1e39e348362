"""`--help`, `status`, `doctor`, `backup` and `restore`, on a small workspace and on one ten times LoRFT's size."""

from pathlib import Path

from benchmarks.harness import farlane, needs, report, scratch
from farlane.storage.workspace import Workspace
from tests.support.filled import add_filled_clip, receding

TRACKS_A_CLIP = 100
SIZES = {"100 tracks": 1, "50,000 tracks, 20 M boxes": 500}


def fill(folder: Path, clips: int) -> None:
    workspace = Workspace(folder, create=True)
    boxes = [receding(track_id, 200, 200) for track_id in range(1, TRACKS_A_CLIP + 1)]
    for number in range(clips):
        add_filled_clip(workspace, f"scene-{number % 220}", str(number), boxes)


def main() -> None:
    report("farlane --help", "median of 5", sorted((farlane("--help") for _ in range(5)), key=lambda t: t.seconds)[2])
    with scratch() as folder:
        for size, clips in SIZES.items():
            workspace, backup, restored = (folder / f"{name}-{clips}" for name in ("workspace", "backup", "restored"))
            fill(workspace, clips)
            statuses = sorted((farlane("status", "-w", workspace) for _ in range(5)), key=lambda t: t.seconds)
            report("farlane status", f"{size}, median of 5", statuses[2])
            report("farlane backup", size, farlane("backup", backup, "-w", workspace))
            report("farlane restore", size, farlane("restore", backup, "-w", restored))
        needs("FARLANE_WEIGHTS")
        report("farlane doctor", size, farlane("doctor", "-w", workspace))


if __name__ == "__main__":
    main()
