import numpy as np
import pytest

from farlane.annotation_tools.assist import Pixels, plan_extension
from farlane.model.options import TrainingOptions
from farlane.model.traffic import direction_of
from farlane.model.training import train
from farlane.storage.boxes import Boxes, Label, Origin, segments
from farlane.storage.errors import FarlaneError
from farlane.storage.scenes import save_map
from farlane.storage.tables import State
from support.releases import make_release
from support.simulated import add_truth, simulated

CLIP = simulated("curved", vehicles_per_minute=30)
TIME_S = np.arange(1000) / 25


def whole_track(direction):
    """The observed rows of a track that is never hidden, and its next 125."""
    for track in CLIP.truth.tracks():
        parts = segments(track)
        if parts and min(map(len, parts)) >= 125 and direction_of(track) == direction and not track.occluded.any():
            return parts[0].sorted(), parts[1][:125].sorted()
    raise AssertionError


def error_px(extension, distant):
    return np.linalg.norm(extension.through().boxes.bottom_centre - distant.bottom_centre, axis=1)


@pytest.mark.parametrize("direction", [1, -1])
def test_memory_is_the_scenes_other_verified_tracks(workspace, direction):
    observed, distant = whole_track(direction)
    clip = add_truth(workspace, "bend", "own", Boxes.concat([observed, distant]).sorted(), State.VERIFIED)
    add_truth(workspace, "bend", "unreviewed", simulated("curved", seed=1).truth)
    add_truth(workspace, "elsewhere", "other", simulated("curved", seed=1).truth, State.VERIFIED)
    blind = plan_extension(workspace, clip, observed, TIME_S)
    assert blind.sources == ["perspective"]
    add_truth(workspace, "bend", "earlier", simulated("curved", seed=1).truth, State.VERIFIED)
    helped = plan_extension(workspace, clip, observed, TIME_S)
    assert helped.sources == ["scene memory"]
    assert error_px(helped, distant).max() < error_px(blind, distant).max() / 3


@pytest.mark.parametrize("direction", [1, -1])
def test_the_pixels_lead_as_far_as_they_show_the_vehicle(workspace, direction):
    observed, distant = whole_track(direction)
    clip = add_truth(workspace, "bend", "own", observed)
    footage = Pixels(CLIP.picture, CLIP.background(), CLIP.truth[CLIP.truth.track_id != observed.track_id[0]])
    extension = plan_extension(workspace, clip, observed, TIME_S, footage)
    followed = extension.through().boxes.origin == Origin.FOLLOWED
    assert extension.sources == ["pixels"]
    assert followed.sum() >= 8
    assert error_px(extension, distant)[followed].max() < 2


def test_a_model_trained_in_the_workspace_is_used(workspace, tmp_path):
    release = make_release(
        tmp_path / "release", {"bend/a": simulated("curved", seed=1).truth}, {"bend": CLIP.scene_map}
    )
    train(release.location, workspace.folder / "runs" / "abc" / "net", TrainingOptions(preset="tiny"))
    for direction in (1, -1):
        observed, distant = whole_track(direction)
        clip = add_truth(workspace, "bend", str(direction), observed)
        with workspace.writing() as db:
            save_map(db, clip.scene_id, CLIP.scene_map, approved_by="lead-1")
        extension = plan_extension(workspace, clip, observed, TIME_S)
        assert extension.sources == ["model"]
        assert error_px(extension, distant)[::direction][:25].max() < 2
        assert error_px(extension, distant).max() < 15


def test_earlier_guesses_are_replaced_and_the_clips_end_is_respected(workspace):
    observed, distant = whole_track(1)
    clip = add_truth(workspace, "bend", "own", observed)
    guessed = Boxes.concat([observed, distant.with_columns(origin=Origin.RECONSTRUCTED)])
    boxes = plan_extension(workspace, clip, guessed, TIME_S[: distant.frame[10]]).through().boxes
    assert boxes.frame.tolist() == distant.frame[:10].tolist()
    assert set(boxes.label) == {Label.DISTANT}
    with pytest.raises(FarlaneError, match="already on the clip's last frame"):
        plan_extension(workspace, clip, observed, TIME_S[: distant.frame[0]])
    with pytest.raises(FarlaneError, match="two frames"):
        plan_extension(workspace, clip, observed[:1], TIME_S)
