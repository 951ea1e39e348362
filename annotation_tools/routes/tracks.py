"""The queue, its tracks, and edits to them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from farlane.annotation_tools import pictures, queue
from farlane.annotation_tools.edits import Decision, EditRequest, carry_out
from farlane.annotation_tools.routes.context import Here, PathId, Who
from farlane.annotation_tools.tools import Id
from farlane.annotation_tools.views import Json, find_track, track_view
from farlane.storage.tracks import read_boxes

LISTED_TRACKS = 40

router = APIRouter()


class LeaseRequest(BaseModel):
    keep: list[Id] = Field([], max_length=200)
    """The person's other leases are given up."""
    unsaved: list[Id] = Field([], max_length=5000)
    take: int = Field(0, ge=0, le=48)
    wanted: queue.Filter = queue.Filter()
    passed: list[Id] = Field([], max_length=5000)


@router.get("/queue")
def list_queue(wanted: Annotated[queue.Filter, Query()], station: Here, person: Who) -> Json:
    with station.workspace.reading() as db:
        rows, total = queue.list_queue(db, person.name, wanted, LISTED_TRACKS)
    return {"tracks": [row._asdict() for row in rows], "total": total}


@router.post("/leases")
def lease(request: LeaseRequest, station: Here, person: Who) -> Json:
    with station.workspace.writing() as db:
        held_by_others = queue.hold(db, person.name, request.keep, request.unsaved)
        taken = queue.take(db, person.name, request.wanted, request.take, request.passed)
    with station.workspace.reading() as db:
        return {"tracks": [track_view(db, station.footage, track) for track in taken], "held": held_by_others}


@router.get("/tracks/{track}")
def read_track(track: PathId, station: Here) -> Json:
    with station.workspace.reading() as db:
        return track_view(db, station.footage, track)


@router.get("/tracks/{track}/strip.png")
async def read_strip(track: PathId, station: Here) -> Response:
    def draw() -> bytes:
        with station.workspace.reading() as db:
            row = find_track(db, track)
            clip = station.footage.clip(db, row.clip_id)
        return pictures.png(pictures.strip(station.footage, clip, read_boxes(station.workspace.store, [row])))

    return Response(await station.unhurried(draw), media_type="image/png")


@router.post("/edits")
def edit(request: EditRequest, station: Here, person: Who) -> Json:
    """Answers once the edit is durable. After a decision the person moves on, so its tracks are not sent back."""
    versions = carry_out(station.footage, person, request)
    if isinstance(request.action, Decision):
        return {"versions": versions, "tracks": []}
    with station.workspace.reading() as db:
        return {"versions": versions, "tracks": [track_view(db, station.footage, track) for track in versions]}
