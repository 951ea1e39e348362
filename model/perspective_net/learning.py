"""Trains PerspectiveNet. Each member leaves some scenes out, and its errors there calibrate the uncertainty."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from farlane.model.clips import MappedClip
from farlane.model.learner import one_cycle
from farlane.model.options import PERSPECTIVE_NET_SIZES, NothingToTrain, TrainingOptions
from farlane.model.perspective_net.examples import Examples, examples_of
from farlane.model.perspective_net.features import Features, knot_times
from farlane.model.perspective_net.network import PerspectiveNet, scale_of, transformed, transformed_states
from farlane.model.prediction import COVERAGE, between_knots
from farlane.model.runs import History
from farlane.storage.settings import MODEL_FPS

_BATCH, _LEAST_BATCHES, _MOST_BATCHES = 256, 10, 120
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP_SHARE = 8e-3, 0.2, 0.1
_STRETCH, _SHEAR = 0.2, 0.7
_SHARE_WITHOUT = 0.1
"""Of examples lose their map, and of examples their neighbours, so that the network can do without either."""
_USUAL_SCALE_HD = 90.0
"""Examples with farther to go than this count for less, or their large errors would decide everything."""
_SIZE_WEIGHT, _SPREAD_WEIGHT = 0.1, 0.3
_LEAST_SCENES_TO_LEAVE_OUT = 3


class PerspectiveNetLearner:
    def __init__(self, clips: Iterable[MappedClip], options: TrainingOptions, device: torch.device) -> None:
        size, knots_s = PERSPECTIVE_NET_SIZES[options.preset], knot_times(options.distant_frames)
        rng = np.random.default_rng(options.seed)
        examples, scene_of_track, track_of_window = _gather(clips, options, rng)
        scenes, scene, counts = np.unique(scene_of_track, return_inverse=True, return_counts=True)
        self.scenes: list[str] = scenes.tolist()
        self.validation_scenes: list[str] = []
        self.notes: list[str] = []
        group = rng.permutation(len(scenes))[scene]
        if len(scenes) < _LEAST_SCENES_TO_LEAVE_OUT:
            group = np.arange(len(scene))
            self.notes.append("With under three scenes, the uncertainty is calibrated for these cameras only.")

        self._examples = Examples.concat(examples, device)
        self.tracks, self.windows, self.epochs = len(scene), len(self._examples), options.epochs or size.epochs
        self._true_windows = torch.tensor(np.unique(track_of_window, return_index=True)[1], device=device)
        self._left_out_by = torch.tensor(group[track_of_window] % size.members, device=device)
        # A scene counts by the square root of its tracks: what has to carry over is the way of reading a new scene.
        self._chance = torch.tensor(counts[scene[track_of_window]] ** -0.5)
        self._batches = min(max(self.windows // _BATCH, _LEAST_BATCHES), _MOST_BATCHES)
        shares = between_knots(knots_s * MODEL_FPS, options.distant_frames).mean(0)
        self._knot_shares = torch.tensor(shares, dtype=torch.float32, device=device)
        self.network = PerspectiveNet(size.members, size.width).to(device)
        self.optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)

    def run_epoch(self, history: History) -> dict[str, float]:
        device = self._left_out_by.device
        members, total = torch.arange(self.network.members, device=device)[:, None], torch.zeros((), device=device)
        drawn = torch.multinomial(self._chance, self._batches * _BATCH, replacement=True).to(device)
        for step, rows in enumerate(drawn.view(-1, _BATCH), len(history) * self._batches):
            done = (step + 0.5) / (self.epochs * self._batches)
            self.optimiser.param_groups[0]["lr"] = _LEARNING_RATE * one_cycle(done, _WARM_UP_SHARE)
            loss = (self._losses(_augmented(self._examples[rows])) * (self._left_out_by[rows] != members)).mean()
            self.optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
            self.optimiser.step()
            total += loss.detach()
        return {"loss": total.item() / self._batches, "left_out_ade": self._calibrate()}

    def is_best(self, history: History) -> bool:
        return True

    def should_stop(self, history: History) -> bool:
        return False

    def _losses(self, batch: Examples) -> Tensor:
        """(members, N): the distance that is scored, and the likelihood of the error under the predicted spread."""
        states, spread = self.network(batch.features)
        error, to_hd = states - batch.target, batch.to_hd[:, None]
        sizes = _SIZE_WEIGHT * (error[..., 2:].abs() * to_hd).sum(-1)
        weight = (_USUAL_SCALE_HD / (scale_of(batch.features)[:, 0] * batch.to_hd.mean(1, True))).clamp(max=1)
        surprise = _lengths(error[..., :2].detach() / spread) + spread.log().sum(-1)
        distance = (_corner_distance(error, to_hd) + sizes) * weight * self._knot_shares
        return ((distance + _SPREAD_WEIGHT * surprise / len(self._knot_shares)) * batch.known).sum(-1)

    @torch.no_grad()
    def _calibrate(self) -> float:
        """Sets the calibration by each track's error under the member that never saw it, and returns their ADE."""
        rows = self._true_windows
        batch, own = self._examples[rows], (self._left_out_by[rows], torch.arange(len(rows), device=rows.device))
        states, spread = self.network.mirrored_too(batch.features)
        error = states[own] - batch.target
        spreads = torch.where(batch.known, _lengths(error[..., :2] / spread[own]), torch.nan)
        self.network.calibration.copy_(spreads.nanquantile(COVERAGE, dim=0))
        distance = torch.where(batch.known, _corner_distance(error, batch.to_hd[:, None]), torch.nan)
        return (distance.nanmean(0) @ self._knot_shares).item()


