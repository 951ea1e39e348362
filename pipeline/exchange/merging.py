"""Sets a file's tracks against those that a clip has already, and stores the difference."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa

from farlane.pipeline.exchange.numbering import is_peoples, renumbered, settle_ids
from farlane.pipeline.exchange.overlap import covered_tracks, same_place
from farlane.pipeline.exchange.track_facts import flags
from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.labels import DEFAULT_CLASS, ClipLabels
from farlane.storage.review_tables import reviews
from farlane.storage.store import Store
from farlane.storage.tables import GONE, State, tracks
from farlane.storage.tracks import TrackNotes, extent, insert_tracks, read_boxes, store_tracks
from farlane.storage.wording import some_of

ROUNDING_PX = 0.011
"""CVAT saves corners to two decimals, which is no edit."""
DOUBT_IF_FLAGGED = 0.5


@dataclass
class Plan:
    """Keyed by the ids that the tracks have in the workspace, but for `added`, which has the file's."""

    added: dict[int, Boxes] = field(default_factory=dict)
    changed: dict[int, Boxes] = field(default_factory=dict)
    unchanged: set[int] = field(default_factory=set)
    removed: set[int] = field(default_factory=set)
    kept: set[int] = field(default_factory=set)
    """Those that the file lacks, but which stay."""


def merge_tracks(
    db: sa.Connection, store: Store, clip: Clip, labels: ClipLabels, *, verified: bool, replace: bool
) -> Counter[str]:
    """Returns how many tracks were added, renumbered, changed, verified, removed and left unchanged.

    Only the detector's untouched candidates give way unasked. With `replace`, people's tracks do too, and those of
    them that the file lacks are removed.
    """
    rows = {row.track_id: row for row in db.execute(tracks.select().where(tracks.c.clip_id == clip.id))}
    plan = _plan(store, rows, labels, replace)
    if plan.removed and not len(labels.boxes):
        raise FarlaneError(f"{labels.path} has no boxes, so it would remove every track of {clip.scene}/{clip.name}.")
    if not replace:
        _refuse_to_overwrite(clip, labels, [rows[track_id] for track_id in sorted({*plan.changed, *plan.removed})])
    elif plan.kept:
        labels.notes.append(
            f"candidates of the detector that the file lacks stay in the queue ({len(plan.kept):,}); "
            "if you deleted them on purpose, reject them in `farlane review`"
        )
    new_ids = settle_ids(db, store, clip, rows, set(plan.added), labels.unnumbered)
    state = State.VERIFIED if verified else State.CANDIDATE
    waiting = (State.CANDIDATE, State.SKIPPED) if verified else ()
    promoted = [track_id for track_id in plan.unchanged if rows[track_id].state in waiting]
    for track_id in promoted:
        _update(db, rows[track_id], state=state)
    for track_id in plan.removed:
        _update(db, rows[track_id], state=State.REMOVED)
    for track_id, track in plan.changed.items():
        notes = vars(_notes(track, labels.classes)[track_id]) | extent(track)
        boxes = track.with_columns(clip_id=clip.id).to_bytes()
        _update(db, rows[track_id], state=state, edited_boxes=boxes, agreement=None, **notes)
    classes = {new_ids.get(track_id, track_id): labels.classes.get(track_id, DEFAULT_CLASS) for track_id in plan.added}
    added = Boxes.concat(track for _, track in sorted(plan.added.items()))
    _add(db, store, clip, renumbered(added, new_ids), classes, state)
    return +Counter(
        added=len(plan.added),
        renumbered=len(new_ids.keys() - labels.unnumbered),
        changed=len(plan.changed),
        verified=len(promoted),
        removed=len(plan.removed),
        unchanged=len(plan.unchanged) - len(promoted),
    )


