"""The only module that imports Ultralytics, so that it is always switched offline first.

Left alone it reports usage, installs packages at run time, unpickles anything, and takes PyTorch's and OpenCV's
threads away from the rest of the program.
"""

import os

import cv2
import torch

from farlane.storage.files import cache_folder

(cache_folder() / "ultralytics").mkdir(parents=True, exist_ok=True)
os.environ.update(
    YOLO_OFFLINE="1",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=str(cache_folder() / "ultralytics"),
    ULTRALYTICS_SAFE_LOAD="1",
)
_threads, _save = cv2.getNumThreads(), torch.save
os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))

from ultralytics.nn.modules import Detect  # noqa: E402
from ultralytics.nn.tasks import load_checkpoint  # noqa: E402
from ultralytics.trackers.basetrack import TrackState  # noqa: E402
from ultralytics.trackers.byte_tracker import BYTETracker, STrack  # noqa: E402

cv2.setNumThreads(_threads)
torch.save = _save

__all__ = ["BYTETracker", "Detect", "STrack", "TrackState", "load_checkpoint"]
