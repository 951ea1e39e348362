import cv2
import pytest

from farlane.demo.simulator import CameraMove
from farlane.pipeline.maps.scene import approve_map, detach_clips, refresh_proposal, save_proposal, survey_map
from farlane.storage.boxes import Boxes
from farlane.storage.errors import FarlaneError
from farlane.storage.scenes import latest_map, save_map
from farlane.storage.tables import State, scenes
from support.simulated import add_truth, simulated


def latest(workspace, clip, **options):
    with workspace.reading() as db:
        return latest_map(db, clip.scene_id, **options)


def test_a_proposal_follows_new_clips_until_it_is_approved(workspace):
    clip = add_truth(workspace, "north", "a", simulated(frames=400).truth)
    assert refresh_proposal(workspace, "north").version == 1
    assert refresh_proposal(workspace, "north") is None
    add_truth(workspace, "north", "b", simulated(frames=400, seed=1).truth)
    assert refresh_proposal(workspace, "north").version == 2

    approved = approve_map(workspace, "north", "lead-1")
    assert approve_map(workspace, "north", "lead-2") == approved
    add_truth(workspace, "north", "c", simulated(frames=400, seed=2).truth)
    assert refresh_proposal(workspace, "north") is None
    assert save_proposal(workspace, "north", beside_persons=True).version == approved.version + 1
    assert latest(workspace, clip, approved=True) == approved


@pytest.mark.parametrize("source", ["drawn", "imported"])
def test_a_persons_draft_is_never_displaced(workspace, source):
    simulation = simulated(frames=400)
    clip = add_truth(workspace, "north", "a", simulation.truth)
    with workspace.writing() as db:
        save_map(db, clip.scene_id, simulation.scene_map.model_copy(update={"source": source}))
    assert refresh_proposal(workspace, "north") is None
    assert latest(workspace, clip).map.source == source


def test_rejected_tracks_and_empty_clips_give_no_map(workspace):
    add_truth(workspace, "north", "a", simulated(frames=400).truth, State.REJECTED)
    add_truth(workspace, "north", "b", Boxes.empty())
    assert refresh_proposal(workspace, "north") is None
    with pytest.raises(FarlaneError, match="no map"):
        survey_map(workspace, "north")
    with pytest.raises(FarlaneError, match="no map"):
        approve_map(workspace, "north", "lead-1")


def test_clips_from_a_turned_camera_get_a_map_of_their_own_and_keep_their_split(workspace, farlane):
    add_truth(workspace, "north", "a", simulated().truth)
    for name in "bc":
        add_truth(workspace, "north", name, simulated("curved", 500, camera_move=CameraMove(0, -150, 40)).truth)
    with workspace.writing() as db:
        save_map(db, 1, simulated().scene_map, approved_by="lead-1")
        db.execute(scenes.update().values(split="test"))

    def statuses(scene):
        return [(clip.name, fit.status) for clip, fits in survey_map(workspace, scene).fits for fit in fits]

    assert statuses("north") == [("a", "fits"), ("b", "needs_new_map"), ("c", "needs_new_map")]
    for names, message in ((["b", "x"], "no clip 'x'"), (["a", "b", "c"], "all the clips")):
        with pytest.raises(FarlaneError, match=message):
            detach_clips(workspace, "north", names)
    assert "'north (view 2)'" in farlane("map", "detach", "north", "b", "c", "-w", workspace.folder).stdout
    assert statuses("north (view 2)") == [("b", "fits"), ("c", "fits")]
    assert detach_clips(workspace, "north (view 2)", ["c"]) == "north (view 3)"
    with workspace.reading() as db:
        assert [scene.split for scene in db.execute(scenes.select())] == ["test"] * 3


def test_a_map_with_swapped_directions_shows_its_wrong_way_tracks(workspace, farlane, tmp_path):
    truth, right = simulated().truth, simulated().scene_map
    add_truth(workspace, "north", "a", truth)
    zones = [zone.model_copy(update={"direction": -zone.direction}) for zone in right.zones]
    with workspace.writing() as db:
        save_map(db, 1, right.model_copy(update={"zones": zones}))
    assert len(survey_map(workspace, "north").check.wrong_way) > len(set(truth.track_id)) / 2
    shown = farlane("map", "show", "-w", workspace.folder, cwd=tmp_path).stdout
    assert "turn its direction" in shown and "detach" not in shown
    blue, green, red = cv2.imread(str(tmp_path / "maps/north.png")).astype(int).T
    assert ((red > 2 * green) & (red > 2 * blue)).sum() > 1000


def test_propose_show_and_approve_by_command(workspace, farlane, tmp_path):
    clip = add_truth(workspace, "北 [1]", "still", simulated().truth)
    add_truth(workspace, "北 [1]", "nudged", simulated(frames=400, camera_move=CameraMove(0, 20, 0)).truth)
    add_truth(workspace, "quiet", "empty", Boxes.empty())

    def command(*arguments, **options):
        return farlane("map", *arguments, "-w", workspace.folder, cwd=tmp_path, **options)

    assert "quiet: too few tracks" in command("propose").stdout
    shown = command("show").stdout
    assert "北 [1]: version 1, proposed, not approved" in shown
    assert ["moved" in line for line in shown.splitlines() if "nudged" in line or "still" in line] == [True, False]
    assert (tmp_path / "maps" / "北 [1].png").read_bytes().startswith(b"\x89PNG")
    refused = command("approve", "北 [1]", "nort", check=False)
    assert refused.returncode == 1
    assert "no scene 'nort'" in refused.stderr
    assert latest(workspace, clip, approved=True) is None
    command("approve", "北 [1]", "--by", "lead-1")
    assert latest(workspace, clip, approved=True).approved_by == "lead-1"
