"""The page when replies are slow, the server is away, a login ends, or someone else edits the same track."""

import socket

import numpy as np

from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.people import add_user, revoke_user
from farlane.storage.boxes import Origin
from support.reviewing import add_labels, add_recording, served, stored, vehicle

WATCH_DRAWING = """async () => {
  const [{ editor }, { magnifier }] = [await import("/editor.js"), await import("/stage.js")];
  const canvas = new OffscreenCanvas(352, 288).getContext("2d");
  globalThis.drawn = [];
  const [picture, box] = [magnifier.picture, magnifier.box];
  magnifier.picture = function (bitmap, ...rest) {
    canvas.drawImage(bitmap, 0, 0);
    drawn.push({ sum: canvas.getImageData(0, 0, 352, 288).data.reduce((sum, value) => sum + value) - 255 * 352 * 288 });
    picture.call(this, bitmap, ...rest);
  };
  magnifier.box = function (ltwh, pen) {
    drawn.at(-1).ltwh = ltwh;
    box.call(this, ltwh, pen);
  };
}"""


def test_under_a_held_key_and_late_replies_picture_and_box_agree_and_an_edit_lands_on_the_frame_shown(
    workspace, recording, visit
):
    add_recording(workspace, recording, [vehicle(1)])
    with served(workspace) as url:
        desk, held_back = visit(url), []
        desk.has_open(1)
        desk.page.evaluate(WATCH_DRAWING)
        desk.page.route("**/frames?*", lambda route: held_back.append(route))
        for turn in range(16):
            desk.page.keyboard.down("v")
            desk.page.wait_for_timeout(20)
            while turn % 4 == 0 and held_back:
                held_back.pop().continue_()
        desk.page.keyboard.up("v")
        desk.page.fill("#frame", "180")
        desk.page.locator("#frame").press("Enter")
        desk.page.wait_for_timeout(200)
        shown, drawn = desk.editor("editor.frame"), desk.page.evaluate("drawn")
        assert 0 < shown < 180
        desk.do("ArrowRight")
        while held_back:
            held_back.pop().continue_()
        desk.page.wait_for_timeout(300)
        assert desk.editor("editor.frame") == shown
        desk.page.close()
    boxes = stored(workspace, 1)[1]
    assert boxes.frame[boxes.origin == Origin.MANUAL].tolist() == [shown]
    frames = [int(np.flatnonzero((vehicle(1).ltwh == each["ltwh"]).all(1))[0]) for each in drawn]
    assert len(set(frames)) > 2 and frames == sorted(frames)
    assert [each["sum"] for each in drawn] == [recording.pictures[frame].sum() for frame in frames]


def test_unsaved_edits_outlast_a_lost_reply_a_restart_and_a_closed_tab_and_count_once(workspace, visit):
    add_labels(workspace, [vehicle(1)])
    delivered = []

    def lose_the_second_reply(route):
        if len(delivered) < 2:
            delivered.append(route.fetch())
        return route.fulfill(response=delivered[0]) if len(delivered) == 1 else route.abort()

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with served(workspace, port=port) as url:
        desk = visit(url)
        desk.page.route("**/edits", lose_the_second_reply)
        desk.has_open(1)
        desk.do("ArrowRight")
        desk.page.keyboard.press("q")
        desk.shows("#saved", "1 unsaved edit. The server cannot be reached")
    desk.press("ArrowRight", "ArrowRight")
    desk.shows("#saved", "3 unsaved edits")
    desk.page.close()
    assert stored(workspace, 1)[0].version == 2
    with served(workspace, port=port) as url:
        visit(url, context=desk.page.context).saved()
    row, boxes = stored(workspace, 1)
    assert (row.version, boxes.ltwh[0, 0], boxes.occluded[0]) == (4, vehicle(1).ltwh[0, 0] + 0.75, True)


