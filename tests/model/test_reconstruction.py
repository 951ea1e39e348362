from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from farlane.model.clips import clips_in
from farlane.model.reconstruct_files import reconstruct
from farlane.model.reconstruction import Reconstructor
from farlane.model.road import Road
from farlane.model.traffic import observed_rows
from farlane.storage.boxes import Boxes
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.mot import read_mot, write_mot
from support.releases import make_release
from support.roads import SIZE_PX, steady_track, steady_traffic, straight_map


def extension(run, track, time_s, **options):
    return Reconstructor(run).extend(observed_rows(track), time_s, SIZE_PX, Road(straight_map()), **options)


@pytest.mark.parametrize("aside_px", [40, -40])
def test_a_track_is_extended_away_from_the_camera(perspective_run, aside_px):
    track = steady_track(99, aside_px)
    distant = track[track.label == 1]
    found = extension(perspective_run, track, distant.time_s, neighbours=steady_traffic())
    assert np.abs(found.ltwh - distant.ltwh).max() < 2
    assert (found.radius_px > 0).all()


def test_another_frame_rate_gives_the_same_path(either_run):
    time_s = np.linspace(4.1, 9, 20)
    usual, slow = (extension(either_run, steady_track(fps=fps), time_s).ltwh for fps in (25, 10))
    np.testing.assert_allclose(slow, usual, atol=0.01)


@pytest.mark.parametrize("rows", [2, 3, 10])
@pytest.mark.parametrize("depths_per_s", [0, 1])
def test_a_very_short_or_standing_track_gets_real_boxes(either_run, rows, depths_per_s):
    track = observed_rows(steady_track(depths_per_s=depths_per_s))[-rows:]
    found = extension(either_run, track, np.linspace(4.04, 12, 30))
    assert np.isfinite(found.ltwh).all()
    assert (found.ltwh[:, 2:] > 0).all()


def test_only_perspective_net_works_without_a_map(perspective_run, map_rstnet_run):
    track, time_s = steady_track(), np.array([9.0])
    found = Reconstructor(perspective_run).extend(observed_rows(track), time_s, SIZE_PX)
    assert np.abs(found.ltwh[0] - track.ltwh[225]).max() < 2
    with pytest.raises(FarlaneError, match="needs a map"):
        Reconstructor(map_rstnet_run).extend(observed_rows(track), time_s, SIZE_PX)


def test_no_distant_row_reaches_a_prediction(release, either_run):
    clip = next(clips_in(release, ["e"]))
    spoilt = replace(clip, boxes=clip.boxes.with_columns(ltwh=clip.boxes.ltwh + 7.0 * clip.boxes.label[:, None]))
    predict, (plain,), (other,) = Reconstructor(either_run).predict, clip.traffic(), spoilt.traffic()
    index = np.arange(len(plain.tracks))
    np.testing.assert_array_equal(predict(plain, index).ltwh, predict(other, index).ltwh)


def test_a_release_is_continued_within_its_clips_at_their_own_rate(perspective_run, tmp_path):
    boxes = steady_traffic(2, fps=10)
    reconstruct(
        make_release(tmp_path / "release", {"a/1": boxes}, fps=10).folder, perspective_run, tmp_path / "out", seconds=9
    )
    rows = pd.read_parquet(tmp_path / "out/a/1.parquet")
    assert rows.groupby("track_id").frame.agg(["min", "max"]).to_numpy().tolist() == [[41, 119], [0, 78]]
    np.testing.assert_allclose(rows.time_s, rows.frame / 10, atol=1e-9)
    assert set(rows.origin) == {"reconstructed"}
    assert (rows.radius_x > 0).all()


def test_the_command_continues_mot_text_and_says_what_it_assumed(farlane, perspective_run, tmp_path):
    write_mot(tmp_path / "tracks/路 1.txt", observed_rows(steady_track(7)))
    write_mot(tmp_path / "tracks/empty.txt", Boxes.empty())
    said = farlane("reconstruct", tmp_path / "tracks", "--model", perspective_run, "--out", tmp_path / "out").stdout
    assert "25 fps was assumed" in said
    assert "1 tracks in 2 clips" in said
    found = read_mot(tmp_path / "out/路 1.txt").boxes
    assert (set(found.track_id), found.frame.tolist()) == ({7}, list(range(101, 226)))


def test_tracks_are_never_overwritten_and_wrong_files_are_named(perspective_run, map_rstnet_run, tmp_path):
    write_mot(tmp_path / "clip.txt", observed_rows(steady_track()))
    with pytest.raises(FarlaneError, match="would replace"):
        reconstruct(tmp_path, perspective_run, tmp_path)
    assert "needs a map" in reconstruct(tmp_path, map_rstnet_run, tmp_path / "out", fps=25).notes[0]
    pd.DataFrame({"x": [1]}).to_parquet(tmp_path / "other.parquet")
    with pytest.raises(FarlaneError, match=r"other\.parquet does not hold tracks"):
        reconstruct(tmp_path / "other.parquet", perspective_run, tmp_path / "out")
    with pytest.raises(FarlaneError, match="does not exist"):
        reconstruct(tmp_path / "missing.txt", perspective_run, tmp_path / "out")
