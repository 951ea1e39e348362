"""Scene maps for the page: laid over a clip, checked while they are drawn, and saved."""

from dataclasses import asdict
from typing import Literal

import numpy as np
import shapely
import sqlalchemy as sa
from pydantic import BaseModel, Field

from farlane.annotation_tools.footage import Footage
from farlane.annotation_tools.refusals import Conflict, NotFound
from farlane.annotation_tools.views import Json, path_of
from farlane.model.map_fit import boxes_on_map, fit_map, fit_numbers, fitted_map
from farlane.pipeline.maps.checks import centreline, check_map
from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip
from farlane.storage.scene_map import MapFit, Polyline, SceneMap, Zone
from farlane.storage.scenes import StoredMap, latest_map
from farlane.storage.tables import STANDING, maps, tracks
from farlane.storage.tracks import read_boxes

SAMPLE_STRETCHES, TRACKS_A_STRETCH = 4, 25
"""Enough to show where a clip's traffic goes, and few enough to check on every drag. Neighbours are stored
together, so a few stretches are read much faster than the same number of scattered tracks."""
SIMPLIFY_PX = 0.25


class DrawnZone(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    direction: Literal[1, -1]
    ramp: bool = False
    left: Polyline
    right: Polyline
    centreline: Polyline | None = None
    """None once a boundary has moved: it is then laid midway between them."""

    def zone(self) -> Zone:
        middle = self.centreline or centreline(self.left, self.right)
        return Zone.model_validate(self.model_dump() | {"centreline": middle})


def sample_tracks(db: sa.Connection, footage: Footage, clip: Clip) -> Boxes:
    ids = db.scalars(sa.select(tracks.c.id).where(tracks.c.clip_id == clip.id, STANDING).order_by(tracks.c.id)).all()
    stretches = np.array_split(np.array(ids, int), SAMPLE_STRETCHES)
    chosen = np.concatenate([stretch[:TRACKS_A_STRETCH] for stretch in stretches]).tolist()
    return read_boxes(footage.workspace.store, db.execute(tracks.select().where(tracks.c.id.in_(chosen))))


def _fits(scene_map: SceneMap, clip: Clip, boxes: Boxes) -> list[MapFit]:
    return fit_map(scene_map, boxes, clip.camera_moves, clip.size_px)


def laid_over(scene_map: SceneMap, clip: Clip, boxes: Boxes) -> list[Json]:
    """The map in the clip's own pixels, once for each position of the camera."""
    return [
        {
            "first_frame": fit.first_frame,
            "status": fit.status,
            "zones": [
                {"direction": zone.direction, "left": simplified(zone.left), "right": simplified(zone.right)}
                for zone in fitted_map(scene_map, fit).zones
            ],
        }
        for fit in _fits(scene_map, clip, boxes)
    ]


def backdrop_view(stored: StoredMap | None, clip: Clip, boxes: Boxes) -> Json:
    """The tracks to draw a map over. Those of a moved camera lie where the map's camera would have seen them.

    `aligned` is then the map's version and size, and the transform that the clip's background has to undo.
    """
    aligned = None
    if stored and len(boxes):
        fits = _fits(stored.map, clip, boxes)
        # However far a draft strays from the tracks that it was drawn over, their camera has not moved.
        is_origin = len(fits) == 1 and stored.map.provenance.get("clip_id") == clip.id
        usable = [fit for fit in fits if fit.status != "needs_new_map"]
        if not is_origin and any(fit.transform != MapFit().transform for fit in usable):
            boxes = boxes_on_map(boxes, fits)
            commonest = fits[np.bincount(fit_numbers(fits, boxes.frame), minlength=1).argmax()]
            aligned = {"version": stored.version, "size_px": stored.map.size_px, "transform": commonest.transform}
    paths = [{"number": int(track.track_id[0]), "points": path_of(track)} for track in boxes.tracks()]
    return {"paths": paths, "aligned": aligned}


def aligned_tracks(db: sa.Connection, clip: Clip, boxes: Boxes, version: int) -> Boxes:
    """As `backdrop_view` placed them for this version of the map, so that they stay still while it is redrawn."""
    body = db.scalar(sa.select(maps.c.body).where(maps.c.scene_id == clip.scene_id, maps.c.version == version))
    if body is None:
        raise NotFound(f"The map of {clip.scene} has no version {version}.")
    return boxes_on_map(boxes, _fits(SceneMap.model_validate_json(body), clip, boxes))


def simplified(line: Polyline) -> list[list[float]]:
    """Few enough points to drag. An imported boundary has hundreds."""
    return shapely.get_coordinates(shapely.LineString(line).simplify(SIMPLIFY_PX)).tolist()


def map_view(db: sa.Connection, scene_id: int, version: int | None) -> Json:
    """The newest version unless one is named. Version 0 is a scene without a map."""
    query = maps.select().where(maps.c.scene_id == scene_id).order_by(maps.c.version.desc()).limit(1)
    row = db.execute(query if version is None else query.where(maps.c.version <= version)).first()
    if row is None:
        return {"version": 0, "zones": [], "source": None, "author": None, "approved_by": None}
    scene_map = SceneMap.model_validate_json(row.body)
    zones = [
        zone.model_dump() | {"handles": {"left": simplified(zone.left), "right": simplified(zone.right)}}
        for zone in scene_map.zones
    ]
    about = {"version": row.version, "author": row.author, "approved_by": row.approved_by}
    return about | {"zones": zones, "source": scene_map.source, "clip_id": scene_map.provenance.get("clip_id")}


def drawn_map(zones: list[DrawnZone], clip: Clip, earlier: StoredMap | None, *, aligned: bool) -> SceneMap:
    """It keeps the record of where the earlier version came from, since it was started from that.

    Drawn over an `aligned` clip, it is still in the pixels of the clip that the earlier one was made for.
    """
    start = earlier.map.model_dump(exclude={"zones"}) if earlier else {"size_px": clip.size_px}
    provenance = (earlier.map.provenance if earlier else {}) | ({} if aligned else {"clip_id": clip.id})
    drawn = {"zones": [zone.zone() for zone in zones], "source": "drawn", "provenance": provenance}
    return SceneMap.model_validate(start | drawn)


def check_view(scene_map: SceneMap, boxes: Boxes) -> Json:
    return asdict(check_map(scene_map, boxes))


def version_seen(db: sa.Connection, scene_id: int, version: int) -> StoredMap | None:
    """The newest map, which has to be the one that the person has been looking at."""
    newest = latest_map(db, scene_id)
    if (newest.version if newest else 0) != version:
        raise Conflict(f"{(newest and newest.author) or 'An ingest'} has changed this map meanwhile.")
    return newest
