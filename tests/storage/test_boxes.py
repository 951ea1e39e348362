import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane import Boxes, Origin
from farlane.storage.boxes import segments
from farlane.storage.clips import add_clip
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes
from support.filled import add_tracks


def random_boxes(seed, rows, track_count):
    random = np.random.default_rng(seed)
    return Boxes.of(
        np.arange(rows),
        np.arange(rows) / 25,
        random.uniform(0, 300, (rows, 4)),
        track_id=random.integers(1, track_count + 1, rows),
        origin=random.integers(0, len(Origin), rows),
        label=random.integers(0, 2, rows),
        occluded=random.integers(0, 2, rows),
        score=random.random(rows),
    ).sorted()


@given(st.integers(0, 99), st.integers(0, 50))
def test_boxes_survive_bytes_and_a_split_into_tracks(seed, rows):
    boxes = random_boxes(seed, rows, 5)
    assert Boxes.from_bytes(boxes.to_bytes()) == boxes
    assert Boxes.concat(boxes.tracks()) == boxes
    assert [set(track.track_id) for track in boxes.tracks()] == [{number} for number in np.unique(boxes.track_id)]


@pytest.mark.parametrize(
    ("labels", "guessed", "expected"),
    [
        ("00111", [], ([0, 1], [2, 3, 4])),
        ("11000", [], ([4, 3, 2], [1, 0])),
        ("00111", [3], ([0, 1], [2])),
        ("11100", [0], ([4, 3], [2, 1])),
        ("00000", [], None),
        ("00110", [], None),
    ],
)
def test_segments_run_outwards_and_stop_before_a_guess(labels, guessed, expected):
    origin = np.where(np.isin(range(5), guessed), Origin.RECONSTRUCTED, Origin.MANUAL)
    found = segments(
        Boxes.of(range(5), range(5), np.ones((5, 4)), origin=origin, label=[int(digit) for digit in labels])
    )
    assert (found and tuple(part.frame.tolist() for part in found)) == expected


@pytest.mark.parametrize("wanted", [[1], [7, 300], range(1, 301, 2)])
def test_any_tracks_of_a_long_clip_are_read_back(workspace, wanted):
    boxes = random_boxes(0, 100_000, 300)
    with workspace.writing() as db:
        clip = add_clip(db, "scene", "clip", width_px=352, height_px=288, fps=25, frame_count=100_000)
        add_tracks(db, workspace.store, clip.id, boxes, {})
        rows = db.execute(tracks.select().where(tracks.c.track_id.in_(wanted))).all()
    assert read_boxes(workspace.store, rows) == boxes[np.isin(boxes.track_id, wanted)].with_columns(clip_id=clip.id)
