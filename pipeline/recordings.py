"""Finds the recording behind a workspace's clip."""

from pathlib import Path

from farlane.pipeline.video import FrameIndex, Video
from farlane.storage.clips import Clip, frame_index_key
from farlane.storage.errors import FarlaneError
from farlane.storage.workspace import Workspace


def keep_recording(workspace: Workspace, video: Video) -> str:
    """What to store as a clip's `recording`, so that `open_recording` finds it."""
    return str(video.path.absolute())


def open_recording(workspace: Workspace, clip: Clip) -> tuple[Video, FrameIndex]:
    if clip.recording is None or clip.fingerprint is None:
        raise FarlaneError(f"{clip.scene}/{clip.name} has labels but no video.")
    if not Path(clip.recording).exists():
        raise FarlaneError(f"The recording {clip.recording} is missing. If it moved, ingest its new folder.")
    index = FrameIndex.from_arrow(workspace.store.read_table(frame_index_key(clip.fingerprint)))
    return Video(Path(clip.recording), clip.fps), index
