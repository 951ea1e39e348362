"""`farlane reconstruct`: continues the observed rows of every track in a LoRFT folder, a release or track files."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from farlane.model.clips import MappedClip, clips_in
from farlane.model.map_fit import fit_map
from farlane.model.reconstruction import Reconstructor
from farlane.model.traffic import Traffic, observed_rows
from farlane.storage.boxes import Boxes, Floats, Label, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.files import appearing_whole
from farlane.storage.formats.lorft import LorftFolder, is_lorft
from farlane.storage.formats.mot import read_mot, write_mot
from farlane.storage.formats.names import file_name, name_of_file, visible_entries
from farlane.storage.progress import Progress, silent
from farlane.storage.release import MANIFEST, open_release
from farlane.storage.settings import MODEL_FPS, rows_needed
from farlane.storage.store import is_url

FileFormat = Literal["parquet", "mot"]
_SUFFIXES = {"parquet": ".parquet", "mot": ".txt"}
_LORFT_SPARE_S = 1.0
"""LoRFT is scored on so many distant rows, not seconds, and some of its tracks skip frames."""


@dataclass
class Reconstructed:
    clips: int = 0
    tracks: int = 0
    notes: list[str] = field(default_factory=list)


def reconstruct(
    path: Path | str,
    run: Path | str,
    out: Path,
    *,
    file_format: FileFormat | None = None,
    seconds: float | None = None,
    fps: float | None = None,
    progress: Progress = silent,
) -> Reconstructed:
    """Writes the new rows alone, to `out/<scene>/<clip>.*` or for loose files `out/<clip>.*`.

    `fps` is the rate of MOT text, which holds no times. By default the format is MOT for text and Parquet for Parquet.
    """
    model, done = Reconstructor(run), Reconstructed()
    clips, count, usual_format, spare_s = _open(path, out, fps, done.notes)
    file_format, seconds = file_format or usual_format, seconds or model.horizon_s + spare_s
    for number, clip in enumerate(clips):
        progress(clip.name, number, count)
        clip = replace(clip, boxes=observed_rows(clip.boxes))
        if clip.scene_map and not clip.fits:
            clip = replace(clip, fits=fit_map(clip.scene_map, clip.boxes, size_px=clip.size_px))
        boxes, radius_px, unmapped = continue_clip(model, clip, seconds)
        if unmapped:
            done.notes.append(f"{clip.name}: {unmapped:,} tracks were left out, as this model needs a map that fits.")
        folder = out / file_name(clip.scene) if clip.scene else out
        target = folder / f"{file_name(clip.name)}{_SUFFIXES[file_format]}"
        if file_format == "mot":
            write_mot(target, boxes)
        else:
            _write_parquet(target, boxes, radius_px)
        done.clips, done.tracks = done.clips + 1, done.tracks + len(boxes.track_bounds()) - 1
    return done


def continue_clip(model: Reconstructor, clip: MappedClip, seconds: float) -> tuple[Boxes, Floats, int]:
    """The new rows, sorted; their 90% radii (N, 2), NaN if the model gives none; and how many tracks lack a map."""
    parts, radii, unmapped = [Boxes.empty()], [np.empty((0, 2))], 0
    for traffic in clip.traffic():
        if model.needs_map and traffic.road is None:
            unmapped += len(traffic.tracks)
            continue
        frame, time_s = _frames_beyond(clip, traffic, rows_needed(round(seconds * MODEL_FPS), clip.fps))
        outward_s = np.stack([track.outward_s(times) for track, times in zip(traffic.tracks, time_s, strict=True)])
        found = model.predict(traffic, np.arange(len(traffic.tracks))).at(outward_s)
        ids = np.broadcast_to([[track.track_id] for track in traffic.tracks], frame.shape)
        kept = (frame >= 0) & (frame < (clip.frame_count or np.inf))
        guessed = {"origin": Origin.RECONSTRUCTED, "label": Label.DISTANT}
        parts.append(Boxes.of(frame[kept], time_s[kept], found.ltwh[kept], track_id=ids[kept], **guessed))
        radii.append(np.full((kept.sum(), 2), np.nan) if found.radius_px is None else found.radius_px[kept])
    boxes = Boxes.concat(parts)
    order = np.lexsort((boxes.frame, boxes.track_id))
    return boxes[order], np.concatenate(radii)[order], unmapped


def _frames_beyond(clip: MappedClip, traffic: Traffic, count: int) -> tuple[np.ndarray, Floats]:
    """(N, count) frames and their times: the clip's own where some box has them, and at its rate elsewhere."""
    known, first = np.unique(clip.boxes.frame, return_index=True)
    known_s = clip.boxes.time_s[first]
    end = known[np.searchsorted(known_s, [track.end_s for track in traffic.tracks]).clip(max=len(known) - 1)]
    frame = end[:, None] + np.outer([track.direction for track in traffic.tracks], np.arange(1, count + 1))
    return frame, np.interp(frame, known, known_s) + (frame - frame.clip(known[0], known[-1])) / clip.fps


