"""A release as a PyTorch dataset of windows, for training a model of your own."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from farlane.model.clips import clips_in, scenes_in
from farlane.model.traffic import sliding_windows
from farlane.storage.errors import FarlaneError
from farlane.storage.release import Release, open_release


class WindowDataset(Dataset[dict[str, Tensor]]):
    """Windows of a split's tracks, from near to far at 25 samples a second, whatever the clips' own rates.

    An item holds `observed` (observed_frames, 4) and `distant` (distant_frames, 4) as left, top, width and height in
    pixels, with `direction` (1 recedes, -1 approaches), `clip_id` and `track_id`. Without `step` each track gives the
    one window that is split where its labels are; with it, windows slide along the whole track by that many frames.
    """

    def __init__(
        self,
        release: Release | Path | str,
        split: str = "train",
        *,
        step: int | None = None,
        observed_frames: int | None = None,
        distant_frames: int | None = None,
    ) -> None:
        release = open_release(release)
        if not (scenes := scenes_in(release, split)):
            present = ", ".join(sorted({clip.split for clip in release.clips}))
            raise FarlaneError(f"The release has no tracks in a split '{split}'. It has: {present}.")
        self.observed_frames = observed_frames or release.observed_frames
        self.distant_frames = distant_frames or release.distant_frames
        tracks, facts = [], []
        for clip in clips_in(release, scenes):
            labelled = [track for traffic in clip.traffic() for track in traffic.tracks if len(track.distant)]
            facts += [(track.direction, int(clip.boxes.clip_id[0]), track.track_id) for track in labelled]
            tracks += labelled
        reach = None if step else 0
        self._windows = sliding_windows(tracks, self.observed_frames, self.distant_frames, reach, step or 1)
        self._facts = torch.tensor(facts)

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        ltwh = torch.tensor(self._windows.boxes(np.array([index]))[0], dtype=torch.float32)
        direction, clip_id, track_id = self._facts[self._windows.track[index]]
        boxes = {"observed": ltwh[: self.observed_frames], "distant": ltwh[self.observed_frames :]}
        return boxes | {"direction": direction, "clip_id": clip_id, "track_id": track_id}
