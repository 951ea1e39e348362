"""One video to candidate tracklets, from top to bottom."""

import json
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby

from farlane.pipeline.tracking.background import moving_specks
from farlane.pipeline.tracking.detections import Detections, Detector, MotionDetector
from farlane.pipeline.tracking.finishing import on_every_frame
from farlane.pipeline.tracking.footage import SAMPLE_S, Block, Footage
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.pipeline.tracking.weights import find_weights
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import FrameIndex, Picture, Video
from farlane.storage.boxes import Boxes
from farlane.storage.progress import Progress, silent
from farlane.storage.store import Store
from farlane.storage.tracks import TrackNotes

DETECTION_REVISION = 1
"""Raise it when a change makes stored detections differ from fresh ones."""
TRACKING_REVISION = 1
"""Raise it when a change gives other candidates from the same detections."""
_DETECTION_SHARE = 0.75
"""Of a clip's time, for the progress bar."""


@dataclass(frozen=True)
class Candidates:
    boxes: Boxes
    """Sorted, with track ids from 1 in order of appearance."""
    notes: dict[int, TrackNotes]
    background: Picture
    camera_moves: list[int]
    """The first frame of each new camera position."""
    index: FrameIndex
    remarks: list[str]
    """Sentences on what was wrong with the recording or its camera."""


def open_detector(options: TrackingOptions) -> Detector:
    return MotionDetector() if options.detector == "motion" else YoloDetector(find_weights(options.weights))


def detections_key(fingerprint: str, assumed_fps: float | None, detector: Detector) -> str:
    """Names the recording's content, the weights and the settings."""
    described = json.dumps([fingerprint, detector.identity, assumed_fps, SAMPLE_S, DETECTION_REVISION])
    return sha256(described.encode()).hexdigest()[:32]


def find_candidates(video: Video, detector: Detector, store: Store | None, progress: Progress = silent) -> Candidates:
    """Detections are kept in `store` block by block, so a second run, or one after a crash, takes them from there."""
    from farlane.pipeline.tracking.shot import track_shot  # Here, since ByteTrack brings all of PyTorch with it.

    footage, found, specks, background = Footage(video), [], {}, None
    folder = f"detections/{detections_key(video.fingerprint, video.fps if video.fps_assumed else None, detector)}"
    for block in footage.read():
        found.append(_detect(block, detector, store, folder))
        specks.update({one.frame: moving_specks(one.picture, block.background) for one in block.samples})
        background = block.background if background is None else background
        done = block.samples[-1].frame + 1
        progress(video.path.name, _DETECTION_SHARE * done, max(video.expected_frames, done))
    assert background is not None and video.index is not None

    tracks: list[tuple[Boxes, TrackNotes]] = []
    for _, blocks in groupby(zip(footage.spans, found, strict=True), lambda block: block[0].shot):
        spans, detections = zip(*blocks, strict=True)
        tracks += track_shot(footage, spans, Detections.concat(detections), specks, len(tracks) + 1)
    boxes = on_every_frame([boxes for boxes, _ in tracks], video.index.time_s, (video.width_px, video.height_px))
    progress(video.path.name, len(video.index.time_s), len(video.index.time_s))
    moves = sorted({span.shot for span in footage.spans} - {0})
    remarks = [*video.problems, *([f"The camera moved at frame {', '.join(map(str, moves))}."] if moves else [])]
    notes = {track_id: own for track_id, (_, own) in enumerate(tracks, 1)}
    return Candidates(boxes, notes, background, moves, video.index, remarks)


def _detect(block: Block, detector: Detector, store: Store | None, folder: str) -> Detections:
    key = f"{folder}/{block.samples[0].frame}-{block.samples[-1].frame}.parquet"
    if store and store.exists(key):
        return Detections.from_arrow(store.read_table(key))
    detections = detector.detect(block)
    if store:
        store.write_table(key, detections.to_arrow())
    return detections
