"""A workspace's scenes, and the versions of their maps."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

import sqlalchemy as sa

from farlane.storage.errors import FarlaneError
from farlane.storage.scene_map import SceneMap
from farlane.storage.tables import maps, scenes


@dataclass(frozen=True)
class StoredMap:
    map: SceneMap
    version: int
    author: str | None
    approved_by: str | None


def ensure_scene(db: sa.Connection, name: str) -> int:
    found = db.scalar(sa.select(scenes.c.id).where(scenes.c.name == name))
    return found or db.execute(scenes.insert().values(name=name).returning(scenes.c.id)).scalar_one()


def add_view(db: sa.Connection, scene: str) -> str:
    """Adds a scene for another view of this scene's camera, in the same split, and returns its name."""
    splits = {row.name: row.split for row in db.execute(scenes.select())}
    name = next(name for number in count(2) if (name := f"{first_view(scene)} (view {number})") not in splits)
    db.execute(scenes.insert().values(name=name, split=splits[scene]))
    return name


def first_view(scene: str) -> str:
    """The name that all the views of one camera share."""
    return re.sub(r" \(view \d+\)$", "", scene)


def across_views(splits: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """The split of each of the named scenes that has one, or whose camera has one in another view."""
    first: dict[str, str] = {}
    for scene, split in splits.items():
        if splits[other := first.setdefault(first_view(scene), scene)] != split:
            raise FarlaneError(
                f"Scenes {other} and {scene} are views of one camera, so they cannot be in {splits[other]} and "
                f"{split}. Give the camera one split."
            )
    return {name: splits[first[first_view(name)]] for name in names if first_view(name) in first}


def find_scene(db: sa.Connection, name: str) -> int:
    known = {scene.name: scene.id for scene in db.execute(scenes.select())}
    if name not in known:
        raise FarlaneError(f"There is no scene '{name}'. The workspace has: {', '.join(sorted(known)) or 'none'}.")
    return known[name]


def save_map(
    db: sa.Connection, scene_id: int, scene_map: SceneMap, *, author: str | None = None, approved_by: str | None = None
) -> int:
    """Adds a version and returns its number. Earlier ones stay, so an approved map holds until another is approved."""
    version = 1 + (db.scalar(sa.select(sa.func.max(maps.c.version)).where(maps.c.scene_id == scene_id)) or 0)
    body = scene_map.model_dump_json()
    db.execute(
        maps.insert().values(scene_id=scene_id, version=version, body=body, author=author, approved_by=approved_by)
    )
    return version


def latest_map(db: sa.Connection, scene_id: int, *, approved: bool = False) -> StoredMap | None:
    query = maps.select().where(maps.c.scene_id == scene_id).order_by(maps.c.version.desc()).limit(1)
    row = db.execute(query.where(maps.c.approved_by.is_not(None)) if approved else query).first()
    return StoredMap(SceneMap.model_validate_json(row.body), row.version, row.author, row.approved_by) if row else None


def approve_latest(db: sa.Connection, scene_id: int, approver: str) -> StoredMap | None:
    """None if the scene has no map. Approving a map again changes nothing."""
    latest = latest_map(db, scene_id)
    if latest is None or latest.approved_by:
        return latest
    version = save_map(db, scene_id, latest.map, author=latest.author, approved_by=approver)
    return StoredMap(latest.map, version, latest.author, approver)
