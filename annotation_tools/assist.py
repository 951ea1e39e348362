"""Far-field assistance: gathers what the pixels, the scene's verified tracks and a trained model say of a track."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from farlane.model.extension import SIGMAS_IN_RADIUS, Extension, Forecast
from farlane.model.map_fit import fit_map, fit_numbers
from farlane.model.road import Road
from farlane.model.runs import read_run, runs_under
from farlane.model.scene_memory import SceneMemory
from farlane.model.traffic import direction_of
from farlane.pipeline.tracking.follow import follow_track
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes, Floats, Origin
from farlane.storage.clips import Clip
from farlane.storage.errors import FarlaneError
from farlane.storage.scene_map import RECEDES
from farlane.storage.scenes import latest_map
from farlane.storage.settings import rows_needed
from farlane.storage.tables import State, clips, tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace

if TYPE_CHECKING:
    from farlane.model.reconstruction import Reconstructor

_REMEMBERED_TRACKS = 150


@dataclass(frozen=True)
class Pixels:
    read: Callable[[int], Picture]
    background: Picture
    neighbours: Boxes
    """The clip's other tracks around those frames, sorted."""


def plan_extension(
    workspace: Workspace,
    clip: Clip,
    track: Boxes,
    time_s: Floats,
    pixels: Pixels | None = None,
    frames: int | None = None,
) -> Extension:
    """The slow half of a proposal; `Extension.through` is the quick one. `time_s` is of every frame of the clip.

    It goes on from the farthest row that was seen or placed, for `frames` or the workspace's distant length.
    """
    track, direction = _to_last_sighting(track)
    frames = frames or rows_needed(workspace.settings.distant_frames, clip.fps)
    last = int(track.frame[-1 if direction == RECEDES else 0])
    wanted = last + direction * np.arange(1, frames + 1)
    wanted = wanted[(wanted >= 0) & (wanted < len(time_s))]
    if not len(wanted):
        raise FarlaneError(f"This track's far end is already on the clip's {'last' if last else 'first'} frame.")
    followed, neighbours = Boxes.empty(), pixels.neighbours if pixels else Boxes.empty()
    if pixels:
        forward = direction == RECEDES
        followed = follow_track(track, pixels.read, time_s, pixels.background, forward, neighbours, len(wanted))
    memory = _remember(workspace, clip, int(track.track_id[0]))
    forecast = _forecast(workspace, clip, track, neighbours, last, time_s[wanted])
    return Extension(track[::direction], direction, wanted, time_s[wanted], memory, followed[::direction], forecast)


def _to_last_sighting(track: Boxes) -> tuple[Boxes, int]:
    """The track without its earlier guesses, and its direction."""
    seen = track[track.origin != Origin.RECONSTRUCTED]
    if len(seen) < 2:
        raise FarlaneError("A track needs boxes on two frames before it can be extended. Place another one.")
    return seen, direction_of(seen)


def _remember(workspace: Workspace, clip: Clip, track_id: int) -> SceneMemory:
    """This clip's verified tracks first, since the camera is least likely to have moved; then the nearest clips'."""
    same_view = clips.c.scene_id == clip.scene_id, clips.c.width_px == clip.width_px
    others = (tracks.c.clip_id != clip.id) | (tracks.c.track_id != track_id)
    nearest = sa.func.abs(tracks.c.clip_id - clip.id), sa.func.abs(tracks.c.track_id - track_id), tracks.c.id
    verified = sa.select(tracks.c.id).join(clips).where(*same_view, others, tracks.c.state == State.VERIFIED)
    with workspace.reading() as db:
        rows = db.execute(tracks.select().where(tracks.c.id.in_(verified.order_by(*nearest).limit(_REMEMBERED_TRACKS))))
        return SceneMemory(read_boxes(workspace.store, rows))


def _forecast(
    workspace: Workspace, clip: Clip, track: Boxes, neighbours: Boxes, last_frame: int, wanted_s: Floats
) -> Forecast | None:
    if (model := _best_model(runs_under(workspace.store, "runs"))) is None:
        return None
    with workspace.reading() as db:
        stored = latest_map(db, clip.scene_id, approved=True)
    road, size_px = None, clip.size_px
    if stored:
        fits = fit_map(stored.map, neighbours, clip.camera_moves, size_px)
        fit = fits[int(fit_numbers(fits, last_frame))]
        road = None if fit.status == "needs_new_map" else Road(stored.map, fit, size_px)
    order = wanted_s.argsort()
    answer = model.extend(track, wanted_s[order], size_px, road, neighbours)
    assert answer.radius_px is not None
    return Forecast(answer.ltwh[order], answer.radius_px[order].max(1) / SIGMAS_IN_RADIUS)


@lru_cache(maxsize=1)
def _best_model(runs: tuple[str, ...]) -> "Reconstructor | None":
    """The PerspectiveNet that has learnt from the most tracks. Map-RSTNet needs a map and gives no uncertainty."""
    records = {run: read_run(run) for run in runs}
    usable = [run for run in runs if records[run].options.model == "perspective-net"]
    if not usable:
        return None
    from farlane.model.reconstruction import Reconstructor

    return Reconstructor(max(usable, key=lambda run: records[run].tracks))
