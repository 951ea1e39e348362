import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from farlane.demo.simulator import CameraMove
from farlane.model.map_fit import fit_map
from farlane.model.road import Road
from farlane.model.traffic import direction_of
from farlane.pipeline.maps.checks import check_map
from farlane.pipeline.maps.propose import propose_map
from farlane.storage.boxes import Boxes, Label, Origin
from support.simulated import SIZE_PX, jittered, simulated


def held(scene_map, boxes):
    road = Road(scene_map)
    direction = np.repeat([direction_of(track) for track in boxes.tracks()], np.diff(boxes.track_bounds()))
    return (road.inside(boxes.bottom_centre) & (direction[:, None] == road.direction)).any(1).mean()


def area(scene_map):
    return shapely.union_all(Road(scene_map).outlines).intersection(shapely.box(0, 0, *SIZE_PX)).area


def clips(*simulations):
    return Boxes.concat(jittered(clip.truth).with_columns(clip_id=k + 1) for k, clip in enumerate(simulations))


def moving(boxes):
    return Boxes.concat(track for track in boxes.tracks() if len(track) > 50)


@pytest.mark.parametrize("road", ["straight", "curved", "ramp"])
def test_it_holds_unseen_traffic_in_zones_like_the_true_ones(road):
    clip = simulated(road, 1500)
    proposal = propose_map(jittered(clip.truth), SIZE_PX)
    assert sorted((z.direction, z.ramp) for z in proposal.zones) == sorted(
        (z.direction, z.ramp) for z in clip.scene_map.zones
    )
    assert held(proposal, moving(simulated(road, seed=1).truth)) > 0.95
    assert 0.8 < area(proposal) / area(clip.scene_map) < 1.3
    assert check_map(proposal, Boxes.empty()).crossings == []
    assert max(len(zone.left) for zone in proposal.zones) < 30
    assert (proposal.source, proposal.from_distant_rows) == ("proposed", True)


def test_ten_second_clips_are_pooled_in_the_usual_camera_position():
    still = [simulated("curved", 250, seed=seed) for seed in range(4)]
    moved = simulated("curved", 400, seed=9, camera_move=CameraMove(0, 25, 12))
    proposal = propose_map(clips(moved, *still), SIZE_PX)
    assert held(proposal, moving(simulated("curved", seed=1).truth)) > 0.95
    assert area(proposal) / area(moved.scene_map) < 1.3
    assert proposal.provenance["clip_id"] != 1
    assert [fit.status for fit in fit_map(proposal, moved.truth)] == ["moved"]


def test_a_ramp_that_is_busier_than_the_carriageway_is_still_the_ramp():
    clip = simulated("ramp", 1500)
    road = Road(clip.scene_map)
    on_main = [road.inside(track.bottom_centre)[:, 0].mean() > 0.9 for track in clip.truth.tracks()]
    kept = [
        track
        for track, main in zip(clip.truth.tracks(), on_main, strict=True)
        if not main or track.track_id[0] % 3 == 0
    ]
    proposal = propose_map(jittered(Boxes.concat(kept)), SIZE_PX)
    assert [zone.name for zone in proposal.zones] == ["approaching", "receding", "receding ramp"]
    assert held(proposal, moving(Boxes.concat(kept))) > 0.95


def test_a_move_within_a_clip_does_not_widen_the_map():
    clip = simulated("curved", 1500, camera_move=CameraMove(800, 14, -9))
    proposal = propose_map(clips(clip), SIZE_PX, {1: [800]})
    assert area(proposal) / area(clip.scene_map) < 1.3
    assert sorted(fit.status for fit in fit_map(proposal, clip.truth, [800])) == ["fits", "moved"]


def test_false_tracks_make_no_zone():
    truth = simulated().truth
    receding = Boxes.concat(track for track in truth.tracks() if direction_of(track) == 1)
    longest = sorted(receding.tracks(), key=len)[-2:]
    backwards = [t.with_columns(ltwh=t.ltwh[::-1], track_id=t.track_id[0] + 1000) for t in longest]
    frames = np.arange(300)
    sign = Boxes.of(frames, frames / 25, np.tile([20.0, 90, 30, 20], (300, 1)), origin=Origin.DETECTED, track_id=2000)
    proposal = propose_map(jittered(Boxes.concat([receding, *backwards, sign]).sorted()), SIZE_PX)
    assert [zone.name for zone in proposal.zones] == ["receding"]


def test_it_discloses_whether_distant_rows_shaped_it():
    truth = simulated().truth
    assert not propose_map(truth[truth.label == Label.OBSERVED], SIZE_PX).from_distant_rows


def test_too_little_traffic_gives_no_map():
    assert propose_map(Boxes.empty(), SIZE_PX) is None
    assert propose_map(simulated(frames=100, vehicles_per_minute=0, queue=True).truth, SIZE_PX) is None
    assert propose_map(max(simulated().truth.tracks(), key=len), SIZE_PX) is None


@given(st.integers(0, 10_000), st.integers(2, 14), st.sampled_from([0, 1, 8]))
def test_any_tracks_at_all_give_a_usable_map_or_none(seed, count, jitter_px):
    rng, tracks = np.random.default_rng(seed), []
    for track_id in range(count):
        frames = np.arange(rng.integers(1, 40))
        ends = rng.uniform((0, 0, 1, 1), (340, 280, 25, 12), (2, 4)).round()
        ltwh = np.linspace(*ends, len(frames)) + rng.normal(0, jitter_px, (len(frames), 4)) * (1, 1, 0, 0)
        tracks.append(Boxes.of(frames, frames / 25, ltwh, origin=Origin.DETECTED, track_id=track_id))
    boxes = Boxes.concat(tracks)
    if proposal := propose_map(boxes, SIZE_PX):
        assert np.isfinite(Road(proposal).table).all()
        assert fit_map(proposal, boxes)[0].first_frame == 0
        assert check_map(proposal, boxes).on_map > 0
