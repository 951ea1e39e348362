"""Large workspaces for timing review: hour-long clips of real pixels, with key frames 10 s apart."""

from hashlib import sha256
from itertools import islice
from pathlib import Path

import av
import numpy as np

from farlane.demo.simulator import Scenario, Simulation
from farlane.pipeline.recordings import keep_index_and_background
from farlane.pipeline.video import Video
from farlane.storage.boxes import Boxes, Origin
from farlane.storage.clips import add_clip
from farlane.storage.scenes import save_map
from farlane.storage.tracks import TrackNotes
from farlane.storage.workspace import Workspace
from tests.support.filled import add_tracks

FPS = 25
KEY_FRAME_INTERVAL = 250
HOUR_FRAMES = 3600 * FPS
TRACKS_AN_HOUR = 3500
TRACK_FRAMES = 300


def hour_of_video(source: Path, folder: Path) -> Video:
    """Ten seconds of `source`, coded with one key frame and repeated. It comes decoded once, so with its index."""
    once, hour = folder / "once.mp4", folder / "hour.mp4"
    with av.open(str(once), "w") as file:
        options = {"g": str(KEY_FRAME_INTERVAL), "sc_threshold": "0"}
        stream = file.add_stream("libx264", FPS, options, width=352, height=288, pix_fmt="yuv420p")
        for frame in islice(Video(source).frames(), KEY_FRAME_INTERVAL):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame.bgr(), "bgr24")))
        file.mux(stream.encode())
    with av.open(str(once)) as part, av.open(str(hour), "w") as file:
        copy = file.add_stream_from_template(part.streams.video[0])
        for repeat in range(HOUR_FRAMES // KEY_FRAME_INTERVAL):
            part.seek(0)
            for packet in part.demux(video=0):
                if packet.dts is not None and packet.pts is not None:
                    shift = int(repeat * KEY_FRAME_INTERVAL / FPS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    file.mux(packet)
    video = Video(hour)
    assert sum(1 for _ in video.frames()) == HOUR_FRAMES
    return video


def fill_workspace(folder: Path, video: Video, track_count: int) -> Workspace:
    """Its clips share one file, but nothing that the server caches: each has its own id and its own tracks."""
    workspace, random = Workspace(folder, create=True), np.random.default_rng(0)
    background = next(Video(video.path).frames()).bgr()
    assert video.index is not None
    for number in range(track_count // TRACKS_AN_HOUR):
        fingerprint = sha256(bytes([number])).hexdigest()
        keep_index_and_background(workspace.store, fingerprint, video.index, background)
        notes = {track + 1: TrackNotes("car", doubt) for track, doubt in enumerate(random.random(TRACKS_AN_HOUR))}
        recording = {"fingerprint": fingerprint, "recording": str(video.path), "frame_count": HOUR_FRAMES, "fps": FPS}
        with workspace.writing() as db:
            clip = add_clip(db, f"scene-{number // 2}", f"hour-{number}", width_px=352, height_px=288, **recording)
            add_tracks(db, workspace.store, clip.id, _traffic(random), notes)
            save_map(db, clip.scene_id, Simulation(Scenario(frames=1)).scene_map)
    return workspace


def _traffic(random: np.random.Generator) -> Boxes:
    starts = np.sort(random.integers(HOUR_FRAMES - TRACK_FRAMES, size=TRACKS_AN_HOUR))
    track, age = np.divmod(np.arange(TRACKS_AN_HOUR * TRACK_FRAMES), TRACK_FRAMES)
    scale, frame = 1 / (1 + age / FPS), starts[track] + age
    lane_px, size = random.uniform(-130, -20, TRACKS_AN_HOUR)[track], 36 * scale
    ltwh = np.column_stack([176 + lane_px * scale - size / 2, 70 + 210 * scale - size, size, size])
    ltwh += random.normal(0, 0.1, ltwh.shape)
    return Boxes.of(frame, frame / FPS, ltwh, origin=Origin.DETECTED, track_id=track + 1, label=age > 110)
