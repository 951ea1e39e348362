"""Decodes a recorder's file with FFmpeg, going on past damage."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits

RAW_FORMATS = ("h264", "hevc", "m4v", "mpegvideo", "mjpeg", "jpeg_pipe", "mpjpeg", "vc1", "obu")
"""Bare pictures, one after another, with no timestamps."""
_UNINDEXED_FORMATS = ("mpeg", "mpegts", *RAW_FORMATS)
"""A byte offset finds a key frame in these surely, and a timestamp does not."""
_CONTAINERS = ("mov", "avi", "matroska", "dhav", "ifv", "flv", "asf", "ogg", "nut", "ivf", "mxf", "dv", "yuv4mpegpipe")
"""Playlists are left out on purpose: FFmpeg would open whatever files and addresses they name."""
DECODER_OPTIONS = {"max_pixels": str(limits.PICTURE_SIDE_PX**2)}
_READ_ERRORS_IN_A_ROW = 100
DAMAGED = "Damaged parts passed over or patched"


@dataclass(frozen=True)
class Header:
    """What a recording says of itself, which may be wrong."""

    width_px: int
    height_px: int
    fps: float | None
    tick_s: Fraction | None
    """The unit of its timestamps. None if it has none."""
    frames: int
    """0 if unknown."""
    duration_s: float | None
    created_at: str | None = None


Decoded = tuple[av.VideoFrame, int | None, int]
"""A frame, its timestamp in ticks, and for a key frame a place from which `decode` can start."""


class Stream:
    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        options = {"format_whitelist": ",".join(_CONTAINERS + _UNINDEXED_FORMATS), "protocol_whitelist": "file"}
        try:
            container = av.open(f"file:{self._path}", "r", options=options | DECODER_OPTIONS, metadata_errors="ignore")
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, OSError) else "it is of another kind, or has lost its index"
            raise FarlaneError(f"{self._path} is not a video that can be read: {cause}.") from None
        with container:
            streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
            if not streams or streams[0].codec_context is None:
                raise FarlaneError(f"{self._path} is not a video: it has no picture that can be decoded.")
            yield container, streams[0]

    def header(self) -> Header:
        with self._open() as (container, stream):
            rates = (stream.average_rate, stream.guessed_rate)
            if raw := container.format.name in RAW_FORMATS:
                rates = (stream.codec_context.framerate, None)
            fps = next((float(rate) for rate in rates if rate and 0 < rate < limits.FPS), None)
            duration_s = None if raw else _duration_s(container, stream)
            created_at = container.metadata.get("creation_time")
            tick_s = None if raw else stream.time_base
            return Header(stream.width, stream.height, fps, tick_s, stream.frames, duration_s, created_at)

    def decode(self, troubles: Counter[str], place: int | None = None) -> Iterator[Decoded]:
        """From the start, or from near a key frame's place. One thread, so that damage is always patched alike."""
        with self._open() as (container, stream):
            name, decoder = container.format.name, stream.codec_context
            raw, by_bytes = name in RAW_FORMATS, name in _UNINDEXED_FORMATS
            decoder.thread_count, decoder.options = 1, dict(DECODER_OPTIONS)
            if place is not None:
                try:
                    container.seek(place, stream=stream, unsupported_byte_offset=by_bytes)
                except av.FFmpegError:
                    return
            places: dict[int | None, int] = {}
            offset = 0
            for packet in _packets(container, stream, troubles):
                if packet is not None:
                    offset = offset if packet.pos is None else packet.pos
                    if raw:
                        packet.pts = offset
                    if packet.is_keyframe:
                        places[packet.pts] = offset if by_bytes else (packet.dts if name == "avi" else packet.pts) or 0
                try:
                    frames = decoder.decode(packet)
                except av.FFmpegError:
                    troubles[DAMAGED] += 1
                    continue
                for frame in frames:
                    if frame.is_corrupt:
                        troubles[DAMAGED] += 1
                    # AVI stores the order of decoding only, so the times that FFmpeg guesses for B-frames are jumbled.
                    yield frame, frame.dts if name == "avi" else frame.pts, places.pop(frame.pts, -1)


def _packets(container: InputContainer, stream: av.VideoStream, troubles: Counter[str]) -> Iterator[Any]:
    """Ends with None, which drains the decoder."""
    errors = 0
    while errors < _READ_ERRORS_IN_A_ROW:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    errors = 0
                    yield packet
            break
        except av.FFmpegError:
            troubles[DAMAGED] += not errors
            errors += 1
        except IndexError:  # PyAV, at the end of a file in which damage made up a stream
            break
    yield None


def _duration_s(container: InputContainer, stream: av.VideoStream) -> float | None:
    """Of the picture alone, since sound may last longer."""
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    if ticks and stream.time_base:
        return float(ticks * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return (container.duration - max(container.start_time or 0, 0)) / av.time_base  # It counts from time 0.
    return None
