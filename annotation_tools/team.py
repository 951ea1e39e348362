"""Progress, pace and agreement, by person and by scene."""

from collections import Counter, defaultdict
from statistics import fmean

import sqlalchemy as sa

from farlane.annotation_tools.people import list_users
from farlane.annotation_tools.views import Json
from farlane.storage.clips import list_clips
from farlane.storage.review_tables import edits, last_passes, reviews, revisions
from farlane.storage.tables import State, clips, maps, scenes, tracks

DECISIONS = ("accept", "reject", "keep_first")
PACE_FROM_HOURS = 5 / 60
"""Over less time, one contact sheet would pass for thousands of tracks an hour."""


def list_scenes(db: sa.Connection) -> list[Json]:
    """Each scene with the state of its newest map, and its clips."""
    versions = db.execute(sa.select(*maps.c["scene_id", "approved_by"]).order_by(maps.c.version))
    map_state = {row.scene_id: "approved" if row.approved_by else "draft" for row in versions}
    passed = {row.clip_id: row.author for row in db.execute(last_passes.select().order_by(last_passes.c.id))}
    by_scene = defaultdict(list)
    for clip in list_clips(db):
        by_scene[clip.scene_id].append(
            {"id": clip.id, "name": clip.name, "seconds": clip.frame_count / clip.fps}
            | {"video": clip.recording is not None, "last_pass_by": passed.get(clip.id)}
        )
    return [
        {"id": scene.id, "name": scene.name, "map": map_state.get(scene.id, "none"), "clips": by_scene[scene.id]}
        for scene in db.execute(scenes.select().order_by(scenes.c.name))
    ]


def states_by_clip(db: sa.Connection) -> dict[int, Counter[str]]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    query = sa.select(tracks.c.clip_id, tracks.c.state, sa.func.count()).group_by(tracks.c.clip_id, tracks.c.state)
    for clip_id, state, count in db.execute(query.where(tracks.c.state != State.REMOVED)):
        counts[clip_id][state] = count
    return counts


def team_report(db: sa.Connection) -> Json:
    checks_of_person: dict[str, list[Json]] = defaultdict(list)
    checks_of_scene: dict[int, list[Json]] = defaultdict(list)
    checked = sa.select(reviews.c.checks, clips.c.scene_id).select_from(reviews.join(tracks).join(clips))
    for checks, scene_id in db.execute(checked.where(reviews.c.checks.is_not(None))):
        checks_of_scene[scene_id] += checks
        for check in checks:
            checks_of_person[check["first"]].append(check)
            checks_of_person[check["second"]].append(check)
    by_clip, work = states_by_clip(db), _work(db)
    names = sorted({name for name, _ in work} | {user.name for user in list_users(db) if user.key_sha256})
    return {
        "people": [
            {"name": name}
            | _pace(sum((done for (who, _), done in work.items() if who == name), Counter()))
            | _agreement(checks_of_person[name])
            for name in names
        ],
        "scenes": [
            scene
            | {"states": sum((by_clip[clip["id"]] for clip in scene["clips"]), Counter())}
            | _pace(sum((done for (_, where), done in work.items() if where == scene["id"]), Counter()))
            | _agreement(checks_of_scene[scene["id"]])
            for scene in list_scenes(db)
        ],
    }


def _work(db: sa.Connection) -> dict[tuple[str, int], Counter[str]]:
    """By person and scene: the tracks decided, the edits made, and the milliseconds that both took."""
    later = edits.alias()
    standing = ~sa.exists().where(later.c.reverts == edits.c.id)
    # A contact sheet is one edit, but its tracks may be of several scenes.
    each_decided = sa.and_(revisions.c.edit_id == edits.c.id, edits.c.kind.in_(DECISIONS))
    parts = edits.outerjoin(revisions.join(tracks).join(clips), each_decided)
    touched = sa.case((clips.c.id.is_(None), edits.c.track_count), else_=1)
    group = edits.c.author, sa.func.coalesce(clips.c.scene_id, edits.c.scene_id), edits.c.kind
    sums = sa.case((standing, touched), else_=0), edits.c.spent_s * touched / edits.c.track_count
    query = sa.select(*group, *map(sa.func.sum, sums)).select_from(parts).group_by(*group)
    work: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for author, scene_id, kind, count, spent_s in db.execute(query):
        work[author, scene_id]["ms"] += round(1000 * spent_s)
        if kind not in ("undo", "redo"):
            work[author, scene_id]["decided" if kind in DECISIONS else "edits"] += count
    return work


def _pace(done: Counter[str]) -> Json:
    hours = done["ms"] / 3_600_000
    per_hour = done["decided"] / hours if hours >= PACE_FROM_HOURS else None
    return {"decided": done["decided"], "edits": done["edits"], "hours": hours, "per_hour": per_hour}


def _agreement(checks: list[Json]) -> Json:
    def mean(name: str) -> float | None:
        values = [check[name] for check in checks if check[name] is not None]
        return fmean(values) if values else None

    counts = {"checks": len(checks), "disputes": sum(check["disputed"] for check in checks)}
    return counts | {name: mean(name) for name in ("identity", "distance_px", "score")}
