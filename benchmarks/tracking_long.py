"""Time and memory of `farlane track` on long recordings, joined from the real clips of the busiest camera."""

from benchmarks.harness import farlane, needs, report, scratch
from benchmarks.joined_clips import join_clips

SLOW = True
MINUTES = (2, 20, 60)


def main() -> None:
    shared = needs("FARLANE_SHARED")
    for minutes in MINUTES:
        with scratch() as folder:
            (video,) = join_clips(shared / "footage/highway", folder, 1, minutes).rglob("*.mp4")
            timing = farlane("track", video, "--weights", shared / "weights/yolo11n.pt", "--out", folder / "out")
            report("farlane track", f"1 clip of {minutes} minutes", timing)


if __name__ == "__main__":
    main()
