"""A track while an edit changes it: read, altered in memory, and written back with what it was before."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import sqlalchemy as sa

from farlane.annotation_tools.corrections import Corrections
from farlane.annotation_tools.refusals import NotFound
from farlane.storage.boxes import Boxes
from farlane.storage.review_tables import reviews, revisions
from farlane.storage.store import Store
from farlane.storage.tables import State, tracks
from farlane.storage.tracks import extent, read_boxes, reserve_track_ids

_BLOBS = ("edited_boxes", "approved_boxes")


@dataclass
class Content:
    """All that an edit can change and an undo puts back. The names are those of columns of `tracks` and `reviews`."""

    state: str
    vehicle_class: str
    agreement: float | None
    first_frame: int
    last_frame: int
    box_count: int
    observed_rows: int
    distant_rows: int
    edited_boxes: bytes | None
    mark: int = 0
    decided_by: str | None = None
    comment: str | None = None
    merged_into: int | None = None
    approved_edit: int | None = None
    approved_boxes: bytes | None = None
    rounds_done: int = 0
    checks: list[dict[str, Any]] | None = None
    corrections: Corrections = field(default_factory=dict)

    @classmethod
    def from_columns(cls, columns: dict[Any, Any]) -> Self:
        return cls(**{each.name: columns[each.name] for each in fields(cls) if each.name in columns})

    @classmethod
    def before(cls, revision: sa.Row) -> Self:
        return cls.from_columns(revision.fields_before | dict(revision._mapping))


class Draft:
    def __init__(self, db: sa.Connection, store: Store, track: int) -> None:
        raise_version = tracks.update().where(tracks.c.id == track).values(version=tracks.c.version + 1)
        row = db.execute(raise_version.returning(tracks)).first()
        if row is None:
            raise NotFound(f"There is no track with the id {track}.")
        review = db.execute(reviews.select().where(reviews.c.track == track)).first()
        columns = dict(row._mapping) | (dict(review._mapping) if review else {})
        self._db, self._store, self._reviewed = db, store, review is not None
        self._before = Content.from_columns(columns)
        self.row = row
        self.now = Content.from_columns(columns)

    @classmethod
    def new(cls, db: sa.Connection, store: Store, clip_id: int, boxes: Boxes, **columns: Any) -> Self:
        """It begins as a removed track, which is what an undo makes it again."""
        number = reserve_track_ids(db, clip_id, 1)
        data = boxes.with_columns(clip_id=clip_id, track_id=number).to_bytes()
        columns |= {"clip_id": clip_id, "track_id": number, "state": State.REMOVED, "edited_boxes": data}
        draft = cls(db, store, db.execute(tracks.insert().returning(tracks.c.id), columns | extent(boxes)).scalar_one())
        draft.now.state = State.CANDIDATE
        return draft

    def boxes(self) -> Boxes:
        """As they were when the edit began."""
        return read_boxes(self._store, [self.row])

    def set_boxes(self, boxes: Boxes) -> None:
        self.now.edited_boxes = boxes.with_columns(track_id=self.row.track_id).to_bytes()
        vars(self.now).update(extent(boxes))

    def save(self, edit_id: int) -> None:
        before, now, track = vars(self._before), vars(self.now), self.row.id
        revision = {"edit_id": edit_id, "track": track, "version_after": self.row.version, "mark_after": self.now.mark}
        revision["fields_before"] = {name: value for name, value in before.items() if name not in _BLOBS}
        self._db.execute(revisions.insert(), revision | {name: before[name] for name in _BLOBS})
        of_track = {name: value for name, value in now.items() if name in tracks.c}
        of_review = {name: value for name, value in now.items() if name in reviews.c}
        self._db.execute(tracks.update().where(tracks.c.id == track), of_track)
        if self._reviewed:
            self._db.execute(reviews.update().where(reviews.c.track == track), of_review)
        else:
            self._db.execute(reviews.insert(), of_review | {"track": track})
