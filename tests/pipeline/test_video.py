import shutil
import struct
from collections import Counter
from fractions import Fraction
from itertools import islice, pairwise

import av
import cv2
import numpy as np
import pytest

from farlane.pipeline.finding import find_videos
from farlane.pipeline.video import FrameIndex, Video
from farlane.pipeline.video_pictures import GAPS
from farlane.pipeline.video_stream import DAMAGED
from farlane.pipeline.video_time import Clock
from farlane.storage.errors import FarlaneError
from support.recorders import grainy, number_in, painted, record, record_dav

NO_B_FRAMES = {"b_frames": 0}
RECORDERS = {
    "a.mp4": {},
    "long-gop.mp4": {"gop": 250, "b_frames": 3},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}},
    "fragments.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "a.flv": {},
    "late-start.ts": {"ticks": range(90_000, 90_060)},
    "late-start.mkv": {"ticks": range(500, 560)},
    "A.MPG": {"format": "mpeg", "codec": "mpeg2video"},
    "program-stream.mp4": {"format": "vob", "picture": grainy},
    "h264.avi": {},
    "xvid.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", **NO_B_FRAMES},
    "a.wmv": {"codec": "wmv2", **NO_B_FRAMES},
    "a.h264": {},
    "a.hevc": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"}},
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p", **NO_B_FRAMES},
    "no-suffix": {"format": "mpegts"},
    "a.dav": None,
}


def decode(video):
    return [frame.bgr() for frame in video.frames()]


def assert_reachable(video, pictures):
    """Returns how far before the wanted frame decoding began, at worst."""
    index, lead = FrameIndex.from_arrow(video.index.to_arrow()), 0
    for number in [len(pictures) - 1, 0, *np.random.default_rng(0).permutation(len(pictures))[:12].tolist()]:
        frames = Video(video.path, video.fps).frames_from(number, index)
        first = next(frames)
        lead = max(lead, number - first.number)
        assert first.number <= number
        for frame in [first, *islice(frames, number + 2 - first.number)]:
            assert frame.time_s == index.time_s[frame.number]
            assert np.array_equal(frame.bgr(), pictures[frame.number]), (number, frame.number)
        assert frame.number >= number
    return lead


@pytest.mark.parametrize("name", RECORDERS)
def test_cases_2_and_6_every_recorder_gives_every_frame_from_time_0_in_any_order(tmp_path, name):
    options = RECORDERS[name]
    path = record_dav(tmp_path / name) if options is None else record(tmp_path / name, **options)
    video = Video(path)
    pictures = decode(video)
    assert find_videos(tmp_path) == [path]
    assert [number_in(picture) for picture in pictures] == list(range(60))
    assert video.index.time_s == pytest.approx(np.arange(60) / 25, abs=1e-3)
    assert video.fps == pytest.approx(25)
    assert [problem for problem in video.problems if "assumed" not in problem] == []
    assert assert_reachable(video, pictures) < (60 if name == "long-gop.mp4" else 15)


@pytest.mark.parametrize("rate", [Fraction(25, 2), 25, Fraction(30000, 1001)])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_case_1_sound_that_outlasts_the_picture_adds_no_frame(tmp_path, rate, suffix):
    video = Video(record(tmp_path / f"a{suffix}", range(30), rate=rate, sound_s=6))
    assert [number_in(picture) for picture in decode(video)] == list(range(30))
    assert video.index.time_s == pytest.approx(np.arange(30) / float(rate), abs=1e-3)
    assert (video.fps, video.problems) == (pytest.approx(float(rate), abs=0.01), [])


@pytest.mark.parametrize(
    ("name", "ticks", "options"),
    [
        ("slower.mp4", [*range(30), *range(30, 90, 2)], {}),
        ("slower.ts", [*range(30), *range(30, 90, 2)], {}),
        ("dropped.avi", [*range(20), *range(27, 60)], {"codec": "mpeg4", **NO_B_FRAMES}),
        ("dropped-h264.avi", [*range(20), *range(27, 60)], NO_B_FRAMES),
        ("dropped-b-frames.avi", [*range(20), *range(27, 60)], {}),
    ],
)
def test_case_3_time_comes_from_timestamps(tmp_path, name, ticks, options):
    video = Video(record(tmp_path / name, ticks, **options))
    pictures = decode(video)
    assert [number_in(picture) for picture in pictures] == list(range(len(ticks)))
    assert video.index.time_s == pytest.approx(np.array(ticks) / 25, abs=1e-3)
    assert video.problems == []
    assert_reachable(video, pictures)