def _gather(
    clips: Iterable[MappedClip], options: TrainingOptions, rng: np.random.Generator
) -> tuple[list[Examples], list[str], list[int]]:
    """The examples, each track's scene, and each window's track. Any track with a distant row takes part."""
    rounds, knots_s = PERSPECTIVE_NET_SIZES[options.preset].windows_per_track, knot_times(options.distant_frames)
    examples: list[Examples] = []
    scene_of_track: list[str] = []
    track_of_window: list[int] = []
    long_enough = 0
    for clip in clips:
        for traffic in clip.traffic():
            index = np.flatnonzero([len(track.distant) for track in traffic.tracks])
            examples += examples_of(traffic, index, knots_s, rounds, rng)
            track_of_window += [*range(len(scene_of_track), len(scene_of_track) + len(index))] * rounds
            scene_of_track += [clip.scene] * len(index)
            long_enough += len(traffic.usable(options.observed_frames, options.distant_frames))
    if not long_enough:
        raise NothingToTrain.for_lengths(options)
    return examples, scene_of_track, track_of_window


def _lengths(offsets: Tensor) -> Tensor:
    return (offsets[..., 0].square() + offsets[..., 1].square() + 1e-8).sqrt()


def _corner_distance(error: Tensor, to_hd: Tensor) -> Tensor:
    """Of the top-left corners, from errors in bottom centre and size."""
    return _lengths((error[..., :2] - error[..., 2:] * error.new_tensor([0.5, 1])) * to_hd)


def _augmented(batch: Examples) -> Examples:
    """As seen by another camera: mirrored, stretched and sheared, and now and then without map or neighbours."""
    count, device = len(batch), batch.target.device
    noise, chance = torch.randn(3, count, device=device), torch.rand(3, count, device=device)
    matrix = torch.zeros(count, 2, 2, device=device)
    matrix[:, 0, 0] = (noise[0] * _STRETCH).exp() * torch.where(chance[0] < 0.5, -1, 1)
    matrix[:, 1, 1] = (noise[1] * _STRETCH).exp()
    matrix[:, 1, 0] = noise[2] * _SHEAR
    parts = transformed(batch.features, matrix).parts()
    for source, kept in zip(("map_", "others_"), chance[1:] > _SHARE_WITHOUT, strict=True):
        parts |= {n: part * kept.view(-1, *[1] * (part.ndim - 1)) for n, part in parts.items() if n.startswith(source)}
    return replace(batch, features=Features(**parts), target=transformed_states(batch.target, matrix))
