"""What Prefect adds to a five-minute job: `ingest-videos` beside `farlane ingest`, which runs with no service.

A machine's speed drifts by more than is to be measured, so the flow runs between two runs of the command.
"""

from statistics import fmean

from benchmarks.flow_timing import flow
from benchmarks.harness import farlane, needs, report, scratch, section
from benchmarks.joined_clips import join_clips
from tests.support.services import running_up

CLIPS = 21
SIZE = f"{CLIPS} clips of 4 min"


def main() -> None:
    shared = needs("FARLANE_SHARED")
    weights = shared / "weights/yolo11n.pt"
    with scratch() as folder:
        warm_up = join_clips(shared / "footage/highway", folder / "warm-up", 1, 1 / 6)
        farlane("ingest", warm_up, "--weights", weights, "-w", folder / "warm")  # Compiles the network.
        videos = join_clips(shared / "footage/highway", folder / "videos", CLIPS, 4)
        before = farlane("ingest", videos, "--weights", weights, "-w", folder / "before")
        with running_up(folder / "by-flow") as up:
            timing = flow(up, "ingest-videos", folder=str(videos), weights=str(weights))
        after = farlane("ingest", videos, "--weights", weights, "-w", folder / "after")
    section("A five-minute job", larger=SIZE)
    report("`farlane ingest`, before the flow", SIZE, before)
    report("Flow `ingest-videos`", SIZE, timing)
    report("`farlane ingest`, after it", SIZE, after)
    report(
        "The flow adds to their mean", SIZE, 100 * (timing.seconds / fmean([before.seconds, after.seconds]) - 1), "%"
    )


if __name__ == "__main__":
    main()
