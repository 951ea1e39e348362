"""Small tracks, label files and workspace queries for the tests of import and export."""

import numpy as np

from farlane.storage.boxes import Boxes, Origin
from farlane.storage.clips import list_clips
from farlane.storage.scene_map import SceneMap, Zone
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes


def receding(track_id, frames=range(10), left=None):
    """A vehicle that shrinks up the picture, in a lane of its own, and is distant for its second half."""
    frame, step = np.array(frames), np.arange(len(frames)) / len(frames)
    left = 20.0 * track_id if left is None else left
    ltwh = np.column_stack([np.full(len(frame), left), 200 - 100 * step, 12 - 8 * step, 12 - 8 * step]).round(2)
    return Boxes.of(frame, frame / 25, ltwh, origin=Origin.IMPORTED, track_id=track_id, label=step >= 0.5)


def write_rows(path, *parts):
    """LoRFT's ten columns, written without the product's writer."""
    boxes = Boxes.concat(parts)
    rows = zip(boxes.frame + 1, boxes.track_id, *boxes.ltwh.T, boxes.label, strict=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("{},{},{},{},{},{},1,1,1,{}\n".format(*row) for row in rows))
    return path


def straight_map(shift_px=0):
    def zone(name, direction, x, **options):
        left, centre, right = ([(x + shift_px + dx, 280.0), (x + shift_px + dx, 40.0)] for dx in (0, 50, 100))
        return Zone(name=name, direction=direction, left=left, right=right, centreline=centre, **options)

    zones = [zone("north", 1, 10), zone("south", -1, 120), zone("exit", -1, 230, ramp=True)]
    return SceneMap(size_px=(352, 288), zones=zones, source="drawn")


def cvat_box(frame, left, outside=0, more=""):
    corners = f'xtl="{left}" ytl="50" xbr="{left + 10}" ybr="58"'
    return f'<box frame="{frame}" outside="{outside}" occluded="0" keyframe="1" {corners}>{more}</box>\n'


def write_cvat_xml(path, body, meta="<size>40</size>"):
    size = "<original_size><width>352</width><height>288</height></original_size>"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<annotations><meta><task>{meta}{size}</task></meta>\n{body}</annotations>")
    return path


def clips_of(workspace):
    with workspace.reading() as db:
        return {f"{clip.scene}/{clip.name}": clip for clip in list_clips(db)}


def track_rows(workspace, *conditions):
    with workspace.reading() as db:
        return db.execute(tracks.select().where(*conditions).order_by(tracks.c.clip_id, tracks.c.track_id)).all()


def states(workspace):
    return {row.track_id: row.state for row in track_rows(workspace)}


def stored_boxes(workspace, *conditions):
    return read_boxes(workspace.store, track_rows(workspace, *conditions)).with_columns(clip_id=0)


def review(workspace, track_id, state, boxes=None):
    """Leaves a track as an annotator's edit would."""
    edited = {} if boxes is None else {"edited_boxes": boxes.with_columns(clip_id=1).to_bytes()}
    with workspace.writing() as db:
        update = tracks.update().where(tracks.c.track_id == track_id)
        db.execute(update.values(state=state, version=tracks.c.version + 1, **edited))


def dump(workspace):
    """Every row of the database."""
    with workspace.reading() as db:
        return {name: db.execute(table.select()).all() for name, table in tracks.metadata.tables.items()}