@pytest.mark.parametrize(
    ("ticks", "frames"),
    [
        ([70, None, None, 73], [0, 1, 2, 3]),
        ([5, 5, 5, 8, 8], [0, 1, 2, 3, 4]),
        ([0, 2, 1, 3, 4], [0, 2, 2.5, 3, 4]),
        ([0, 1, 500, 501], [0, 1, 500, 501]),
        ([100, 9000, 102, 5, 104], [0, 1, 2, 3, 4]),
    ],
    ids=["missing", "repeated", "misplaced", "paused", "damaged"],
)
def test_faulty_timestamps_leave_no_lasting_error(ticks, frames):
    clock = Clock(0.04, 0.04, Counter())
    assert [clock.read(*pair) * 25 for pair in pairwise([*ticks, None])] == pytest.approx(frames)


def test_time_rises_through_files_that_were_joined_end_to_end(tmp_path):
    part = record(tmp_path / "part.ts", range(40)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    video = Video(tmp_path / "joined.ts")
    pictures = decode(video)
    assert [number_in(picture) for picture in pictures] == [*range(40)] * 2
    assert video.index.time_s == pytest.approx(np.arange(80) / 25, abs=1e-3)
    assert any("clock was set back" in problem for problem in video.problems)
    assert_reachable(video, pictures)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"muxer_options": {"movflags": "faststart"}}), ("a.mkv", {}), ("a.avi", NO_B_FRAMES)],
)
def test_case_4_a_file_cut_short_keeps_what_decodes_and_says_so(tmp_path, name, options):
    path = record(tmp_path / name, range(100), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    video = Video(path)
    pictures = decode(video)
    assert 40 < len(pictures) < 80
    assert [number_in(picture) for picture in pictures[:40]] == list(range(40))
    assert any("claims 4." in problem for problem in video.problems), video.problems
    assert_reachable(video, pictures)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264", "a.mkv"])
@pytest.mark.parametrize("packet", [24, 30])
def test_case_4_decoding_goes_on_past_a_damaged_packet(tmp_path, name, packet):
    path = record(tmp_path / name, **NO_B_FRAMES)
    with av.open(str(path)) as container:
        victim = bytes(next(islice(container.demux(), packet, None)))[-24:]
    data = path.read_bytes()
    place = data.rindex(victim[-12:]) - 12
    path.write_bytes(data[:place] + bytes(range(200, 224)) + data[place + 24 :])
    video = Video(path)
    pictures = decode(video)
    assert len(pictures) >= 59
    assert [number_in(picture) for picture in pictures[-20:]] == list(range(40, 60))
    assert video.index.time_s[-1] == pytest.approx(59 / 25)
    assert_reachable(video, pictures)


def test_case_4_a_lost_packet_is_reported(tmp_path):
    path = record(tmp_path / "a.mp4", **NO_B_FRAMES)
    with av.open(str(path)) as container:
        packet = next(islice(container.demux(), 30, None))
    data = path.read_bytes()
    path.write_bytes(data[: packet.pos] + b"\xff" * packet.size + data[packet.pos + packet.size :])
    video = Video(path)
    pictures = decode(video)
    assert len(pictures) == 59
    assert video.index.time_s[30] == pytest.approx(31 / 25)
    assert "Damaged" in video.problems[0]
    assert_reachable(video, pictures)


def test_case_4_a_header_that_overstates_the_length(tmp_path):
    path = record(tmp_path / "a.avi", codec="mpeg4", **NO_B_FRAMES)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, 2_000_000_000)
    path.write_bytes(data)
    video = Video(path)
    assert len(decode(video)) == 60
    assert "(60 frames) but claims" in video.problems[0]


def test_case_5_a_raw_stream_has_an_assumed_rate_that_can_be_set(tmp_path):
    path = record(tmp_path / "a.h264", rate=15)
    for given, expected in ((None, 15), (12.5, 12.5)):
        video = Video(path, given)
        assert [frame.time_s for frame in video.frames()] == pytest.approx(np.arange(60) / expected)
        assert (video.fps, video.fps_assumed) == (expected, True)
    timed = Video(record(tmp_path / "a.mp4"), 10)
    assert (timed.fps, timed.fps_assumed) == (25, False)


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((176, 144), {"options": {"flags": "+ildct+ilme"}}),
        (
            (176, 144),
            {"prepare": lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(12, 11))},
        ),
        ((176, 144), {"prepare": lambda stream: stream.set_display_rotation(90)}),
        ((1920, 1080), {}),
        ((175, 143), {"pix_fmt": "yuv444p"}),
        ((176, 144), {"pix_fmt": "yuv420p10le"}),
    ],
    ids=["interlaced", "12:11", "rotated", "HD", "odd", "10-bit"],
)
def test_case_7_pictures_are_as_stored(tmp_path, size, options):
    video = Video(record(tmp_path / "a.mp4", range(3), size=size, **options))
    assert (video.width_px, video.height_px, video.fps) == (*size, 25)
    for number, picture in enumerate(decode(video)):
        assert picture.flags.c_contiguous
        assert cv2.absdiff(picture, painted(number, size)).mean() < 6


