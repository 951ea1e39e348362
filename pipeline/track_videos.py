"""Videos to files of candidate tracks, without a workspace."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from farlane.pipeline.batch import ClipResult, work_through
from farlane.pipeline.finding import PREVIEW_SUFFIX, Recording, clip_names, videos_under
from farlane.pipeline.preview import write_preview
from farlane.pipeline.tracking.candidates import Candidates, find_candidates, open_detector
from farlane.pipeline.tracking.detections import Detector
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.pipeline.video import Video
from farlane.storage.boxes import Boxes
from farlane.storage.errors import FarlaneError, SetupError
from farlane.storage.files import appearing_whole, hash_file
from farlane.storage.formats.mot import write_mot
from farlane.storage.formats.names import file_name
from farlane.storage.progress import Progress, silent
from farlane.storage.store import Store

DETECTIONS_FOLDER = ".farlane"
_ROWS_AT_ONCE = 65_536


def track(video: Path | str, options: TrackingOptions | None = None) -> Boxes:
    """The candidate tracks of one video. Nothing is stored."""
    options = options or TrackingOptions()
    return find_candidates(Video(Path(video), options.fps), open_detector(options), None).boxes


def track_videos(
    paths: Sequence[Path],
    out: Path,
    detector: Detector,
    *,
    file_format: Literal["parquet", "mot"] = "parquet",
    fps: float | None = None,
    preview: bool = False,
    progress: Progress = silent,
) -> list[ClipResult]:
    """Writes `out/<clip>.*` for each video. One that cannot be read is a failed result, and the others go on."""
    found = (video for path in paths for video in (videos_under(path) if path.is_dir() else [path]))
    videos = list({video.resolve(): video for video in found}.values())
    if out.is_file():
        raise FarlaneError(f"{out} is a file. --out names a folder.")
    store = Store(out / DETECTIONS_FOLDER)

    def track_one(recording: Recording, report: Progress) -> ClipResult:
        started, stem = time.perf_counter(), file_name(recording.name)
        try:
            video = Video(recording.path, fps)
            candidates = find_candidates(video, detector, store, report)
            if file_format == "mot":
                _write_own(out / f"{stem}.txt", store, lambda path: write_mot(path, candidates.boxes))
            else:
                _write_own(out / f"{stem}.parquet", store, partial(_write_parquet, recording.name, candidates))
        except SetupError:
            raise
        except FarlaneError as error:
            return ClipResult("", recording.name, "failed", note=str(error))
        if preview:
            write_preview(out / f"{stem}{PREVIEW_SUFFIX}", video, candidates.boxes)
        counts = len(candidates.index.time_s), len(candidates.notes), time.perf_counter() - started
        return ClipResult("", recording.name, "tracked", *counts, " ".join(candidates.remarks))

    recordings = [Recording(video, "", name) for video, name in zip(videos, clip_names(videos), strict=True)]
    return work_through(recordings, track_one, progress)


def _write_own(path: Path, store: Store, write: Callable[[Path], None]) -> None:
    """Replaces only a file that an earlier run wrote: people keep their own labels under just such names."""
    with appearing_whole(path) as unfinished:
        write(unfinished)
        store.write_bytes(_receipt(unfinished), b"")
        if path.exists() and not store.exists(_receipt(path)):
            raise FarlaneError(f"{path} was not written by Farlane, or was edited. Move it, or choose another --out.")


def _receipt(path: Path) -> str:
    return f"written/{hash_file(path)}"


def _write_parquet(clip: str, candidates: Candidates, path: Path) -> None:
    """A part at a time, or an hour's rows would be held twice."""
    notes = candidates.notes.values()
    by_track = {
        "vehicle_class": pa.array([note.vehicle_class for note in notes], pa.string()).dictionary_encode(),
        "reasons": pa.array(["; ".join(note.reasons) for note in notes], pa.string()),
        "doubt": pa.array([note.doubt for note in notes], pa.float64()),
    }

    def table_of(boxes: Boxes) -> pa.Table:
        table = boxes.to_arrow().set_column(0, "clip", pa.DictionaryArray.from_arrays(0 * boxes.track_id, [clip]))
        for name, column in by_track.items():
            table = table.append_column(name, column.take(boxes.track_id - 1))
        return table

    with pq.ParquetWriter(path, table_of(Boxes.empty()).schema) as writer:
        for start in range(0, len(candidates.boxes), _ROWS_AT_ONCE):
            writer.write_table(table_of(candidates.boxes[start : start + _ROWS_AT_ONCE]))
