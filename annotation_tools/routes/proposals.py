"""Far-field proposals. None of this changes a track: the page keeps a proposal by sending it back as an edit."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body

from farlane.annotation_tools import assist
from farlane.annotation_tools.routes.context import Here, PathId, Station
from farlane.annotation_tools.tools import Frame, Position
from farlane.annotation_tools.views import Json, boxes_between, columns, find_track
from farlane.model.extension import Extension
from farlane.storage.tracks import read_boxes

NEIGHBOURS_WITHIN_S = 12
Clicks = Annotated[dict[Frame, tuple[Position, Position]], Body(embed=True, max_length=1000)]

router = APIRouter()


@router.post("/tracks/{track}/versions/{version}/proposal")
async def propose(track: PathId, version: PathId, clicks: Clicks, station: Here) -> Json:
    """`clicks` holds the true centre of the vehicle on some frames. The slow part is done once for each version."""
    plan = station.plans.get((track, version))
    if plan is None:
        plan = station.plans[track, version] = await station.unhurried(partial(_plan, station, track))
    proposal = plan.through(clicks, centre=True)
    return {"boxes": columns(proposal.boxes), "sigma_px": proposal.sigma_px.tolist(), "sources": plan.sources}


def _plan(station: Station, track: int) -> Extension:
    footage = station.footage
    with station.workspace.reading() as db:
        row = find_track(db, track)
        clip = footage.clip(db, row.clip_id)
        reach = round(NEIGHBOURS_WITHIN_S * clip.fps)
        around = boxes_between(db, footage, clip.id, row.first_frame - reach, row.last_frame + reach)
    others = around[around.track_id != row.track_id]
    pixels = (
        None if footage.problem(clip) else assist.Pixels(partial(footage.read, clip), footage.background(clip), others)
    )
    boxes = read_boxes(station.workspace.store, [row])
    return assist.plan_extension(station.workspace, clip, boxes, footage.times(clip), pixels)
