"""The paper's equations, each against a plainer way to the same numbers."""

import math

import numpy as np
import pytest
import shapely
import torch

from farlane.model.clips import MappedClip
from farlane.model.map_rstnet import smoothing
from farlane.model.map_rstnet.learning import BATCH, MapRstnetLearner
from farlane.model.map_rstnet.network import MapRstnet
from farlane.model.map_rstnet.refresh import GeometryRefresh, road_table
from farlane.model.map_rstnet.states import observed_states, recover_points, reference_positions
from farlane.model.map_rstnet.windows import prepare_windows
from farlane.model.options import TrainingOptions, grid
from farlane.model.road import VERGE, Road
from farlane.storage.boxes import Boxes, feet
from support.roads import SIZE_PX, steady_track, steady_traffic, straight_map
from support.simulated import simulated

CPU = torch.device("cpu")
PAPER = TrainingOptions(model="map-rstnet", preset="paper")
TINY = PAPER.with_changes(preset="tiny")


def clip_of(boxes):
    return MappedClip("scene", "clip", SIZE_PX, 25, boxes, straight_map())


def decode(options, bias=None, forced=False):
    torch.manual_seed(0)
    network, windows = MapRstnet(options).eval(), prepare_windows([clip_of(steady_traffic(2))], options, CPU)
    network.standardise_by(windows.states)
    if bias:
        network.head[-1].bias.data[:] = torch.tensor(bias)
    forcing = torch.full((*windows.reference.shape[:2], 1), forced)
    with torch.no_grad():
        return windows, *network(
            windows.states, windows.table, windows.zone, windows.direction, windows.reference, forcing
        )


def test_the_smoother_finds_the_most_likely_path():
    count, points = 20, np.random.default_rng(0).normal(size=(20, 2)).cumsum(0)
    x, v = np.eye(2 * count).reshape(2, count, -1)
    terms = [
        x / smoothing.MEASUREMENT_NOISE**0.5,
        (x[1:] - x[:-1] - v[:-1]) / smoothing.POSITION_NOISE**0.5,
        (v[1:] - v[:-1]) / smoothing.VELOCITY_NOISE**0.5,
        v[:1] / smoothing.UNKNOWN_VELOCITY**0.5,
    ]
    wanted = np.pad(points / smoothing.MEASUREMENT_NOISE**0.5, ((0, 2 * count - 1), (0, 0)))
    np.testing.assert_allclose(
        smoothing.rts_smooth(points), np.linalg.lstsq(np.vstack(terms), wanted)[0][:count], atol=1e-6
    )


def test_the_ten_features_by_hand():
    states, _, matched = observed_states(Road(straight_map()), steady_track().ltwh[None, 41:101], np.array([1]))
    depth, delta = 1.2 + 70 / 25, math.atan2(-40, 240) - math.atan2(-70, 240)
    y_per_s = -240 / depth**2 / 288
    expected = [0.25, (40 + 240 / depth) / 288, 30 / 120, 24 / 120, 0, 10 * y_per_s, -0.5, delta, 0.25, 0.75]
    np.testing.assert_allclose(states[0, 29], expected, atol=0.01)
    assert matched.all()


def test_a_vehicle_and_its_oncoming_mirror_image_have_one_state():
    receding, approaching = (prepare_windows([clip_of(steady_track(aside_px=a))], PAPER, CPU) for a in (40, -40))
    torch.testing.assert_close(approaching.states, receding.states, atol=1e-4, rtol=0)
    torch.testing.assert_close(approaching.reference, receding.reference)


@pytest.mark.parametrize(("aside_px", "zone", "direction"), [(40, 0, 1), (-100, 1, -1)])
def test_recovery_undoes_the_encoding(aside_px, zone, direction):
    road, ltwh = Road(straight_map()), steady_track(aside_px=aside_px).ltwh[None, 100:150]
    zone, direction = np.array([zone]), np.array([direction])
    recovered = recover_points(road, zone, reference_positions(road, zone, ltwh, direction).positions, direction)
    np.testing.assert_allclose(recovered, smoothing.rts_smooth(feet(ltwh)), atol=1e-9)


def test_smoothing_lets_nothing_of_the_reference_into_the_input():
    track, options = steady_track(), PAPER.with_changes(observed_frames=101, distant_frames=149)
    shifted = track.with_columns(ltwh=track.ltwh + np.outer(track.label, [1, 0, 0, 0]))
    plain, moved = (prepare_windows([clip_of(boxes)], options, CPU) for boxes in (track, shifted))
    assert torch.equal(plain.states, moved.states)
    assert not torch.equal(plain.reference, moved.reference)


def test_windows_off_the_map_are_dropped_and_counted():
    windows = prepare_windows([clip_of(Boxes.concat([steady_track(1), steady_track(2, aside_px=200)]))], PAPER, CPU)
    assert (windows.tracks, len(windows.states), windows.dropped) == (1, 13, 13)


