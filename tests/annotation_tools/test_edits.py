from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest

from farlane.annotation_tools import queue
from farlane.pipeline.exchange.export import export_release
from farlane.storage.boxes import Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.release import open_release
from farlane.storage.tracks import TrackNotes
from support.reviewing import add_labels, annotators, stored, vehicle

BOX = [170.0, 100.0, 9.0, 9.0]


def test_eight_people_at_once_never_get_the_same_track(any_workspace):
    add_labels(any_workspace, [vehicle(number, last=5) for number in range(1, 25)])

    def work_through(client):
        seen = []
        while track := client.next():
            seen.append(track["number"])
            client.edit(track, "accept")
        return seen

    with annotators(any_workspace, 8) as clients, ThreadPoolExecutor(8) as pool:
        assert sorted(number for seen in pool.map(work_through, clients) for number in seen) == list(range(1, 25))


def test_the_queue_goes_by_doubt_and_filters_and_a_lease_runs_out(any_workspace, monkeypatch):
    first = add_labels(any_workspace, [vehicle(1), vehicle(2)], {2: TrackNotes(doubt=0.9)})
    other = add_labels(any_workspace, [vehicle(3)], scene="tunnel")
    with annotators(any_workspace) as (one, two):
        assert one.next()["number"] == 2
        assert two.next(clip_id=first.id)["number"] == 1
        assert two.next(scene_id=other.scene_id)["number"] == 3
        assert two.next(state="verified") is None
        assert [row["holder"] for row in two.call("GET", "/queue")["tracks"]] == ["annotator-1", None, None]
        monkeypatch.setattr(queue, "LEASE_S", -1)
        one.call("POST", "/leases", {"keep": [2]})
        assert two.next()["number"] == 2


def test_a_merge_conflicts_with_an_edit_of_its_track_but_not_of_another(any_workspace):
    add_labels(any_workspace, [vehicle(5, last=50), vehicle(7, first=70, lane=5), vehicle(9)])
    with annotators(any_workspace) as (one, two):
        five, seven, nine = (one.track(key) for key in (1, 2, 3))
        one.send([five, seven], "merge")
        merged = stored(any_workspace, 5)[1]
        with pytest.raises(FarlaneError, match="annotator-1 has merged track 7"):
            two.edit(seven, "place", frame=100, ltwh=BOX)
        two.edit(nine, "place", frame=100, ltwh=BOX)
    assert stored(any_workspace, 5)[1] == merged
    assert stored(any_workspace, 9)[1].ltwh[100].tolist() == BOX


def test_of_simultaneous_edits_of_one_version_exactly_one_is_taken(any_workspace):
    add_labels(any_workspace, [vehicle(1)])
    with annotators(any_workspace, 6) as clients, ThreadPoolExecutor(6) as pool:
        track = clients[0].track(1)
        tries = [pool.submit(client.edit, track, "trim", last=100 + n) for n, client in enumerate(clients)]
        (winner,) = [n for n, attempt in enumerate(tries) if attempt.exception() is None]
    assert stored(any_workspace, 1)[0].last_frame == 100 + winner


def test_an_edit_that_is_sent_again_takes_effect_once(any_workspace):
    clip = add_labels(any_workspace, [vehicle(1)])
    draw = {"request_id": uuid4().hex, "action": {"kind": "draw", "clip_id": clip.id, "frame": 3, "ltwh": BOX}}
    with annotators(any_workspace, 1) as (client,), ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: client.call("POST", "/edits", draw)["versions"], range(4)))
        assert all(reply == replies[0] for reply in replies)
        assert client.call("GET", "/queue")["total"] == 2


