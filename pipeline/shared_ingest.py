"""One ingest shared among machines: one of them offers the clips as jobs, and each worker takes the next that is free.

A worker keeps its detector loaded from clip to clip, and needs only the workspace's database and store.
"""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path
from threading import Event
from typing import Any

from farlane.pipeline.batch import AT_ONCE, ClipResult
from farlane.pipeline.finding import Recording, find_recordings
from farlane.pipeline.ingest import Ingester, has_changed
from farlane.pipeline.recordings import keep_recording
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.pipeline.tracking.weights import find_weights
from farlane.storage.errors import FarlaneError
from farlane.storage.files import hash_file
from farlane.storage.jobs import NOT_SHARED, Batch, Job
from farlane.storage.workspace import Workspace

REPORT_S = 3.0


def offer_clips(
    batch: Batch, folder: Path, options: TrackingOptions, scene: str | None, min_age_s: float
) -> list[ClipResult]:
    """Adds a job for each recording that needs work, and returns the results of the others."""
    workspace, results = batch.workspace, []
    requests: list[dict[str, Any]] = []
    recordings = find_recordings(folder, scene)
    ingester = Ingester(workspace, options)
    shared_options = options.model_dump(mode="json") | {"weights": _share_weights(workspace, options)}
    for recording in recordings:
        writing = ClipResult(recording.scene, recording.name, "writing", note="It may still be being written.")
        young = abs(time.time() - recording.path.stat().st_mtime) < min_age_s
        if result := writing if young else ingester.settled(recording):
            results.append(result)
            continue
        video, file = ingester.pending(recording)
        where = {"location": keep_recording(workspace, video), "file": file}
        if has_changed(video, file):
            results.append(writing)
        else:
            requests.append(where | {"scene": recording.scene, "name": recording.name, "options": shared_options})
    if requests:
        # The largest first, so that the workers finish together.
        batch.add(sorted(requests, key=lambda request: -request["file"]["bytes"]))
    return results


def _share_weights(workspace: Workspace, options: TrackingOptions) -> str | None:
    """Through the store, so that every worker uses the same ones and none needs the network."""
    if options.detector != "yolo":
        return None
    weights = find_weights(options.weights)
    if not workspace.store.remote:
        return str(weights.absolute())
    key = f"weights/{hash_file(weights)}/{weights.name}"
    workspace.store.upload(weights, key)
    return key


def ingest_jobs(batch: Batch, holder: str, other_workers: int, tell: Callable[[ClipResult], None]) -> None:
    """Until no job is free. It works on a few clips at once, but only while that leaves one for each other worker.

    A fault of the disk, store or database frees the job for another attempt, and is raised.
    """
    if not batch.in_reach:
        raise FarlaneError(NOT_SHARED)
    options = batch.read()[0].request["options"]
    weights = options["weights"] and _fetch(batch.workspace, options["weights"])
    ingester = Ingester(batch.workspace, TrackingOptions(**options | {"weights": weights}))
    stopping = Event()

    def keep_taking(first: bool) -> None:
        # Only the first thread tries a clip again, so that one which kills its process takes no others with it.
        limits = {} if first else {"leave": other_workers, "attempts": 1}
        while not stopping.is_set() and (job := batch.take(holder, **limits)):
            tell(_ingest_job(batch, job, ingester, stopping))

    with ThreadPoolExecutor(AT_ONCE, "clip") as pool:
        try:
            for taker in as_completed(pool.submit(keep_taking, k == 0) for k in range(AT_ONCE)):
                taker.result()
        finally:
            stopping.set()


def _ingest_job(batch: Batch, job: Job, ingester: Ingester, stopping: Event) -> ClipResult:
    due = time.monotonic() + REPORT_S

    def report(what: str, done: float, total: float) -> None:
        nonlocal due
        if stopping.is_set():
            raise CancelledError
        if total and time.monotonic() > due:
            batch.report(job, min(1.0, done / total))
            due = time.monotonic() + REPORT_S

    request = job.request
    try:
        path = _fetch(batch.workspace, request["location"])
        result = ingester.ingest(Recording(path, request["scene"], request["name"], request["file"]), report)
    except (FarlaneError, OSError) as error:
        batch.free(job, str(error))
        raise
    batch.finish(job, asdict(result))
    return result


def _fetch(workspace: Workspace, location: str) -> Path:
    home, key = workspace.locate(location)
    return home.local(key)


def job_result(job: Job) -> ClipResult:
    if job.result:
        return ClipResult(**job.result)
    return ClipResult(job.request["scene"], job.request["name"], "failed", note=job.trouble or "")
