"""Brings labels and maps that were made elsewhere into a workspace, all or nothing."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import sqlalchemy as sa

from farlane.pipeline.exchange import placing
from farlane.pipeline.exchange.merging import merge_tracks
from farlane.pipeline.exchange.sources import Found, FoundClip, find_labels
from farlane.pipeline.exchange.timing import with_true_times
from farlane.pipeline.exchange.track_facts import quirks
from farlane.storage.clips import Clip, list_clips
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.labels import ClipLabels
from farlane.storage.progress import Progress, silent
from farlane.storage.release import hash_boxes
from farlane.storage.scene_map import SceneMap
from farlane.storage.scenes import across_views, ensure_scene, latest_map, save_map
from farlane.storage.tables import clips, maps, scenes
from farlane.storage.wording import some_of
from farlane.storage.workspace import Workspace

IMPORTER = "import"
"""Stands for the author and approver of an imported map."""


@dataclass
class ImportedClip:
    scene: str
    clip: str
    format: str
    tracks: int
    boxes: int
    outcome: Counter[str]
    """How many tracks were added, renumbered, changed, verified, removed and left unchanged."""


@dataclass
class Imported:
    clips: list[ImportedClip] = field(default_factory=list)
    maps: dict[str, bool] = field(default_factory=dict)
    """For each scene that a map was found for, whether it was new."""
    splits: dict[str, bool] = field(default_factory=dict)
    """Likewise for splits."""
    quirks: Counter[str] = field(default_factory=Counter)
    """How many tracks were flagged for each oddity."""
    notes: list[str] = field(default_factory=list)
    changed_anything: bool = False


def import_labels(
    workspace: Workspace | Path | str,
    path: Path | str,
    *,
    verified: bool = False,
    replace: bool = False,
    scene: str | None = None,
    clip: str | None = None,
    fps: float | None = None,
    size_px: tuple[int, int] | None = None,
    progress: Progress = silent,
) -> Imported:
    """Tracks go to the queue and maps wait for approval, unless `verified`. Only `replace` overwrites people's work.

    `scene` and `clip` overrule the names in the files. `fps` and `size_px` are for files that do not give them.
    """
    found = find_labels(Path(path).expanduser(), progress)
    _apply_choices(found, scene, clip, fps, size_px)
    workspace = Workspace.of(workspace, create=True)
    with workspace.writing() as db:
        importer = _Importer(workspace, db, verified, replace)
        importer.result.notes += found.notes
        for done, entry in enumerate(found.clips):
            progress(entry.labels.name, done, len(found.clips))
            importer.add_clip(entry)
        importer.add_maps(found)
        importer.add_splits(found.splits)
    result = importer.result
    result.notes += [f"{some_of(names, 3)}: {note}." for note, names in importer.clips_by_note.items()]
    result.changed_anything |= any(result.maps.values()) or any(result.splits.values())
    return result


def _apply_choices(
    found: Found, scene: str | None, clip: str | None, fps: float | None, size_px: tuple[int, int] | None
) -> None:
    if clip is not None and len(found.clips) != 1:
        raise FarlaneError(f"--clip names one clip, but there are {len(found.clips)}.")
    for entry in found.clips:
        labels = entry.labels
        labels.scene, labels.name = scene or labels.scene, clip or labels.name
        labels.fps, labels.size_px = labels.fps or fps, labels.size_px or size_px
    for found_map in found.maps:
        found_map.scene = scene or found_map.scene


def _digest(labels: ClipLabels) -> str:
    boxes = hash_boxes(labels.boxes.with_columns(time_s=0))
    return sha256(f"{boxes}{sorted(labels.classes.items())}".encode()).hexdigest()


class _Importer:
    def __init__(self, workspace: Workspace, db: sa.Connection, verified: bool, replace: bool) -> None:
        self.result = Imported()
        self._store, self._db, self._verified, self._replace = workspace.store, db, verified, replace
        self.clips_by_note = defaultdict[str, list[str]](list)
        self._sources: dict[tuple[str, str], Path | None] = {}
        self._by_name = defaultdict[str, list[Clip]](list)
        for clip in list_clips(db):
            self._by_name[clip.name].append(clip)

    def add_clip(self, found: FoundClip) -> None:
        labels, digest = found.labels, _digest(found.labels)
        namesakes = self._by_name[placing.checked_name(labels.name, "clip")]
        scene = placing.checked_name(placing.scene_of_clip(found, namesakes, digest), "scene")
        if (scene, labels.name) in self._sources:
            other = self._sources[scene, labels.name]
            raise FarlaneError(f"{other} and {labels.path} are both labels of {scene}/{labels.name}. Import one.")
        self._sources[scene, labels.name] = labels.path
        clip = next((clip for clip in namesakes if clip.scene == scene), None)
        self.result.changed_anything |= clip is None
        clip = clip or placing.new_clip(self._db, scene, labels)
        corrected = placing.correct_guesses(self._db, clip, labels, self._replace)
        placing.check_picture(corrected, labels)
        outcome = self._merge(corrected, labels, digest)
        if corrected != clip or outcome.keys() - {"unchanged"}:
            self._record(clip, found, digest)
        count = len(labels.boxes.track_bounds()) - 1
        self.result.clips.append(ImportedClip(scene, labels.name, found.format, count, len(labels.boxes), outcome))
        self.result.quirks += Counter({name: int(has.sum()) for name, has in quirks(labels.boxes).items()})
        for note in labels.notes:
            self.clips_by_note[note].append(f"{scene}/{labels.name}")

    def _merge(self, clip: Clip, labels: ClipLabels, digest: str) -> Counter[str]:
        earlier = placing.imported_digests(clip)
        if digest in earlier and earlier[digest] >= self._verified and not self._replace:
            # Whatever people have done to these tracks since, the file has nothing new to say.
            return +Counter(unchanged=len(labels.boxes.track_bounds()) - 1)
        placing.make_room(self._db, clip, labels)
        labels.boxes = with_true_times(labels.boxes, clip, self._store)
        return merge_tracks(self._db, self._store, clip, labels, verified=self._verified, replace=self._replace)

    def _record(self, clip: Clip, found: FoundClip, digest: str) -> None:
        entry = {"sha256": digest, "format": found.format, "verified": self._verified, "size_px": found.labels.size_px}
        provenance = clip.provenance | {"imports": [*clip.provenance.get("imports", []), entry]}
        self._db.execute(clips.update().where(clips.c.id == clip.id).values(provenance=provenance))
        self.result.changed_anything = True

    def add_maps(self, found: Found) -> None:
        known, names = list_clips(self._db), set(self._db.scalars(sa.select(scenes.c.name)))
        for entry in found.maps:
            scene, scene_map = placing.checked_name(placing.scene_of_map(entry, known, names), "scene"), entry.map
            if scene in self.result.maps:
                raise FarlaneError(f"There are two maps for scene {scene}. Import one.")
            sizes = Counter(clip.size_px for clip in known if clip.scene == scene)
            if sizes and scene_map.size_px not in sizes:
                scene_map = placing.scaled_map(scene_map, sizes.most_common(1)[0][0])
                self.result.notes.append(
                    f"The map of {scene} was scaled from {entry.map.size_px} to {scene_map.size_px}."
                )
            self.result.maps[scene] = self._add_map(scene, scene_map)

    def _add_map(self, scene: str, scene_map: SceneMap) -> bool:
        scene_id = ensure_scene(self._db, scene)
        same = sa.select(maps.c.approved_by).where(
            maps.c.scene_id == scene_id, maps.c.body == scene_map.model_dump_json()
        )
        approvers = self._db.scalars(same).all()
        approved, latest = latest_map(self._db, scene_id, approved=True), latest_map(self._db, scene_id)
        in_force = approved if self._verified else latest
        seen = any(approvers) if self._verified else bool(approvers)
        if (in_force and in_force.map == scene_map) or (seen and not self._replace):
            return False
        drafted = latest and latest.author not in (None, IMPORTER) and not latest.approved_by
        if (drafted or (approved and self._verified)) and not self._replace:
            raise FarlaneError(
                f"Scene {scene} has another map that a person drew or approved. Nothing was imported. "
                "To put this one in its place, add --replace."
            )
        save_map(self._db, scene_id, scene_map, author=IMPORTER, approved_by=IMPORTER if self._verified else None)
        return True

    def add_splits(self, splits: dict[str, str]) -> None:
        rows = self._db.execute(scenes.select()).all()
        splits = across_views(splits, [row.name for row in rows])
        for row in rows:
            if split := splits.get(row.name):
                if row.split not in (None, split) and not self._replace:
                    raise FarlaneError(
                        f"Scene {row.name} is in {row.split} here, but in {split} in the files. Nothing was imported. "
                        "To move it, add --replace."
                    )
                self._db.execute(scenes.update().where(scenes.c.id == row.id).values(split=split))
                self.result.splits[row.name] = row.split != split
