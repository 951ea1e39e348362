import pytest

from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.cross_checks import Policy
from farlane.annotation_tools.people import add_user
from farlane.storage.errors import FarlaneError
from support.reviewing import add_labels, annotators, served, stored, vehicle


def test_the_set_share_is_checked():
    assert sum(Policy(share=0.2).wants_check(track, 0) for track in range(500, 600)) in (19, 20, 21)
    assert not any(Policy().wants_check(track, 0) for track in range(100))


def test_an_edit_withdraws_the_approval(any_workspace):
    add_labels(any_workspace, [vehicle(1)])
    with annotators(any_workspace) as (one, two):
        accepted = one.edit(one.next(), "accept")
        assert accepted["state"] == "verified"
        assert two.edit(accepted, "classify", vehicle_class="bus")["state"] == "candidate"


def test_each_round_goes_to_someone_who_has_had_no_hand_in_the_track(any_workspace):
    add_labels(any_workspace, [vehicle(1)])
    with annotators(any_workspace, 4) as (shaper, first, second, third):
        first.call("PUT", "/policy", {"share": 1, "rounds": 2})
        track = first.edit(shaper.edit(shaper.track(1), "trim", first=2), "accept")
        assert (track["state"], shaper.next(), first.next()) == ("checking", None, None)
        with pytest.raises(FarlaneError, match="your own work"):
            first.edit(track, "accept")
        assert second.edit(second.next(), "accept")["state"] == "checking"
        assert second.next() is None
        assert third.edit(third.edit(third.next(), "trim", last=180), "accept")["state"] == "verified"
        people = {person["name"]: person for person in first.call("GET", "/team")["people"]}
    assert stored(any_workspace, 1)[0].agreement == pytest.approx(179 / 183)
    assert [people[f"annotator-{number}"]["checks"] for number in (1, 2, 3, 4)] == [0, 1, 2, 1]
    assert [people[f"annotator-{number}"]["decided"] for number in (1, 2, 3, 4)] == [0, 1, 1, 1]


def test_changing_ones_own_work_while_it_waits_withdraws_it(workspace):
    add_labels(workspace, [vehicle(1)])
    with annotators(workspace, 1) as (client,):
        client.call("PUT", "/policy", {"share": 1})
        assert client.edit(client.edit(client.next(), "accept"), "trim", first=5)["state"] == "candidate"


def test_a_rejection_in_a_cross_check_is_a_dispute_that_only_a_lead_settles(workspace):
    add_labels(workspace, [vehicle(1)])
    with workspace.writing() as db:
        keys = [add_user(db, name, lead=name == "lead-1") for name in ("lead-1", "annotator-1", "annotator-2")]
    with served(workspace) as url:
        lead, one, two = (ReviewClient(url, key=key) for key in keys)
        for method, path in [("PUT", "/policy"), ("GET", "/team"), ("POST", "/exports")]:
            with pytest.raises(FarlaneError, match="Only a lead"):
                one.call(method, path, {"share": 1})
        lead.call("PUT", "/policy", {"share": 1})
        disputed = two.edit(one.edit(one.next(), "accept"), "reject")
        assert (disputed["state"], disputed["agreement"]) == ("disputed", 0)
        for kind in ("accept", "reject", "keep_first", "trim"):
            with pytest.raises(FarlaneError, match="Only a lead"):
                one.edit(disputed, kind)
        assert lead.edit(disputed, "reject")["state"] == "rejected"


def test_one_contact_sheet_counts_for_each_scene_on_it(any_workspace):
    add_labels(any_workspace, [vehicle(1)], scene="a")
    add_labels(any_workspace, [vehicle(1), vehicle(2)], scene="b")
    with annotators(any_workspace, 1) as (client,):
        client.send([client.edit(client.track(1), "trim", first=2), client.track(2), client.track(3)], "accept")
        team = client.call("GET", "/team")
    assert [(scene["decided"], scene["edits"]) for scene in team["scenes"]] == [(1, 1), (2, 0)]
    assert [(person["decided"], person["per_hour"]) for person in team["people"]] == [(3, None)]
