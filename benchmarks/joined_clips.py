"""Distinct long clips, joined without re-encoding from the short ones of the reference footage."""

import random
from pathlib import Path

import av

from benchmarks.harness import farlane, scratch

SOURCE_S = 10
CLIP_MINUTES = 4
BUSY_CLIP = "footage/highway/a13/625_201709211001.mp4"


def clips_worth(work_s: float, shared: Path, out: Path) -> int:
    """Joins as many clips as this machine ingests in about that time, and says how many. Compiles the network too.

    A fixed number would be a longer job on a slower machine, and would hide more of a flow's start.
    """
    with scratch() as folder:

        def ingest_s(count: int) -> float:
            videos = join_clips(shared / "footage/highway", folder / "videos", count, CLIP_MINUTES)
            return farlane("ingest", videos, "--weights", shared / "weights/yolo11n.pt", "-w", folder / "w").seconds

        ingest_s(1)
        count = 2 * round(work_s / ingest_s(3))  # The first of the three is known by now.
    join_clips(shared / "footage/highway", out, count, CLIP_MINUTES)
    return count


def join_clips(highway: Path, out: Path, count: int, minutes: float) -> Path:
    """Writes out/<camera>/<number>.mp4. Each is its own draw from the camera that has the most footage."""
    camera = max(sorted(highway.iterdir()), key=lambda folder: len(list(folder.glob("*.mp4"))))
    for number in range(count):
        parts = random.Random(number).choices(sorted(camera.glob("*.mp4")), k=round(minutes * 60 / SOURCE_S))
        join(parts, out / camera.name / f"{number}.mp4")
    return out


def join(parts: list[Path], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    playlist = path.with_suffix(".txt")
    playlist.write_text("".join(f"file '{part}'\n" for part in parts))
    with av.open(str(playlist), format="concat", options={"safe": "0"}) as source, av.open(str(path), "w") as joined:
        stream = joined.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                joined.mux(packet)
    playlist.unlink()
    return path