def test_an_edit_waits_for_a_new_login(workspace, visit):
    add_labels(workspace, [vehicle(1)])
    with workspace.writing() as db:
        key = add_user(db, "annotator-7")
    with served(workspace) as url:
        desk = visit(url)
        desk.page.fill("#key", "wrong")
        desk.button("Sign in")
        desk.shows("#sign-in", "not known")
        desk.page.fill("#key", key)
        desk.button("Sign in")
        desk.has_open(1)
        assert desk.page.locator("#team-link").is_hidden()
        with workspace.writing() as db:
            revoke_user(db, "annotator-7")
            key = add_user(db, "annotator-7")
        desk.press("ArrowRight")
        desk.page.fill("#key", key)
        desk.shows("#saved", "1 unsaved edit")
        desk.button("Sign in")
        desk.saved()
        desk.shows("#card", "Last edited by annotator-7")
        desk.button("Sign out")
        desk.page.wait_for_selector("#sign-in[open]")
    assert stored(workspace, 1)[0].version == 1


def test_an_edit_of_a_track_that_was_merged_away_is_a_clear_conflict_and_can_be_carried_over(workspace, visit):
    add_labels(workspace, [vehicle(5, last=50), vehicle(7, first=70, lane=5)])
    with served(workspace) as url, ReviewClient(url, name="annotator-2") as other:
        five = other.next()
        desk = visit(url)
        desk.has_open(7)
        other.send([five, other.track(2)], "merge")
        desk.press("ArrowRight")
        desk.shows("#banners", "annotator-2 has merged track 7")
        desk.page.reload()
        desk.has_open(5)
        desk.shows("#card", "annotator-2 has this track open")
        desk.shows("#saved", "1 unsaved edit")
        desk.button("Apply it now")
        desk.saved()
    assert stored(workspace, 5)[1].ltwh[70, 0] == vehicle(5).ltwh[70, 0] + 0.25


def test_a_double_click_applies_a_refused_edit_once(workspace, visit):
    add_labels(workspace, [vehicle(1)])
    with served(workspace) as url, ReviewClient(url, name="annotator-2") as other:
        desk, held_back = visit(url), []
        desk.has_open(1)
        other.edit(other.track(1), "trim", last=100)
        desk.press("q")
        desk.until("editor.track.version === 1")
        desk.page.route("**/api/tracks/1", lambda route: held_back.append(route))
        desk.page.get_by_role("button", name="Apply it now").dblclick()
        desk.page.wait_for_timeout(200)
        for route in held_back:
            route.continue_()
        desk.until("editor.track.version > 1")
        desk.saved()
    row, boxes = stored(workspace, 1)
    assert (row.version, boxes.occluded[0]) == (2, True)


def test_a_last_pass_that_is_left_while_it_loads_does_not_take_over_the_queue(workspace, visit):
    clip = add_labels(workspace, [vehicle(1), vehicle(2)])
    with served(workspace) as url:
        desk, held_back = visit(f"{url}/#clips"), []
        desk.page.route(f"**/api/clips/{clip.id}", lambda route: held_back.append(route))
        desk.shows("#clips", "No video")
        desk.page.goto(f"{url}/#pass/{clip.id}")
        desk.page.wait_for_selector("#pass")
        desk.page.get_by_role("link", name="Review").click()
        desk.has_open(1)
        held_back.pop().continue_()
        desk.page.wait_for_timeout(500)
        desk.do("Enter")
        desk.has_open(2)


def test_a_contact_sheet_that_is_left_while_it_loads_holds_no_tracks(workspace, visit):
    add_labels(workspace, [vehicle(1), vehicle(2), vehicle(3)])
    with served(workspace) as url, ReviewClient(url, name="annotator-2") as other:
        desk, held_back = visit(f"{url}/#clips"), []
        desk.shows("#clips", "No video")
        desk.page.route("**/api/scenes", lambda route: held_back.append(route))
        desk.page.get_by_role("link", name="Contact sheet").click()
        desk.page.wait_for_selector("#sheet")
        desk.page.get_by_role("link", name="Review").click()
        desk.has_open(1)
        for route in held_back:
            route.continue_()
        desk.page.wait_for_timeout(500)
        assert other.next()["number"] == 3
