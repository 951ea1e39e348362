"""Writes a workspace's tracks in the formats that other tools read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from farlane.pipeline.exchange.snapshot import Snapshot, take_snapshot
from farlane.pipeline.exchange.splitting import choose_splits, keep_splits
from farlane.storage.boxes import Origin
from farlane.storage.clips import list_clips
from farlane.storage.errors import FarlaneError
from farlane.storage.files import appearing_whole
from farlane.storage.formats.cvat_writer import CVAT_LABELS, write_cvat, write_cvat_labels
from farlane.storage.formats.labels import DEFAULT_CLASS, ClipLabels
from farlane.storage.formats.lorft import FPS, SIZE_PX, write_lorft
from farlane.storage.formats.names import file_name
from farlane.storage.formats.sequence import write_sequence
from farlane.storage.formats.sidecar import SIDECAR_NAME
from farlane.storage.progress import Progress, silent
from farlane.storage.tables import GONE, State
from farlane.storage.wording import some_of
from farlane.storage.workspace import Workspace


@dataclass
class ExportedLabels:
    clips: int = 0
    tracks: int = 0
    boxes: int = 0
    reconstructed: int = 0
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def export_labels(
    workspace: Workspace,
    out: Path,
    format: Literal["lorft", "mot", "cvat"],
    *,
    only: Sequence[str] = (),
    unreviewed: bool = False,
    split: Mapping[str, str] | None = None,
    resplit: bool = False,
    progress: Progress = silent,
) -> ExportedLabels:
    """`out` is a new folder. `only` names scenes, clips or `scene/clip`. `unreviewed` adds the tracks in the queue."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise FarlaneError(f"{out} is not empty, and an export never overwrites. Choose another --out.")
    if format != "lorft" and (split or resplit):
        raise FarlaneError(f"The {format} format has no splits.")
    states = set(State).difference(GONE) if unreviewed else {State.VERIFIED}
    snapshot = take_snapshot(workspace, states, _chosen(workspace, only))
    if not snapshot.rows:
        raise FarlaneError(f"There is no track to export. --unreviewed adds the queue. {' '.join(snapshot.left_out())}")
    result = ExportedLabels(left_out=snapshot.left_out(maps=format == "lorft"))
    labels = _labels(snapshot, result, progress)
    with appearing_whole(out.absolute()) as folder:
        if format == "cvat":
            _write_cvat(folder, labels)
            result.notes.append(f"Give the CVAT task the labels in {CVAT_LABELS}, or it drops ids and origins.")
        elif format == "mot":
            for clip in labels:
                write_sequence(_place(folder, clip), clip)
        else:
            splits = choose_splits(snapshot, split, resplit=resplit)
            write_lorft(folder, labels, snapshot.maps, splits.by_scene)
            keep_splits(workspace, snapshot, splits)
            result.notes += splits.notes + _unlike_lorft(snapshot)
    if format != "cvat":
        result.notes.append("Frames count from 1, and pixels from 0: nothing is shifted.")
        if result.reconstructed:
            result.left_out.append(f"Reconstructed boxes: {result.reconstructed:,}. They are in {SIDECAR_NAME} only.")
    return result


def _chosen(workspace: Workspace, only: Sequence[str]) -> set[int] | None:
    with workspace.reading() as db:
        known = {clip.id: (f"{clip.scene}/{clip.name}", clip.scene, clip.name) for clip in list_clips(db)}
    for name in only:
        if not any(name in names for names in known.values()):
            there = some_of([names[0] for names in known.values()])
            raise FarlaneError(f"There is no scene or clip '{name}'. The workspace has: {there or 'none'}.")
    return {clip_id for clip_id, names in known.items() if not set(names).isdisjoint(only)} if only else None


def _labels(snapshot: Snapshot, result: ExportedLabels, progress: Progress) -> Iterator[ClipLabels]:
    for clip in snapshot.clips:
        progress(clip.name, result.clips, len(snapshot.rows))
        boxes, classes = snapshot.boxes(clip), snapshot.column(clip, "vehicle_class")
        result.clips, result.tracks, result.boxes = (
            result.clips + 1,
            result.tracks + len(classes),
            result.boxes + len(boxes),
        )
        result.reconstructed += int(np.count_nonzero(boxes.origin == Origin.RECONSTRUCTED))
        yield ClipLabels(clip.name, boxes, clip.scene, classes, clip.size_px, clip.fps, clip.frame_count)


def _place(folder: Path, labels: ClipLabels, suffix: str = "") -> Path:
    return folder / file_name(labels.scene or "") / f"{file_name(labels.name)}{suffix}"


def _write_cvat(folder: Path, labels: Iterable[ClipLabels]) -> None:
    classes = {DEFAULT_CLASS}
    for clip in labels:
        write_cvat(_place(folder, clip, ".xml"), clip)
        classes.update(clip.classes.values())
    write_cvat_labels(folder / CVAT_LABELS, classes)


def _unlike_lorft(snapshot: Snapshot) -> list[str]:
    unlike = [
        clip.name for clip in snapshot.clips if (clip.width_px, clip.height_px, round(clip.fps, 2)) != (*SIZE_PX, FPS)
    ]
    said = (
        f"LoRFT's programs assume 352x288 at 25 fps. These clips differ, as their seqinfo.ini says: {some_of(unlike)}."
    )
    return [said] if unlike else []