def _open(
    path: Path | str, out: Path, fps: float | None, notes: list[str]
) -> tuple[Iterator[MappedClip], int, FileFormat, float]:
    """The clips, their number, the format that suits them, and the seconds to go beyond the model's horizon."""
    if is_url(path) or (Path(path) / MANIFEST).is_file():
        release = open_release(path)
        return clips_in(release, release.splits), len(release.clips), "parquet", 0
    path = Path(path)
    if not path.exists():
        raise FarlaneError(f"{path} does not exist.")
    if is_lorft(path):
        folder = LorftFolder(path)
        return _lorft_clips(folder), sum(bool(rows) for _, _, rows in folder.clip_folders()), "mot", _LORFT_SPARE_S
    entries = visible_entries(path) if path.is_dir() else [path]
    files = [file for file in entries if file.suffix.lower() in _SUFFIXES.values() and file.is_file()]
    if not files:
        raise FarlaneError(f"{path} is no LoRFT folder or release, and holds no .parquet or .txt file of tracks.")
    if out.resolve() == files[0].parent.resolve():
        raise FarlaneError(f"The reconstructions would replace the tracks in {out}. Choose another --out.")
    if len({file.stem for file in files}) < len(files):
        raise FarlaneError(f"{path} holds a clip as both .parquet and .txt. Name one file, or move the others away.")
    text = any(file.suffix.lower() == ".txt" for file in files)
    if text and fps is None:
        notes.append(f"MOT text holds no times, so {MODEL_FPS:g} fps was assumed. Give --fps for another rate.")
    return (_loose_clip(file, fps or MODEL_FPS) for file in files), len(files), "mot" if text else "parquet", 0


def _lorft_clips(folder: LorftFolder) -> Iterator[MappedClip]:
    maps = folder.maps()
    for clip in folder.clips():
        assert clip.scene and clip.size_px and clip.fps
        yield MappedClip(clip.scene, clip.name, clip.size_px, clip.fps, clip.boxes, maps.get(clip.scene))


def _loose_clip(file: Path, fps: float) -> MappedClip:
    """Track files do not give the picture's size. It only marks boxes as cut by the edge, so their extent will do."""
    boxes = _read_parquet(file) if file.suffix.lower() == ".parquet" else read_mot(file, fps).boxes
    if len(boxes) and np.ptp(boxes.time_s):
        fps = float(np.ptp(boxes.frame) / np.ptp(boxes.time_s))
    right, bottom = np.ceil((boxes.ltwh[:, :2] + boxes.ltwh[:, 2:]).max(0, initial=1))
    return MappedClip("", name_of_file(file.stem), (int(right), int(bottom)), fps, boxes)


def _read_parquet(file: Path) -> Boxes:
    try:
        table = pq.read_table(file)
        if "clip_id" not in table.column_names:
            table = table.append_column("clip_id", [np.zeros(len(table), np.int32)])
        boxes = Boxes.from_arrow(table).sorted()
    except (pa.ArrowException, KeyError, AttributeError) as error:
        raise FarlaneError(f"{file} does not hold tracks as `farlane track` writes them: {error}") from None
    if len(np.unique(boxes.clip_id)) > 1:
        raise FarlaneError(f"{file} holds several clips. If it is part of a release, name the release's folder.")
    return boxes


def _write_parquet(path: Path, boxes: Boxes, radius_px: Floats) -> None:
    table = boxes.to_arrow().append_column("radius_x", [radius_px[:, 0]]).append_column("radius_y", [radius_px[:, 1]])
    with appearing_whole(path) as partial:
        pq.write_table(table, partial)
