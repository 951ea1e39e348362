"""The editor's tools, driven in Chromium."""

import numpy as np
import pytest

from farlane.storage.boxes import Origin
from farlane.storage.tracks import TrackNotes
from support.reviewing import TRAFFIC, add_labels, add_recording, detected, served, stored, vehicle

MAGNIFIED_PIXELS = """async (points) => {
  const { magnifier } = await import("/stage.js");
  const pixel = (place) => magnifier.context.getImageData(...place, 1, 1).data;
  return points.map((point) => [...pixel(magnifier.toScreen(point))].slice(0, 3));
}"""


@pytest.fixture
def url(workspace):
    with served(workspace) as url:
        yield url


def longest(direction):
    """The simulated vehicle with the most distant rows among those that are also seen near."""
    tracks = [track for track in TRAFFIC.truth.tracks() if track.label[-1] - track.label[0] == direction]
    return max(tracks, key=lambda track: min(track.label.sum(), 3 * (track.label == 0).sum()))


def test_the_keys_move_through_exact_frames_and_the_magnifier_shows_the_decoders_pixels(
    workspace, recording, url, visit
):
    add_recording(workspace, recording, [vehicle(1, first=10, last=90)])
    desk = visit(url)
    desk.has_open(1)
    for key, frame in [("f", 11), ("v", 21), ("d", 20), ("c", 10), ("r", 60), ("r", 90), ("e", 60), ("Home", 10)]:
        desk.press(key)
        desk.on_frame(frame)
    desk.page.locator("#strip canvas").last.click()
    desk.on_frame(90)
    desk.page.locator("#timeline").click()
    desk.until("Math.abs(editor.frame - 58) <= 1")
    desk.go_to(80)
    desk.press("Space")
    desk.until("editor.frame === 90 && !editor.playhead.playing")
    desk.press("h")
    x, y = vehicle(1).centre[90].astype(int).tolist()
    points = [(x + dx, y + dy) for dx in range(-6, 7) for dy in range(-6, 7)]
    shown = desk.page.evaluate(MAGNIFIED_PIXELS, [(x + 0.5, y + 0.5) for x, y in points])
    assert shown == [recording.pictures[90][y, x, ::-1].tolist() for x, y in points]
    desk.press("F1")
    for text in ("Alt+M", "Shift+←→↑↓", "Accept the ticked tracks"):
        desk.shows("#help", text)


def test_split_accept_reject_and_skip_are_stored_at_once_and_bring_the_next_track(workspace, url, visit):
    add_labels(workspace, [vehicle(n) for n in (1, 2, 3, 4)], {1: TrackNotes("car", 0.9, ["<b>jump</b> at frame 30"])})
    desk = visit(url)
    desk.has_open(1)
    desk.shows("#card", "<b>jump</b>")
    desk.shows("#full-caption", "no video")
    desk.page.locator("#card").get_by_text("frame 30").click()
    desk.on_frame(30)
    desk.page.get_by_label("Class").select_option("truck")
    desk.press("b", "Enter")
    desk.has_open(2)
    desk.press("Delete")
    desk.has_open(3)
    desk.press("s")
    desk.page.keyboard.type("hidden by a sign\n")
    desk.has_open(4)
    desk.press("j")
    desk.shows("#nothing", "Nothing more")
    desk.saved()
    assert [stored(workspace, n)[0].state for n in (1, 2, 3, 4)] == ["verified", "rejected", "skipped", "candidate"]
    assert (stored(workspace, 1)[0].observed_rows, stored(workspace, 1)[0].vehicle_class) == (30, "truck")
    desk.page.locator("#queue").get_by_label("State").select_option("Skipped")
    desk.has_open(3)
    desk.shows("#card", "annotator-1: hidden by a sign")


def test_moving_and_resizing_on_two_frames_carries_those_between(workspace, url, visit):
    truth = vehicle(1)
    add_labels(workspace, [truth.with_columns(ltwh=truth.ltwh + np.array([2, 0, 0, 0]))])
    desk = visit(url)
    desk.has_open(1)
    for frame in (100, 150):
        desk.go_to(frame)
        desk.drag("magnifier", truth.centre[frame] + (2, 0), truth.centre[frame])
    desk.saved()
    assert stored(workspace, 1)[1].ltwh[100:151] == pytest.approx(truth.ltwh[100:151], abs=0.01)
    corner = truth.ltwh[150, :2] + truth.ltwh[150, 2:] + 0.3
    desk.drag("magnifier", corner, corner + np.array([1, 2]))
    desk.saved()
    assert stored(workspace, 1)[1].ltwh[150] == pytest.approx(truth.ltwh[150] + (0, 0, 1, 2), abs=0.01)


def test_a_tiny_box_drawn_at_16x_and_nudged_is_kept_exactly_and_not_hidden(workspace, url, visit):
    add_labels(workspace, [vehicle(1)])
    desk = visit(url)
    desk.has_open(1)
    desk.press("n")
    desk.click("full", (100, 100))
    desk.press("+", "+", "+")
    desk.shows("#zoom", "16×")
    desk.drag("magnifier", (100, 100), (102.5, 102))
    desk.has_open(2)
    drawn = stored(workspace, 2)[1].ltwh[0]
    assert drawn[2:].tolist() == [2.5, 2] and drawn[:2] == pytest.approx(100, abs=1e-4)
    desk.do("ArrowRight", "ArrowUp", "ArrowUp", "Shift+ArrowDown")
    box = stored(workspace, 2)[1].ltwh[0]
    assert box.tolist() == (drawn + np.array([0.25, -0.5, 0, 0.25])).tolist()
    inside = [(box[:2] + box[2:] * (x, y)).tolist() for x in (0.04, 0.5, 0.96) for y in (0.04, 0.5, 0.96)]
    assert desk.page.evaluate(MAGNIFIED_PIXELS, inside) == [[72, 72, 72]] * 9


