"""Puts one recording's candidates in the review queue: all or nothing, and never over anybody's work."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from farlane.pipeline.exchange.overlap import covered_tracks
from farlane.pipeline.finding import Recording
from farlane.pipeline.recordings import keep_index_and_background, keep_recording
from farlane.pipeline.tracking.candidates import Candidates
from farlane.pipeline.video import Video
from farlane.storage.clips import Clip, add_clip, list_clips
from farlane.storage.scenes import first_view
from farlane.storage.tables import State, clips, scenes, tracks
from farlane.storage.tracks import insert_tracks, read_boxes, store_tracks
from farlane.storage.workspace import Workspace

_UNTOUCHED = sa.and_(tracks.c.version == 0, tracks.c.state == State.CANDIDATE)


@dataclass(frozen=True)
class Enqueued:
    clip: Clip
    added: int | None
    """None if another run had just done the same."""


def enqueue(
    workspace: Workspace,
    recording: Recording,
    video: Video,
    candidates: Candidates,
    key: str,
    provenance: dict[str, Any],
) -> Enqueued:
    """Earlier candidates that nobody has touched give way; new ones that repeat a touched track are left out."""
    store = workspace.store
    keep_index_and_background(store, video.fingerprint, candidates.index, candidates.background)
    columns = {
        "width_px": video.width_px,
        "height_px": video.height_px,
        "fps": video.fps,
        "fps_assumed": video.fps_assumed,
        "frame_count": len(candidates.index.time_s),
        "recorded_at": video.recorded_at,
        "fingerprint": video.fingerprint,
        "recording": keep_recording(workspace, video),
        "candidates_key": key,
    }
    while True:
        # The slow part stays outside the transaction, so that annotators do not wait for it.
        with workspace.reading() as db:
            before = _clip_for(db, recording, video, provenance["file"]["path"])
            touched = _touched_tracks(db, before)
        offset = before.last_track_id if before else 0
        repeated = covered_tracks(candidates.boxes, read_boxes(store, touched)) if touched else set()
        boxes = candidates.boxes.with_columns(track_id=candidates.boxes.track_id + offset)
        rows = store_tracks(store, boxes, {track_id + offset: notes for track_id, notes in candidates.notes.items()})
        rows = [row for row in rows if row["track_id"] - offset not in repeated]
        for row in rows:
            row["partners"] = [partner + offset for partner in row["partners"] if partner not in repeated]
        with workspace.writing() as db:
            clip = _clip_for(db, recording, video, provenance["file"]["path"])
            if clip and clip.candidates_key == key:
                return Enqueued(clip, None)
            if clip != before or len(_touched_tracks(db, clip)) != len(touched):
                continue
            if clip is None:
                name = _free_name(db, recording, video)
                clip = add_clip(db, recording.scene, name, **columns, provenance=provenance)
            else:
                update = clips.update().where(clips.c.id == clip.id)
                db.execute(update.values(**columns, provenance=clip.provenance | provenance))
                superseded = tracks.update().where(tracks.c.clip_id == clip.id, _UNTOUCHED)
                db.execute(superseded.values(state=State.REMOVED))
            insert_tracks(db, clip.id, rows)
            return Enqueued(clip, len(rows))


def _clip_for(db: sa.Connection, recording: Recording, video: Video, path: str) -> Clip | None:
    """The clip with this content; else its namesake, if that is labels without video, or an earlier state of the
    same file on which nobody has worked."""
    for clip in list_clips(db, clips.c.fingerprint == video.fingerprint):
        return clip
    for clip in list_clips(db, clips.c.name == recording.name):
        same_file = clip.provenance.get("file", {}).get("path") == path
        takes_video = clip.fingerprint is None or (same_file and not _touched_tracks(db, clip))
        if takes_video and first_view(clip.scene) == first_view(recording.scene):
            return clip
    return None


def _touched_tracks(db: sa.Connection, clip: Clip | None) -> list[sa.Row[Any]]:
    if clip is None:
        return []
    return list(
        db.execute(tracks.select().where(tracks.c.clip_id == clip.id, ~_UNTOUCHED, tracks.c.state != State.REMOVED))
    )


def _free_name(db: sa.Connection, recording: Recording, video: Video) -> str:
    in_scene = sa.select(clips.c.name).join(scenes).where(scenes.c.name == recording.scene)
    taken = {name.casefold() for name in db.scalars(in_scene)}
    names = recording.name, f"{recording.path.absolute().parent.name}_{recording.name}"
    return next((name for name in names if name.casefold() not in taken), f"{recording.name}_{video.fingerprint[:8]}")
