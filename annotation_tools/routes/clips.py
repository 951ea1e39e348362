"""A clip's frames, and what is drawn over them."""

from dataclasses import asdict
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response

from farlane.annotation_tools import pictures, views
from farlane.annotation_tools.last_pass import uncovered_movement
from farlane.annotation_tools.routes.context import Here, PathId, Who
from farlane.annotation_tools.views import Json
from farlane.storage.errors import FarlaneError
from farlane.storage.review_tables import last_passes

First = Annotated[int, Query(ge=0, lt=2**30)]
FewFrames = Annotated[int, Query(ge=1, le=25)]
ManyFrames = Annotated[int, Query(ge=1, le=500)]

router = APIRouter(prefix="/clips/{clip_id}")


@router.get("")
def read_clip(clip_id: PathId, station: Here) -> Json:
    return views.clip_view(station.footage, station.clip(clip_id))


@router.get("/frames")
async def read_frames(clip_id: PathId, first: First, count: FewFrames, station: Here, request: Request) -> Response:
    encoding = "zstd" if "zstd" in request.headers.get("accept-encoding", "") else "gzip"

    def encode() -> bytes:
        clip = station.clip(clip_id)
        numbers = range(first, max(min(first + count, clip.frame_count), first + 1))
        block = pictures.differences([station.footage.read(clip, number) for number in numbers])
        return pa.Codec(encoding, 1).compress(block.ravel()).to_pybytes()

    return Response(await station.playing(encode), 200, {"Content-Encoding": encoding}, "application/octet-stream")


@router.get("/background.png")
def read_background(clip_id: PathId, station: Here) -> Response:
    return Response(pictures.png(station.footage.background(station.clip(clip_id))), media_type="image/png")


@router.get("/boxes")
def read_neighbours(clip_id: PathId, first: First, count: ManyFrames, station: Here) -> list[Json]:
    with station.workspace.reading() as db:
        return views.neighbours_view(db, station.footage, clip_id, first, first + count - 1)


@router.get("/uncovered")
async def find_uncovered(clip_id: PathId, first: First, count: ManyFrames, station: Here) -> list[Json]:
    def search() -> list[Json]:
        with station.workspace.reading() as db:
            clip = station.footage.clip(db, clip_id)
            last = min(first + count, clip.frame_count) - 1
            covered = views.boxes_between(db, station.footage, clip_id, first, last)
        return [asdict(movement) for movement in uncovered_movement(station.footage, clip, covered, first, last)]

    return await station.unhurried(search)


@router.post("/last-pass")
def finish_last_pass(clip_id: PathId, station: Here, person: Who) -> Json:
    if problem := station.footage.problem(station.clip(clip_id)):
        raise FarlaneError(problem)
    with station.workspace.writing() as db:
        db.execute(last_passes.insert().values(clip_id=clip_id, author=person.name))
    return {}
