"""What each part of the tracker earns: the scores with that part switched off."""

from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.harness import needs, report, scratch
from benchmarks.tracking_quality import real_scores, simulated_scores
from farlane.pipeline.tracking.yolo import YoloDetector


def _unchanged(first: Any, *_: Any) -> Any:
    return first


def _nothing(*_: Any) -> None:
    return None


# The part, what to replace, its stand-in, and whether that changes the detections.
PARTS: list[tuple[str, str, Any, bool]] = [
    ("nothing", "", None, False),
    ("far look", "looks.Activity.far_look", _nothing, True),
    ("mirroring", "looks.Look.mirror", _unchanged, True),
    ("optical flow", "detections._velocities", lambda _, ltwh: np.full((len(ltwh), 2), np.nan), True),
    ("steadying", "steadying.Anchor.shift_of", lambda *_: np.zeros(2), True),
    ("size check", "shot.plausible", _unchanged, False),
    ("following", "shot.follow_tracklets", _nothing, False),
    ("linking", "shot.link", _unchanged, False),
    ("dropping duplicates", "shot.drop_duplicates", _unchanged, False),
    ("dropping false boxes", "shot.drop_false", _unchanged, False),
    ("specks", "shot.unclaimed_vehicles", lambda *_: [], False),
    ("smoothing", "shot.smoothed", _unchanged, False),
]


def main() -> None:
    shared = needs("FARLANE_SHARED")
    detector = YoloDetector(shared / "weights/yolo11n.pt")
    with scratch() as folder:
        for part, name, stand_in, detects_anew in PARTS:
            out = folder / (part if detects_anew else "nothing")
            with patch(f"farlane.pipeline.tracking.{name}", stand_in) if name else nullcontext():
                scores = real_scores(shared, detector, out) | simulated_scores(detector, folder, out)
            for score, value in scores.items():
                report(f"candidates: {score}", f"without {part}", value, "")


if __name__ == "__main__":
    main()
