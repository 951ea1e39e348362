"""What `farlane check` verifies of a release, and an export before it publishes one."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farlane.model.map_fit import fit_numbers, to_map
from farlane.model.road import Road
from farlane.pipeline.exchange.cameras import camera_name, sharing
from farlane.pipeline.exchange.track_facts import outside_picture, track_columns
from farlane.storage.boxes import Boxes, Label
from farlane.storage.errors import FarlaneError
from farlane.storage.files import hash_file
from farlane.storage.progress import Progress, silent
from farlane.storage.release import (
    BOX_SCHEMA,
    BOXES,
    MANIFEST,
    TRACK_SCHEMA,
    TRACKS,
    Release,
    ReleaseClip,
    hash_boxes,
    open_release,
)

LEAST_ON_MAP = 0.75
POINTS_PER_FIT = 2000
LEAST_BOXES_OF_A_COPY = 1000
"""Equal labels prove that two clips are one video only if there are enough of them."""


@dataclass
class Findings:
    """Errors make a release unfit for use. Warnings are what its users should know."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def check_release(location: Path | str, progress: Progress = silent) -> Findings:
    release = open_release(location)
    if errors := _file_errors(release):
        return Findings(errors)
    try:
        findings = check_content(release, progress)
        if release.hash_content() != release.content_hash:
            findings.errors.append("The content hash in the manifest is not that of the content.")
    except (FarlaneError, pa.ArrowException, OSError, KeyError, ValueError) as error:
        return Findings([f"The release cannot be read: {error}"])
    return findings


def _file_errors(release: Release) -> list[str]:
    """Only files that are really in the folder are opened, whatever the manifest names."""
    found = {path.relative_to(release.folder).as_posix(): path for path in release.folder.rglob("*") if path.is_file()}
    present = {name: path for name, path in found.items() if "/." not in f"/{name}"}
    listed = release.manifest.files
    errors = [f"{name} is missing." for name in sorted(listed.keys() - present.keys())]
    errors += [f"{name} is not in the manifest." for name in sorted(present.keys() - listed.keys() - {MANIFEST})]
    changed = (name for name in sorted(listed.keys() & present.keys()) if hash_file(present[name]) != listed[name])
    return errors + [f"{name} has changed: its checksum is not the manifest's." for name in changed]


def check_content(release: Release, progress: Progress = silent) -> Findings:
    findings = Findings()
    for name, schema in ((BOXES, BOX_SCHEMA), (TRACKS, TRACK_SCHEMA)):
        if not release.parquet(name).schema_arrow.equals(schema):
            return Findings([f"{name} does not have the columns and types of its format."])
    if [clip.clip_id for clip in release.clips] != list(range(len(release.clips))):
        return Findings(["The clips are not numbered in order from 0."])
    tracks, boxes_in_clips = release.parquet(TRACKS).read(), Counter[int]()
    roads = {scene: Road(scene_map) for scene, scene_map in release.maps.items()}
    for clip in release.clips:
        progress(f"checking {clip.name}", clip.clip_id, len(release.clips))
        boxes, where = release.clip_boxes(clip.clip_id), f"{clip.scene}/{clip.name}"
        boxes_in_clips[clip.clip_id] = len(boxes)
        errors = _box_errors(boxes, clip) or _table_errors(release, clip, boxes, tracks)
        findings.errors += [f"{where}: {error}." for error in errors]
        if clip.scene in roads and not errors:
            _check_fit(roads[clip.scene], clip, boxes, findings)
    if boxes_in_clips.total() != release.parquet(BOXES).metadata.num_rows:
        findings.errors.append("Some boxes belong to no clip.")
    findings.errors += _split_errors(release, boxes_in_clips)
    flagged = Counter(flag for flags in tracks["flags"].to_pylist() for flag in flags.split("; ") if flag)
    findings.warnings += [f"Tracks flagged for {flag}: {count:,}." for flag, count in sorted(flagged.items())]
    return findings


