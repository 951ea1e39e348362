"""Settles who keeps an id that both a file and its clip use, for different vehicles."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip
from farlane.storage.store import Store
from farlane.storage.tables import State, clips, tracks
from farlane.storage.tracks import read_boxes, store_tracks


def is_peoples(row: sa.Row[Any]) -> bool:
    """Whether a person has imported or touched the track. If not, it is only the detector's proposal."""
    return bool(row.version > 0 or row.state not in (State.CANDIDATE, State.REMOVED))


def settle_ids(
    db: sa.Connection, store: Store, clip: Clip, rows: dict[int, sa.Row[Any]], arriving: set[int], unnumbered: set[int]
) -> dict[int, int]:
    """New ids for those of the `arriving` tracks that cannot keep theirs.

    An id that a person has worked with never changes and is never used again. A proposal that nobody has touched
    takes a new one instead, so that labels keep their ids whether they come before or after their video.
    """
    taken = sorted(arriving & rows.keys())
    if not taken:
        return {}
    first = max(clip.last_track_id, *arriving) + 1
    fresh = {track_id: first + number for number, track_id in enumerate(taken)}
    db.execute(clips.update().where(clips.c.id == clip.id).values(last_track_id=max(fresh.values())))
    moved = {old: new for old, new in fresh.items() if old not in unnumbered and not is_peoples(rows[old])}
    if moved:
        _move(db, store, rows, moved)
    return {old: new for old, new in fresh.items() if old not in moved}


def renumbered(boxes: Boxes, new_ids: dict[int, int]) -> Boxes:
    """`boxes` must be sorted."""
    bounds = boxes.track_bounds()
    ids = [new_ids.get(track_id, track_id) for track_id in boxes.track_id[bounds[:-1]].tolist()]
    return boxes.with_columns(track_id=np.repeat(ids, np.diff(bounds))).sorted() if new_ids else boxes


def _move(db: sa.Connection, store: Store, rows: dict[int, sa.Row[Any]], moved: dict[int, int]) -> None:
    boxes = renumbered(read_boxes(store, [rows[old] for old in moved]), moved)
    source = store_tracks(store, boxes, {})[0]["source"]
    for track_id, row in rows.items():
        values: dict[str, Any] = {"track_id": moved[track_id], "source": source} if track_id in moved else {}
        if not moved.keys().isdisjoint(row.partners):
            values["partners"] = [moved.get(partner, partner) for partner in row.partners]
        if values:
            db.execute(tracks.update().where(tracks.c.id == row.id).values(values))
