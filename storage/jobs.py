"""A queue in the workspace's database, from which workers on any machine take the clips of one ingest."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from farlane.storage.tables import jobs
from farlane.storage.workspace import Workspace

MAX_ATTEMPTS = 3
NOT_SHARED = (
    "This worker does not reach the workspace. "
    "On another machine it needs the same FARLANE_DATABASE_URL and FARLANE_STORE_URL as `farlane up`."
)


@dataclass(frozen=True)
class Job:
    id: int
    batch: str
    request: dict[str, Any]
    holder: str | None
    attempts: int
    done: float
    """From 0 to 1."""
    trouble: str | None
    """Why the last attempt came to nothing."""
    result: dict[str, Any] | None

    @property
    def settled(self) -> bool:
        """Finished, or given up."""
        return self.result is not None or (self.holder is None and self.attempts >= MAX_ATTEMPTS)


class Batch:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self._marker = f"jobs/{name}"

    def add(self, requests: Iterable[dict[str, Any]]) -> None:
        """They are taken in this order."""
        self.workspace.store.write_bytes(self._marker, b"")
        with self.workspace.writing() as db:
            db.execute(jobs.insert(), [{"batch": self.name, "request": request} for request in requests])

    @property
    def in_reach(self) -> bool:
        """Whether this machine has both the database and the store of the one that added the jobs."""
        return self.workspace.store.exists(self._marker) and self.name in batch_names(self.workspace)

    def read(self) -> list[Job]:
        with self.workspace.reading() as db:
            rows = db.execute(jobs.select().where(jobs.c.batch == self.name).order_by(jobs.c.id))
            return [Job(**row._mapping) for row in rows]

    def take(self, holder: str, leave: int = 0, attempts: int = MAX_ATTEMPTS) -> Job | None:
        """The next job, if more than `leave` are free that have been tried fewer than `attempts` times.

        Second attempts come last, so that a fault has time to pass.
        """
        free = (jobs.c.batch == self.name, jobs.c.holder.is_(None), jobs.c.attempts < attempts)
        first = sa.select(jobs.c.id).where(*free).order_by(jobs.c.attempts, jobs.c.id).limit(1).scalar_subquery()
        claim = jobs.update().where(jobs.c.id == first).values(holder=holder, attempts=jobs.c.attempts + 1)
        with self.workspace.writing() as db:
            if db.scalar(sa.select(jobs.c.id).where(*free).offset(leave).limit(1)) is None:
                return None
            return Job(**db.execute(claim.returning(jobs)).one()._mapping)

    def report(self, job: Job, done: float) -> None:
        self._change(job, done=done)

    def finish(self, job: Job, result: dict[str, Any]) -> None:
        self._change(job, result=result, done=1.0)

    def free(self, job: Job, trouble: str) -> None:
        self._change(job, holder=None, trouble=trouble)

    def remove(self) -> None:
        with self.workspace.writing() as db:
            db.execute(jobs.delete().where(jobs.c.batch == self.name))
        self.workspace.store.delete(self._marker)

    def _change(self, job: Job, **values: Any) -> None:
        """Does nothing if the job has been finished or freed since it was taken."""
        held = (jobs.c.id == job.id, jobs.c.holder == job.holder, jobs.c.attempts == job.attempts)
        with self.workspace.writing() as db:
            db.execute(jobs.update().where(*held, jobs.c.result.is_(None)).values(values))


def batch_names(workspace: Workspace) -> list[str]:
    with workspace.reading() as db:
        return list(db.scalars(sa.select(jobs.c.batch).distinct()))
