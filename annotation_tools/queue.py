"""The review queue, and the leases that keep two people from getting the same track."""

import time
from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from farlane.annotation_tools.cross_checks import is_work_of
from farlane.annotation_tools.tools import Id
from farlane.storage.review_tables import leases
from farlane.storage.tables import State, clips, tracks

LEASE_S = 180.0
"""The page renews its leases well within this, so a closed tab frees its tracks soon."""


class Filter(BaseModel):
    scene_id: Id | None = None
    clip_id: Id | None = None
    state: State | Literal["open"] = "open"
    """`open` is other people's work that waits for a cross-check, and then the candidates."""
    cleanest_first: bool = False

    def states(self) -> list[State]:
        return [State.CHECKING, State.CANDIDATE] if self.state == "open" else [State(self.state)]

    def conditions(self, state: State, name: str) -> list[sa.ColumnElement[bool]]:
        conditions = [tracks.c.state == state]
        if self.clip_id is not None:
            conditions.append(tracks.c.clip_id == self.clip_id)
        elif self.scene_id is not None:
            conditions.append(tracks.c.clip_id.in_(sa.select(clips.c.id).where(clips.c.scene_id == self.scene_id)))
        if self.state == "open" and state == State.CHECKING:
            conditions.append(~is_work_of(name, tracks.c.id))
        return conditions

    def order(self) -> tuple[sa.UnaryExpression, ...]:
        direction = sa.asc if self.cleanest_first else sa.desc
        return direction(tracks.c.doubt), direction(tracks.c.id)


def list_queue(db: sa.Connection, name: str, wanted: Filter, limit: int) -> tuple[list[sa.Row], int]:
    """The head of the queue, each row with the holder of its lease, and the length of the whole."""
    live_lease = sa.and_(leases.c.track == tracks.c.id, leases.c.expires_at_s > time.time())
    shown = tracks.c["id", "clip_id", "track_id", "state", "vehicle_class", "doubt", "reasons"]
    query = sa.select(*shown, leases.c.holder).outerjoin(leases, live_lease).order_by(*wanted.order())
    rows: list[sa.Row] = []
    total = 0
    for state in wanted.states():
        conditions = wanted.conditions(state, name)
        rows += db.execute(query.where(*conditions).limit(limit - len(rows)))
        total += db.execute(sa.select(sa.func.count()).select_from(tracks).where(*conditions)).scalar_one()
    return rows, total


def hold(db: sa.Connection, name: str, held: Sequence[int], unsaved: Sequence[int] = ()) -> dict[int, str]:
    """Makes `held` the person's only leases, as far as they are free. Returns who holds those that are not.

    Tracks with an edit on its way are not given up, but not taken again either if that edit has just freed them.
    """
    now_s = time.time()
    mine = leases.c.holder == name
    db.execute(
        leases.delete().where((mine & leases.c.track.not_in([*held, *unsaved])) | (leases.c.expires_at_s <= now_s))
    )
    db.execute(leases.update().where(mine).values(expires_at_s=now_s + LEASE_S))
    holders = {row.track: row.holder for row in db.execute(leases.select().where(leases.c.track.in_(held)))}
    _lease(db, name, db.scalars(sa.select(tracks.c.id).where(tracks.c.id.in_(set(held) - holders.keys()))).all())
    return {track: holder for track, holder in holders.items() if holder != name}


def take(db: sa.Connection, name: str, wanted: Filter, count: int, passed: Sequence[int] = ()) -> list[int]:
    """Leases the next free tracks, leaving out those that the person has passed over."""
    unleased = sa.select(tracks.c.id).where(
        ~sa.exists().where(leases.c.track == tracks.c.id), tracks.c.id.not_in(passed)
    )
    taken: list[int] = []
    for state in wanted.states():
        query = unleased.where(*wanted.conditions(state, name)).order_by(*wanted.order())
        taken += db.scalars(query.limit(count - len(taken)))
    _lease(db, name, taken)
    return taken


def free(db: sa.Connection, decided: Sequence[int]) -> None:
    db.execute(leases.delete().where(leases.c.track.in_(decided)))


def _lease(db: sa.Connection, name: str, free_tracks: Sequence[int]) -> None:
    """Writers take turns, so nobody else can have leased them since they were found free."""
    if free_tracks:
        lease = {"holder": name, "expires_at_s": time.time() + LEASE_S}
        db.execute(leases.insert(), [lease | {"track": track} for track in free_tracks])
