"""Import, export, check and load, on the LoRFT benchmark and on ten copies of it, and decoding beside its peers."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import farlane, needs, report, run, scratch, timed
from farlane.pipeline.finding import find_videos
from farlane.pipeline.video import Video
from farlane.storage.formats.lorft import CLIPS, MAPS, LorftFolder

_LOAD = """
import sys, time, pandas
from farlane.storage.release import open_release
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def main() -> None:
    """Name `decoding`, `1` or `10` to run only those parts."""
    for part in sys.argv[1:] or ("decoding", "1", "10"):
        if part == "decoding":
            decoding(find_videos(needs("FARLANE_SHARED") / "footage" / "highway"))
        else:
            with scratch() as folder:
                labels(needs("FARLANE_LORFT"), int(part), folder)


def labels(lorft: Path, copies: int, folder: Path) -> None:
    source, size = lorft if copies == 1 else _copied(lorft, copies, folder / "lorft"), f"{2 * copies} M boxes"
    workspace, release = ("-w", folder / "workspace"), folder / "release"
    report("farlane import", size, farlane("import", source, "--verified", *workspace))
    report("farlane export", size, farlane("export", "--out", release, *workspace))
    ours = run(sys.executable, "-c", _LOAD.format("open_release(sys.argv[1]).boxes"), release)
    plain = run(sys.executable, "-c", _LOAD.format("pandas.read_parquet(sys.argv[1])"), release / "boxes.parquet")
    peer = {"peer": "pandas.read_parquet", "peer_value": float(plain.output)}
    report("open_release().boxes", size, float(ours.output), peak_mb=ours.peak_mb, **peer)
    report("farlane check", size, farlane("check", release))
    if copies == 1:
        report("farlane import, repeated", size, farlane("import", source, "--verified", *workspace))
        for format in ("lorft", "mot", "cvat"):
            timing = farlane("export", "--format", format, "--out", folder / format, *workspace)
            report(f"farlane export --format {format}", size, timing)
        report("farlane import, CVAT", size, farlane("import", folder / "cvat", "-w", folder / "other"))
        farlane("export", "--resplit", "--out", folder / "later", *workspace)
        report("farlane compare", size, farlane("compare", release, folder / "later"))


def _copied(lorft: Path, copies: int, folder: Path) -> Path:
    """Each copy has its own scenes and track ids, or an export would take them for one camera."""
    (folder / MAPS).mkdir(parents=True)
    for scene, clip, rows in LorftFolder(lorft).clip_folders():
        table = pd.read_csv(rows, header=None, engine="pyarrow") if rows else None
        for copy in range(copies) if table is not None else ():
            place = folder / CLIPS / f"{scene}-{copy}" / clip.name / "gt"
            place.mkdir(parents=True)
            table[1] += 1000
            csv.write_csv(pa.table(table.rename(columns=str)), place / "gt.txt", csv.WriteOptions(include_header=False))
            shutil.copy(lorft / MAPS / f"{scene}.json", folder / MAPS / f"{scene}-{copy}.json")
    return folder


def decoding(paths: list[Path]) -> None:
    def rate(count: Callable[[Path], int]) -> float:
        with timed() as timing:
            frames = sum(map(count, paths))
        return frames / timing.seconds

    size = f"{len(paths)} clips, one thread"
    report(
        "Video.frames()",
        size,
        rate(lambda path: sum(1 for _ in Video(path).frames())),
        "fps",
        peer="PyAV",
        peer_value=rate(_pyav),
    )
    pictures = rate(lambda path: sum(frame.bgr().ndim == 3 for frame in Video(path).frames()))
    report("Video.frames(), as BGR", size, pictures, "fps", peer="OpenCV", peer_value=rate(_opencv))


def _pyav(path: Path) -> int:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def _opencv(path: Path) -> int:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    return sum(1 for _ in iter(lambda: capture.read()[0], False))


if __name__ == "__main__":
    main()
