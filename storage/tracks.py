"""A workspace's tracks: a row each in the database, with the boxes in an immutable file until a person edits them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa
from numpy.typing import NDArray

from farlane.storage.boxes import Boxes, segments
from farlane.storage.store import Store
from farlane.storage.tables import State, clips, tracks

_GROUP_ROWS = 8192
"""Small enough that one track of an hour-long clip is read in a millisecond."""
_FEW_GROUPS = 8


@dataclass(frozen=True)
class TrackNotes:
    """What is known of a track beside its boxes."""

    vehicle_class: str = "vehicle"
    doubt: float = 0.0
    """From 0 to 1: how likely it is to need more than a glance."""
    reasons: list[str] = field(default_factory=list)
    partners: list[int] = field(default_factory=list)
    """Ids of tracks in the same clip that may be the same vehicle, the likeliest first."""


def extent(track: Boxes) -> dict[str, int]:
    """The columns of `tracks` that follow from one track's sorted boxes."""
    observed, distant = segments(track) or ((), ())
    return {
        "first_frame": int(track.frame[0]),
        "last_frame": int(track.frame[-1]),
        "box_count": len(track),
        "observed_rows": len(observed),
        "distant_rows": len(distant),
    }


def reserve_track_ids(db: sa.Connection, clip_id: int, count: int) -> int:
    """The first of `count` consecutive ids that this clip has never used."""
    bump = clips.update().where(clips.c.id == clip_id).values(last_track_id=clips.c.last_track_id + count)
    return db.execute(bump.returning(clips.c.last_track_id)).scalar_one() - count + 1


def store_tracks(
    store: Store, boxes: Boxes, notes: Mapping[int, TrackNotes], state: State = State.CANDIDATE
) -> list[dict[str, Any]]:
    """Writes one clip's boxes and returns the rows for `insert_tracks`: the slow half, which needs no transaction."""
    if not len(boxes):
        return []
    boxes = boxes.sorted()
    sink = pa.BufferOutputStream()
    repetitive = ["clip_id", "track_id", "label", "origin"]
    pq.write_table(boxes.to_arrow(), sink, row_group_size=_GROUP_ROWS, use_dictionary=repetitive)
    data = sink.getvalue()
    source = f"tracks/{sha256(data).hexdigest()}.parquet"
    store.write_bytes(source, data)
    rows = []
    for track in boxes.tracks():
        track_id = int(track.track_id[0])
        known = asdict(notes.get(track_id, TrackNotes())) | extent(track)
        rows.append({"track_id": track_id, "state": state, "source": source} | known)
    return rows


def insert_tracks(db: sa.Connection, clip_id: int, rows: list[dict[str, Any]]) -> None:
    """Adds tracks under the ids that they carry, which the clip must not have used."""
    if not rows:
        return
    db.execute(tracks.insert(), [row | {"clip_id": clip_id} for row in rows])
    highest = max(row["track_id"] for row in rows)
    db.execute(
        clips.update().where(clips.c.id == clip_id, clips.c.last_track_id < highest).values(last_track_id=highest)
    )


def missing_files(db: sa.Connection, store: Store) -> list[str]:
    """The keys of the files of boxes that the database names and the store lacks."""
    sources = db.scalars(sa.select(tracks.c.source).where(tracks.c.source.is_not(None)).distinct())
    return sorted(set(sources) - store.keys("tracks").keys())


def read_boxes(store: Store, rows: Iterable[sa.Row[Any]]) -> Boxes:
    """The present boxes of some rows of `tracks`, sorted."""
    parts, untouched = [], defaultdict(list)
    for row in rows:
        if row.edited_boxes is None:
            untouched[row.clip_id, row.source].append(row.track_id)
        else:
            parts.append(Boxes.from_bytes(row.edited_boxes))
    for (clip_id, source), track_ids in untouched.items():
        ids = np.array(sorted(track_ids), np.int32)
        boxes = _read_around(store, source, ids)
        starts, stops = boxes.track_id.searchsorted(ids), boxes.track_id.searchsorted(ids, "right")
        wanted = np.concatenate([np.arange(*span) for span in zip(starts, stops, strict=True)])
        parts.append(boxes[wanted].with_columns(clip_id=clip_id))
    return parts[0] if len(parts) == 1 else Boxes.concat(parts).sorted()


def _read_around(store: Store, source: str, track_ids: NDArray[np.int32]) -> Boxes:
    """The row groups that hold some sorted ids. A reviewer's few are cached; an export's many would only evict them."""
    footer, lowest, highest = _read_footer(store, source)
    groups = np.flatnonzero(track_ids.searchsorted(lowest) < track_ids.searchsorted(highest, "right")).tolist()
    if len(groups) <= _FEW_GROUPS:
        return Boxes.concat(_read_group(store, source, group) for group in groups)
    with store.open(source) as file:
        return Boxes.from_arrow(pq.ParquetFile(file, metadata=footer).read_row_groups(groups).combine_chunks())


@lru_cache(maxsize=256)
def _read_footer(store: Store, source: str) -> tuple[pq.FileMetaData, list[int], list[int]]:
    """With the lowest and the highest track id of each row group."""
    with store.open(source) as file:
        footer = pq.read_metadata(file)
    column = footer.schema.names.index("track_id")
    ranges = [footer.row_group(group).column(column).statistics for group in range(footer.num_row_groups)]
    return footer, [ids.min for ids in ranges], [ids.max for ids in ranges]


@lru_cache(maxsize=256)
def _read_group(store: Store, source: str, group: int) -> Boxes:
    with store.open(source) as file:
        parquet = pq.ParquetFile(file, metadata=_read_footer(store, source)[0])
        return Boxes.from_arrow(parquet.read_row_group(group, use_threads=False))
