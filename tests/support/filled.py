"""Workspaces with tracks in them, made without video or a detector."""

import numpy as np

from farlane.storage.boxes import Boxes, Origin
from farlane.storage.clips import add_clip
from farlane.storage.tables import State, jobs, metadata, tracks
from farlane.storage.tracks import insert_tracks, read_boxes, store_tracks


def receding(track_id, observed=60, distant=125, fps=25.0):
    """A vehicle at a steady speed, in perspective."""
    frame = np.arange(observed + distant)
    scale = 1 / (1 + frame * (0.9 + 0.02 * (track_id % 10)) / fps)
    x, y, width = 176 + (20 + track_id % 90) * scale, 60 + 200 * scale, 30 * scale
    ltwh = np.column_stack([x - width / 2, y - width, width, width])
    return Boxes.of(frame, frame / fps, ltwh, origin=Origin.DETECTED, track_id=track_id, label=frame >= observed)


def add_tracks(db, store, clip_id, boxes, notes, state=State.CANDIDATE):
    insert_tracks(db, clip_id, store_tracks(store, boxes, notes, state))


def add_filled_clip(workspace, scene, name, boxes, state=State.VERIFIED, fps=25.0, **columns):
    with workspace.writing() as db:
        clip = add_clip(db, scene, name, width_px=352, height_px=288, fps=fps, frame_count=1000, **columns)
        add_tracks(db, workspace.store, clip.id, Boxes.concat(boxes), {}, state)
    return clip


def all_boxes(workspace):
    with workspace.reading() as db:
        return read_boxes(workspace.store, db.execute(tracks.select()).all())


def all_rows(workspace):
    with workspace.reading() as db:
        tables = [table for table in metadata.sorted_tables if table is not jobs]
        return {table.name: db.execute(table.select().order_by(*table.primary_key)).all() for table in tables}
