"""What Prefect adds to a five-minute job: `ingest-videos` beside `farlane ingest`, which runs with no service.

A machine's speed drifts by more than is to be measured, so the flow runs between two runs of the command.
"""

from statistics import fmean

from benchmarks.flow_timing import flow
from benchmarks.harness import farlane, needs, report, scratch, section
from benchmarks.joined_clips import CLIP_MINUTES, clips_worth
from tests.support.services import running_up

WORK_S = 300


def main() -> None:
    shared = needs("FARLANE_SHARED")
    weights = shared / "weights/yolo11n.pt"
    with scratch() as folder:
        videos = folder / "videos"
        size = f"{clips_worth(WORK_S, shared, videos)} clips of {CLIP_MINUTES} min"
        before = farlane("ingest", videos, "--weights", weights, "-w", folder / "before")
        with running_up(folder / "by-flow") as up:
            timing = flow(up, "ingest-videos", folder=str(videos), weights=str(weights))
        after = farlane("ingest", videos, "--weights", weights, "-w", folder / "after")
    section("A five-minute job", larger=size)
    report("`farlane ingest`, before the flow", size, before)
    report("Flow `ingest-videos`", size, timing)
    report("`farlane ingest`, after it", size, after)
    report(
        "The flow adds to their mean", size, 100 * (timing.seconds / fmean([before.seconds, after.seconds]) - 1), "%"
    )


if __name__ == "__main__":
    main()
