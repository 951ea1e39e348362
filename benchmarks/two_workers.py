"""Ingest through PostgreSQL and S3 by two one-core workers with no folder in common, beside one such worker.

The services share the first worker's core in both runs. Source `.ci/services` first, under `taskset -c 0`.
"""

import os
import time
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from benchmarks.harness import needs, report, scratch, section
from benchmarks.joined_clips import CLIP_MINUTES, clips_worth, join_clips
from farlane.storage.clips import list_clips
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace
from tests.support.services import running_up
from tests.support.team import environment, team_servers

WORK_S = 600
"""For one worker."""


def ingest(videos: Path, warm_up: Path, weights: Path, workers: int) -> tuple[float, dict[str, str]]:
    """Seconds from asking for the run to its end, and a digest of each clip's tracks."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        stack.enter_context(environment(stack.enter_context(team_servers())))
        up = stack.enter_context(running_up(folder / "workspace", "--pool", "gpu", core=0))
        for core in range(workers):
            stack.enter_context(up.worker(folder / f"worker-{core}", core=core))
        up.run("ingest-videos", folder=str(warm_up), weights=str(weights), scene="warm-up")  # Compiles the network.
        start = time.perf_counter()
        run = up.server.wait(up.server.start("ingest-videos", folder=str(videos), weights=str(weights)))
        seconds = time.perf_counter() - start
        assert run.state == "COMPLETED", run.message
        workspace, digests = Workspace(up.folder), {}
        with workspace.reading() as db:
            clips = [clip for clip in list_clips(db) if clip.scene != "warm-up"]
            for clip in clips:
                boxes = read_boxes(workspace.store, db.execute(tracks.select().where(tracks.c.clip_id == clip.id)))
                digests[clip.name] = sha256(boxes.with_columns(clip_id=0).to_bytes()).hexdigest()
        return seconds, digests


def main() -> None:
    shared = needs("FARLANE_SHARED")
    needs("FARLANE_TEST_DATABASE_URL")
    os.sched_setaffinity(0, {0})
    with scratch() as folder:
        videos = folder / "videos"
        clips = clips_worth(WORK_S, shared, videos)
        warm_up = join_clips(shared / "footage/highway", folder / "warm-up", 2, 1 / 6)
        (one_s, one), (two_s, two) = (ingest(videos, warm_up, shared / "weights/yolo11n.pt", count) for count in (1, 2))
    assert len(one) == clips, "Some clips were copies."
    size = f"{clips} clips of {CLIP_MINUTES} min"
    section("Workers on PostgreSQL and S3", larger=size)
    report("Flow `ingest-videos`, two one-core workers", size, two_s, peer="One such worker", peer_value=one_s)
    report("Their rate over one's", size, one_s / two_s, "×")
    report("Clips whose tracks differ", size, sum(one[clip] != two[clip] for clip in one), "")


if __name__ == "__main__":
    main()
