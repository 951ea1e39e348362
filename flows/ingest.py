"""`ingest-videos`, which spreads a folder's clips over a pool's workers, and `ingest-clips`, one worker's share."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated, Literal

from prefect import get_run_logger
from prefect.runtime import flow_run
from pydantic import Field

from farlane.flows.crew import Crew
from farlane.flows.running import (
    farlane_flow,
    full_path,
    open_workspace,
    say,
    server,
    show_table,
)
from farlane.storage.errors import FarlaneError
from farlane.storage.jobs import NOT_SHARED, Batch, batch_names
from farlane.storage.workspace import NoWorkspace

NAMED_FAILURES = 5


@farlane_flow
def ingest_videos(
    folder: str | int,
    scene: str | int | None = None,
    detector: Literal["yolo", "motion"] = "yolo",
    weights: str | None = None,
    fps: Annotated[float, Field(gt=0)] | None = None,
    pool: Literal["cpu", "gpu"] = "cpu",
    max_workers: Annotated[int, Field(ge=1)] = 16,
    min_age_s: Annotated[float, Field(ge=0)] = 0,
) -> str:
    """Puts the vehicles of FOLDER/<scene>/**/<video> into the review queue. Finished clips are skipped.

    Args:
        folder: On the machine of `farlane up`. A relative path counts from where that was started.
        scene: Puts every clip into this scene.
        detector: `motion` needs no weights.
        weights: A YOLO11 file, instead of the official one.
        fps: The rate of video that has no timestamps.
        pool: Whose workers do the work.
        max_workers: The most workers to use at once.
        min_age_s: Leaves alone a file that changed more recently than this.
    """
    from farlane.pipeline.ingest import finish_ingest
    from farlane.pipeline.shared_ingest import job_result, offer_clips
    from farlane.pipeline.tracking.options import TrackingOptions

    workspace = open_workspace()
    for name in batch_names(workspace):
        if server().has_ended(name):
            Batch(workspace, name).remove()
    say(f"Reading {full_path(folder)}")
    options = TrackingOptions(detector=detector, weights=full_path(weights) if weights else None, fps=fps)
    batch = Batch(workspace, flow_run.id)
    results = offer_clips(batch, full_path(folder), options, None if scene is None else str(scene), min_age_s)
    results += map(job_result, Crew(batch, pool, max_workers).finish())
    batch.remove()
    results.sort(key=lambda result: (result.scene, result.clip))
    show_table("ingested-clips", list(map(asdict, results)), "Clips")
    finish_ingest(workspace, results)
    counts = ", ".join(f"{clips} {status}" for status, clips in Counter(row.status for row in results).items())
    tracklets = sum(row.tracklets for row in results if row.status == "ingested")
    summary = f"Clips: {counts}. {tracklets} new tracklets."
    if failures := [f"{row.scene}/{row.clip}: {row.note}" for row in results if row.status == "failed"]:
        raise FarlaneError("\n".join([summary, *failures[:NAMED_FAILURES]]))
    return summary


@farlane_flow
def ingest_clips(batch: str, other_workers: int = 0) -> str:
    """One worker's share of an `ingest-videos` run, which starts it."""
    from farlane.pipeline.batch import ClipResult
    from farlane.pipeline.shared_ingest import ingest_jobs

    try:
        jobs = Batch(open_workspace(), batch)
    except NoWorkspace:
        raise FarlaneError(NOT_SHARED) from None
    logger, results = get_run_logger(), []

    def tell(result: ClipResult) -> None:
        results.append(result)
        logger.info(
            "%s/%s: %s, %d tracklets. %s", result.scene, result.clip, result.status, result.tracklets, result.note
        )

    ingest_jobs(jobs, flow_run.id, other_workers, tell)
    return f"Clips done by this worker: {len(results)}."
