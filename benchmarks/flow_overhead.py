"""What Prefect adds to a long job: `ingest-videos` beside `farlane ingest`, which runs with no service."""

import argparse
import time

from benchmarks.harness import farlane, needs, report, scratch
from benchmarks.joined_clips import join_clips
from tests.support.services import running_up

SLOW = True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=24, help="of four minutes each; about five minutes of work")
    clips = parser.parse_args().clips
    shared = needs("FARLANE_SHARED")
    weights = shared / "weights/yolo11n.pt"
    with scratch() as folder:
        warm_up = join_clips(shared / "footage/highway", folder / "warm-up", 1, 1 / 6)
        farlane("ingest", warm_up, "--weights", weights, "-w", folder / "warm")  # Compiles the network.
        videos = join_clips(shared / "footage/highway", folder / "videos", clips, 4)
        command = farlane("ingest", videos, "--weights", weights, "-w", folder / "by-command")
        with running_up(folder / "by-flow") as up:
            start = time.perf_counter()
            run = up.server.wait(up.server.start("ingest-videos", folder=str(videos), weights=str(weights)))
            seconds = time.perf_counter() - start
        assert run.state == "COMPLETED", run.message
    size = f"{clips} clips of 4 min"
    report("ingest-videos", size, seconds, peer="farlane ingest", peer_value=command.seconds)
    report("added by the flow", size, 100 * (seconds / command.seconds - 1), "%")


if __name__ == "__main__":
    main()
