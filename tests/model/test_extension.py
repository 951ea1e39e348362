from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farlane.model.extension import Extension, Forecast
from farlane.model.scene_memory import SceneMemory
from farlane.model.traffic import direction_of
from farlane.storage.boxes import Boxes, Label, Origin, segments
from farlane.storage.errors import FarlaneError
from support.simulated import simulated

NO_MEMORY = SceneMemory(Boxes.empty())


def cases(direction):
    """Whole tracks on a bend, each as an extension of its observed rows, and the distant rows that it should find."""
    for track in simulated("curved").truth.tracks():
        parts = segments(track)
        if parts and len(parts[0]) >= 60 and len(parts[1]) >= 125 and direction_of(track) == direction:
            observed, distant = parts[0], parts[1][:125]
            yield Extension(observed, direction, distant.frame, distant.time_s, NO_MEMORY), distant


def error_px(proposal, distant):
    return np.linalg.norm(proposal.boxes.bottom_centre - distant.sorted().bottom_centre, axis=1)


def as_followed(boxes):
    return boxes.with_columns(origin=Origin.FOLLOWED, score=0.75)


@pytest.mark.parametrize("direction", [1, -1])
def test_memory_knows_the_bend_that_perspective_cannot_see(direction):
    memory = SceneMemory(simulated("curved", 1500, seed=1).truth.with_columns(clip_id=2))
    blind, helped = np.mean(
        [
            [error_px(replace(plan, memory=chosen).through(), distant).max() for chosen in (NO_MEMORY, memory)]
            for plan, distant in cases(direction)
        ],
        axis=0,
    )
    assert helped < 2.5 < blind / 3


def test_memory_holds_no_guesses_and_no_oncoming_traffic():
    plan, _ = next(cases(1))
    truth = simulated("curved", 1500, seed=1).truth
    guessed = truth.with_columns(origin=np.where(truth.label == Label.DISTANT, Origin.RECONSTRUCTED, Origin.DETECTED))
    nothing = [
        truth.with_columns(origin=Origin.RECONSTRUCTED),
        Boxes.concat(t for t in truth.tracks() if direction_of(t) < 0),
    ]
    assert replace(plan, memory=SceneMemory(truth)).sources == ["scene memory"]
    assert [replace(plan, memory=SceneMemory(boxes)).sources for boxes in nothing] == [["perspective"]] * 2
    spoilt = guessed.with_columns(ltwh=guessed.ltwh + 9 * (guessed.label == Label.DISTANT)[:, None])
    assert (
        replace(plan, memory=SceneMemory(spoilt)).through().boxes
        == replace(plan, memory=SceneMemory(guessed)).through().boxes
    )


@pytest.mark.parametrize("direction", [1, -1])
def test_one_click_bends_the_whole_proposal(direction):
    plan, distant = next(cases(direction))
    before, after = plan.through(), plan.through({int(distant.frame[100]): tuple(distant.bottom_centre[100])})
    assert error_px(after, distant).mean() < error_px(before, distant).mean() / 3
    assert after.sigma_px.mean() < before.sigma_px.mean() / 2
    assert set(before.boxes.origin) == {Origin.RECONSTRUCTED}
    origins = [Origin.INTERPOLATED] * 100 + [Origin.MANUAL] + [Origin.RECONSTRUCTED] * 24
    assert after.boxes.origin[::direction].tolist() == origins
    assert after.boxes.frame.tolist() == sorted(distant.frame)
    assert set(after.boxes.label) == {Label.DISTANT}


@given(
    st.dictionaries(st.integers(0, 124), st.tuples(st.floats(-30, 30), st.floats(-30, 30)), max_size=6),
    st.sampled_from([1, -1]),
    st.sampled_from([0, 60, 125]),
    st.booleans(),
)
def test_it_passes_exactly_through_any_clicks(offsets, direction, followed_rows, centre):
    plan, distant = next(cases(direction))
    plan = replace(
        plan, followed=as_followed(distant[4:followed_rows:5]), memory=SceneMemory(simulated("curved", seed=1).truth)
    )
    clicks = {int(distant.frame[row]): tuple(distant.centre[row] + offset) for row, offset in offsets.items()}
    proposal = plan.through(clicks, centre=centre)
    boxes = proposal.boxes[np.isin(proposal.boxes.frame, list(clicks))]
    wanted = np.array([clicks[frame] for frame in sorted(clicks)]).reshape(-1, 2)
    assert (boxes.centre if centre else boxes.bottom_centre) == pytest.approx(wanted)
    assert set(boxes.origin) <= {Origin.MANUAL}
    assert np.isfinite(proposal.boxes.ltwh).all() and np.isfinite(proposal.sigma_px).all()
    assert (proposal.boxes.ltwh[:, 2:] > 0).all()


def test_followed_rows_are_kept_and_the_guess_goes_on_from_them():
    plan, distant = next(cases(1))
    proposal = replace(plan, followed=as_followed(distant[4:80:5])).through()
    assert proposal.boxes.origin[:80].tolist() == ([Origin.INTERPOLATED] * 4 + [Origin.FOLLOWED]) * 16
    assert set(proposal.boxes.origin[80:]) == {Origin.RECONSTRUCTED}
    assert proposal.boxes.score[4] == 0.75
    assert error_px(proposal, distant)[:80].max() < 0.1
    assert error_px(proposal, distant)[-1] < error_px(plan.through(), distant)[-1] / 2


def test_a_click_on_another_vehicle_overrules_the_pixels():
    plan, distant = next(cases(1))
    hopped = as_followed(distant.with_columns(ltwh=distant.ltwh + np.outer(np.arange(125) > 40, (8, 0, 0, 0)))[4::5])
    clicks = {int(distant.frame[row]): tuple(distant.bottom_centre[row]) for row in (30, 110)}
    proposal = replace(plan, followed=hopped).through(clicks)
    assert np.flatnonzero(proposal.boxes.origin == Origin.FOLLOWED).max() == 29
    assert error_px(proposal, distant).max() < 2


def test_an_absurd_number_of_clicks_is_refused():
    plan, _ = next(cases(1))
    with pytest.raises(FarlaneError, match="at most 125 clicks"):
        plan.through(dict.fromkeys(range(126), (1.0, 1.0)))


def test_a_models_forecast_takes_the_place_of_perspective():
    plan, distant = next(cases(-1))
    informed = replace(plan, forecast=Forecast(distant.ltwh, np.linspace(0, 1, 125)))
    assert informed.sources == ["model"]
    assert error_px(informed.through(), distant).max() < error_px(plan.through(), distant).max() / 4


@pytest.mark.parametrize("wanted", [1, 2, 125])
def test_two_boxes_of_a_standing_vehicle_are_enough(wanted):
    track = Boxes.of([0, 1], [0, 0.04], [[200, 90, 8, 7]] * 2, origin=Origin.MANUAL)
    frames = 2 + np.arange(wanted)
    proposal = Extension(track, 1, frames, frames / 25, SceneMemory(simulated("curved").truth)).through()
    assert proposal.boxes.ltwh == pytest.approx(np.tile([200, 90, 8, 7], (wanted, 1)), abs=0.01)
