"""Keeps a pool's workers busy with the clips of one ingest."""

import time
from contextlib import suppress
from itertools import count

from farlane.flows.control import FINAL_STATES, PrefectDown, Run
from farlane.flows.running import progress, say, server, start_child
from farlane.storage.errors import FarlaneError
from farlane.storage.jobs import MAX_ATTEMPTS, Batch, Job

POLL_S = 1.0
POLLS_TO_A_ROLL_CALL = 4
"""A question to Prefect costs far more processor time than one to the database."""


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
