"""The tables of scenes, clips, tracks and ingest jobs. A change here needs a migration."""

from enum import StrEnum

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class State(StrEnum):
    CANDIDATE = "candidate"
    SKIPPED = "skipped"
    CHECKING = "checking"
    """Accepted by one person, and waiting for a cross-check."""
    DISPUTED = "disputed"
    VERIFIED = "verified"
    REJECTED = "rejected"
    REMOVED = "removed"
    """Merged away, undone or superseded. The row stays, so that its id is never used again."""


GONE = (State.REJECTED, State.REMOVED)
"""The states of tracks that stand for no vehicle."""

scenes = sa.Table(
    "scenes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("split", sa.Text),
)

maps = sa.Table(
    "maps",
    metadata,
    sa.Column("scene_id", sa.ForeignKey("scenes.id"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("author", sa.Text),
    sa.Column("approved_by", sa.Text),
)

clips = sa.Table(
    "clips",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("scene_id", sa.ForeignKey("scenes.id"), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("width_px", sa.Integer, nullable=False),
    sa.Column("height_px", sa.Integer, nullable=False),
    sa.Column("fps", sa.Double, nullable=False),
    sa.Column("fps_assumed", sa.Boolean, nullable=False, default=False),
    sa.Column("frame_count", sa.Integer, nullable=False),
    sa.Column("recorded_at", sa.Text),
    sa.Column("fingerprint", sa.Text, unique=True),
    sa.Column("recording", sa.Text),
    sa.Column("candidates_key", sa.Text),
    sa.Column("provenance", sa.JSON, nullable=False, default=dict),
    sa.Column("last_track_id", sa.Integer, nullable=False, default=0),
    sa.UniqueConstraint("scene_id", "name"),
)

tracks = sa.Table(
    "tracks",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("clip_id", sa.ForeignKey("clips.id"), nullable=False),
    sa.Column("track_id", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    # 0 until a person first touches the track.
    sa.Column("version", sa.Integer, nullable=False, default=0),
    sa.Column("vehicle_class", sa.Text, nullable=False),
    sa.Column("doubt", sa.Double, nullable=False, default=0),
    sa.Column("reasons", sa.JSON, nullable=False, default=list),
    sa.Column("partners", sa.JSON, nullable=False, default=list),
    sa.Column("agreement", sa.Double),
    sa.Column("first_frame", sa.Integer, nullable=False),
    sa.Column("last_frame", sa.Integer, nullable=False),
    sa.Column("box_count", sa.Integer, nullable=False),
    sa.Column("observed_rows", sa.Integer, nullable=False),
    sa.Column("distant_rows", sa.Integer, nullable=False),
    # The boxes are in `edited_boxes` once a person has changed them, and until then in the Parquet file `source`.
    sa.Column("source", sa.Text),
    sa.Column("edited_boxes", sa.LargeBinary),
    sa.UniqueConstraint("clip_id", "track_id"),
    sa.Index(None, "state", "doubt"),
    sa.Index(None, "state", "clip_id", "doubt"),
)

STANDING = tracks.c.state.not_in(GONE)

# The clips that a running ingest shares among its workers.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("batch", sa.Text, nullable=False, index=True),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("holder", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("done", sa.Double, nullable=False, default=0),
    sa.Column("trouble", sa.Text),
    sa.Column("result", sa.JSON(none_as_null=True)),
)
