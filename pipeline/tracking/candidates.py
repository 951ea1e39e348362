"""One video to candidate tracklets, from top to bottom."""

import json
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from farlane.pipeline.tracking import stretches
from farlane.pipeline.tracking.background import Specks, moving_specks
from farlane.pipeline.tracking.detections import Detections, Detector, MotionDetector
from farlane.pipeline.tracking.finishing import on_every_frame
from farlane.pipeline.tracking.footage import SAMPLE_S, Block, Footage, Span
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.pipeline.tracking.weights import find_weights
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import FrameIndex, Picture, Video
from farlane.storage.boxes import Boxes
from farlane.storage.progress import Progress, silent
from farlane.storage.store import Store
from farlane.storage.tracks import TrackNotes
from farlane.storage.wording import some_of

DETECTION_REVISION = 1
"""Raise it when a change makes stored detections differ from fresh ones."""
TRACKING_REVISION = 1
"""Raise it when a change gives other candidates from the same detections."""
_DETECTION_SHARE = 0.6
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
    """Each block's detections and each stretch of a long clip are kept in `store`, so that a killed run resumes."""
    meter = _Meter(video, progress)
    footage, found, specks, background = Footage(video, meter.reread), [], {}, None
    folder = f"detections/{detections_key(video.fingerprint, video.fps if video.fps_assumed else None, detector)}"
    for block in footage.read():
        found.append(_detect(block, detector, store, folder))
        specks.update({one.frame: moving_specks(one.picture, block.background) for one in block.samples})
        background = block.background if background is None else background
        meter.detected(block.samples[-1].frame + 1)
    assert background is not None and video.index is not None

    stitcher, keeper = stretches.Stitcher(), store if video.index.time_s[-1] > stretches.STRETCH_S else None
    for blocks in stretches.stretches(footage.spans):
        spans = footage.spans[blocks]
        stitcher.add(_track(footage, spans, found[blocks], specks, keeper, folder), spans[0].frames[0])
        meter.tracked(spans[-1].frames[-1] + 1)
    tracks = stitcher.finish()
    boxes = on_every_frame([one.boxes for one in tracks], video.index.time_s, (video.width_px, video.height_px))
    moves = sorted({span.shot for span in footage.spans} - {0})
    remarks = [*video.problems, *([f"The camera moved at frame {some_of(moves)}."] if moves else [])]
    notes = {track_id: one.notes for track_id, one in enumerate(tracks, 1)}
    return Candidates(boxes, notes, background, moves, video.index, remarks)


def _detect(block: Block, detector: Detector, store: Store | None, folder: str) -> Detections:
    key = f"{folder}/{block.samples[0].frame}-{block.samples[-1].frame}.parquet"
    if store and store.exists(key):
        return Detections.from_arrow(store.read_table(key))
    detections = detector.detect(block)
    if store:
        store.write_table(key, detections.to_arrow())
    return detections


def _track(
    footage: Footage, spans: list[Span], found: list[Detections], specks: Specks, store: Store | None, folder: str
) -> list[stretches.Candidate]:
    key = f"{folder}/stretches-{TRACKING_REVISION}/{spans[0].frames[0]}-{spans[-1].frames[-1]}.parquet"
    if store and store.exists(key):
        return stretches.from_arrow(store.read_table(key))
    from farlane.pipeline.tracking.shot import track_shot  # Here, since ByteTrack brings all of PyTorch with it.

    tracks = track_shot(footage, spans, Detections.concat(found), specks)
    if store:
        store.write_table(key, stretches.to_arrow(tracks))
    return tracks


class _Meter:
    """Counts a clip's two passes as one run through its frames."""

    def __init__(self, video: Video, progress: Progress) -> None:
        self._video, self._progress = video, progress
        self._detected, self._tracked = 0, 0.0

    def detected(self, frames: int) -> None:
        self._detected = frames
        self._tell()

    def reread(self, span: Span) -> None:
        """Following reads each block twice."""
        self.tracked(self._tracked + np.ptp(span.frames) / 2)

    def tracked(self, frames: float) -> None:
        self._tracked = min(float(frames), self._detected)
        self._tell()

    def _tell(self) -> None:
        total = self._detected if self._tracked else max(self._video.expected_frames, self._detected)
        done = self._detected - (1 - _DETECTION_SHARE) * (self._detected - self._tracked)
        self._progress(self._video.path.name, done, total)
