"""Which accepted tracks go to another person, and to whom they may not."""

from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from farlane.storage.review_tables import edits, review_policies, reviews, revisions

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Policy(BaseModel):
    share: float = Field(default=0.0, ge=0, le=1)
    rounds: int = Field(default=1, ge=1, le=5)

    def wants_check(self, track: int, rounds_done: int) -> bool:
        """Multiples of the golden ratio spread evenly, so that any run of tracks gives very nearly the set share."""
        return rounds_done < self.rounds and track * _GOLDEN_RATIO % 1 < self.share


def read_policy(db: sa.Connection) -> Policy:
    row = db.execute(review_policies.select().order_by(review_policies.c.id.desc()).limit(1)).first()
    return Policy(share=row.share, rounds=row.rounds) if row else Policy()


def set_policy(db: sa.Connection, author: str, policy: Policy) -> None:
    db.execute(review_policies.insert().values(author=author, **policy.model_dump()))


def is_work_of(name: str, track: Any) -> sa.Exists:
    """Whether this person shaped or accepted the track, up to its latest acceptance. `track` is an id or a column."""
    history = reviews.join(revisions, revisions.c.track == reviews.c.track).join(
        edits, revisions.c.edit_id == edits.c.id
    )
    theirs = sa.select(1).select_from(history).where(reviews.c.track == track, edits.c.author == name)
    return theirs.where(edits.c.id <= reviews.c.approved_edit, edits.c.kind != "skip").exists()
