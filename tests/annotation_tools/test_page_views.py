"""The contact sheet, the last pass, the map editor and the lead's page, driven in Chromium."""

import shutil
from functools import partial

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.cross_checks import Policy, set_policy
from farlane.annotation_tools.people import add_user
from farlane.flows.control import start_export
from farlane.pipeline.exchange.export import export_release
from farlane.pipeline.video import Video
from farlane.storage.release import open_release
from farlane.storage.review_tables import edits
from farlane.storage.scene_map import SceneMap, Zone
from farlane.storage.scenes import latest_map, save_map
from farlane.storage.tracks import TrackNotes
from support.reviewing import TRAFFIC, add_labels, add_recording, detected, served, stored, vehicle

LEFT, RIGHT = [(160, 280), (165, 170), (170, 70)], [(260, 280), (230, 170), (200, 70)]


def test_the_contact_sheet_accepts_the_ticked_tracks_and_the_leads_button_releases_them(workspace, visit):
    add_labels(workspace, [vehicle(number) for number in range(1, 6)], {5: TrackNotes("car", 0.9, ["wrong way"])})
    add_labels(workspace, [vehicle(6)], scene="tunnel")
    exported = []
    with served(workspace, lambda: exported.append(export_release(workspace)) or "It has started.") as url:
        desk = visit(f"{url}/#sheet")
        desk.shows("#sheet-accept", "Accept 5 tracks")
        desk.page.locator("#sheet-filter").get_by_label("Scene").select_option("bridge")
        desk.shows("#sheet-accept", "Accept 4 tracks")
        desk.page.locator(".sheet-card:has-text('Track 2') .strip").click()
        desk.press("Enter")
        desk.shows("#sheet-cards", "No more candidates")
        desk.page.get_by_role("link", name="Team").click()
        desk.button("Export a release")
        desk.shows("#export-outcome", "It has started")
    assert open_release(exported[0].location).tracks.track_id.tolist() == [1, 3, 4]


def test_a_doubted_or_unticked_track_does_not_come_ticked(workspace, visit):
    add_labels(workspace, [vehicle(1), vehicle(2), vehicle(3)], {1: TrackNotes("car", 0.4, ["never moves"])})
    with served(workspace) as url:
        desk = visit(f"{url}/#sheet")
        desk.shows("#sheet-accept", "Accept 2 tracks")
        desk.page.locator(".sheet-card:has-text('Track 2') .strip").click()
        desk.page.locator(".sheet-card:has-text('Track 3') a").click()
        desk.has_open(3)
        desk.page.go_back()
        desk.shows("#sheet-accept", "Accept 1 track")
        desk.do("Enter")
    assert [stored(workspace, number)[0].state for number in (1, 2, 3)] == ["candidate", "candidate", "verified"]


def test_unticks_outlast_a_reload_and_a_closed_tab_until_the_track_is_ticked_again(workspace, visit):
    add_labels(workspace, [vehicle(1), vehicle(2), vehicle(3)])
    with served(workspace) as url:
        desk = visit(f"{url}/#sheet")
        desk.shows("#sheet-accept", "Accept 3 tracks")
        for number in (1, 2):
            desk.page.get_by_label(f"Track {number}").uncheck()
        desk.page.reload()
        desk.shows("#sheet-accept", "Accept 1 track")
        desk.page.get_by_label("Track 1").check()
        desk.page.close()
        desk = visit(f"{url}/#sheet", context=desk.page.context)
        desk.shows("#sheet-accept", "Accept 2 tracks")
        desk.do("Enter")
    assert [stored(workspace, number)[0].state for number in (1, 2, 3)] == ["verified", "candidate", "verified"]


def test_nothing_is_vouched_for_unseen_while_a_recording_is_missing(workspace, recording, visit, tmp_path):
    copy = Video(shutil.copy(recording.path, tmp_path / "copy.mp4"))
    assert len(list(copy.frames())) == len(recording.pictures)
    clip = add_recording(workspace, copy, [vehicle(1)])
    copy.path.unlink()
    with served(workspace) as url:
        desk = visit(f"{url}/#sheet")
        desk.shows("#sheet-cards", "the recording cannot be read")
        desk.shows("#sheet-accept", "Next sheet")
        crops = desk.page.request.get(f"{url}/api/tracks/1/strip.png").body()
        assert np.ptp(cv2.imdecode(np.frombuffer(crops, np.uint8), cv2.IMREAD_COLOR)[40:56]) == 0
        desk.page.goto(f"{url}/#pass/{clip.id}")
        desk.shows("#pass-state", "no video")
        expect(desk.page.locator("#pass-done")).to_be_disabled()
        assert "is missing" in desk.page.request.post(f"{url}/api/clips/{clip.id}/last-pass").json()["message"]


