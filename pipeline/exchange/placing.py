"""Decides which scene and clip imported labels and maps belong to, and makes the clips that have no video."""

import dataclasses
from typing import Any

import numpy as np
import sqlalchemy as sa

from farlane.pipeline.exchange.sources import FoundClip, FoundMap
from farlane.pipeline.exchange.track_facts import outside_picture
from farlane.storage.clips import Clip, add_clip
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.formats.labels import ClipLabels
from farlane.storage.scene_map import SceneMap
from farlane.storage.scenes import first_view
from farlane.storage.settings import MODEL_FPS
from farlane.storage.tables import clips

USUAL_SIZES_PX = ((352, 288), (704, 576), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160), (7680, 4320))


def checked_name(name: str, what: str) -> str:
    if (
        not name.strip()
        or not name.replace("\N{IDEOGRAPHIC SPACE}", " ").replace("\N{NO-BREAK SPACE}", " ").isprintable()
    ):
        raise FarlaneError(f"{name!r} cannot name a {what}. Give another with --{what}.")
    if len(name.encode()) > limits.NAME_BYTES:
        raise FarlaneError(f"'{name[:40]}...' is over {limits.NAME_BYTES} bytes long. Give another with --{what}.")
    return name


def scene_of_clip(found: FoundClip, namesakes: list[Clip], digest: str) -> str:
    """The scene that its files or subfolder give, or the view of it to which the clip was detached.

    For a loose file: that of the clip it is named after, if any.
    """
    named, known = found.labels.scene or found.folder, [clip.scene for clip in namesakes]
    if named in known:
        return named
    scenes = [scene for scene in known if scene != first_view(scene) == first_view(named)]
    if not (scenes or found.labels.scene):
        scenes = [clip.scene for clip in namesakes if clip.fingerprint or digest in imported_digests(clip)]
    if len(scenes) > 1:
        raise FarlaneError(f"{found.labels.path}: {' and '.join(scenes)} have such a clip. Choose with --scene.")
    return scenes[0] if scenes else named


def imported_digests(clip: Clip) -> dict[str, bool]:
    """Whether each set of labels that the clip has been given ever came as verified."""
    entries = sorted(clip.provenance.get("imports", []), key=lambda entry: entry["verified"])
    return {entry["sha256"]: entry["verified"] for entry in entries}


def scene_of_map(found: FoundMap, known: list[Clip], scenes: set[str]) -> str:
    """The scene or clip that its file is named after, or else its folder."""
    of_clips = {clip.scene for clip in known if clip.name == found.name}
    for name in (
        found.scene,
        found.name if found.name in scenes else None,
        found.folder if found.folder in scenes else None,
    ):
        if name:
            return name
    if len(of_clips) == 1:
        return of_clips.pop()
    if not scenes:
        return found.name
    raise FarlaneError(f"Which scene is the map '{found.name}' of? Name it with --scene: {', '.join(sorted(scenes))}.")


def scaled_map(scene_map: SceneMap, size_px: tuple[int, int]) -> SceneMap:
    """For a map that was drawn on an enlarged picture of the scene."""
    scale, zones = np.divide(size_px, scene_map.size_px), []
    for zone in scene_map.zones:
        lines = {side: (scale * getattr(zone, side)).tolist() for side in ("left", "right", "centreline")}
        zones.append(zone.model_dump() | lines)
    return SceneMap.model_validate(scene_map.model_dump() | {"size_px": size_px, "zones": zones})


def new_clip(db: sa.Connection, scene: str, labels: ClipLabels) -> Clip:
    """A clip without video. What the labels do not say is assumed, and added to their notes."""
    size_px = labels.size_px or _size_that_holds(labels)
    guesses = [] if labels.size_px else [f"{size_px[0]}x{size_px[1]} pixels (--size)"]
    guesses += [] if labels.fps else [f"{MODEL_FPS:g} fps (--fps)"]
    if guesses:
        labels.notes.append(f"no video yet, so taken to be {' and '.join(guesses)}")
    columns = {"width_px": size_px[0], "height_px": size_px[1], "frame_count": _frames_needed(labels)}
    return add_clip(db, scene, labels.name, fps=labels.fps or MODEL_FPS, fps_assumed=labels.fps is None, **columns)


def correct_guesses(db: sa.Connection, clip: Clip, labels: ClipLabels, replace: bool) -> Clip:
    """A clip without video takes the size and rate that labels state, in place of assumed ones or when asked."""
    facts: dict[str, Any] = {}
    size_assumed = not any(entry.get("size_px") for entry in clip.provenance.get("imports", []))
    if labels.size_px and (size_assumed or replace):
        facts |= {"width_px": labels.size_px[0], "height_px": labels.size_px[1]}
    if labels.fps and (clip.fps_assumed or replace):
        facts |= {"fps": labels.fps, "fps_assumed": False}
    if clip.fingerprint or facts.items() <= vars(clip).items():
        return clip
    db.execute(clips.update().where(clips.c.id == clip.id).values(facts))
    clip = dataclasses.replace(clip, **facts)
    labels.notes.append(f"it is now {clip.width_px}x{clip.height_px} pixels at {clip.fps:g} fps")
    return clip


def check_picture(clip: Clip, labels: ClipLabels) -> None:
    """Refuses labels that were not drawn on this clip's picture."""
    where, size_px = f"{clip.scene}/{clip.name}", clip.size_px
    if labels.size_px not in (None, size_px):
        drawn_on = "x".join(map(str, labels.size_px or ()))
        raise FarlaneError(f"{labels.path} is for a {drawn_on} picture, but {where} is {size_px[0]}x{size_px[1]}.")
    if 0 < labels.boxes.ltwh.max(initial=0) <= 1:
        raise FarlaneError(f"{labels.path}: no box has a value above 1. Give pixels, not fractions of the picture.")
    if outside := outside_picture(labels.boxes, size_px):
        fix = f"Scale them to the video of {where}" if clip.fingerprint else "Give that with --size or in seqinfo.ini"
        raise FarlaneError(f"{labels.path}: {outside}. {fix}.")


def make_room(db: sa.Connection, clip: Clip, labels: ClipLabels) -> None:
    """A clip without video grows to hold the labels. One whose video is too short refuses them."""
    where = f"{clip.scene}/{clip.name}"
    if clip.fingerprint is None and _frames_needed(labels) > clip.frame_count:
        db.execute(clips.update().where(clips.c.id == clip.id).values(frame_count=_frames_needed(labels)))
    elif (frames := int(labels.boxes.frame.max(initial=-1)) + 1) > clip.frame_count:
        raise FarlaneError(
            f"{labels.path} has boxes in {frames:,} frames, but the video of {where} has only {clip.frame_count:,}."
        )


def _frames_needed(labels: ClipLabels) -> int:
    return max(labels.frame_count or 0, int(labels.boxes.frame.max(initial=0)) + 1)


def _size_that_holds(labels: ClipLabels) -> tuple[int, int]:
    """Boxes may overhang the picture, so it need hold only nearly all their centres."""
    reach = np.quantile(labels.boxes.centre, 0.99, axis=0) if len(labels.boxes) else np.zeros(2)
    return next((size for size in USUAL_SIZES_PX if (reach <= size).all()), USUAL_SIZES_PX[-1])