def test_a_change_of_size_midway_is_scaled_to_the_first(tmp_path):
    parts = [record(tmp_path / "a.h264", range(30), size=size).read_bytes() for size in ((176, 144), (352, 288))]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    video = Video(tmp_path / "a.h264")
    pictures = decode(video)
    assert {picture.shape for picture in pictures} == {(video.height_px, video.width_px, 3)}
    assert [number_in(picture) for picture in pictures] == [*range(30)] * 2
    assert video.problems[0] == "Frames of another size, scaled to that of the first: 30."


@pytest.mark.parametrize("name", ["{}.png", "frame_{:05}.JPG", "img1/{:06}.jpg"])
def test_numbered_pictures_are_a_recording(tmp_path, name):
    folder, numbers = tmp_path / "scene" / "100% #1", [*range(7, 12), *range(14, 20)]
    (folder / name).parent.mkdir(parents=True)
    for number in numbers:
        cv2.imencode(name[-4:].lower(), painted(number))[1].tofile(folder / name.format(number))
    cv2.imencode(".png", painted(0))[1].tofile(folder / "overview.png")
    (folder / name.format(12)).write_bytes(b"not a picture")
    assert find_videos(tmp_path) == [folder]
    video = Video(folder, 10)
    pictures = decode(video)
    assert [number_in(picture) for picture in pictures] == numbers
    assert video.index.time_s == pytest.approx((np.array(numbers) - 7) / 10)
    assert video.fps_assumed and {f"{DAMAGED}: 1.", f"{GAPS}: 1."} <= set(video.problems)
    assert assert_reachable(video, pictures) == 0
    assert Video(shutil.copytree(folder, tmp_path / "copy")).fingerprint == video.fingerprint
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=30\n")
    stated = Video(folder, 10)
    assert ([frame.time_s for frame in stated.frames()][1], stated.fps_assumed) == (pytest.approx(1 / 30), False)


@pytest.mark.parametrize(
    ("name", "numbers", "ticks"),
    [
        ("20240501_{}.png", [125955, 125957, 125959, 130001, 130003], [0, 1, 2, 3, 4]),
        ("20240501_{}.png", [120057, 120058, 120059, 120101, 120102], [0, 1, 2, 4, 5]),
        ("cam_{}.png", [120057, 120058, 120059, 120100, 120101], [0, 1, 2, 3, 4]),
        ("{:06}.png", [0, 50, 100, 150, 200], [0, 1, 2, 3, 4]),
        ("{:06}.png", [48, 49, 50, 100, 101], [0, 1, 2, 52, 53]),
    ],
)
def test_pictures_named_by_the_clock_have_no_false_gaps_and_true_ones_are_told(tmp_path, name, numbers, ticks):
    for number in numbers:
        cv2.imwrite(str(tmp_path / name.format(number)), painted(0))
    video = Video(tmp_path, 1)
    assert [frame.time_s for frame in video.frames()] == ticks
    assert (f"{GAPS}: 1." in video.problems) == (ticks[-1] > 4)


def test_only_recordings_and_files_named_like_them_are_found(tmp_path):
    wanted = [record(tmp_path / "a" / "clip.bin", range(3), format="mp4"), tmp_path / "a" / "empty.MP4"]
    for name in ("empty.MP4", "._clip.mp4", "LICENSE", "clip.xml", "snap1.jpg", "upload.mp4.part"):
        (tmp_path / "a" / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_videos(tmp_path) == wanted


@pytest.mark.parametrize("content", ["", "hello\n" * 500, "ffconcat version 1.0\nfile real.mp4\n"])
def test_what_is_not_a_video_is_named(tmp_path, content):
    record(tmp_path / "real.mp4", range(3))
    (tmp_path / "a.mp4").write_text(content)
    with pytest.raises(FarlaneError, match=r"a\.mp4 is not a video"):
        Video(tmp_path / "a.mp4")


def test_a_picture_beyond_the_limit_is_refused(tmp_path):
    with pytest.raises(FarlaneError, match="8,192 pixels"):
        Video(record(tmp_path / "a.mp4", range(1), size=(8200, 16)))


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("625_201707211410.mp4", "2017-07-21T14:10:00"),
        ("a 2024-05-17_08-30-05.mp4", "2024-05-17T08:30:05"),
        ("20249.mp4", None),
    ],
)
def test_the_recording_time_comes_from_the_name(tmp_path, name, time):
    assert Video(record(tmp_path / name, range(2))).recorded_at == time
