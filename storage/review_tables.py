"""The tables of review: people, edits, leases and cross-checks. A change here needs a migration."""

import sqlalchemy as sa

from farlane.storage.tables import metadata

users = sa.Table(
    "users",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("lead", sa.Boolean, nullable=False),
    # NULL once the login is revoked.
    sa.Column("key_sha256", sa.Text, unique=True),
)

# The log. Rows are only ever added: an undo is an edit that names the one it reverts.
edits = sa.Table(
    "edits",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    # Chosen by the page, so that an edit that is sent twice takes effect once.
    sa.Column("request_id", sa.Text, nullable=False, unique=True),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("scene_id", sa.ForeignKey("scenes.id"), nullable=False),
    sa.Column("track_count", sa.Integer, nullable=False),
    sa.Column("made_at_s", sa.Double, nullable=False),
    sa.Column("spent_s", sa.Double, nullable=False),
    sa.Column("reverts", sa.ForeignKey("edits.id"), unique=True),
    sa.Index(None, "author", "id"),
)

# What each track was before an edit, which is all that an undo needs.
revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("edit_id", sa.ForeignKey("edits.id"), primary_key=True),
    sa.Column("track", sa.ForeignKey("tracks.id"), primary_key=True, index=True),
    sa.Column("version_after", sa.Integer, nullable=False),
    sa.Column("mark_after", sa.Integer, nullable=False),
    sa.Column("fields_before", sa.JSON, nullable=False),
    sa.Column("edited_boxes", sa.LargeBinary),
    sa.Column("approved_boxes", sa.LargeBinary),
)

# A row for each track that a person has touched.
reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("track", sa.ForeignKey("tracks.id"), primary_key=True, autoincrement=False),
    # The edit whose result the track now is. Unlike the track's version, it goes back with an undo.
    sa.Column("mark", sa.Integer, nullable=False),
    sa.Column("decided_by", sa.Text),
    sa.Column("comment", sa.Text),
    sa.Column("merged_into", sa.Integer),
    # The latest acceptance, and the boxes that it accepted while a cross-check may still be scored against them.
    sa.Column("approved_edit", sa.Integer),
    sa.Column("rounds_done", sa.Integer, nullable=False),
    sa.Column("checks", sa.JSON(none_as_null=True)),
    sa.Column("corrections", sa.JSON, nullable=False),
    sa.Column("approved_boxes", sa.LargeBinary),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("track", sa.ForeignKey("tracks.id"), primary_key=True, autoincrement=False),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("expires_at_s", sa.Double, nullable=False),
)

last_passes = sa.Table(
    "last_passes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("clip_id", sa.ForeignKey("clips.id"), nullable=False),
    sa.Column("author", sa.Text, nullable=False),
)

# The newest row holds.
review_policies = sa.Table(
    "review_policies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("share", sa.Double, nullable=False),
    sa.Column("rounds", sa.Integer, nullable=False),
)
