"""Long recordings of one camera position, which repeat a busy real clip: whole, and resumed after a kill."""

import subprocess
import sys
from contextlib import suppress

from benchmarks.harness import farlane, needs, report, scratch, section
from benchmarks.joined_clips import BUSY_CLIP, SOURCE_S, join

SIZES = {"1 clip of 5 min": 5, "1 clip of 50 min": 50}
KILLED_AT = 0.75


def main() -> None:
    shared = needs("FARLANE_SHARED")
    section("Long clips", *SIZES)
    for size, minutes in SIZES.items():
        with scratch() as folder:
            video = join([shared / BUSY_CLIP] * (60 * minutes // SOURCE_S), folder / "road/long.mp4")
            ingest = ["ingest", video, "--weights", shared / "weights/yolo11n.pt", "-w"]
            whole = farlane(*ingest, folder / "whole")
            report("`farlane ingest`", size, whole)
            with suppress(subprocess.TimeoutExpired):
                command = [sys.executable, "-m", "farlane", *ingest, folder / "killed"]
                subprocess.run(command, timeout=KILLED_AT * whole.seconds, capture_output=True)
            again = farlane(*ingest, folder / "killed")
            report(f"The same again, after a kill at {KILLED_AT:.0%} of that time", size, again)


if __name__ == "__main__":
    main()
