"""What the training loop asks of a model, and the checkpoint that lets it go on after a kill."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from farlane.model.options import TrainingOptions
from farlane.model.runs import History, RunRecord
from farlane.storage.files import appearing_whole

Weights = dict[str, Tensor]


class Learner(Protocol):
    """Schedules are functions of the history, and each epoch is seeded afresh, so a checkpoint needs neither."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def optimiser(self) -> torch.optim.Optimizer: ...

    epochs: int
    tracks: int
    windows: int
    scenes: list[str]
    validation_scenes: list[str]
    notes: list[str]

    def run_epoch(self, history: History) -> dict[str, float]: ...

    def is_best(self, history: History) -> bool:
        """Whether the weights after the last epoch are the ones to keep so far."""

    def should_stop(self, history: History) -> bool: ...


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU that has it. Its range is float32's, so the loss needs no scaling."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)


@contextmanager
def threads_for(options: TrainingOptions) -> Iterator[None]:
    """One, but for the paper's large network. The others gain little from more, and crawl if a core is busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if (options.model, options.preset) == ("map-rstnet", "paper") else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def one_cycle(done: float, warm_up: float) -> float:
    """The share of the learning rate to use: a straight rise, then half a cosine. Both are shares of all steps."""
    return min(done / warm_up, 1) * (1 + math.cos(math.pi * done)) / 2


def copy_weights(network: nn.Module) -> Weights:
    return {name: value.detach().to("cpu", copy=True) for name, value in network.state_dict().items()}


def save_tensors(path: Path, tensors: Weights, metadata: dict[str, str] | None = None) -> None:
    with appearing_whole(path) as partial:
        save_file(tensors, partial, metadata)


def save_checkpoint(path: Path, learner: Learner, best: Weights, record: RunRecord) -> None:
    parts = {"now": copy_weights(learner.network), "best": best} | learner.optimiser.state_dict()["state"]
    tensors = {f"{part}/{name}": value.cpu() for part, values in parts.items() for name, value in values.items()}
    save_tensors(path, tensors, {"record": record.model_dump_json()})


def checkpoint_record(path: Path) -> RunRecord:
    with safe_open(path, "pt") as file:
        return RunRecord.model_validate_json(file.metadata()["record"])


def restore_checkpoint(path: Path, learner: Learner) -> Weights:
    """Returns the best weights so far."""
    parts: dict[str, Weights] = {}
    for key, value in load_file(path).items():
        part, name = key.split("/", 1)
        parts.setdefault(part, {})[name] = value
    learner.network.load_state_dict(parts.pop("now"))
    best = parts.pop("best")
    moments = {int(number): values for number, values in parts.items()}
    learner.optimiser.load_state_dict(learner.optimiser.state_dict() | {"state": moments})
    return best
