"""Finds the recording behind a workspace's clip."""

from farlane.pipeline.video import FrameIndex, Video
from farlane.storage.clips import Clip, frame_index_key, recording_key
from farlane.storage.errors import FarlaneError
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
    index = FrameIndex.from_arrow(workspace.store.read_table(frame_index_key(clip.fingerprint)))
    return Video(home.local(key), clip.fps), index
