"""ADE, FDE and RMSE (equations 16 to 19), and whether a difference between two methods is more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from farlane.model.evaluation.cases import Cases
from farlane.model.evaluation.methods import Method
from farlane.storage.boxes import Floats, feet
from farlane.storage.settings import MODEL_FPS

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Outcome:
    """One method over S seeds, on N tracks of T rows. Errors are those of the top-left corner."""

    ltwh: Floats
    """(S, N, T, 4)."""
    error_hd: Floats
    """(S, N, T), in pixels of 1920×1080."""
    error_native: Floats
    covered: np.ndarray | None
    """(S, N, T): whether the true bottom centre lies in the method's region."""
    radius_px: Floats | None
    """(S, N, T, 2)."""


def outcome_of(method: Method, all_cases: Sequence[Cases]) -> Outcome:
    by_seed = list(zip(*(method.predictions(cases) for cases in all_cases), strict=True))
    ltwh = np.array([np.concatenate([part.ltwh for part in parts]) for parts in by_seed])
    reference = np.concatenate([cases.ltwh for cases in all_cases])
    to_hd = np.concatenate([np.tile(cases.traffic.to_hd, (len(cases), 1, 1)) for cases in all_cases])
    offsets, covered, radius_px = (ltwh - reference)[..., :2], None, None
    if radii := [part.radius_px for parts in by_seed for part in parts if part.radius_px is not None]:
        radius_px = np.concatenate(radii).reshape(offsets.shape)
        covered = _lengths((feet(ltwh) - feet(reference)) / radius_px) <= 1
    return Outcome(ltwh, _lengths(offsets * to_hd), _lengths(offsets), covered, radius_px)


def _lengths(offsets: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", offsets, offsets))


def whole_seconds(frames: int) -> dict[int, int]:
    """The row at each whole second within so many frames."""
    return {second: int(second * MODEL_FPS) - 1 for second in range(1, int(frames / MODEL_FPS) + 1)}


def metrics(error: Floats) -> dict[str, Floats]:
    """(S,) each, from errors (S, N, T)."""
    rmse = np.sqrt(np.square(error).mean(1))
    at_seconds = {f"RMSE@{second}s": rmse[:, row] for second, row in whole_seconds(error.shape[2]).items()}
    return {"ADE": error.mean((1, 2)), "FDE": error[..., -1].mean(1)} | at_seconds


def paired_interval(first: Floats, second: Floats, scene: np.ndarray) -> tuple[float, float | None]:
    """The mean of `first - second`, from each track's error (S, N), and the half width of its interval.

    Tracks of one scene err together, so the standard error is taken over scenes, with Student's t for their number:
    a bootstrap over four scenes would be far too sure. The variance over seeds is added. One scene gives no interval.
    """
    difference = first.mean(0) - second.mean(0)
    _, number = np.unique(scene, return_inverse=True)
    sums = np.bincount(number, difference - difference.mean())
    if len(sums) < 2:
        return float(difference.mean()), None
    variance = np.square(sums).sum() / len(difference) ** 2 * len(sums) / (len(sums) - 1)
    variance += sum(each.mean(1).var(ddof=1) / len(each) for each in (first, second) if len(each) > 1)
    return float(difference.mean()), float(stdtrit(len(sums) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance))
