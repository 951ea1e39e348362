"""Any frame of a workspace's clips, exactly as the detector saw it, through a cache of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Lock

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache, TTLCache, cached
from numpy.typing import NDArray

from farlane.annotation_tools.refusals import NotFound
from farlane.pipeline.recordings import open_recording, read_background, read_frame_index
from farlane.pipeline.video import Frame, FrameIndex, Picture, Video
from farlane.storage.boxes import Floats
from farlane.storage.clips import Clip, list_clips
from farlane.storage.errors import FarlaneError
from farlane.storage.tables import clips
from farlane.storage.workspace import Workspace

CACHE_PIXELS = 300_000_000
"""About 600 MB of decoded frames: half a minute of 352×288 for each of four people, or 15 s for each of eight."""
OPEN_DECODERS = 12
OPEN_CLIPS = 64
RECHECK_RECORDING_S = 600
BLANK_GREY = 72


def blank(clip: Clip) -> Picture:
    return np.full((clip.height_px, clip.width_px, 3), BLANK_GREY, np.uint8)


@dataclass
class _Decoder:
    """Paused between requests, so that playing on costs one frame's decoding and not a key frame's."""

    lock: Lock = field(default_factory=Lock)
    frames: Iterator[Frame] | None = None
    last: int = -1


class Footage:
    """Safe to share between threads."""

    def __init__(self, workspace: Workspace, cache_pixels: int = CACHE_PIXELS) -> None:
        self.workspace = workspace
        self._lock, self._converting = Lock(), Lock()
        self._frames: LRUCache[tuple[int, int], tuple[Frame, int]] = LRUCache(cache_pixels, lambda entry: entry[1])
        self._decoders: LRUCache[tuple[int, int], _Decoder] = LRUCache(OPEN_DECODERS)
        recordings: TTLCache = TTLCache(OPEN_CLIPS, RECHECK_RECORDING_S)
        self._open = cached(recordings, lambda clip: (clip.id, clip.recording), Lock())(self._open_recording)
        self.times = cached(LRUCache(OPEN_CLIPS), lambda clip: (clip.id, clip.frame_count), Lock())(self._read_times)

    @property
    def cached_pixels(self) -> int:
        return int(self._frames.currsize)

    def clip(self, db: sa.Connection, clip_id: int) -> Clip:
        for clip in list_clips(db, clips.c.id == clip_id):
            return clip
        raise NotFound(f"There is no clip with the id {clip_id}.")

    def problem(self, clip: Clip) -> str | None:
        """Why the clip has no pictures to show, if it has none."""
        try:
            self._open(clip)
        except FarlaneError as error:
            return str(error)
        return None

    def read(self, clip: Clip, number: int) -> Picture:
        """Keeps the frames on the way from the key frame as well, which is what makes stepping backwards quick."""
        if not 0 <= number < clip.frame_count:
            raise NotFound(f"{clip.name} has no frame {number}.")
        frame = self._cached(clip, number)
        if frame is None:
            stretch = clip.id, self._key_frame(clip, number)
            with self._lock:
                decoder = self._decoders.setdefault(stretch, _Decoder())
            frame = self._decode(decoder, clip, number, keep_passed=True)
        return self._picture(frame)

    def glance(self, clip: Clip, numbers: list[int]) -> list[Picture]:
        """A few scattered frames in rising order, without pushing out of the cache what people are playing."""
        own = _Decoder()
        return [self._picture(self._decode(own, clip, number, keep_passed=False)) for number in numbers]

    def background(self, clip: Clip) -> Picture:
        """The road without its traffic, or plain grey for a clip without video."""
        background = read_background(self.workspace.store, clip)
        return blank(clip) if background is None else background

    def _open_recording(self, clip: Clip) -> tuple[Video, FrameIndex, NDArray[np.intp]]:
        video, index = open_recording(self.workspace, clip)
        return video, index, np.r_[0, np.flatnonzero(index.key)]

    def _read_times(self, clip: Clip) -> Floats:
        if clip.fingerprint is None:
            return np.arange(clip.frame_count) / clip.fps
        return read_frame_index(self.workspace.store, clip.fingerprint).time_s

    def _cached(self, clip: Clip, number: int) -> Frame | None:
        with self._lock:
            return self._frames.get((clip.id, number), (None, 0))[0]

    def _picture(self, frame: Frame) -> Picture:
        with self._converting:  # The frames of one decoder share a converter.
            return frame.bgr()

    def _key_frame(self, clip: Clip, number: int) -> int:
        key_frames = self._open(clip)[2]
        return int(key_frames[key_frames.searchsorted(number, "right") - 1])

    def _decode(self, decoder: _Decoder, clip: Clip, number: int, *, keep_passed: bool) -> Frame:
        with decoder.lock:
            if found := self._cached(clip, number):
                return found
            if decoder.frames is None or not self._key_frame(clip, number) - 1 <= decoder.last < number:
                video, index, _ = self._open(clip)
                decoder.frames = video.frames_from(number, index)
            for frame in decoder.frames:
                decoder.last = frame.number
                if keep_passed or frame.number == number:
                    with self._lock:
                        self._frames[clip.id, frame.number] = frame, clip.width_px * clip.height_px
                if frame.number == number:
                    return frame
            decoder.frames = None
        raise FarlaneError(f"Frame {number} of {clip.name} cannot be decoded. Has the recording been changed?")
