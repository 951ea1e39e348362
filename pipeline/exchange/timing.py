"""Gives boxes the times of their clip's frames, which labels that came before their video could not know."""

from farlane.pipeline.recordings import read_frame_index
from farlane.storage.boxes import Boxes
from farlane.storage.clips import Clip, frame_index_key
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.labels import steady_times
from farlane.storage.store import Store


def with_true_times(boxes: Boxes, clip: Clip, store: Store) -> Boxes:
    if clip.fingerprint is None or not store.exists(frame_index_key(clip.fingerprint)):
        return boxes.with_columns(time_s=steady_times(boxes.frame, clip.fps))
    time_s = read_frame_index(store, clip.fingerprint).time_s
    if (beyond := boxes.frame >= len(time_s)).any():
        raise FarlaneError(
            f"Track {boxes.track_id[beyond][0]} of {clip.scene}/{clip.name} runs past the {len(time_s):,} frames of "
            "its video. Trim or reject it in `farlane review`."
        )
    return boxes.with_columns(time_s=time_s[boxes.frame])
