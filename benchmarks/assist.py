"""How many corrections a scripted annotator needs on LoRFT's validation tracks, with assistance and with keyframes.

It is given a track's observed rows, and clicks the true position on the worst frame until the bottom centre of every
distant row is within 1 px. Then the track is verified, and so joins the scene's memory, which starts empty.
LoRFT has no video, so the pixels play no part, and the workspace has no trained model.
"""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.harness import needs, report, scratch
from farlane.annotation_tools.assist import plan_extension
from farlane.model.extension import SIGMAS_IN_RADIUS, Clicks
from farlane.storage.boxes import Boxes, Floats, segments
from farlane.storage.clips import Clip, add_clip
from farlane.storage.formats.lorft import FPS, SIZE_PX, LorftFolder
from farlane.storage.tables import State, tracks
from farlane.storage.workspace import Workspace
from tests.support.filled import add_tracks

TOLERANCE_PX = 1.0


def main() -> None:
    lorft = LorftFolder(needs("FARLANE_LORFT"))
    rows = []
    with scratch() as folder:
        workspace = Workspace(folder, create=True)
        for labels in lorft.clips([scene for scene, split in lorft.splits.items() if split == "val"]):
            size = {"width_px": SIZE_PX[0], "height_px": SIZE_PX[1], "frame_count": int(labels.boxes.frame.max()) + 1}
            with workspace.writing() as db:
                clip = add_clip(db, str(labels.scene), labels.name, fps=FPS, **size)
                add_tracks(db, workspace.store, clip.id, labels.boxes, {})
            for track in labels.boxes.with_columns(clip_id=clip.id).tracks():
                if (parts := segments(track)) and len(parts[0]) >= 60 and len(parts[1]) >= 125:
                    rows.append(annotate(workspace, clip, *parts))
                with workspace.writing() as db:
                    this = tracks.c.clip_id == clip.id, tracks.c.track_id == int(track.track_id[0])
                    db.execute(tracks.update().where(*this).values(state=State.VERIFIED))
    assisted, linear, covered, plan_ms, bend_ms = np.array(rows).T
    size_text = f"{len(rows)} LoRFT validation tracks"
    report("corrections a track", size_text, assisted.mean(), "", peer="linear keyframes", peer_value=linear.mean())
    untouched = {"peer": "linear keyframes", "peer_value": 100 * np.mean(linear == 0)}
    report("tracks that need no correction", size_text, 100 * np.mean(assisted == 0), "%", **untouched)
    report("distant rows inside the 90% circle, before any click", size_text, 100 * covered.mean(), "%")
    report("plan an extension from scene memory (p95)", size_text, np.quantile(plan_ms, 0.95), "ms")
    report("bend it through the clicks (p95)", size_text, np.quantile(bend_ms, 0.95), "ms")


def annotate(workspace: Workspace, clip: Clip, observed: Boxes, distant: Boxes) -> list[float]:
    """Corrections with assistance and with keyframes; the share of rows inside the 90% circle; two times in ms."""
    steps = np.abs(distant.frame - observed.frame[-1])
    started = time.perf_counter()
    extension = plan_extension(workspace, clip, observed.sorted(), np.arange(clip.frame_count) / FPS, None, steps[-1])
    planned = time.perf_counter()
    first = extension.through()
    bent = time.perf_counter()
    rows = distant.frame - first.boxes.frame[0]
    error_px = np.linalg.norm(first.boxes.bottom_centre[rows] - distant.bottom_centre, axis=1)

    def assisted(clicks: Clicks) -> Floats:
        return extension.through(clicks).boxes.bottom_centre[rows]

    def keyframed(clicks: Clicks) -> Floats:
        frames, points = zip(*sorted({observed.frame[-1]: observed.bottom_centre[-1], **clicks}.items()), strict=True)
        return np.column_stack([np.interp(distant.frame, frames, axis) for axis in np.transpose(points)])

    covered = float(np.mean(error_px <= SIGMAS_IN_RADIUS * first.sigma_px[rows]))
    counts = corrections(assisted, distant), corrections(keyframed, distant)
    return [*counts, covered, 1000 * (planned - started), 1000 * (bent - planned)]


def corrections(propose: Callable[[Clicks], Floats], distant: Boxes) -> int:
    clicks = {}
    while (error_px := np.linalg.norm(propose(clicks) - distant.bottom_centre, axis=1)).max() > TOLERANCE_PX:
        worst = error_px.argmax()
        clicks[int(distant.frame[worst])] = tuple(distant.bottom_centre[worst])
    return len(clicks)


if __name__ == "__main__":
    main()
