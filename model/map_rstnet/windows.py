"""Map-RSTNet's training windows, encoded once and kept as tensors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from farlane.model.clips import MappedClip
from farlane.model.map_rstnet.refresh import road_table
from farlane.model.map_rstnet.states import VELOCITY, observed_states, reference_positions, road_for
from farlane.model.options import MAP_RSTNET_SIZES, TrainingOptions
from farlane.model.traffic import in_batches, sample_rows, sliding_windows
from farlane.storage.boxes import Floats

MOST_FAILED_MATCHES = 0.15


@dataclass(frozen=True)
class Windows:
    states: Tensor
    """(N, observed steps, 10)."""
    reference: Tensor
    """(N, distant steps, 2)."""
    zone: Tensor
    """(N,): an index into `table`, which holds the zones of all clips."""
    direction: Tensor
    table: Tensor
    tracks: int
    scenes: list[str]
    unmapped: list[str]
    """The clips that were left out for want of a map."""
    dropped: int
    """Windows with too many failed map matches."""


def strided_states(states: Floats, stride: int) -> Floats:
    """Every so many frames, ending on the last. Velocities become means over the step, as the decoder's are."""
    if stride == 1:
        return states
    rows = np.arange((states.shape[1] - 1) % stride, states.shape[1], stride)
    starts, picked = np.r_[0, rows[:-1] + 1], states[:, rows]
    picked[..., VELOCITY] = np.add.reduceat(states[..., VELOCITY], starts, 1) / (rows + 1 - starts)[:, None]
    return picked


def step_frames(distant_frames: int, stride: int) -> Floats:
    """The frame on which each decoder step ends: evenly spaced, and at most `stride` apart."""
    return np.linspace(0, distant_frames, math.ceil(distant_frames / stride) + 1)[1:]


def prepare_windows(clips: Iterable[MappedClip], options: TrainingOptions, device: torch.device) -> Windows | None:
    """None if there is not one window."""
    size, observed = MAP_RSTNET_SIZES[options.preset], options.observed_frames
    steps = step_frames(options.distant_frames, size.stride)
    columns: list[tuple[Tensor, ...]] = []
    tables, scenes, unmapped, tracks, dropped, zones = [], set(), [], 0, 0, 0
    for clip in clips:
        for traffic in clip.traffic():
            if (road := road_for(traffic, options)) is None:
                unmapped.append(f"{clip.scene}/{clip.name}")
                continue
            windows = sliding_windows(traffic.tracks, observed, options.distant_frames, size.reach_frames)
            used = np.zeros(len(traffic.tracks), bool)
            for batch in in_batches(np.arange(len(windows))):
                ltwh, track = windows.boxes(batch), windows.track[batch]
                direction = np.array([traffic.tracks[i].direction for i in track])
                states, zone, matched = observed_states(road, ltwh[:, :observed], direction)
                future = reference_positions(road, zone, ltwh[:, observed:], direction)
                kept = 1 - np.hstack([matched, future.matched]).mean(1) <= MOST_FAILED_MATCHES
                reference = sample_rows(future.positions, np.arange(len(batch))[:, None], steps[None] - 1)
                floats = (strided_states(states, size.stride), reference, direction)
                columns.append(
                    (*(torch.tensor(each[kept]).float() for each in floats), torch.tensor(zones + zone[kept]))
                )
                used[track[kept]], dropped = True, dropped + int((~kept).sum())
            tables.append(road_table(road))
            zones, tracks = zones + len(tables[-1]), tracks + int(used.sum())
            scenes |= {clip.scene} if used.any() else set()
    if not tracks:
        return None
    all_states, references, directions, all_zones = (
        torch.cat(column).to(device) for column in zip(*columns, strict=True)
    )
    table = torch.cat(tables).to(device)
    return Windows(all_states, references, all_zones, directions, table, tracks, sorted(scenes), unmapped, dropped)
