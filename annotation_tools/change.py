"""What an action is given to work on."""

from dataclasses import dataclass

import sqlalchemy as sa

from farlane.annotation_tools.cross_checks import is_work_of
from farlane.annotation_tools.drafts import Draft
from farlane.annotation_tools.footage import Footage
from farlane.annotation_tools.people import Person
from farlane.annotation_tools.shaping import with_true_origins
from farlane.storage.boxes import Boxes, Floats
from farlane.storage.clips import Clip
from farlane.storage.errors import FarlaneError
from farlane.storage.tables import State


@dataclass
class Change:
    db: sa.Connection
    footage: Footage
    person: Person
    edit_id: int
    clip: Clip
    """That of the first track."""
    drafts: list[Draft]
    """The tracks that the request named, in its order, and then any that the action makes."""

    def one(self) -> Draft:
        if len(self.drafts) != 1:
            raise FarlaneError("This action takes one track.")
        return self.drafts[0]

    def two(self) -> tuple[Draft, Draft]:
        if len(self.drafts) != 2 or self.drafts[0].row.clip_id != self.drafts[1].row.clip_id:
            raise FarlaneError("This action takes two tracks of one clip.")
        return self.drafts[0], self.drafts[1]

    def times(self, *frames: int) -> Floats:
        """The time of every frame of the clip, which must have these frames."""
        time_s = self.footage.times(self.clip)
        if max(frames, default=0) >= len(time_s):
            raise FarlaneError(f"The clip ends at frame {len(time_s) - 1}.")
        return time_s

    def add(self, boxes: Boxes, **columns: object) -> None:
        store = self.footage.workspace.store
        self.drafts.append(Draft.new(self.db, store, self.clip.id, with_true_origins(boxes), **columns))

    def is_own_work(self, draft: Draft) -> bool:
        return bool(self.db.scalar(sa.select(is_work_of(self.person.name, draft.row.id))))

    def reshape(self, draft: Draft, boxes: Boxes) -> None:
        if not len(boxes):
            raise FarlaneError("That would leave the track without a box. Reject it to be rid of it.")
        self.reopen(draft)
        draft.set_boxes(with_true_origins(boxes))

    def reopen(self, draft: Draft) -> None:
        """A changed track loses its approval, unless the change is part of a cross-check or of settling a dispute."""
        now = draft.now
        if now.state == State.DISPUTED:
            self.person.must_lead(f"change track {draft.row.track_id} while it is disputed")
        elif now.state in (State.VERIFIED, State.REJECTED) or (now.state == State.CHECKING and self.is_own_work(draft)):
            now.state = State.CANDIDATE
            now.agreement = now.decided_by = now.approved_edit = now.approved_boxes = None
