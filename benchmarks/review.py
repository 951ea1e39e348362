"""The review server under eight busy annotators, from an empty frame cache, and then killed under that load.

Seven are scripted and one is the page in Chromium. All of them share the server's machine.
"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from playwright.sync_api import sync_playwright

from benchmarks.harness import needs, report, scratch, timed
from benchmarks.review_clients import IN_THE_PAGE, PLAYED, STEPPED_BACK, ScriptedAnnotator
from benchmarks.review_workspace import fill_workspace, hour_of_video
from farlane.annotation_tools.client import ReviewClient
from farlane.storage.review_tables import edits
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace

SCRIPTED = 7
LOAD_S = 50


def main() -> None:
    source = needs("FARLANE_SHARED") / "footage/highway/a13/625_201709211001.mp4"
    with scratch() as folder:
        video = hour_of_video(source, folder)
        for count in (7_000, 70_000):
            measure(fill_workspace(folder / str(count), video, count), f"{count:,} tracks, 8 clients")


def measure(workspace: Workspace, size: str, seconds: float = LOAD_S) -> None:
    command = [sys.executable, "-m", "farlane", "review", "--port", "0", "--workspace", str(workspace.folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(SCRIPTED) as pool:
        try:
            assert server.stdout is not None
            url = server.stdout.readline().split()[-1]
            annotators = [ScriptedAnnotator(url, f"annotator-{number}") for number in range(SCRIPTED)]
            with sync_playwright() as playwright:
                browser = os.environ.get("FARLANE_CHROMIUM") or shutil.which("chromium")
                page = playwright.chromium.launch(executable_path=browser).new_page(
                    viewport={"width": 1366, "height": 768}
                )
                page.goto(url)
                working = [pool.submit(each.work, place) for place, each in enumerate(annotators)]
                in_page = page.evaluate(IN_THE_PAGE, [seconds, PLAYED, STEPPED_BACK])
                peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]) / 1024
                scripted = {
                    name: [x for each in annotators for x in each.samples[name]] for name in annotators[0].samples
                }
                other_views(url, size)
        finally:
            server.kill()
    for each in working:
        each.result()
    edit_ms = scripted["edit_ms"] + in_page["edit_ms"]
    report(f"page: edit confirmed, p95 of {len(edit_ms)}", size, np.percentile(edit_ms, 95), "ms", peak_mb=peak_mb)
    for what, values in [("on screen", in_page["next_ms"]), ("fetched ahead", scripted["fetch_ms"])]:
        report(f"page: next tracklet {what}, p95 of {len(values)}", size, np.percentile(values, 95), "ms")
    report("page: playing, slowest run in Chromium", size, min(in_page["play_fps"]), "fps")
    report("page: stepping back at 30 keys a second, slowest run", size, min(in_page["step_fps"]), "fps")
    report("page: playing and stepping, slowest scripted run", size, min(scripted["fps"]), "fps")
    confirmed = sum(len(each.request_ids) for each in annotators)
    report(f"page: edits lost to a kill, of {confirmed} confirmed", size, lost_edits(workspace, annotators), "")


def other_views(url: str, size: str) -> None:
    with ReviewClient(url, name="lead-1") as client:
        track = client.next()
        assert track is not None
        for what, method, path, body in [
            ("far-field proposal", "POST", f"/tracks/{track['id']}/versions/0/proposal", {"clicks": {}}),
            ("proposal bent", "POST", f"/tracks/{track['id']}/versions/0/proposal", {"clicks": {}}),
            ("last pass over 10 s", "GET", "/clips/1/uncovered?first=45000&count=250", None),
            ("map editor's tracks", "GET", "/clips/1/paths", None),
            ("lead's figures", "GET", "/team", None),
        ]:
            with timed() as timing:
                client.call(method, path, body)
            report(f"page: {what}", size, 1000 * timing.seconds, "ms")


def lost_edits(workspace: Workspace, annotators: list[ScriptedAnnotator]) -> int:
    """Confirmed edits that are not in the log, and tracks that lack a confirmed version or box."""
    with Workspace(workspace.folder).reading() as db:
        logged = set(db.scalars(sa.select(edits.c.request_id)))
        lost = sum(request not in logged for each in annotators for request in each.request_ids)
        for track, known in (pair for each in annotators for pair in each.confirmed.items()):
            row = db.execute(tracks.select().where(tracks.c.id == track)).one()
            boxes = read_boxes(workspace.store, [row])
            kept = all(boxes.ltwh[boxes.frame == frame].tolist() == [box] for frame, box in known["placed"].items())
            lost += row.version < known["version"] or not kept
    return lost


if __name__ == "__main__":
    main()
