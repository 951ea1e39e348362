"""The map of a workspace's scene: propose it, look at it, approve it."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from farlane.model.map_fit import boxes_on_map, fit_map
from farlane.pipeline.maps.checks import MapCheck, check_map
from farlane.pipeline.maps.picture import draw_map
from farlane.pipeline.maps.propose import propose_map
from farlane.pipeline.recordings import read_background
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip, list_clips
from farlane.storage.errors import FarlaneError
from farlane.storage.scene_map import MapFit, SceneMap
from farlane.storage.scenes import StoredMap, add_view, approve_latest, find_scene, latest_map, save_map
from farlane.storage.tables import STANDING, clips, tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace

_MOST_CLIPS, _MOST_TRACKS_A_CLIP = 60, 400
"""A map learns nothing from more, so a scene with months of recordings takes no longer than one with a day's."""


@dataclass(frozen=True)
class MapSurvey:
    """A scene's latest map beside its tracks."""

    stored: StoredMap
    fits: list[tuple[Clip, list[MapFit]]]
    check: MapCheck
    png: bytes


def refresh_proposal(workspace: Workspace, scene: str) -> StoredMap | None:
    """Proposes a map unless a person has drawn, imported or approved one. None if no new version was saved."""
    return save_proposal(workspace, scene, beside_persons=False)


def save_proposal(workspace: Workspace, scene: str, *, beside_persons: bool) -> StoredMap | None:
    """An approved map stays in force either way, until the proposal is approved in its turn."""
    with workspace.reading() as db:
        scene_id = find_scene(db, scene)
        if not (beside_persons or _is_untouched(db, scene_id)):
            return None
    if not (sampled := _sampled_clips(workspace, scene_id)):
        return None
    ((size_px, _),) = Counter(clip.size_px for clip in sampled).most_common(1)
    boxes = Boxes.concat(_clip_boxes(workspace, clip) for clip in sampled if clip.size_px == size_px)
    moves = {clip.id: clip.camera_moves for clip in sampled}
    proposal = propose_map(boxes, size_px, moves)
    with workspace.writing() as db:
        latest = latest_map(db, scene_id)
        if proposal is None or not (beside_persons or _is_untouched(db, scene_id)):
            return None
        if latest and latest.map == proposal:
            return latest if beside_persons else None
        return StoredMap(proposal, save_map(db, scene_id, proposal), None, None)


def survey_map(workspace: Workspace, scene: str) -> MapSurvey:
    """Tracks from a moved camera are checked and drawn where the map's camera would have seen them."""
    with workspace.reading() as db:
        scene_id = find_scene(db, scene)
        stored = latest_map(db, scene_id)
    if stored is None:
        raise FarlaneError(f"Scene '{scene}' has no map. Run `farlane map propose`, or draw one in `farlane review`.")
    fits, placed = [], []
    for clip in _sampled_clips(workspace, scene_id):
        boxes = _clip_boxes(workspace, clip)
        fits.append((clip, fit_map(stored.map, boxes, clip.camera_moves, clip.size_px)))
        placed.append(boxes_on_map(boxes, fits[-1][1]))
    boxes = Boxes.concat(placed)
    check, background = check_map(stored.map, boxes), _background(workspace, fits, stored.map)
    return MapSurvey(stored, fits, check, draw_map(stored.map, boxes, stored.map.size_px, background, check.wrong_way))


def approve_map(workspace: Workspace, scene: str, approver: str) -> StoredMap:
    """Approves the latest map, so that releases carry it."""
    with workspace.writing() as db:
        if stored := approve_latest(db, find_scene(db, scene), approver):
            return stored
    raise FarlaneError(f"Scene '{scene}' has no map to approve. Run `farlane map propose` first.")


def detach_clips(workspace: Workspace, scene: str, names: list[str]) -> str:
    """Moves clips, with their tracks and reviews, to a new scene that can have a map of its own. Returns its name."""
    with workspace.writing() as db:
        found = {clip.name: clip.id for clip in list_clips(db, clips.c.scene_id == find_scene(db, scene))}
        if unknown := [name for name in names if name not in found]:
            raise FarlaneError(f"Scene '{scene}' has no clip '{unknown[0]}'. `farlane map show` lists its clips.")
        if found.keys() <= set(names):
            raise FarlaneError(f"Those are all the clips of '{scene}'. Give it a new map with `farlane map propose`.")
        view = add_view(db, scene)
        moved = clips.update().where(clips.c.id.in_([found[name] for name in names]))
        db.execute(moved.values(scene_id=find_scene(db, view)))
    refresh_proposal(workspace, view)
    return view


def _is_untouched(db: sa.Connection, scene_id: int) -> bool:
    latest, approved = latest_map(db, scene_id), latest_map(db, scene_id, approved=True)
    return latest is None or (latest.map.source == "proposed" and latest.author is None and approved is None)


def _sampled_clips(workspace: Workspace, scene_id: int) -> list[Clip]:
    with workspace.reading() as db:
        found = list_clips(db, clips.c.scene_id == scene_id)
    return found[:: 1 + max(len(found) - 1, 0) // _MOST_CLIPS]


def _clip_boxes(workspace: Workspace, clip: Clip) -> Boxes:
    with workspace.reading() as db:
        rows = db.execute(
            tracks.select().where(tracks.c.clip_id == clip.id, STANDING).order_by(tracks.c.track_id)
        ).all()
    return read_boxes(workspace.store, rows[:: 1 + len(rows) // _MOST_TRACKS_A_CLIP])


def _background(workspace: Workspace, fits: list[tuple[Clip, list[MapFit]]], scene_map: SceneMap) -> Picture | None:
    """Of the clip that the map was proposed for, or else of one whose camera stood as the map's did, if any."""
    still = [clip for clip, (fit, *later) in fits if fit.status in ("fits", "unknown") and not later]
    unfit = [clip for clip, (fit, *_) in fits if fit.status == "needs_new_map"]
    for clip in sorted(still or unfit, key=lambda clip: clip.id != scene_map.provenance.get("clip_id")):
        if (background := read_background(workspace.store, clip)) is not None:
            return background
    return None
