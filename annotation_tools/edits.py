"""Carries out an edit in one transaction: once only, on the versions that its author saw, and reversibly."""

import time
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from farlane.annotation_tools import decisions, queue, tools
from farlane.annotation_tools.change import Change
from farlane.annotation_tools.drafts import Content, Draft
from farlane.annotation_tools.footage import Footage
from farlane.annotation_tools.people import Person
from farlane.annotation_tools.refusals import Conflict
from farlane.storage.clips import Clip
from farlane.storage.errors import FarlaneError
from farlane.storage.review_tables import edits, revisions
from farlane.storage.tables import State

LONGEST_PAUSE_S = 120.0
"""A longer wait between two edits is a break, and counts as this much work."""


class Revert(BaseModel):
    """Undoes the author's latest edit that still stands, or redoes the one last undone."""

    kind: Literal["undo", "redo"]


Decision = decisions.Accept | decisions.Reject | decisions.Skip | decisions.KeepFirst
Tool = (
    tools.Draw
    | tools.Place
    | tools.AtFrame
    | tools.Trim
    | tools.Fill
    | tools.Split
    | tools.Merge
    | tools.Swap
    | tools.Classify
    | tools.Extend
)


class Seen(BaseModel):
    id: tools.Id
    version: tools.Id


class EditRequest(BaseModel):
    request_id: str = Field(pattern=r"^[\w-]{16,64}$")
    tracks: list[Seen] = Field([], max_length=200)
    action: Annotated[Decision | Tool | Revert, Field(discriminator="kind")]


def carry_out(footage: Footage, person: Person, request: EditRequest) -> dict[int, int]:
    """Returns the version that the edit gave each track, once that is durable.

    A repeat always fails, on the tracks' versions or on its request id, and then gets the first attempt's answer.
    """
    try:
        with footage.workspace.writing() as db:
            return _apply(db, footage, person, request)
    except (FarlaneError, sa.exc.IntegrityError):
        with footage.workspace.reading() as db:
            if earlier := _outcome(db, request):
                return earlier
        raise


def _outcome(db: sa.Connection, request: EditRequest) -> dict[int, int]:
    query = sa.select(revisions.c.track, revisions.c.version_after).join(edits)
    return {row.track: row.version_after for row in db.execute(query.where(edits.c.request_id == request.request_id))}


def _apply(db: sa.Connection, footage: Footage, person: Person, request: EditRequest) -> dict[int, int]:
    action = request.action
    if isinstance(action, Revert):
        reverted = _edit_to_revert(db, person.name, action.kind)
        drafts = _revert(db, footage, reverted)
        edit_id = _log(db, person, request, footage.clip(db, drafts[0].row.clip_id), reverted)
    else:
        drafts = _drafts_of(db, footage, request.tracks)
        if isinstance(action, tools.Draw) == bool(drafts):
            raise FarlaneError("Drawing takes no track, and every other action at least one.")
        clip = footage.clip(db, action.clip_id if isinstance(action, tools.Draw) else drafts[0].row.clip_id)
        edit_id = _log(db, person, request, clip, None)
        action.apply(Change(db, footage, person, edit_id, clip, drafts))
        for draft in drafts:
            draft.now.mark = edit_id
        if isinstance(action, Decision):
            queue.free(db, [draft.row.id for draft in drafts])
    for draft in drafts:
        draft.save(edit_id)
    return {draft.row.id: draft.row.version for draft in drafts}


def _log(db: sa.Connection, person: Person, request: EditRequest, clip: Clip, reverts: int | None) -> int:
    now_s = time.time()
    latest = sa.select(edits.c.made_at_s).where(edits.c.author == person.name).order_by(edits.c.id.desc()).limit(1)
    spent_s = min(max(now_s - (db.scalar(latest) or now_s), 0), LONGEST_PAUSE_S)
    row = {"request_id": request.request_id, "author": person.name, "kind": request.action.kind, "reverts": reverts}
    work = {"scene_id": clip.scene_id, "track_count": len(request.tracks) or 1, "made_at_s": now_s, "spent_s": spent_s}
    return db.execute(edits.insert().returning(edits.c.id), row | work).scalar_one()


def _drafts_of(db: sa.Connection, footage: Footage, seen: list[Seen]) -> list[Draft]:
    versions = {track.id: track.version for track in seen}
    drafts = {track: Draft(db, footage.workspace.store, track) for track in versions}
    for track, draft in drafts.items():
        if draft.row.version != versions[track] + 1 or draft.now.state == State.REMOVED:
            raise Conflict(_what_happened(db, draft))
    return list(drafts.values())


def _what_happened(db: sa.Connection, draft: Draft) -> str:
    latest = revisions.c.track == draft.row.id, revisions.c.version_after == draft.row.version - 1
    edit = db.execute(edits.select().join(revisions).where(*latest)).first()
    if edit is None:
        return f"Track {draft.row.track_id} was replaced by a new ingest or import."
    if draft.now.merged_into is not None:
        return f"{edit.author} has merged track {draft.row.track_id} into another."
    return f"{edit.author} has changed track {draft.row.track_id} meanwhile ({edit.kind})."


def _edit_to_revert(db: sa.Connection, author: str, kind: str) -> int:
    later = edits.alias()
    newest = sa.select(edits.c.id).where(edits.c.author == author).order_by(edits.c.id.desc()).limit(1)
    standing = newest.where(~sa.exists().where(later.c.reverts == edits.c.id))
    if kind == "undo":
        found = db.scalar(standing.where(edits.c.kind != "undo"))
    else:
        last_new_work = db.scalar(newest.where(edits.c.reverts.is_(None))) or 0
        found = db.scalar(standing.where(edits.c.kind == "undo", edits.c.id > last_new_work))
    if found is None:
        raise FarlaneError(f"There is nothing to {kind}.")
    return found


def _revert(db: sa.Connection, footage: Footage, edit_id: int) -> list[Draft]:
    drafts = []
    for revision in db.execute(revisions.select().where(revisions.c.edit_id == edit_id).order_by("track")).all():
        draft = Draft(db, footage.workspace.store, revision.track)
        logged = sa.select(sa.func.max(revisions.c.version_after)).where(revisions.c.track == revision.track)
        if draft.now.mark != revision.mark_after or db.scalar(logged) != draft.row.version - 1:
            raise FarlaneError(f"{_what_happened(db, draft)} Going back would lose that work.")
        draft.now = Content.before(revision)
        drafts.append(draft)
    return drafts
