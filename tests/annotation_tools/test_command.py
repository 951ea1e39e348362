import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Semaphore

import httpx

from farlane.annotation_tools.client import ReviewClient
from support.reviewing import add_labels, running_review, stored, vehicle


def test_killing_the_server_while_people_edit_loses_no_confirmed_edit(workspace):
    add_labels(workspace, [vehicle(number) for number in range(1, 5)])
    progress = {number: Semaphore(0) for number in range(1, 5)}

    def edit_until_it_is_gone(url, number):
        with ReviewClient(url, name=f"annotator-{number}") as client, suppress(httpx.TransportError):
            track = client.track(number)
            while True:
                track = client.edit(track, "place", frame=9, ltwh=[track["version"] + 1, 100, 9, 9])
                progress[number].release()
        return track["version"]

    with ThreadPoolExecutor(4) as pool, running_review(workspace) as (_, url):
        working = {number: pool.submit(edit_until_it_is_gone, url, number) for number in range(1, 5)}
        assert all(each.acquire(timeout=60) for each in progress.values() for _ in range(5))
    for number, confirmed in working.items():
        row, boxes = stored(workspace, number)
        assert row.version - confirmed.result() in (0, 1)
        assert boxes.ltwh[9, 0] == row.version

    with running_review(workspace) as (server, url), ReviewClient(url, name="annotator-1") as client:
        assert len(client.send([], "undo")["tracks"]) == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0


def test_the_command_refuses_to_stand_behind_a_proxy_without_logins(workspace, farlane):
    done = farlane("review", "-w", workspace.folder, "--tls-proxy", "https://review.example.org", check=False)
    assert (done.returncode, "farlane user add" in done.stderr) == (1, True)
