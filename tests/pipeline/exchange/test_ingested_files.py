"""Users' folders of recordings, through a real ingest."""

import os
import shutil
from fractions import Fraction

import cv2
import numpy as np
import pytest

from farlane.annotation_tools.footage import Footage
from farlane.pipeline.exchange.export import export_release
from farlane.pipeline.exchange.importing import import_labels
from farlane.pipeline.ingest import ingest_folder
from farlane.pipeline.tracking.options import TrackingOptions
from farlane.storage.release import open_release
from support.labels import clips_of, receding, write_rows
from support.recorders import number_in, painted, record


def ingest(workspace, folder, **options):
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))  # or the ingest would wait to see whether it is still being written
    results = ingest_folder(workspace, folder, TrackingOptions(detector="motion", **options))
    return {f"{result.scene}/{result.clip}": result for result in results}


def in_the_picture(frames):
    """Test recordings have half the usual size."""
    track = receding(700, range(frames), left=20)
    return track.with_columns(ltwh=track.ltwh / 2)


def test_case_8_odd_names_namesakes_and_copies(workspace, tmp_path):
    videos = tmp_path / "录像 #1"
    first = record(videos / "成渝 100%d/day/a #1%20.mp4", range(10))
    record(videos / "成渝 100%d/night/a #1%20.mp4", range(11))
    record(videos / "other/a #1%20.mp4", range(12))
    shutil.copy(first, videos / "成渝 100%d/z.mp4")
    results = ingest(workspace, videos)
    assert {key: clip.frame_count for key, clip in clips_of(workspace).items()} == {
        "other/a #1%20": 12,
        "成渝 100%d/day_a #1%20": 10,
        "成渝 100%d/night_a #1%20": 11,
    }
    assert results["成渝 100%d/z"].status == "copy"


def test_case_9_bad_files_are_named_and_the_batch_goes_on(workspace, tmp_path):
    folder = tmp_path / "videos" / "a13"
    record(folder / "no-vehicles.mp4", range(30), picture=lambda number, size: painted(0, size))
    (folder / "empty.mp4").touch()
    (folder / "notes.avi").write_text("The camera was cleaned on Monday.\n")
    results = ingest(workspace, folder.parent)
    assert {key: (result.status, result.tracklets) for key, result in results.items()} == {
        "a13/empty": ("failed", 0),
        "a13/no-vehicles": ("ingested", 0),
        "a13/notes": ("failed", 0),
    }
    assert "it is empty" in results["a13/empty"].note and "not a video" in results["a13/notes"].note
    assert ingest(workspace, folder.parent)["a13/no-vehicles"].status == "skipped"


@pytest.mark.parametrize("labels_first", [True, False])
def test_labels_meet_the_picture_folders_beside_them(workspace, tmp_path, labels_first):
    folder = tmp_path / "in"
    layouts = {"seq/img1": "seq/gt/gt.txt", "camA": "camA.txt", "camB": "camB/gt.txt", "a13/day": "a13/day/gt/gt.txt"}
    for first, (pictures, labels) in enumerate(layouts.items()):
        write_rows(folder / labels, in_the_picture(5))
        (folder / pictures).mkdir(exist_ok=True)
        for number in range(5):
            cv2.imwrite(str(folder / pictures / f"{number}.png"), painted(first + number))
    steps = [lambda: ingest(workspace, folder), lambda: import_labels(workspace, folder)]
    for step in steps[::-1] if labels_first else steps:
        step()
    met = {key: bool(clip.fingerprint and clip.provenance["imports"]) for key, clip in clips_of(workspace).items()}
    assert met == dict.fromkeys(["a13/day", "camA/camA", "camB/camB", "seq/seq"], True)


@pytest.mark.parametrize("labels_first", [True, False])
@pytest.mark.parametrize(
    ("name", "ticks", "rate"),
    [("clip.mp4", range(30), Fraction(30000, 1001)), ("clip.ts", [*range(15), *range(15, 45, 2)], Fraction(25, 2))],
)
def test_cases_1_and_3_one_numbering_and_true_times_in_page_and_release(
    workspace, tmp_path, labels_first, name, ticks, rate
):
    record(tmp_path / "videos/a13" / name, ticks, rate=rate, sound_s=5)
    labels = write_rows(tmp_path / "labels/a13/clip.txt", in_the_picture(30))
    steps = [lambda: ingest(workspace, tmp_path / "videos"), lambda: import_labels(workspace, labels, verified=True)]
    for step in steps[::-1] if labels_first else steps:
        step()
    (clip,) = clips_of(workspace).values()
    release = open_release(export_release(workspace).location)
    assert clip.frame_count == release.clips[0].frame_count == 30
    assert set(release.boxes.track_id) == {700}
    assert release.boxes.time_s == pytest.approx(np.array(ticks) / float(rate), abs=1e-3)
    footage = Footage(workspace)
    assert [number_in(footage.read(clip, frame)) for frame in (29, 0, 13)] == [29, 0, 13]
