"""Writes a workspace's verified tracks, maps and splits as a release."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shutil import copytree
from typing import Any

from farlane.model.map_fit import fit_map
from farlane.pipeline.exchange.card import Table, split_counts, write_card
from farlane.pipeline.exchange.checks import check_content
from farlane.pipeline.exchange.snapshot import Snapshot, take_snapshot
from farlane.pipeline.exchange.splitting import choose_splits, keep_splits
from farlane.pipeline.exchange.track_facts import track_columns
from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip
from farlane.storage.errors import FarlaneError
from farlane.storage.files import appearing_whole, cache_folder, scratch_place
from farlane.storage.formats.splits import read_given_split
from farlane.storage.progress import Progress, silent
from farlane.storage.release import MANIFEST, Release, ReleaseClip, write_release
from farlane.storage.settings import FOR_MORE_USABLE, Settings
from farlane.storage.store import Store
from farlane.storage.workspace import Workspace

RELEASES = "releases"
_CLIP_FACTS = (
    "scene",
    "name",
    "width_px",
    "height_px",
    "fps",
    "fps_assumed",
    "frame_count",
    "recorded_at",
    "fingerprint",
)
_PROVENANCE = ("detector", "weights_sha256", "settings", "problems", "camera_moves")
"""The rest may hold paths of this machine, which would also make the content hash depend on it."""


@dataclass(frozen=True)
class Exported:
    location: str
    """An absolute path or a URL, for `open_release`."""
    content_hash: str
    new: bool
    """False if this very release was there already."""
    clips: int
    tracks: int
    boxes: int
    usable_tracks: int
    """Long enough, and in the train split."""
    by_split: Table
    left_out: list[str]
    notes: list[str]


def export_release(
    workspace: Workspace | Path | str,
    out: Path | str | None = None,
    *,
    split: Mapping[str, str] | Path | str | None = None,
    resplit: bool = False,
    progress: Progress = silent,
) -> Exported:
    """The release goes to `out`, a folder or URL, or else under `releases/` in the workspace's store.

    Scenes keep their splits from earlier releases, but for those named in `split`, or all of them with `resplit`.
    `split` is a mapping from scene to split, or a file that holds one.
    """
    workspace = Workspace.of(workspace)
    split = read_given_split(split) if isinstance(split, Path | str) else split
    snapshot = take_snapshot(workspace)
    if not snapshot.rows:
        why = " ".join(snapshot.left_out())
        raise FarlaneError(f"No track is verified. Accept some in `farlane review`, or import with --verified. {why}")
    splits, settings = choose_splits(snapshot, split, resplit=resplit), workspace.settings
    with scratch_place(cache_folder() / "exports") as scratch:
        clips = _contents(snapshot, splits.by_scene, settings, progress)
        frames = settings.observed_frames, settings.distant_frames
        release = write_release(scratch, clips, snapshot.maps, splits.by_scene, *frames)
        findings = check_content(release, progress)
        if findings.errors:
            raise FarlaneError("\n".join(["The release failed its checks, and was not written:", *findings.errors]))
        store, key = (workspace.store, f"{RELEASES}/{release.content_hash[:12]}") if out is None else (Store(out), "")
        new = not _holds(store, key, release)
        if new:
            write_card(release, findings.warnings)
            release.seal()
            _refuse_unless_free(store, key, release)
        # First, so that no release is ever out with a split that later ones could forget.
        keep_splits(workspace, snapshot, splits)
        new = new and _publish(release, store, key)
        by_split = split_counts(release)
    return Exported(
        location=store.url(key),
        content_hash=release.content_hash,
        new=new,
        **{name: sum(row[name] for row in by_split) for name in ("clips", "tracks", "boxes")},
        usable_tracks=by_split[0]["usable"],
        by_split=by_split,
        left_out=snapshot.left_out(),
        notes=splits.notes + findings.warnings + _unusable(by_split),
    )


def _unusable(by_split: Table) -> list[str]:
    lacking = [row["split"] for row in by_split if row["tracks"] and not row["usable"]]
    return [f"No track in {' or '.join(lacking)} is long enough for a model. {FOR_MORE_USABLE}"] if lacking else []


def _contents(
    snapshot: Snapshot, splits: Mapping[str, str], settings: Settings, progress: Progress
) -> Iterator[tuple[ReleaseClip, Boxes, dict[str, Any]]]:
    clips, frames = snapshot.clips, (settings.observed_frames, settings.distant_frames)
    for clip_id, clip in enumerate(clips):
        progress(clip.name, clip_id, len(clips))
        boxes, scene_map = snapshot.boxes(clip), snapshot.maps.get(clip.scene)
        fits = fit_map(scene_map, boxes, clip.camera_moves, clip.size_px) if scene_map else []
        facts = {name: getattr(clip, name) for name in _CLIP_FACTS}
        released = ReleaseClip(
            clip_id=clip_id, split=splits[clip.scene], fits=fits, provenance=_provenance(clip), **facts
        )
        classes, agreement = snapshot.column(clip, "vehicle_class"), snapshot.column(clip, "agreement")
        yield released, boxes, track_columns(boxes, clip.fps, *frames, classes, agreement)


def _provenance(clip: Clip) -> dict[str, Any]:
    known = {name: clip.provenance[name] for name in _PROVENANCE if name in clip.provenance}
    formats = sorted({entry["format"] for entry in clip.provenance.get("imports", [])})
    return known | ({"imported_from": formats} if formats else {})


def _holds(store: Store, key: str, release: Release) -> bool:
    manifest = str(PurePosixPath(key, MANIFEST))
    return store.exists(manifest) and release.content_hash.encode() in store.read_bytes(manifest)


def _refuse_unless_free(store: Store, key: str, release: Release) -> None:
    """In an object store, some of a release's files without a manifest are an upload that was cut short."""
    present = {name.removeprefix(f"{key}/") for name in store.keys(key)}
    unfinished = store.remote and present <= release.manifest.files.keys()
    if present and not unfinished and not _holds(store, key, release):
        raise FarlaneError(f"{store.url(key)} is not empty, and a release is never overwritten. Choose another --out.")


def _publish(release: Release, store: Store, key: str) -> bool:
    """False if another export of the same content was quicker."""
    if store.remote:
        store.upload(release.folder, key)
        return True
    try:
        with appearing_whole(Path(store.path(key))) as unfinished:
            copytree(release.folder, unfinished)
    except OSError:
        if _holds(store, key, release):
            return False
        raise
    return True
