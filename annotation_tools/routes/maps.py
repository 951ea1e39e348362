"""The map editor, and the map as it lies under a clip's tracks."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from farlane.annotation_tools import scene_maps
from farlane.annotation_tools.routes.context import Here, PathId, Station, Who
from farlane.annotation_tools.tools import Id
from farlane.annotation_tools.views import Json
from farlane.storage.clips import Clip
from farlane.storage.scene_map import SceneMap
from farlane.storage.scenes import StoredMap, approve_latest, latest_map, save_map

router = APIRouter()


class Drawing(BaseModel):
    version: Id
    """The one that it was drawn on."""
    zones: list[scene_maps.DrawnZone] = Field(min_length=1, max_length=100)
    aligned_to: Id | None = None
    """The version of the map into whose pixels the clip was moved, if it was."""

    def map(self, clip: Clip, earlier: StoredMap | None) -> SceneMap:
        return scene_maps.drawn_map(self.zones, clip, earlier, aligned=self.aligned_to is not None)


@router.get("/clips/{clip_id}/map")
async def read_laid_map(clip_id: PathId, station: Here) -> list[Json]:
    clip, stored = await to_thread.run_sync(_clip_and_map, station, clip_id)
    if stored is None:
        return []

    def lay() -> list[Json]:
        with station.workspace.reading() as db:
            boxes = scene_maps.sample_tracks(db, station.footage, clip)
        return scene_maps.laid_over(stored.map, clip, boxes)

    key = clip_id, stored.version
    if key not in station.laid_maps:
        station.laid_maps[key] = await station.unhurried(lay)
    return station.laid_maps[key]


@router.get("/clips/{clip_id}/paths")
def read_paths(clip_id: PathId, station: Here) -> Json:
    clip, stored = _clip_and_map(station, clip_id)
    with station.workspace.reading() as db:
        boxes = scene_maps.sample_tracks(db, station.footage, clip)
    return scene_maps.backdrop_view(stored, clip, boxes)


@router.post("/clips/{clip_id}/map-check")
def check_drawing(clip_id: PathId, drawing: Drawing, station: Here) -> Json:
    clip, stored = _clip_and_map(station, clip_id)
    with station.workspace.reading() as db:
        boxes = scene_maps.sample_tracks(db, station.footage, clip)
        if drawing.aligned_to is not None:
            boxes = scene_maps.aligned_tracks(db, clip, boxes, drawing.aligned_to)
    return scene_maps.check_view(drawing.map(clip, stored), boxes)


@router.put("/clips/{clip_id}/map")
def save_drawing(clip_id: PathId, drawing: Drawing, station: Here, person: Who) -> Json:
    """A new, unapproved version of the map of the scene over whose clip it was drawn."""
    with station.workspace.writing() as db:
        clip = station.footage.clip(db, clip_id)
        earlier = scene_maps.version_seen(db, clip.scene_id, drawing.version)
        version = save_map(db, clip.scene_id, drawing.map(clip, earlier), author=person.name)
        return scene_maps.map_view(db, clip.scene_id, version)


@router.get("/scenes/{scene_id}/map")
def read_map(scene_id: PathId, station: Here, version: Annotated[int | None, Query(ge=0, lt=2**31)] = None) -> Json:
    with station.workspace.reading() as db:
        return scene_maps.map_view(db, scene_id, version)


@router.post("/scenes/{scene_id}/map/approval")
def approve_map(scene_id: PathId, version: Annotated[Id, Body(embed=True)], station: Here, person: Who) -> Json:
    with station.workspace.writing() as db:
        scene_maps.version_seen(db, scene_id, version)
        approve_latest(db, scene_id, person.name)
        return scene_maps.map_view(db, scene_id, None)


def _clip_and_map(station: Station, clip_id: int) -> tuple[Clip, StoredMap | None]:
    with station.workspace.reading() as db:
        clip = station.footage.clip(db, clip_id)
        return clip, latest_map(db, clip.scene_id)
