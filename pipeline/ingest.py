"""A folder of recordings into a workspace's review queue."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from farlane.pipeline.batch import ClipResult, work_through
from farlane.pipeline.enqueue import enqueue
from farlane.pipeline.finding import Recording, find_recordings
from farlane.pipeline.maps.scene import refresh_proposal
from farlane.pipeline.recordings import keep_recording
from farlane.pipeline.tracking.candidates import TRACKING_REVISION, detections_key, find_candidates, open_detector
from farlane.pipeline.tracking.footage import SAMPLE_S
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.pipeline.video import Video
from farlane.storage.clips import Clip, list_clips
from farlane.storage.errors import FarlaneError, SetupError
from farlane.storage.progress import Progress, silent
from farlane.storage.scenes import find_scene
from farlane.storage.tables import clips
from farlane.storage.workspace import Workspace

_SETTLING_S = 1.0
"""A file that changed more recently than this is watched for so long before it is read."""
_STILL_WRITTEN = "It is still being written. Ingest again when it is complete."


class Ingester:
    """Serves one run. Bad input is a failed result; a fault of the disk, store or database is raised."""

    def __init__(self, workspace: Workspace, options: TrackingOptions) -> None:
        self._workspace, self._options = workspace, options
        self._detector = open_detector(options)
        self._videos: dict[Recording, tuple[Video, dict[str, Any]]] = {}
        self._first_with: dict[str, Recording] = {}

    def settled(self, recording: Recording) -> ClipResult | None:
        """The result of a recording that needs no tracking, or None. It never loads the network."""
        result = ClipResult(recording.scene, recording.name, "failed")
        known = self._clips_by_path.get(str(recording.path.absolute()))
        if recording.file is None and _is_being_written(recording.path):
            return replace(result, status="writing", note=_STILL_WRITTEN)
        try:
            video = Video(recording.path, self._options.fps)
        except FarlaneError as error:
            return replace(result, note=str(error))
        file = recording.file or _file_facts(video)
        if known and known.provenance["file"] == file and self._is_current(known):
            return ClipResult(known.scene, known.name, "skipped", known.frame_count)
        if (first := self._first_with.setdefault(video.fingerprint, recording)) != recording:
            return replace(result, status="copy", note=f"The same video as {first.path}.")
        with self._workspace.reading() as db:
            clip = next(iter(list_clips(db, clips.c.fingerprint == video.fingerprint)), None)
        if clip and self._is_current(clip):
            was_at = clip.provenance.get("file", file)["path"]
            if was_at != file["path"] and Path(was_at).exists():
                return replace(result, status="copy", note=f"The same video as {clip.scene}/{clip.name}.")
            return self._found_again(clip, video, file)
        if clip and clip.fps_assumed:
            video.fps = self._options.fps or clip.fps
        self._videos[recording] = video, file
        return None

    def pending(self, recording: Recording) -> tuple[Video, dict[str, Any]]:
        """Hands over a recording that `settled` found to need tracking, with its file's path, size and time."""
        return self._videos.pop(recording)

    def ingest(self, recording: Recording, progress: Progress = silent) -> ClipResult:
        if recording not in self._videos and (result := self.settled(recording)):
            return result
        started, (video, file) = time.perf_counter(), self.pending(recording)
        try:
            candidates = find_candidates(video, self._detector, self._workspace.store, progress)
            if recording.file is None and has_changed(video, file):
                return ClipResult(recording.scene, recording.name, "writing", note=_STILL_WRITTEN)
        except SetupError:
            raise
        except FarlaneError as error:
            return ClipResult(recording.scene, recording.name, "failed", note=str(error))
        provenance = self._detector.identity | {
            "settings": {"sample_s": SAMPLE_S, "tracking_revision": TRACKING_REVISION},
            "problems": video.problems,
            "camera_moves": candidates.camera_moves,
            "file": file,
        }
        key = self._key(video.fingerprint, video.fps if video.fps_assumed else None)
        done = enqueue(self._workspace, recording, video, candidates, key, provenance)
        result = ClipResult(done.clip.scene, done.clip.name, "skipped", len(candidates.index.time_s))
        if done.added is None:
            return result
        seconds, note = time.perf_counter() - started, " ".join(candidates.remarks)
        return replace(result, status="ingested", tracklets=done.added, seconds=seconds, note=note)

    @cached_property
    def _clips_by_path(self) -> dict[str, Clip]:
        with self._workspace.reading() as db:
            return {clip.provenance["file"]["path"]: clip for clip in list_clips(db) if "file" in clip.provenance}

    def _key(self, fingerprint: str, assumed_fps: float | None) -> str:
        return f"{detections_key(fingerprint, assumed_fps, self._detector)}-{TRACKING_REVISION}"

    def _is_current(self, clip: Clip) -> bool:
        """A rate that was once set for a recording holds until another is given."""
        assumed_fps = (self._options.fps or clip.fps) if clip.fps_assumed else None
        return clip.fingerprint is not None and clip.candidates_key == self._key(clip.fingerprint, assumed_fps)

    def _found_again(self, clip: Clip, video: Video, file: dict[str, Any]) -> ClipResult:
        place = {"recording": keep_recording(self._workspace, video), "provenance": clip.provenance | {"file": file}}
        with self._workspace.writing() as db:
            db.execute(clips.update().where(clips.c.id == clip.id).values(place))
        note = "" if place["recording"] == clip.recording else f"Found again at {file['path']}."
        return ClipResult(clip.scene, clip.name, "skipped", clip.frame_count, note=note)


