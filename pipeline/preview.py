"""A copy of a video with its tracks drawn on."""

from colorsys import hsv_to_rgb
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from farlane.pipeline.finding import PREVIEW_SUFFIX
from farlane.pipeline.recordings import open_recording
from farlane.pipeline.video import Picture, Video
from farlane.storage.boxes import Boxes, Label, rows_of_frame
from farlane.storage.clips import list_clips
from farlane.storage.files import appearing_whole
from farlane.storage.formats.names import file_name
from farlane.storage.tables import STANDING, tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace

_LEAST_WIDTH_PX = 1000
"""Small pictures are enlarged, so that a box around a 3 px vehicle does not hide it."""
_TIME_BASE = Fraction(1, 90_000)


def draw_tracks(picture: Picture, boxes: Boxes) -> Picture:
    """One frame's boxes, a colour a track: with their ids while observed, bare once distant."""
    zoom = -(-_LEAST_WIDTH_PX // picture.shape[1])
    drawn = np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom), np.uint8)
    for track_id, ltwh, label in zip(boxes.track_id.tolist(), boxes.ltwh * zoom, boxes.label, strict=True):
        colour = [255 * part for part in hsv_to_rgb(track_id * 0.618 % 1, 0.8, 1)]
        left, top, width, height = ltwh.round().astype(int).tolist()
        cv2.rectangle(drawn, (left, top), (left + width, top + height), colour, 2 if label == Label.OBSERVED else 1)
        if label == Label.OBSERVED:
            cv2.putText(drawn, str(track_id), (left, top - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
    return drawn


def write_preview(path: Path, video: Video, boxes: Boxes) -> None:
    boxes = boxes[boxes.frame.argsort(kind="stable")]
    with appearing_whole(path) as partial, av.open(f"file:{partial}", "w", format="mp4") as container:
        stream = container.add_stream("h264", Fraction(video.fps).limit_denominator(1001), {"preset": "ultrafast"})
        stream.codec_context.time_base = _TIME_BASE
        for frame in video.frames():
            drawn = draw_tracks(frame.bgr(), boxes[rows_of_frame(boxes.frame, frame.number)])
            if frame.number == 0:
                stream.height, stream.width = (side // 2 * 2 for side in drawn.shape[:2])
            encoded = av.VideoFrame.from_ndarray(drawn[: stream.height, : stream.width], "bgr24")
            encoded.pts, encoded.time_base = round(frame.time_s / _TIME_BASE), _TIME_BASE
            container.mux(stream.encode(encoded))
        container.mux(stream.encode())


def write_clip_previews(workspace: Workspace, names: set[tuple[str, str]]) -> Path:
    """Draws the present tracks of the clips named by scene and name, and returns the folder of previews."""
    folder = workspace.folder / "previews"
    with workspace.reading() as db:
        for clip in list_clips(db):
            if (clip.scene, clip.name) in names:
                boxes = read_boxes(
                    workspace.store, db.execute(tracks.select().where(tracks.c.clip_id == clip.id, STANDING))
                )
                path = folder / file_name(clip.scene) / f"{file_name(clip.name)}{PREVIEW_SUFFIX}"
                write_preview(path, open_recording(workspace, clip)[0], boxes)
    return folder