def test_trim_outside_fill_occlude_keyframes_and_interpolation(workspace, url, visit):
    add_labels(workspace, [vehicle(1)])
    desk = visit(url)
    desk.has_open(1)
    for frame, key in [(10, "["), (170, "]"), (80, "k"), (70, "o")]:
        desk.go_to(frame)
        desk.do(key)
    assert stored(workspace, 1)[1].frame.tolist() == [*range(10, 70), *range(80, 171)]
    desk.shows("#card", "10 frames without a box")
    for frame, key in [(75, "g"), (20, "q"), (30, "q"), (100, "k"), (90, "i"), (100, "k")]:
        desk.go_to(frame)
        desk.do(key)
    boxes = stored(workspace, 1)[1]
    assert boxes.frame[boxes.occluded].tolist() == list(range(20, 30))
    assert boxes.frame[boxes.origin == Origin.MANUAL].tolist() == [80]
    assert boxes.frame[boxes.origin == Origin.INTERPOLATED].tolist() == [*range(70, 80), *range(81, 101)]
    assert boxes.ltwh == pytest.approx(vehicle(1, 10, 170).ltwh)


def test_merge_offers_the_suggested_partner_first_and_split_parts_it_again(workspace, url, visit):
    parts = [vehicle(1, last=50), vehicle(2, first=52), vehicle(3, first=120, lane=1)]
    add_labels(workspace, parts, {1: TrackNotes("car", 0.9, partners=[3])})
    desk = visit(url)
    desk.has_open(1)
    desk.press("m")
    desk.shows("#prompt button >> nth=0", "Track 3")
    desk.do("1")
    assert (len(stored(workspace, 1)[1]), stored(workspace, 3)[0].state) == (185, "removed")
    desk.go_to(100)
    desk.do("Alt+m")
    desk.press("Enter")
    desk.has_open(4)
    desk.on_frame(100)
    desk.press("Tab")
    desk.has_open(2)
    assert (stored(workspace, 1)[0].last_frame, stored(workspace, 4)[0].first_frame) == (99, 100)


def test_one_action_repairs_exchanged_ids_one_undo_restores_them_and_agreement_notices(workspace, url, visit):
    crossed = [
        vehicle(1, last=59),
        vehicle(1, first=60, lane=8),
        vehicle(2, last=59, lane=8),
        vehicle(2, first=60, lane=1),
    ]
    add_labels(workspace, crossed)
    faulty = stored(workspace, 1)[1]
    lead = visit(f"{url}/#team", "lead-1")
    lead.page.get_by_label("Share").fill("100")
    lead.button("Save")
    lead.shows("#toast", "Saved")
    careless = visit(url)
    careless.has_open(1)
    careless.do("Enter")

    desk = visit(url, "annotator-2")
    desk.has_open(1)
    desk.shows("#card", "Cross-check")
    desk.go_to(60)
    desk.press("w")
    desk.click("full", vehicle(1).centre[60])
    desk.saved()
    assert np.array_equal(stored(workspace, 1)[1].ltwh, vehicle(1).ltwh)
    assert np.array_equal(stored(workspace, 2)[1].ltwh, vehicle(8).ltwh)
    desk.do("Control+z")
    assert stored(workspace, 1)[1] == faulty
    desk.do("Control+Shift+z")
    desk.do("Enter")
    assert (stored(workspace, 1)[0].state, stored(workspace, 1)[0].agreement) == ("disputed", pytest.approx(60 / 185))

    lead.page.reload()
    lead.shows("tr:has-text('annotator-2')", "32%")
    lead.shows("tr:has-text('bridge')", "1 disputed")
    lead.button("Settle 1 dispute")
    lead.has_open(1)
    lead.button("Keep the first")
    lead.saved()
    assert (stored(workspace, 1)[0].state, stored(workspace, 1)[1]) == ("verified", faulty)


@pytest.mark.parametrize("direction", [1, -1])
def test_one_key_extends_a_track_and_one_click_bends_the_proposal(workspace, recording, url, visit, direction):
    truth = detected(longest(direction)).with_columns(track_id=1)
    near = truth[truth.label == 0]
    add_recording(workspace, recording, [near])
    desk = visit(url)
    desk.has_open(1)
    desk.press("x")
    desk.shows("#prompt", "pixels")
    proposed = desk.editor("editor.proposal.boxes")
    desk.on_frame(proposed["frame"][::direction][-1])
    assert stored(workspace, 1)[0].version == 0
    row = len(proposed["frame"]) // 2
    frame, target = proposed["frame"][row], np.add(proposed["ltwh"][row][:2], (9, 1))
    desk.go_to(frame)
    desk.click("magnifier", target)
    desk.shows("#zoom", "keyframe")
    desk.press("Enter")
    desk.shows("#card", f"{len(proposed['frame'])} distant")
    track, boxes = stored(workspace, 1)
    at = int(boxes.frame.searchsorted(frame))
    assert boxes.centre[at] == pytest.approx(target, abs=0.1)
    assert np.abs(boxes.centre[at - 2 : at + 3] - target).max() < 2
    outward = boxes.origin[::direction].tolist()
    assert set(outward[outward.index(Origin.MANUAL) + 1 :]) == {Origin.RECONSTRUCTED}
    assert track.state == "candidate"