def _file_facts(video: Video) -> dict[str, Any]:
    return {"path": str(video.path.absolute()), "bytes": video.size_bytes, "modified_at": video.modified_at}


def _is_being_written(path: Path) -> bool:
    """By the file's own time, since a half-written MP4 cannot be opened."""
    if not path.exists() or abs(time.time() - (modified_at := path.stat().st_mtime)) > _SETTLING_S:
        return False
    time.sleep(_SETTLING_S)
    return not path.exists() or path.stat().st_mtime != modified_at


def has_changed(video: Video, file: dict[str, Any]) -> bool:
    return _file_facts(Video(video.path)) != file


def finish_ingest(workspace: Workspace, results: Collection[ClipResult]) -> None:
    """Brings the proposed maps up to date, also after a run that was killed before it got this far.

    A proposal takes seconds, so a note of the clips behind it spares a scheduled ingest that finds nothing new.
    """
    changed = {result.scene for result in results if result.status == "ingested"}
    for scene in sorted(changed | {result.scene for result in results if result.status == "skipped"}):
        with workspace.reading() as db:
            scene_id = find_scene(db, scene)
            ingests = sa.select(clips.c.candidates_key).where(clips.c.scene_id == scene_id).order_by(clips.c.id)
            note, key = sha256(repr(db.scalars(ingests).all()).encode()).digest(), f"proposed/{scene_id}"
        if scene in changed or not workspace.store.exists(key) or workspace.store.read_bytes(key) != note:
            refresh_proposal(workspace, scene)
            workspace.store.write_bytes(key, note)


def ingest_folder(
    workspace: Workspace | Path | str,
    folder: Path | str,
    options: TrackingOptions | None = None,
    scene: str | None = None,
    progress: Progress = silent,
) -> list[ClipResult]:
    """What `farlane ingest` does. A video that cannot be read is a result with the status "failed", not an error."""
    recordings = find_recordings(Path(folder), scene)
    workspace = Workspace.of(workspace, create=True)
    ingester = Ingester(workspace, options or TrackingOptions())
    results = {recording: result for recording in recordings if (result := ingester.settled(recording))}
    waiting = [recording for recording in recordings if recording not in results]
    results |= zip(waiting, work_through(waiting, ingester.ingest, progress), strict=True)
    finish_ingest(workspace, results.values())
    return [results[recording] for recording in recordings]
