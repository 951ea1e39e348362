"""`ingest-videos`, which spreads a folder's clips over a pool's workers, and `ingest-clips`, one worker's share."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from typing import Annotated, Literal

from prefect import get_run_logger
from prefect.runtime import flow_run
from pydantic import Field

from farlane.flows.control import FINAL_STATES, PrefectDown, Run
from farlane.flows.running import (
    farlane_flow,
    full_path,
    open_workspace,
    progress,
    say,
    server,
    show_table,
    start_child,
)
from farlane.storage.errors import FarlaneError
from farlane.storage.jobs import MAX_ATTEMPTS, Batch, Job, batch_names
from farlane.storage.workspace import NoWorkspace

POLL_S = 1.0
POLLS_TO_A_ROLL_CALL = 4
"""A question to Prefect costs far more processor time than one to the database."""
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
    from farlane.pipeline.shared_ingest import NOT_SHARED, ingest_jobs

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


class Crew:
    """The `ingest-clips` runs that work on a batch: one for each worker of the pool, replaced if it ends early."""

    def __init__(self, batch: Batch, pool: str, max_workers: int) -> None:
        self._batch, self._pool, self._max_workers = batch, pool, max_workers
        self._runs: list[str] = []
        self._fruitless: list[Run] = []
        """Those that ended without finishing a clip, since the last clip was finished."""

    def finish(self) -> list[Job]:
        """Waits until every job is settled, or no worker makes headway. The work goes on while Prefect is away."""
        finished, polls = 0, count()
        jobs = self._batch.read()
        if jobs and not server().workers(self._pool):
            say(f"Waiting for a worker: start one with `farlane worker --pool {self._pool}`.")
        while not all(job.settled for job in jobs):
            if next(polls) % POLLS_TO_A_ROLL_CALL == 0 and not self._roll_call():
                break
            time.sleep(POLL_S)
            jobs = self._batch.read()
            sizes = [job.request["file"]["bytes"] for job in jobs]
            progress("clips", sum(job.done * size for job, size in zip(jobs, sizes, strict=True)), sum(sizes))
            if finished < (finished := sum(job.result is not None for job in jobs)):
                self._fruitless.clear()
                say(f"{finished} of {len(jobs)} clips done")
        with suppress(PrefectDown):
            for run in map(server().read, self._runs):
                if run.state == "SCHEDULED":
                    server().set_state(run.id, "CANCELLED", "Other workers had finished the clips.")
        if not all(job.settled for job in jobs):
            cause = self._fruitless[-1].message
            raise FarlaneError(f"The workers gave up after {finished} of {len(jobs)} clips, which are kept. {cause}")
        return jobs

    def _roll_call(self) -> bool:
        """False once there is no hope."""
        with suppress(PrefectDown):
            self._release_ended()
            if len(self._fruitless) >= MAX_ATTEMPTS:
                return bool(self._runs)
            self._recruit()
        return True

    def _release_ended(self) -> None:
        for run in [run for run in map(server().read, self._runs) if run.state in FINAL_STATES]:
            jobs = self._batch.read()
            held = [job for job in jobs if job.holder == run.id]
            for job in held:
                if not job.result:
                    self._batch.free(job, run.message)
            if run.state != "COMPLETED":
                say(f"The run {run.name} ended early: {run.message}")
            if not any(job.result for job in held):
                self._fruitless.append(run)
            self._runs.remove(run.id)

    def _recruit(self) -> None:
        open_jobs = [job for job in self._batch.read() if not job.settled]
        if any(job.holder is None for job in open_jobs):
            wanted = min(len(open_jobs), self._max_workers, len(server().workers(self._pool)) or 1)
            while len(self._runs) < wanted:
                deployment = f"ingest-clips/{self._pool}"
                self._runs.append(start_child(deployment, batch=self._batch.name, other_workers=wanted - 1).id)
