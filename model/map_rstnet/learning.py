"""Trains Map-RSTNet: by the authors' schedule in the preset `paper`, and in one short cycle otherwise."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farlane.model.clips import MappedClip
from farlane.model.learner import mixed_precision, one_cycle
from farlane.model.map_rstnet.network import MapRstnet
from farlane.model.map_rstnet.predictor import predict
from farlane.model.map_rstnet.states import POSITION, road_for
from farlane.model.map_rstnet.windows import MOST_FAILED_MATCHES, prepare_windows
from farlane.model.options import NothingToTrain, TrainingOptions
from farlane.model.runs import History

BATCH = 128
_WEIGHT_DECAY, _GRADIENT_LIMIT, _WARM_UP_SHARE = 5e-4, 1.0, 0.05
_FIRST_FORCING, _FORCING_SHARE = 0.5, 0.5
"""Teacher forcing falls to 0 over this share of the epochs: 50 of the paper's 100."""
_FLAT_EPOCHS_TO_HALVE, _FLAT_EPOCHS_TO_STOP, _LEAST_RATE = 5, 8, 5e-6
_CHOSEN_BY = "val_final_rmse"


class MapRstnetLearner:
    def __init__(
        self,
        clips: Iterable[MappedClip],
        validation: Iterable[MappedClip],
        options: TrainingOptions,
        device: torch.device,
    ) -> None:
        windows = prepare_windows(clips, options, device)
        if windows is None:
            needs = " Map-RSTNet also needs an approved map that they lie on; PerspectiveNet does not."
            raise NothingToTrain(f"{NothingToTrain.for_lengths(options)}{needs}")
        self._windows, self._options, self._device = windows, options, device
        self.tracks, self.windows, self.scenes = windows.tracks, len(windows.states), windows.scenes
        self._validation = [
            (clip.scene, traffic, index)
            for clip in validation
            for traffic in clip.traffic()
            if road_for(traffic, options)
            and len(index := traffic.usable(options.observed_frames, options.distant_frames))
        ]
        # A short cycle keeps its last epoch: the best of its noisy ones would be luck on the validation scenes.
        self._by_validation = options.preset == "paper"
        self.validation_scenes = sorted({scene for scene, _, _ in self._validation if self._by_validation})
        self.notes = self._notes()
        self.network = MapRstnet(options).to(device)
        self.network.standardise_by(windows.states[:: 1 + self.windows // 10_000])
        self.epochs = options.epochs or self.network.size.epochs
        self.optimiser = torch.optim.Adam(self.network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)

    def _notes(self) -> list[str]:
        windows, notes = self._windows, []
        if windows.unmapped:
            notes.append(f"Left out for want of a map that fits: {', '.join(dict.fromkeys(windows.unmapped))}.")
        if windows.dropped:
            notes.append(f"{windows.dropped:,} windows were left out: over {MOST_FAILED_MATCHES:.0%} lie off the map.")
        if self._by_validation and not self._validation:
            notes.append("There is no usable validation track, so the last epoch was kept.")
        return notes

    def run_epoch(self, history: History) -> dict[str, float]:
        batches = self.network.size.batches or math.ceil(self.windows / BATCH)
        # Shuffles are joined so that every batch is full: a CUDA graph takes one shape only.
        order = torch.cat([torch.randperm(self.windows) for _ in range(math.ceil(batches * BATCH / self.windows))])
        forcing = _FIRST_FORCING * max(0, 1 - len(history) / (_FORCING_SHARE * self.epochs))
        total = torch.zeros((), device=self._device)
        self.network.train()
        for step, rows in enumerate(order[: batches * BATCH].to(self._device).view(batches, BATCH)):
            self.optimiser.param_groups[0]["lr"] = self.learning_rate(history, (step + 0.5) / batches)
            total += self.step(rows, forcing)
        self.network.eval()
        return {"loss": total.item() / batches} | self._validate()

    def step(self, rows: Tensor, forcing: float) -> Tensor:
        arguments = self._arguments(rows, forcing)
        with mixed_precision(self._device):
            positions, residuals = self._forward(*arguments)
        loss = self.network.loss(positions, residuals, arguments[0][:, -1, POSITION], arguments[4])
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_LIMIT, foreach=True)
        self.optimiser.step()
        return loss.detach()

    def _arguments(self, rows: Tensor, forcing: float) -> tuple[Tensor, ...]:
        windows = self._windows
        forced = torch.rand(len(rows), self.network.steps, 1, device=self._device) < forcing
        zone, direction = windows.zone[rows], windows.direction[rows]
        return windows.states[rows], windows.table, zone, direction, windows.reference[rows], forced

    @cached_property
    def _forward(self) -> Any:
        """On CUDA the decoding loop's thousands of small kernels are recorded once, and then launched as one graph."""
        if self._device.type != "cuda":
            return self.network
        with torch.random.fork_rng():
            sample = self._arguments(torch.arange(BATCH, device=self._device) % self.windows, _FIRST_FORCING)
            return torch.cuda.make_graphed_callables(self.network, sample)

    def learning_rate(self, history: History, share_of_epoch: float) -> float:
        rate = self.network.size.learning_rate
        if not self._by_validation:
            return rate * one_cycle((len(history) + share_of_epoch) / self.epochs, _WARM_UP_SHARE)
        flat = _flat_epochs(history)
        return max(rate / 2 ** np.count_nonzero((flat > 0) & (flat % _FLAT_EPOCHS_TO_HALVE == 0)), _LEAST_RATE)

    def _validate(self) -> dict[str, float]:
        errors = []
        for _, traffic, index in self._validation:
            reference = np.stack([traffic.tracks[i].distant[: self._options.distant_frames] for i in index])
            offsets = (predict(self.network, traffic, index).ltwh - reference)[..., :2] * traffic.to_hd
            errors.append(np.linalg.norm(offsets, axis=-1))
        if not errors:
            return {}
        error = np.concatenate(errors)
        return {"val_ade": float(error.mean()), _CHOSEN_BY: float(np.sqrt(np.square(error[:, -1]).mean()))}

    def is_best(self, history: History) -> bool:
        return not self._by_validation or bool(_flat_epochs(history)[-1] == 0)

    def should_stop(self, history: History) -> bool:
        late = self._by_validation and len(history) >= _FORCING_SHARE * self.epochs
        return late and bool(_flat_epochs(history)[-1] >= _FLAT_EPOCHS_TO_STOP)


def _flat_epochs(history: History) -> np.ndarray:
    """After each epoch, for how many the validation error had not improved. Without validation it always has."""
    errors = np.array([row.get(_CHOSEN_BY, 0.0) for row in history])
    epochs = np.arange(len(errors))
    return epochs - np.maximum.accumulate(epochs * (errors <= np.minimum.accumulate(errors)))