def plain_refresh(zone, direction, positions, geometry):
    """Equations 10 and 11 for one vehicle, a point at a time."""

    def cut(y):
        row = shapely.LineString([(-1e4, y), (1e4, y)])
        crossings = [shapely.LineString(line) & row for line in (zone.left, zone.right, zone.centreline)]
        return None if any(crossing.is_empty for crossing in crossings) else [crossing.x for crossing in crossings]

    def query(u, y, sides):
        return min(sides) + (u if direction > 0 else 1 - u) * abs(sides[1] - sides[0]), y * 288

    sides = cut(positions[0][1] * 288)[:2]
    before = query(*positions[0], sides)
    for position in positions[1:]:
        x, y = query(*position, sides)
        if (found := cut(y)) and -VERGE <= (u := (x - min(found[:2])) / abs(found[1] - found[0])) <= 1 + VERGE:
            sides, u = found[:2], u if direction > 0 else 1 - u
            heading = math.atan2(cut(y - 0.5)[2] - cut(y + 0.5)[2], 1)
            delta = math.remainder(math.atan2(x - before[0], before[1] - y) - heading, math.tau)
            geometry = [2 * u - 1, direction * delta, u, 1 - u]
        before = x, y
        yield geometry


@pytest.mark.parametrize("number", [0, 1])
def test_refresh_equals_a_plain_shapely_version(number):
    scene_map = simulated("curved", frames=1).scene_map
    road, zone, rng = Road(scene_map), scene_map.zones[number], np.random.default_rng(number)
    positions = np.column_stack([rng.uniform(0.1, 0.9, 60), np.linspace(200, road.far_y[number] + 10, 60) / 288])
    positions[20:23, 0], positions[40, 1] = 3, 0.001  # Off the road, and off the map.
    tensors = torch.tensor(positions, dtype=torch.float32)[:, None]
    start = (
        road_table(road),
        torch.tensor([number]),
        torch.tensor([float(zone.direction)]),
        tensors[0],
        torch.zeros(1, 4),
    )
    refresh = GeometryRefresh(*start)
    ours = torch.cat([refresh(position) for position in tensors[1:]])
    np.testing.assert_allclose(ours, list(plain_refresh(zone, zone.direction, positions, [0] * 4)), atol=0.02)
    assert torch.equal(ours[21], ours[18])


def test_the_paper_preset_has_the_papers_size():
    assert sum(parameter.numel() for parameter in MapRstnet(PAPER).parameters()) == pytest.approx(2.1e6, rel=0.03)


def test_residuals_are_clamped_and_add_up_from_the_anchor():
    windows, positions, residuals = decode(PAPER.with_changes(distant_frames=10), bias=[1e4, -1e4])
    torch.testing.assert_close(residuals, torch.tensor([0.04, -0.04]).expand_as(residuals))
    torch.testing.assert_close(positions, windows.states[:, -1:, :2] + residuals.cumsum(1))


def test_teacher_forcing_goes_on_from_the_reference():
    windows, positions, residuals = decode(TINY, forced=True)
    torch.testing.assert_close(positions[:, 1:], windows.reference[:, :-1] + residuals[:, 1:])


def test_the_loss_by_hand_with_the_boundary_on_the_absolute_position():
    positions, start = torch.tensor([[[1.1, 0.5], [1.2, 0.5]]]), torch.tensor([[1.0, 0.5]])
    loss = MapRstnet(PAPER).loss(positions, torch.tensor([[[0.1, 0], [0.1, 0]]]), start, start.expand(1, 2, 2))
    squares, velocity = (0.1**2 + 0.2**2) / 2, (0.1 * 250 - 0.025) / 2
    assert loss.item() == pytest.approx(1200 * squares + 10 * velocity + 150 * 0.2**2 + 40 * squares, rel=1e-4)


@pytest.mark.parametrize(
    "change",
    [{"map_features": False}, {"offsets": False}, {"refresh": False}, {"refresh_interval": 3}, {"step_limit": 1e-6}],
)
def test_each_switch_changes_the_path(change):
    assert not torch.equal(decode(TINY)[1], decode(TINY.with_changes(**change))[1])


def test_the_grids_hold_each_variant_for_each_seed():
    ablation, sensitivity = (
        grid(study, TrainingOptions(preset="tiny"), [1, 2]) for study in ("ablation", "sensitivity")
    )
    assert (len(set(ablation.values())), len(set(sensitivity.values()))) == (8, 26)
    assert ablation["map-seed2"] == TINY.with_changes(seed=2, offsets=False, refresh=False)


def test_the_paper_schedule_halves_the_rate_and_stops_late():
    learner = MapRstnetLearner([clip_of(steady_traffic(1))], [], PAPER, CPU)

    def history(improving, flat):
        return [{"val_final_rmse": error} for error in [*range(improving, 0, -1), *[99] * flat]]

    rates = [learner.learning_rate(history(3, flat), 0) for flat in (0, 4, 5, 10, 40)]
    assert rates == pytest.approx([7e-5, 7e-5, 3.5e-5, 1.75e-5, 5e-6])
    assert [learner.should_stop(history(*counts)) for counts in ((3, 20), (45, 7), (45, 8))] == [False, False, True]
    assert [learner.is_best(history(3, flat)) for flat in (0, 1)] == [True, False]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_cuda_graph_learns_as_the_cpu_does():
    losses = []
    for device in (CPU, torch.device("cuda")):
        torch.manual_seed(0)
        learner = MapRstnetLearner([clip_of(steady_traffic())], [], TINY, device)
        rows = torch.arange(BATCH, device=device) % learner.windows
        losses.append([learner.step(rows, forcing=0).item() for _ in range(4)])
    assert losses[1] == pytest.approx(losses[0], rel=0.1)