def test_review_goes_on_while_prefect_is_down(workspace, visit):
    add_labels(workspace, [vehicle(1)])
    with served(workspace, partial(start_export, workspace)) as url:
        desk = visit(f"{url}/#team")
        desk.button("Export a release")
        desk.shows("#export-outcome", "farlane up")
        desk.page.get_by_role("link", name="Review").click()
        desk.has_open(1)
        desk.button("Accept")
        desk.saved()
    assert stored(workspace, 1)[0].state == "verified"


def test_the_last_pass_finds_a_missed_vehicle_which_is_then_drawn(workspace, recording, visit):
    missed = max(TRAFFIC.truth.tracks(), key=lambda track: track.ltwh[:, 2].sum())
    others = TRAFFIC.truth[TRAFFIC.truth.track_id != missed.track_id[0]]
    add_recording(workspace, recording, [detected(others)])
    number = int(others.track_id.max()) + 1
    with served(workspace) as url:
        desk = visit(f"{url}/#clips")
        desk.button("Look for missed vehicles")
        desk.shows("#pass-state", "place")
        desk.page.locator("#pass-list a").first.click()
        desk.until("editor.focus")
        frame, focus = desk.editor("[editor.frame, editor.focus]")
        row = frame - missed.frame[0]
        assert np.all(np.abs(missed.centre[row] - focus) < missed.ltwh[row, 2:])
        desk.press("n")
        desk.drag("full", missed.ltwh[row, :2], missed.ltwh[row, :2] + missed.ltwh[row, 2:])
        desk.has_open(number)
        later = row + 10 if row + 10 < len(missed) else row - 10
        desk.go_to(missed.frame[later])
        desk.drag("full", missed.centre[row], missed.centre[later])
        desk.do("Enter")
        desk.button("Nothing is missing")
        desk.shows("#clips", "Done by annotator-1")
    track, boxes = stored(workspace, number)
    assert (track.state, len(boxes)) == ("verified", 11)
    assert boxes.centre[boxes.frame == missed.frame[later]][0] == pytest.approx(missed.centre[later], abs=0.1)


def test_the_map_editor_starts_from_the_proposal_and_checks_as_one_draws(workspace, visit):
    clip = add_labels(workspace, [vehicle(1), vehicle(2)])
    zone = Zone(name="north", direction=1, left=LEFT, right=[(260, 280), (240, 170), (200, 70)], centreline=RIGHT)
    with workspace.writing() as db:
        save_map(db, clip.scene_id, SceneMap(size_px=(352, 288), zones=[zone], source="proposed"))

    def newest(**which):
        desk.page.wait_for_selector("#map-state :not(.disputed)")
        with workspace.reading() as db:
            return latest_map(db, clip.scene_id, **which)

    with served(workspace) as url:
        desk = visit(f"{url}/#maps")
        desk.shows("#map-state", "Proposal")
        desk.shows("#map-checks", "100% of the tracks")
        desk.drag("map", (240, 170), (120, 170), release=False)
        desk.shows("#map-checks", "Boundaries cross: north")
        desk.shows("#map-checks", "2 tracks off the map")
        desk.page.mouse.up()
        assert newest().map.zones[0].right[1] == pytest.approx((120, 170), abs=0.1)
        desk.page.reload()
        desk.shows("#map-checks", "Boundaries cross")
        desk.press("Control+z")
        desk.shows("#map-checks", "No boundaries cross")
        for key, finding in [("Control+Shift+z", "Boundaries cross: north"), ("Control+z", "No boundaries cross")]:
            desk.click("map", LEFT[0])
            expect(desk.page.get_by_role("button", name="Delete point")).to_be_enabled()
            desk.press(key)
            desk.shows("#map-checks", finding)
            expect(desk.page.get_by_role("button", name="Delete point")).to_be_disabled()
        assert newest().map.zones[0].right == zone.right

        desk.drag("map", (250, 225), (270, 225))
        assert len(newest().map.zones[0].right) == 4
        desk.click("map", (240, 170))
        desk.press("Delete")
        assert np.round(newest().map.zones[0].right).tolist() == [[260, 280], [270, 225], [200, 70]]
        desk.press("n")
        for boundary in ([(20, 280), (150, 70)], [(150, 280), (165, 70)]):
            for point in boundary:
                desk.click("map", point)
            desk.press("Enter")
        desk.page.get_by_label("Direction").last.select_option("Approaches")
        desk.page.get_by_label("Ramp").last.check()
        assert [(each.direction, each.ramp) for each in newest().map.zones] == [(1, False), (-1, True)]
        assert newest(approved=True) is None
        desk.button("Approve map")
        desk.shows("#map-state", "Approved by annotator-1")
        desk.page.locator("#zones").get_by_role("button", name="Delete").last.click()
        expect(desk.page.locator("#zones li")).to_have_count(1)
        assert (len(newest().map.zones), len(newest(approved=True).map.zones)) == (1, 2)


