"""What differs between two releases."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from farlane.storage.release import TRACKS, Release, ReleaseClip, hash_boxes, open_release

_COMPARED_ELSEWHERE = {"clip_id", "split", "boxes_sha256"}


@dataclass(frozen=True)
class ClipChange:
    """Track ids, and the names of the clip's other facts that differ."""

    scene: str
    clip: str
    added: list[int]
    removed: list[int]
    changed: list[int]
    facts: list[str]


@dataclass
class Differences:
    same: bool
    general: list[str] = field(default_factory=list)
    """Of settings, splits and maps, in sentences."""
    clips: list[ClipChange] = field(default_factory=list)


def compare_releases(old_location: Path | str, new_location: Path | str) -> Differences:
    old, new = open_release(old_location), open_release(new_location)
    if old.content_hash == new.content_hash:
        return Differences(same=True)
    differences = Differences(same=False, general=_general(old, new))
    before, after = ({(clip.scene, clip.name): clip for clip in release.clips} for release in (old, new))
    old_tracks, new_tracks = (release.parquet(TRACKS).read() for release in (old, new))
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key), after.get(key)
        with_boxes = bool(was and now and was.boxes_sha256 != now.boxes_sha256)
        a, b = _tracks(old, was, old_tracks, with_boxes), _tracks(new, now, new_tracks, with_boxes)
        changed = sorted(track_id for track_id in a.keys() & b.keys() if a[track_id] != b[track_id])
        names = sorted(ReleaseClip.model_fields.keys() - _COMPARED_ELSEWHERE) if was and now else []
        facts = [name for name in names if getattr(was, name) != getattr(now, name)]
        if a != b or facts:
            differences.clips.append(ClipChange(*key, sorted(b.keys() - a), sorted(a.keys() - b), changed, facts))
    return differences


def _general(old: Release, new: Release) -> list[str]:
    said = [
        f"{name}: {getattr(old, name)} -> {getattr(new, name)}"
        for name in ("observed_frames", "distant_frames")
        if getattr(old, name) != getattr(new, name)
    ]
    for scene in sorted(old.splits.keys() | new.splits.keys()):
        if old.splits.get(scene) != new.splits.get(scene):
            said.append(f"Split of {scene}: {old.splits.get(scene, 'none')} -> {new.splits.get(scene, 'none')}")
        if (was := old.maps.get(scene)) != (now := new.maps.get(scene)):
            said.append(f"Map of {scene}: {'changed' if was and now else 'added' if now else 'removed'}")
    return said


def _tracks(release: Release, clip: ReleaseClip | None, tracks: pa.Table, with_boxes: bool) -> dict[int, Any]:
    """By id, a value that is equal for equal tracks."""
    if clip is None:
        return {}
    rows = tracks.filter(pc.field("clip_id") == clip.clip_id).select(["track_id", "vehicle_class", "agreement"])
    values = {row["track_id"]: row for row in rows.to_pylist()}
    for track in release.clip_boxes(clip.clip_id).tracks() if with_boxes else ():
        values[int(track.track_id[0])]["boxes"] = hash_boxes(track)
    return values