def _box_errors(boxes: Boxes, clip: ReleaseClip) -> list[str]:
    same_track, step = np.r_[False, np.diff(boxes.track_id) == 0], np.r_[0, np.diff(boxes.frame)]
    wrong = {
        "has two boxes": same_track & (step == 0),
        "is out of order": (same_track & (step < 0)) | np.r_[False, np.diff(boxes.track_id) < 0],
        "does not advance in time": same_track & (step > 0) & ~np.r_[True, np.diff(boxes.time_s) > 0],
        "lies outside the clip": (boxes.frame < 0)
        | (boxes.frame >= clip.frame_count)
        | (boxes.clip_id != clip.clip_id),
        "has a box that is not finite": ~np.isfinite(boxes.ltwh.sum(1)),
        "has a box of negative size": (boxes.ltwh[:, 2] < 0) | (boxes.ltwh[:, 3] < 0),
        "is neither observed nor distant": (boxes.label != Label.OBSERVED) & (boxes.label != Label.DISTANT),
    }
    errors = [
        f"track {boxes.track_id[rows.argmax()]} {what} in frame {boxes.frame[rows.argmax()]}"
        for what, rows in wrong.items()
        if rows.any()
    ]
    if outside := outside_picture(boxes, clip.size_px):
        errors.append(f"{outside}. Import the right labels with --replace, or reject these")
    return errors


def _table_errors(release: Release, clip: ReleaseClip, boxes: Boxes, tracks: pa.Table) -> list[str]:
    """The table must say what the boxes do, so a track whose labels are out of order is flagged and not `usable`."""
    stored = tracks.filter(pc.field("clip_id") == clip.clip_id).to_pydict()
    derived = track_columns(boxes, clip.fps, release.observed_frames, release.distant_frames, {}, {})
    names = [name for name in derived if name not in ("vehicle_class", "agreement")]
    errors = [
        f"'{name}' in {TRACKS} is not what the boxes give" for name in names if stored[name] != list(derived[name])
    ]
    if hash_boxes(boxes) != clip.boxes_sha256:
        errors.append("its boxes are not those that were hashed")
    own = {"scene": clip.scene, "clip": clip.name, "split": clip.split}
    for name, table in ((TRACKS, stored), (BOXES, release.names_in_boxes(clip.clip_id))):
        if any(set(table[column]) - {value} for column, value in own.items()):
            errors.append(f"{name} puts it in another scene or split")
    return errors


def _check_fit(road: Road, clip: ReleaseClip, boxes: Boxes, findings: Findings) -> None:
    """Measures afresh how much of the observed traffic lies on the map, where the release says that the map lies."""
    where, observed = f"{clip.scene}/{clip.name}", boxes[boxes.label == Label.OBSERVED]
    if not clip.fits or clip.fits[0].first_frame:
        findings.errors.append(f"{where}: it does not say where its scene's map lies.")
        return
    for number, fit in enumerate(clip.fits):
        points = observed.bottom_centre[fit_numbers(clip.fits, observed.frame) == number]
        since = f" from frame {fit.first_frame}" if len(clip.fits) > 1 else ""
        if fit.status == "needs_new_map":
            advice = "`farlane map show` says what to do"
            findings.warnings.append(f"{where}: the scene's map does not fit{since}, and is not used there; {advice}.")
        elif len(points):
            share = road.on_road(to_map(points[:: 1 + len(points) // POINTS_PER_FIT], fit)).mean()
            measured = f"{share:.0%} of its observed points lie on the map{since}"
            if share < min(LEAST_ON_MAP, (fit.on_map or 0) - 0.2):
                findings.errors.append(f"{where}: only {measured}, not {fit.on_map:.0%} as recorded.")
            elif fit.status == "moved" or share < LEAST_ON_MAP:
                moved = "the camera has moved, and once the map is fitted " if fit.status == "moved" else "only "
                findings.warnings.append(f"{where}: {moved}{measured}.")


def _split_errors(release: Release, boxes_in_clips: Counter[int]) -> list[str]:
    splits, clips = release.splits, release.clips
    errors = [
        f"Scene {clip.scene} is in {splits.get(clip.scene, 'no split')}, but its clip {clip.name} is in {clip.split}."
        for clip in clips
        if splits.get(clip.scene) != clip.split
    ]
    large = [clip for clip in clips if boxes_in_clips[clip.clip_id] >= LEAST_BOXES_OF_A_COPY]
    shared = {
        "name one camera": sharing((camera_name(clip.scene), clip.scene) for clip in clips),
        "hold one video": sharing((clip.fingerprint, clip.scene) for clip in clips if clip.fingerprint),
        "hold the same boxes": sharing((clip.boxes_sha256, clip.scene) for clip in large),
    }
    return errors + [
        f"Scenes {a} and {b} {what}, but are in {splits.get(a)} and {splits.get(b)}. Export with --resplit or --split."
        for what, pairs in shared.items()
        for a, b in pairs
        if splits.get(a) != splits.get(b)
    ]
