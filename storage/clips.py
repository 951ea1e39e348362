"""A workspace's clips, and the files kept for each."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from farlane.storage.scenes import ensure_scene
from farlane.storage.tables import clips, scenes


@dataclass(frozen=True)
class Clip:
    id: int
    scene_id: int
    scene: str
    name: str
    width_px: int
    height_px: int
    fps: float
    fps_assumed: bool
    frame_count: int
    recorded_at: str | None
    """ISO 8601."""
    fingerprint: str | None
    """The SHA-256 of its recording; None for labels that came without video."""
    recording: str | None
    """Where the recording was last seen."""
    candidates_key: str | None
    """Names the recording, weights and settings of its latest finished ingest."""
    provenance: dict[str, Any]
    """How its tracks were made, and what was noticed on the way."""
    last_track_id: int

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px

    @property
    def camera_moves(self) -> list[int]:
        """The first frame of each new camera position that its pixels showed."""
        return self.provenance.get("camera_moves", [])


def list_clips(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Clip]:
    query = sa.select(clips, scenes.c.name.label("scene")).join(scenes).where(*conditions)
    return sorted((Clip(**row._mapping) for row in db.execute(query)), key=lambda clip: (clip.scene, clip.name))


def add_clip(db: sa.Connection, scene: str, name: str, **columns: Any) -> Clip:
    insert = clips.insert().values(scene_id=ensure_scene(db, scene), name=name, **columns).returning(clips.c.id)
    return list_clips(db, clips.c.id == db.execute(insert).scalar_one())[0]


def frame_index_key(fingerprint: str) -> str:
    return f"clips/{fingerprint}/frames.parquet"


def background_key(fingerprint: str) -> str:
    return f"clips/{fingerprint}/background.png"


def recording_key(fingerprint: str, file_name: str) -> str:
    """The file keeps its name, which may tell its format and when it was recorded."""
    return f"recordings/{fingerprint}/{file_name}"
