"""The review server under eight busy annotators, from an empty frame cache, and then killed under that load.

Seven are scripted and one is the page in Chromium. All of them share the server's machine.
"""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa
from playwright.sync_api import sync_playwright

from benchmarks.harness import needs, peak_mb_of, report, scratch, section
from benchmarks.joined_clips import BUSY_CLIP
from benchmarks.review_actions import time_actions
from benchmarks.review_clients import IN_THE_PAGE, PLAYED, STEPPED_BACK, ScriptedAnnotator
from benchmarks.review_workspace import fill_workspace, hour_of_video
from farlane.storage.review_tables import edits
from farlane.storage.tables import tracks
from farlane.storage.tracks import read_boxes
from farlane.storage.workspace import Workspace

SCRIPTED = 7
LOAD_S = 50
SIZES = {"7,000 tracks": 7_000, "70,000 tracks": 70_000}


def main() -> None:
    source = needs("FARLANE_SHARED") / BUSY_CLIP
    section("Review page, eight clients", *SIZES)
    with scratch() as folder:
        video = hour_of_video(source, folder)
        for size, count in SIZES.items():
            measure(fill_workspace(folder / str(count), video, count), size)


def measure(workspace: Workspace, size: str) -> None:
    command = [sys.executable, "-m", "farlane", "review", "--port", "0", "--workspace", str(workspace.folder)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(SCRIPTED) as pool:
        try:
            assert server.stdout is not None
            url = server.stdout.readline().split()[-1]
            report(
                "`farlane review`, until it listens", size, time.perf_counter() - start, peak_mb=peak_mb_of(server.pid)
            )
            annotators = [ScriptedAnnotator(url, f"annotator-{number}") for number in range(SCRIPTED)]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=os.environ.get("FARLANE_CHROMIUM") or shutil.which("chromium")
                )
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.goto(url)
                working = [pool.submit(each.work, place) for place, each in enumerate(annotators)]
                in_page = page.evaluate(IN_THE_PAGE, [LOAD_S, PLAYED, STEPPED_BACK])
            scripted = {name: [x for each in annotators for x in each.samples[name]] for name in annotators[0].samples}
            report_load(size, in_page, scripted, peak_mb_of(server.pid))
            for what, seconds in time_actions(url).items():
                report(what, size, seconds)
        finally:
            server.kill()
    for each in working:
        each.result()
    report("Confirmed edits lost when the server is then killed", size, lost_edits(workspace, annotators), "")


def report_load(size: str, in_page: dict[str, list[float]], scripted: dict[str, list[float]], peak_mb: float) -> None:
    edit_ms = scripted["edit_ms"] + in_page["edit_ms"]
    report("Edit confirmed, p95", size, np.percentile(edit_ms, 95), "ms", peak_mb=peak_mb)
    report("Next tracklet on screen in Chromium, p95", size, np.percentile(in_page["next_ms"], 95), "ms")
    report("Next tracklet fetched ahead, p95", size, np.percentile(scripted["fetch_ms"], 95), "ms")
    report("Playing, slowest run of any client", size, min(in_page["play_fps"] + scripted["fps"]), "fps")
    report("Stepping back in Chromium at 30 keys a second, slowest run", size, min(in_page["step_fps"]), "fps")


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
