"""Deals scenes to train, val and test, so that no camera is in two and none ever moves unasked."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from hashlib import sha256

from farlane.pipeline.exchange.cameras import camera_name, look_alikes, sharing
from farlane.pipeline.exchange.placing import imported_digests
from farlane.pipeline.exchange.snapshot import Snapshot
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.splits import SPLITS
from farlane.storage.scenes import across_views
from farlane.storage.tables import scenes
from farlane.storage.wording import some_of
from farlane.storage.workspace import Workspace

HELD_OUT_SHARE = 0.2
"""Of the cameras, for val and again for test."""


@dataclass
class Splits:
    settled: dict[str, str]
    provisional: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def by_scene(self) -> dict[str, str]:
        return self.settled | self.provisional


def choose_splits(snapshot: Snapshot, given: Mapping[str, str] | None = None, *, resplit: bool = False) -> Splits:
    """Every scene's split: the one `given`, else the one it had unless `resplit`, else a new one."""
    names, clips = sorted(snapshot.stored_splits), snapshot.all_clips
    fixed = {scene: split for scene, split in snapshot.stored_splits.items() if split and not resplit}
    fixed = across_views(fixed | across_views(_checked(given or {}, names), names), names)
    pairs = sharing((camera_name(scene), scene) for scene in names)
    pairs += sharing((digest, clip.scene) for clip in clips for digest in imported_digests(clip))
    alike, reviewed = look_alikes(snapshot.store, clips), snapshot.reviewed_scenes
    cameras = _groups(names, pairs + alike)
    splits = deal(cameras, fixed, reviewed)
    for a, b in alike:
        if {a, b} <= reviewed and splits.by_scene[a] != splits.by_scene[b] and not {a, b} <= set(given or ()):
            raise FarlaneError(
                f"Scenes {a} and {b} show one view, but are in {splits.by_scene[a]} and {splits.by_scene[b]}. "
                "Export with --resplit, or name both in --split if they are different cameras."
            )
    joined = [camera for camera in cameras if len(camera) > 1 and not set(camera) <= fixed.keys()]
    splits.notes += [f"Scenes {some_of(camera)} seem to be one camera, and were dealt as one." for camera in joined]
    return splits


def deal(cameras: list[list[str]], fixed: Mapping[str, str], reviewed: Collection[str]) -> Splits:
    """About 60/20/20. Cameras with verified tracks are dealt first, so that the first few fill all three splits."""
    splits, counts, waiting = Splits(dict(fixed)), Counter[str](), []
    for camera in cameras:
        if known := [fixed[scene] for scene in camera if scene in fixed]:
            splits.settled |= {scene: fixed.get(scene, known[0]) for scene in camera}
            counts[known[0]] += 1
        else:
            waiting.append(camera)
    if waiting and len(cameras) < len(SPLITS):
        splits.provisional = {scene: "train" for camera in waiting for scene in camera}
        splits.notes.append("With fewer than three scenes all is train, provisionally: nothing is left to evaluate on.")
        return splits
    held_out = max(1, round(HELD_OUT_SHARE * len(cameras)))
    wanted = {"train": len(cameras) - 2 * held_out, "val": held_out, "test": held_out}
    waiting.sort(key=lambda camera: (set(camera).isdisjoint(reviewed), sha256(camera[0].encode()).digest()))
    for camera in waiting:
        split = min(SPLITS, key=lambda split: counts[split] / wanted[split])
        splits.settled |= dict.fromkeys(camera, split)
        counts[split] += 1
    return splits


def keep_splits(workspace: Workspace, snapshot: Snapshot, splits: Splits) -> None:
    """Stores them for later releases, unless another export has stored others since the snapshot."""
    chosen = {scene: splits.settled.get(scene) for scene in snapshot.stored_splits}
    if chosen == snapshot.stored_splits:
        return
    with workspace.writing() as db:
        for row in db.execute(scenes.select()).all():
            if row.name in chosen and row.split != chosen[row.name]:
                if row.split != snapshot.stored_splits[row.name]:
                    raise FarlaneError(f"Scene {row.name} was put in {row.split} during this export. Export again.")
                db.execute(scenes.update().where(scenes.c.id == row.id).values(split=chosen[row.name]))


def _checked(given: Mapping[str, str], names: list[str]) -> dict[str, str]:
    for scene, split in given.items():
        if scene not in names:
            nearest = get_close_matches(scene, names, n=1, cutoff=0)[0]
            raise FarlaneError(f"The split names a scene '{scene}' that is not here. Did you mean '{nearest}'?")
        if split not in SPLITS:
            raise FarlaneError(f"'{split}' is not a split. The splits are {', '.join(SPLITS)}.")
    return dict(given)


def _groups(names: list[str], pairs: list[tuple[str, str]]) -> list[list[str]]:
    group = {name: {name} for name in names}
    for a, b in pairs:
        joined = group[a] | group[b]
        group |= dict.fromkeys(joined, joined)
    return [sorted(group[name]) for name in names if name == min(group[name])]
