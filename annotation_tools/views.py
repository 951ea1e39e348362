"""Tracks as the page reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from farlane.annotation_tools.footage import Footage
from farlane.annotation_tools.pictures import crop_side_px, strip_rows
from farlane.annotation_tools.refusals import NotFound
from farlane.model.traffic import recedes
from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip
from farlane.storage.review_tables import edits, reviews, revisions
from farlane.storage.tables import STANDING, State, tracks
from farlane.storage.tracks import read_boxes

Json = dict[str, Any]

HISTORY_ROWS = 20
PATH_POINTS = 24
_AS_STORED = ("id", "version", "clip_id", "state", "vehicle_class", "doubt", "reasons", "agreement", "comment")


def find_track(db: sa.Connection, track: int) -> sa.Row:
    row = db.execute(sa.select(tracks, reviews).outerjoin(reviews).where(tracks.c.id == track)).first()
    if row is None:
        raise NotFound(f"There is no track with the id {track}.")
    return row


def track_view(db: sa.Connection, footage: Footage, track: int) -> Json:
    row = find_track(db, track)
    boxes, clip = read_boxes(footage.workspace.store, [row]), footage.clip(db, row.clip_id)
    crops = strip_rows(boxes)
    history = sa.select(*edits.c["author", "kind", "made_at_s"]).join(revisions).where(revisions.c.track == track)
    return {name: getattr(row, name) for name in _AS_STORED} | {
        "number": row.track_id,
        "clip": clip_view(footage, clip),
        "recedes": recedes(boxes),
        "partners": _partners(db, row),
        "merged_into": row.merged_into if row.state == State.REMOVED else None,
        "checks": row.checks or [],
        "history": [each._asdict() for each in db.execute(history.order_by(edits.c.id.desc()).limit(HISTORY_ROWS))],
        "boxes": columns(boxes),
        "first_version": columns(Boxes.from_bytes(row.approved_boxes)) if row.state == State.DISPUTED else None,
        "crops": {"frame": crops.frame.tolist(), "side_px": crop_side_px(crops.ltwh).tolist()},
    }


def clip_view(footage: Footage, clip: Clip) -> Json:
    shown = ("id", "name", "scene", "scene_id", "fps", "width_px", "height_px", "frame_count")
    pictures = {"video": clip.recording is not None, "problem": footage.problem(clip)}
    return {name: getattr(clip, name) for name in shown} | pictures


def columns(boxes: Boxes) -> Json:
    return {name: getattr(boxes, name).tolist() for name in ("frame", "ltwh", "origin", "label", "occluded", "score")}


def rows_between(db: sa.Connection, clip_id: int, first: int, last: int) -> Sequence[sa.Row]:
    """The clip's standing tracks that reach into these frames."""
    overlap = (tracks.c.first_frame <= last) & (tracks.c.last_frame >= first)
    return db.execute(tracks.select().where(tracks.c.clip_id == clip_id, overlap, STANDING)).all()


def boxes_between(db: sa.Connection, footage: Footage, clip_id: int, first: int, last: int) -> Boxes:
    boxes = read_boxes(footage.workspace.store, rows_between(db, clip_id, first, last))
    return boxes[(boxes.frame >= first) & (boxes.frame <= last)]


def neighbours_view(db: sa.Connection, footage: Footage, clip_id: int, first: int, last: int) -> list[Json]:
    """For drawing only, so to a hundredth of a pixel."""
    rows = {row.track_id: row for row in rows_between(db, clip_id, first, last)}
    boxes = read_boxes(footage.workspace.store, rows.values())
    return [
        _brief(rows[int(track.track_id[0])]) | {"frame": track.frame.tolist(), "ltwh": track.ltwh.round(2).tolist()}
        for track in boxes[(boxes.frame >= first) & (boxes.frame <= last)].tracks()
    ]


def path_of(track: Boxes) -> list[list[float]]:
    """A few of the points at which the vehicle meets the road."""
    return track.bottom_centre[np.linspace(0, len(track) - 1, PATH_POINTS).astype(int)].round(1).tolist()


def _partners(db: sa.Connection, row: sa.Row) -> list[Json]:
    if not row.partners:
        return []
    query = tracks.select().where(tracks.c.clip_id == row.clip_id, tracks.c.track_id.in_(row.partners), STANDING)
    return [_brief(other) for other in sorted(db.execute(query), key=lambda other: row.partners.index(other.track_id))]


def _brief(row: sa.Row) -> Json:
    shown = ("id", "version", "state", "vehicle_class", "first_frame", "last_frame")
    return {name: getattr(row, name) for name in shown} | {"number": row.track_id}
