"""One consistent view of a workspace to export from, however people edit it meanwhile."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from farlane.pipeline.exchange.timing import with_true_times
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.clips import Clip, list_clips
from farlane.storage.errors import FarlaneError
from farlane.storage.scene_map import SceneMap
from farlane.storage.scenes import latest_map
from farlane.storage.store import Store
from farlane.storage.tables import State, scenes, tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.wording import some_of
from farlane.storage.workspace import Workspace

_WHY_LEFT_OUT = {
    State.CANDIDATE: "not reviewed yet",
    State.SKIPPED: "skipped in review",
    State.CHECKING: "waiting for a cross-check",
    State.DISPUTED: "disputed",
    State.REJECTED: "rejected",
}


@dataclass(frozen=True)
class Snapshot:
    """The files that its rows refer to never change, so boxes can be read after the database has moved on."""

    store: Store
    all_clips: list[Clip]
    rows: dict[int, list[sa.Row[Any]]]
    """The tracks to export, by clip id."""
    maps: dict[str, SceneMap]
    """Approved maps, of the scenes that have a track to export."""
    stored_splits: dict[str, str | None]
    reviewed_scenes: set[str]
    """Those with a verified track, whichever clips were asked for."""
    other_tracks: Counter[str]
    """By state."""
    chosen: set[int] | None
    """The ids of the clips that were asked for, if not all were."""

    @property
    def clips(self) -> list[Clip]:
        return [clip for clip in self.all_clips if clip.id in self.rows]

    def boxes(self, clip: Clip) -> Boxes:
        boxes = read_boxes(self.store, self.rows.get(clip.id, []))
        drawn_on = clip.provenance.get("imports", [{}])[-1].get("size_px")
        if drawn_on not in (None, [clip.width_px, clip.height_px]) and (boxes.origin == Origin.IMPORTED).any():
            raise FarlaneError(
                f"The labels of {clip.scene}/{clip.name} were drawn on {drawn_on[0]}x{drawn_on[1]} pixels, but its "
                f"video has {clip.width_px}x{clip.height_px}. Import the right ones with --replace, or reject these."
            )
        return with_true_times(boxes, clip, self.store)

    def column(self, clip: Clip, name: str) -> dict[int, Any]:
        return {row.track_id: getattr(row, name) for row in self.rows.get(clip.id, [])}

    def left_out(self, *, maps: bool = True) -> list[str]:
        """In sentences."""
        said = [f"Tracks {why}: {n:,}." for state, why in _WHY_LEFT_OUT.items() if (n := self.other_tracks[state])]
        asked_for = (clip for clip in self.all_clips if self.chosen is None or clip.id in self.chosen)
        if empty := [f"{clip.scene}/{clip.name}" for clip in asked_for if clip.id not in self.rows]:
            said.append(f"Clips without a verified track ({len(empty)}): {some_of(empty)}.")
        if maps and (unmapped := sorted({clip.scene for clip in self.clips} - self.maps.keys())):
            said.append(
                f"Maps of {some_of(unmapped)}: none is approved, so models that need one leave the scene out. "
                "Look at one with `farlane map show SCENE`, then run `farlane map approve SCENE`."
            )
        return said


def take_snapshot(
    workspace: Workspace, states: Collection[State] = (State.VERIFIED,), clip_ids: set[int] | None = None
) -> Snapshot:
    """Of the tracks in these states, in these clips or all."""
    with workspace.reading() as db:
        clips, rows, others = list_clips(db), defaultdict(list), Counter[str]()
        among = [] if clip_ids is None else [tracks.c.clip_id.in_(clip_ids)]
        for row in db.execute(tracks.select().where(tracks.c.state.in_(states), *among)):
            rows[row.clip_id].append(row)
        counts = sa.select(tracks.c.state, sa.func.count()).where(tracks.c.state.not_in(states), *among)
        others.update(dict(db.execute(counts.group_by(tracks.c.state)).all()))
        scene_ids = {clip.scene: clip.scene_id for clip in clips if clip.id in rows}
        approved = {scene: latest_map(db, scene_id, approved=True) for scene, scene_id in scene_ids.items()}
        splits = {scene.name: scene.split for scene in db.execute(scenes.select())}
        verified = set(db.scalars(sa.select(tracks.c.clip_id).where(tracks.c.state == State.VERIFIED).distinct()))
    reviewed = {clip.scene for clip in clips if clip.id in verified}
    maps = {scene: stored.map for scene, stored in approved.items() if stored}
    return Snapshot(workspace.store, clips, dict(rows), maps, splits, reviewed, others, clip_ids)
