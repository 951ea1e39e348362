"""One video to candidate tracklets, from top to bottom."""

import json
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby

import numpy as np

from farlane.pipeline.tracking.detections import Detections, Detector, MotionDetector
from farlane.pipeline.tracking.doubt import doubts
from farlane.pipeline.tracking.finishing import labelled, on_every_frame, smoothed
from farlane.pipeline.tracking.follow import follow_tracklets
from farlane.pipeline.tracking.footage import SAMPLE_S, Footage, Span
from farlane.pipeline.tracking.linking import link
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.pipeline.tracking.pruning import drop_duplicates, drop_false
from farlane.pipeline.tracking.tracklet import Tracklet
from farlane.pipeline.tracking.view import View
from farlane.pipeline.tracking.weights import find_weights
from farlane.pipeline.tracking.yolo import YoloDetector
from farlane.pipeline.video import FrameIndex, Picture, Video
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.files import Store
from farlane.storage.progress import Progress, silent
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
    footage, found, background = Footage(video), [], None
    folder = f"detections/{detections_key(video.fingerprint, video.fps if video.fps_assumed else None, detector)}"
    for block in footage.read():
        key = f"{folder}/{block.samples[0].frame}-{block.samples[-1].frame}.parquet"
        if store and store.exists(key):
            found.append(Detections.from_arrow(store.read_table(key)))
        else:
            found.append(detector.detect(block))
            if store:
                store.write_table(key, found[-1].to_arrow())
        background = block.background if background is None else background
        done = block.samples[-1].frame + 1
        progress(video.path.name, _DETECTION_SHARE * done, max(video.expected_frames, done))
    if background is None or video.index is None:
        raise FarlaneError(f"No frame of {video.path} can be decoded.")

    tracks: list[Boxes] = []
    notes: dict[int, TrackNotes] = {}
    for _, blocks in groupby(zip(footage.spans, found, strict=True), lambda block: block[0].shot):
        spans, detections = zip(*blocks, strict=True)
        for boxes, note in _track_shot(footage, list(spans), Detections.concat(detections), len(tracks) + 1):
            tracks.append(on_every_frame(boxes, video.index.time_s, (video.width_px, video.height_px)))
            tracks[-1].track_id[:], notes[len(tracks)] = len(tracks), note
    progress(video.path.name, len(video.index.time_s), len(video.index.time_s))
    moves = sorted({span.shot for span in footage.spans} - {0})
    remarks = [*video.problems, *([f"The camera moved at frame {', '.join(map(str, moves))}."] if moves else [])]
    return Candidates(Boxes.concat(tracks), notes, background, moves, video.index, remarks)


def _track_shot(
    footage: Footage, spans: list[Span], detections: Detections, first_id: int
) -> list[tuple[Boxes, TrackNotes]]:
    """The sampled boxes and the notes of each candidate from one camera position."""
    from farlane.pipeline.tracking.association import associate

    frames, time_s, shifts = (
        np.concatenate([getattr(span, name) for span in spans]) for name in ("frames", "time_s", "shifts")
    )
    fragments = associate(detections, zip(frames.tolist(), time_s.tolist(), strict=True))
    if not fragments:
        return []
    used = np.concatenate(fragments)
    vehicle = np.repeat(np.arange(len(fragments)), [len(rows) for rows in fragments])
    view = View.learn((footage.video.width_px, footage.video.height_px), detections.ltwh[used], vehicle)
    tracklets = [_tracklet(detections[rows], time_s[frames.searchsorted(detections.frame[rows])]) for rows in fragments]
    tracklets = drop_duplicates(tracklets)
    follow_tracklets(tracklets, view, detections[np.setdiff1d(np.arange(len(detections)), used)], footage, spans)
    tracklets = drop_false(drop_duplicates(link(tracklets, view)), view)
    tracklets.sort(key=lambda tracklet: (tracklet.boxes.frame[0], *tracklet.boxes.ltwh[0]))

    ids = {tracklet: first_id + index for index, tracklet in enumerate(tracklets)}
    finished = []
    for tracklet, (doubt, reasons) in zip(tracklets, doubts(tracklets, view, (time_s[0], time_s[-1])), strict=True):
        boxes = labelled(smoothed(tracklet.boxes, view), view)
        boxes.ltwh[:, :2] += shifts[frames.searchsorted(boxes.frame)]
        partners = [ids[partner] for partner in tracklet.partners if partner in ids]
        finished.append((boxes, TrackNotes(tracklet.class_votes.most_common(1)[0][0], doubt, reasons, partners)))
    return finished


def _tracklet(detections: Detections, time_s: np.ndarray) -> Tracklet:
    boxes = Boxes.of(detections.frame, time_s, detections.ltwh, score=detections.score, origin=Origin.DETECTED)
    return Tracklet(boxes, Counter(detections.vehicle_class))