def test_a_lead_sees_what_a_checker_cut_off_and_can_side_with_a_rejection(workspace, visit):
    add_labels(workspace, [vehicle(1), vehicle(2)], {1: TrackNotes("car", 0.9, ["wrong way"])})
    with workspace.writing() as db:
        set_policy(db, "lead-1", Policy(share=1))
    with served(workspace) as url:
        with ReviewClient(url, name="annotator-1") as first:
            first.send([first.track(1), first.track(2)], "accept")
        checker = visit(url, "annotator-2")
        checker.has_open(1)
        checker.shows("#card .doubt", "Wrong way")
        checker.go_to(20)
        checker.do("]")
        checker.do("Enter")
        checker.has_open(2)
        checker.do("Delete")

        lead = visit(f"{url}/#team", "lead-1")
        lead.button("Settle 2 disputes")
        lead.has_open(1)
        lead.shows("#card", "The first version runs from frame 0 to frame 184, this one from frame 0 to frame 20")
        lead.press("End")
        lead.on_frame(184)
        middle = lead.page.locator("#magnifier").bounding_box()
        assert lead.on_screen("magnifier", vehicle(1).centre[184])[1] == pytest.approx(
            middle["y"] + middle["height"] / 2, abs=2
        )
        lead.button("Keep the first")
        lead.shows("#card", "annotator-1 accepted this track, and annotator-2 would reject it")
        lead.has_open(2)
        expect(lead.page.get_by_role("button", name="Keep this one")).to_have_count(0)
        lead.button("Reject it")
        lead.saved()
    assert [stored(workspace, number)[0].state for number in (1, 2)] == ["verified", "rejected"]


def test_the_map_editor_shows_a_moved_cameras_tracks_on_the_map_and_keeps_the_maps_own_clip(workspace, visit):
    truth, move_px = detected(TRAFFIC.truth), np.array([25, 8])
    moved = add_labels(workspace, [truth.with_columns(ltwh=truth.ltwh + np.r_[move_px, 0, 0])], name="after")
    origin = add_labels(workspace, [truth], name="before")
    with workspace.writing() as db:
        save_map(db, origin.scene_id, TRAFFIC.scene_map.model_copy(update={"provenance": {"clip_id": origin.id}}))
    shown = "import('/map_canvas.js').then(({ scene }) => scene.paths.flatMap((path) => path.points))"
    with served(workspace) as url:
        desk = visit(f"{url}/#maps")
        desk.shows("#map-checks", "100% of the tracks")
        expect(desk.page.locator("#map-clip")).to_have_value(str(origin.id))
        unmoved = desk.page.evaluate(shown)
        desk.page.select_option("#map-clip", str(moved.id))
        desk.shows("#map-checks", "The camera has moved")
        desk.shows("#map-checks", "100% of the tracks")
        assert np.median(np.abs(np.subtract(desk.page.evaluate(shown), unmoved))) < 3
        desk.page.get_by_label("Ramp").first.check()
        desk.shows("#map-state", "Draft, saved")
    with workspace.reading() as db:
        assert latest_map(db, origin.scene_id).map.provenance["clip_id"] == origin.id


def test_the_clips_of_an_only_scene_can_be_chosen_at_once(workspace, visit):
    add_labels(workspace, [vehicle(1)], name="morning")
    add_labels(workspace, [vehicle(2)], name="<b>傍晚's")
    with served(workspace) as url:
        desk = visit(url)
        desk.has_open(1)
        desk.page.locator("#queue-filter").get_by_label("Clip").select_option("<b>傍晚's")
        desk.has_open(2)


def test_the_team_page_tells_someone_who_is_no_lead_why_it_is_closed(workspace, visit):
    add_labels(workspace, [vehicle(1)])
    with workspace.writing() as db:
        key = add_user(db, "annotator-1")
    with served(workspace) as url:
        desk = visit(f"{url}/#team")
        desk.page.fill("#key", key)
        desk.button("Sign in")
        desk.shows("#team", "Only a lead")
        desk.button("Go to the queue")
        desk.has_open(1)


def test_the_pace_is_a_dash_until_there_are_five_minutes_of_work(workspace, visit):
    add_labels(workspace, [vehicle(1), vehicle(2), vehicle(3)])
    with served(workspace) as url, ReviewClient(url, name="annotator-1") as client:
        for track in (1, 2, 3):
            client.send([client.track(track)], "accept")
        for each_s, pace in [(2, "\N{EN DASH}"), (99, "\N{EN DASH}"), (120, "30")]:
            with workspace.writing() as db:
                db.execute(edits.update().values(spent_s=each_s))
            page = visit(f"{url}/#team", "lead-1").page
            for name, column in [("annotator-1", 4), ("bridge", 7)]:
                expect(page.get_by_role("row", name=name).get_by_role("cell").nth(column)).to_have_text(pace)