@pytest.mark.parametrize(("second_from", "filled"), [(70, range(51, 70)), (40, [])])
def test_a_merge_gives_one_box_a_frame_and_marks_what_it_filled(workspace, second_from, filled):
    add_labels(workspace, [vehicle(1, last=50), vehicle(2, first=second_from, lane=1)])
    with annotators(workspace, 1) as (client,):
        client.send([client.track(1), client.track(2)], "merge")
    boxes = stored(workspace, 1)[1]
    assert boxes.frame.tolist() == list(range(185))
    assert boxes.frame[boxes.origin == Origin.INTERPOLATED].tolist() == list(filled)
    assert boxes.ltwh == pytest.approx(vehicle(1).ltwh)


def test_edits_are_undone_and_redone_after_a_restart_and_ids_are_not_reused(any_workspace):
    add_labels(any_workspace, [vehicle(1)])
    original = stored(any_workspace, 1)[1]
    with annotators(any_workspace, 1) as (client,):
        client.edit(client.edit(client.edit(client.track(1), "place", frame=20, ltwh=BOX), "split", frame=90), "accept")
    edited = stored(any_workspace, 1)[1]
    with annotators(any_workspace, 1) as (client,):
        for _ in range(3):
            client.send([], "undo")
        assert (stored(any_workspace, 1)[1], stored(any_workspace, 2)[0].state) == (original, "removed")
        with pytest.raises(FarlaneError, match="nothing to undo"):
            client.send([], "undo")
        for _ in range(3):
            client.send([], "redo")
        assert (stored(any_workspace, 1)[1], stored(any_workspace, 1)[0].state) == (edited, "verified")
        client.send([], "undo")
        client.send([], "undo")
        assert client.send([client.track(1)], "split", frame=50)["tracks"][1]["number"] == 3
        with pytest.raises(FarlaneError, match="nothing to redo"):
            client.send([], "redo")


def test_an_undo_never_takes_away_a_later_edit_by_someone_else(workspace):
    add_labels(workspace, [vehicle(1)])
    with annotators(workspace) as (one, two):
        two.edit(one.edit(one.track(1), "trim", first=10), "trim", last=100)
        with pytest.raises(FarlaneError, match="annotator-2 has changed track 1"):
            one.send([], "undo")
        assert [edit["author"] for edit in one.track(1)["history"]] == ["annotator-2", "annotator-1"]


@pytest.mark.parametrize(
    ("kind", "details", "message"),
    [
        ("place", {"frame": 400, "ltwh": BOX}, "ends at frame 399"),
        ("place", {"frame": 4, "ltwh": [1, 1, 0, 1]}, "greater than 0"),
        ("place", {"frame": 4, "ltwh": ["NaN", 1, 1, 1]}, "ltwh"),
        ("trim", {"first": 300}, "without a box"),
        ("split", {"frame": 0}, "Split on a frame"),
        ("merge", {}, "two tracks"),
        ("fill", {"frame": 3}, "no gap"),
        ("keep_first", {}, "not disputed"),
        ("explode", {}, "explode"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(workspace, kind, details, message):
    add_labels(workspace, [vehicle(1)])
    with annotators(workspace, 1) as (client,), pytest.raises(FarlaneError, match=message):
        client.edit(client.track(1), kind, **details)
    assert stored(workspace, 1)[0].version == 0


def test_an_export_during_editing_holds_only_whole_accepted_versions(any_workspace):
    add_labels(any_workspace, [vehicle(1), vehicle(2)])
    with annotators(any_workspace, 1) as (client,), ThreadPoolExecutor(1) as pool:
        client.edit(client.track(2), "accept")
        exports = [pool.submit(export_release, any_workspace) for _ in range(3)]
        track, rounds = client.track(1), 0
        while not exports[-1].done():
            spoilt = client.edit(track, "place", frame=10, ltwh=BOX)
            track = client.edit(client.edit(spoilt, "place", frame=10, ltwh=vehicle(1).ltwh[10].tolist()), "accept")
            rounds += 1
    assert stored(any_workspace, 1)[0].version == 3 * rounds
    for export in exports:
        boxes = open_release(export.result().location).boxes
        assert not np.all(boxes.ltwh == BOX, axis=1).any()
