"""Writes videos as recorders do, each frame with its number painted in, so that a test can prove which it has."""

import struct
from fractions import Fraction

import av
import numpy as np

BITS = 10


def painted(number, size=(176, 144)):
    """A BGR picture: the number in binary along the top, over a texture that drifts."""
    width, height = size
    x, y = np.arange(width) + number, np.arange(height)[:, None]
    grey = (128 + 50 * np.sin(x / 5) * np.cos(y / 7)).astype(np.uint8)
    grey[: height // 4] = 255 * (number >> (np.arange(width) * BITS // width) & 1)
    return np.repeat(grey[..., None], 3, axis=2)


def grainy(number, size):
    """As costly to store as a camera's picture. A program stream stamps each 2 KB packet, not each frame."""
    picture = painted(number, size)
    picture[size[1] // 2 :] = np.random.default_rng(number).integers(0, 255, picture[size[1] // 2 :].shape)
    return picture


def number_in(picture):
    height, width = picture.shape[:2]
    return sum(int(picture[height // 8, (2 * bit + 1) * width // (2 * BITS), 1] > 127) << bit for bit in range(BITS))


def record(
    path,
    ticks=range(60),
    *,
    rate=25,
    format=None,
    codec="libx264",
    size=(176, 144),
    pix_fmt="yuv420p",
    gop=12,
    b_frames=2,
    sound_s=0,
    options=None,
    muxer_options=None,
    prepare=lambda stream: None,
    picture=painted,
):
    """Frame k is shown at `ticks[k] / rate` seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rate = Fraction(rate)
    fixed_pattern = {"preset": "veryfast", "x264-params": "scenecut=0:b-adapt=0"} if codec == "libx264" else {}
    with av.open(str(path), "w", format=format, options=muxer_options or {}) as container:
        stream = container.add_stream(codec, rate, fixed_pattern | (options or {}))
        stream.width, stream.height, stream.pix_fmt = *size, pix_fmt
        stream.codec_context.gop_size, stream.codec_context.max_b_frames = gop, b_frames
        stream.codec_context.thread_count = 1
        prepare(stream)
        sound = container.add_stream("aac", 8000, layout="mono") if sound_s else None
        for number, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(picture(number, size), "bgr24")
            frame.pts, frame.time_base = tick, 1 / rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


def record_dav(path, frames=60):
    """Dahua's container, which FFmpeg reads but cannot write: each H.264 packet between a header and a trailer."""
    raw, chunks = record(path.with_suffix(".raw"), range(frames), format="h264", b_frames=0), []
    with av.open(str(raw)) as container:
        for number, packet in enumerate(packet for packet in container.demux() if packet.size):
            size_and_codec = bytes([0x80, 0, 176 // 8, 144 // 8, 0x81, 0, 0x08, 25])
            length = 24 + len(size_and_codec) + packet.size + 8
            date = 24 << 26 | 5 << 22 | 17 << 17 | 8 << 12 | number // 25
            kind = 0xFD if packet.is_keyframe else 0xFC
            header = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, 5000 + 40 * number, 8)
            chunks += [header, size_and_codec, bytes(packet), struct.pack("<4sI", b"dhav", length)]
    raw.unlink()
    path.write_bytes(b"".join(chunks))
    return path