def _plan(store: Store, rows: dict[int, sa.Row[Any]], labels: ClipLabels, replace: bool) -> Plan:
    stored = {int(track.track_id[0]): track for track in read_boxes(store, rows.values()).tracks()}
    by_span: dict[tuple[int, int], list[int]] = {}
    for track_id in sorted(stored, key=lambda track_id: rows[track_id].state in GONE):
        by_span.setdefault((rows[track_id].first_frame, rows[track_id].box_count), []).append(track_id)
    plan = Plan()
    for track in labels.boxes.tracks():
        track_id = int(track.track_id[0])
        vehicle_class = labels.classes.get(track_id, DEFAULT_CLASS)
        equal = [
            other
            for other in by_span.get((int(track.frame[0]), len(track)), [])
            if rows[other].vehicle_class == vehicle_class and _equal(stored[other], track)
            if other not in plan.unchanged and not (replace and rows[other].state in GONE)
        ]
        if equal:
            plan.unchanged.add(track_id if track_id in equal else equal[0])
        elif track_id in stored and track_id not in labels.unnumbered and _meet(stored[track_id], track):
            plan.changed[track_id] = track
        else:
            plan.added[track_id] = track
    for track_id in plan.unchanged & plan.changed.keys():
        plan.added[track_id] = plan.changed.pop(track_id)
    absent = (
        {track_id for track_id, row in rows.items() if row.state not in GONE} - plan.unchanged - plan.changed.keys()
    )
    if absent:
        arriving = Boxes.concat([*plan.added.values(), *plan.changed.values()])
        plan.removed = covered_tracks(Boxes.concat(stored[track_id] for track_id in absent), arriving)
        plan.removed |= {track_id for track_id in absent if replace and is_peoples(rows[track_id])}
        plan.kept = absent - plan.removed
    return plan


def _equal(a: Boxes, b: Boxes) -> bool:
    exact = all(np.array_equal(getattr(a, name), getattr(b, name)) for name in ("frame", "label", "origin", "occluded"))
    return exact and bool(np.abs(a.ltwh - b.ltwh).max() <= ROUNDING_PX)


def _meet(a: Boxes, b: Boxes) -> bool:
    """Whether two tracks with one id are one vehicle, or merely got the same number from two programs."""
    _, in_a, in_b = np.intersect1d(a.frame, b.frame, assume_unique=True, return_indices=True)
    return bool(same_place(a.ltwh[in_a], b.ltwh[in_b]).any())


def _refuse_to_overwrite(clip: Clip, labels: ClipLabels, affected: list[sa.Row[Any]]) -> None:
    if ids := [row.track_id for row in affected if is_peoples(row)]:
        raise FarlaneError(
            f"{labels.path} differs from {len(ids)} reviewed or imported tracks of {clip.scene}/{clip.name} "
            f"(ids {some_of(ids)}). Nothing was imported. To overwrite them, "
            "and remove the clip's reviewed tracks that the file lacks, add --replace."
        )


def _update(db: sa.Connection, row: sa.Row[Any], **values: Any) -> None:
    """A page that still shows the old version meets a conflict, and so does an undo of an earlier edit."""
    db.execute(tracks.update().where(tracks.c.id == row.id).values(version=row.version + 1, **values))
    forgotten = dict.fromkeys(("decided_by", "merged_into", "approved_edit", "approved_boxes", "checks"))
    db.execute(reviews.update().where(reviews.c.track == row.id).values(mark=-1, rounds_done=0, **forgotten))


def _notes(boxes: Boxes, classes: dict[int, str]) -> dict[int, TrackNotes]:
    track_ids = boxes.track_id[boxes.track_bounds()[:-1]].tolist()
    return {
        track_id: TrackNotes(classes.get(track_id, DEFAULT_CLASS), DOUBT_IF_FLAGGED if reasons else 0.0, reasons)
        for track_id, reasons in zip(track_ids, flags(boxes), strict=True)
    }


def _add(db: sa.Connection, store: Store, clip: Clip, boxes: Boxes, classes: dict[int, str], state: State) -> None:
    """Version 0 would mark them as the detector's, which a later ingest may replace."""
    insert_tracks(
        db, clip.id, [row | {"version": 1} for row in store_tracks(store, boxes, _notes(boxes, classes), state)]
    )
