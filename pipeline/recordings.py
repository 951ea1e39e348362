"""The recording behind a workspace's clip, and what is kept of it: its frames' index and its background."""

import cv2
import numpy as np

from farlane.pipeline.video import FrameIndex, Picture, Video
from farlane.storage.clips import Clip, background_key, frame_index_key, recording_key
from farlane.storage.errors import FarlaneError
from farlane.storage.store import Store
from farlane.storage.workspace import Workspace


def keep_recording(workspace: Workspace, video: Video) -> str:
    """What to store as a clip's `recording`: its path, or its key in a remote store, to which it is uploaded."""
    if not workspace.store.remote:
        return str(video.path.absolute())
    key = recording_key(video.fingerprint, video.path.name)
    workspace.store.upload(video.path, key)
    return key


def open_recording(workspace: Workspace, clip: Clip) -> tuple[Video, FrameIndex]:
    if clip.recording is None or clip.fingerprint is None:
        raise FarlaneError(f"{clip.scene}/{clip.name} has labels but no video.")
    home, key = workspace.locate(clip.recording)
    if not home.exists(key):
        raise FarlaneError(f"The recording {home.url(key)} is missing. If it moved, ingest its new folder.")
    return Video(home.local(key), clip.fps), read_frame_index(workspace.store, clip.fingerprint)


def keep_index_and_background(store: Store, fingerprint: str, index: FrameIndex, background: Picture) -> None:
    store.write_table(frame_index_key(fingerprint), index.to_arrow())
    store.write_bytes(background_key(fingerprint), cv2.imencode(".png", background)[1].tobytes())


def read_frame_index(store: Store, fingerprint: str) -> FrameIndex:
    return FrameIndex.from_arrow(store.read_table(frame_index_key(fingerprint)))


def read_background(store: Store, clip: Clip) -> Picture | None:
    """The road without its traffic. None for a clip without video."""
    if clip.fingerprint is None or not store.exists(key := background_key(clip.fingerprint)):
        return None
    return np.asarray(cv2.imdecode(np.frombuffer(store.read_bytes(key), np.uint8), cv2.IMREAD_COLOR), np.uint8)
