"""The actions that move a track through review: accept, reject, skip, and a lead's ruling on a dispute."""

from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, Field

from farlane.annotation_tools.agreement import NO_AGREEMENT, Agreement, compare
from farlane.annotation_tools.change import Change
from farlane.annotation_tools.cross_checks import Policy, read_policy
from farlane.annotation_tools.drafts import Draft
from farlane.annotation_tools.refusals import Forbidden
from farlane.storage.boxes import Boxes
from farlane.storage.errors import FarlaneError
from farlane.storage.tables import State


class Accept(BaseModel):
    """Takes any number of tracks. Of a disputed one it keeps the present version."""

    kind: Literal["accept"]

    def apply(self, change: Change) -> None:
        policy = read_policy(change.db)
        for draft in change.drafts:
            if draft.now.state == State.DISPUTED:
                _settle(change, draft, State.VERIFIED)
            elif draft.now.state == State.CHECKING:
                _cross_check(change, draft, policy)
            elif draft.now.state != State.VERIFIED:
                draft.now.rounds_done = 0
                _approve(change, draft, policy)


class Reject(BaseModel):
    kind: Literal["reject"]

    def apply(self, change: Change) -> None:
        draft = change.one()
        if draft.now.state == State.DISPUTED:
            _settle(change, draft, State.REJECTED)
        elif draft.now.state == State.CHECKING and not change.is_own_work(draft):
            _record(change, draft, NO_AGREEMENT, rejected=True)
            draft.now.state = State.DISPUTED
        else:
            change.reopen(draft)
            draft.now.state, draft.now.decided_by = State.REJECTED, change.person.name


class Skip(BaseModel):
    """Sets a track aside with a comment. One that has been accepted only takes the comment."""

    kind: Literal["skip"]
    comment: str = Field("", max_length=2000, pattern=r"^[^\x00]*$")

    def apply(self, change: Change) -> None:
        now = change.one().now
        now.comment = f"{change.person.name}: {self.comment}" if self.comment else now.comment
        if now.state == State.CANDIDATE:
            now.state = State.SKIPPED


class KeepFirst(BaseModel):
    """Settles a dispute for the version that was accepted before the cross-check."""

    kind: Literal["keep_first"]

    def apply(self, change: Change) -> None:
        draft = change.one()
        if draft.now.state != State.DISPUTED or draft.now.approved_boxes is None:
            raise FarlaneError(f"Track {draft.row.track_id} is not disputed.")
        draft.set_boxes(Boxes.from_bytes(draft.now.approved_boxes))
        draft.now.corrections = {}
        _settle(change, draft, State.VERIFIED)


def _approve(change: Change, draft: Draft, policy: Policy) -> None:
    now = draft.now
    now.decided_by, now.approved_edit = change.person.name, change.edit_id
    if policy.wants_check(draft.row.id, now.rounds_done):
        now.state, now.approved_boxes = State.CHECKING, draft.boxes().to_bytes()
    else:
        now.state, now.approved_boxes = State.VERIFIED, None


def _cross_check(change: Change, draft: Draft, policy: Policy) -> None:
    if not change.is_own_work(draft):
        assert draft.now.approved_boxes is not None
        agreement = compare(Boxes.from_bytes(draft.now.approved_boxes), draft.boxes())
        _record(change, draft, agreement)
        if agreement.disputed:
            draft.now.state = State.DISPUTED
            return
    elif policy.wants_check(draft.row.id, draft.now.rounds_done):
        raise Forbidden(f"Track {draft.row.track_id} is your own work, so its cross-check goes to someone else.")
    _approve(change, draft, policy)


def _record(change: Change, draft: Draft, agreement: Agreement, *, rejected: bool = False) -> None:
    """A track's agreement is that of its worst round."""
    now = draft.now
    check = {"first": now.decided_by, "second": change.person.name, "disputed": agreement.disputed}
    now.checks = [*(now.checks or []), check | asdict(agreement) | {"rejected": rejected}]
    now.agreement = agreement.score if now.agreement is None else min(now.agreement, agreement.score)
    now.rounds_done += 1


def _settle(change: Change, draft: Draft, state: State) -> None:
    change.person.must_lead("settle a dispute")
    draft.now.state, draft.now.decided_by, draft.now.approved_boxes = state, change.person.name, None
