"""How far each scene has come. It reads the database alone, so that `farlane status` answers at once."""

from typing import Any

import sqlalchemy as sa

from farlane.storage.settings import rows_needed
from farlane.storage.tables import State, clips, maps, scenes, tracks
from farlane.storage.workspace import Workspace

WAITING = (State.CANDIDATE, State.SKIPPED, State.CHECKING, State.DISPUTED)


def scene_overview(workspace: Workspace) -> list[dict[str, Any]]:
    """A row a scene. Tracks are 'long enough' to train on, and 'usable' once they are verified too."""
    long_enough = _long_enough(workspace)
    waiting, verified = tracks.c.state.in_(WAITING), tracks.c.state == State.VERIFIED
    counted = {
        "to review": waiting,
        "verified": verified,
        "rejected": tracks.c.state == State.REJECTED,
        "long enough": (waiting | verified) & long_enough,
        "usable": verified & long_enough,
    }
    counts = [sa.func.count().filter(condition).label(name) for name, condition in counted.items()]
    clip_count = sa.func.count(clips.c.id.distinct()).label("clips")
    query = sa.select(scenes, clip_count, *counts).select_from(scenes.outerjoin(clips).outerjoin(tracks))
    with workspace.reading() as db:
        rows = db.execute(query.group_by(*scenes.c)).all()
        approvals = db.execute(sa.select(maps.c.scene_id, sa.func.count(maps.c.approved_by)).group_by(maps.c.scene_id))
        map_states = {scene_id: "approved" if approved else "draft" for scene_id, approved in approvals}
    return [
        {"scene": row.name, "split": row.split or "", "map": map_states.get(row.id, "none")}
        | {name: row._mapping[name] for name in ("clips", *counted)}
        for row in sorted(rows, key=lambda row: row.name)
    ]


def _long_enough(workspace: Workspace) -> sa.ColumnElement[bool]:
    frames = workspace.settings.observed_frames, workspace.settings.distant_frames
    with workspace.reading() as db:
        rates = sorted(db.scalars(sa.select(clips.c.fps).distinct()))
    # Rates that differ by a hair need the same rows, and share one case.
    fastest = {tuple(rows_needed(count, fps) for count in frames): fps for fps in rates}
    cases = [
        (clips.c.fps <= fps, (tracks.c.observed_rows >= observed) & (tracks.c.distant_rows >= distant))
        for (observed, distant), fps in fastest.items()
    ]
    return sa.case(*cases, else_=False) if cases else sa.false()
