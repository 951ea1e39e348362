"""The report's tables, each a list of rows that share their keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from farlane.model.evaluation.cases import Cases
from farlane.model.evaluation.categories import CATEGORIES, categorise
from farlane.model.evaluation.plausibility import FAULTS, Ground
from farlane.model.evaluation.scores import Outcome, metrics, paired_interval, whole_seconds
from farlane.model.prediction import PERSPECTIVE_FIT
from farlane.storage.boxes import ORIGIN_NAMES, Floats

Table = list[dict[str, Any]]


@dataclass(frozen=True)
class Scored:
    """All methods on the same N tracks."""

    all_cases: Sequence[Cases]
    outcomes: Mapping[str, Outcome]

    @cached_property
    def scene(self) -> np.ndarray:
        return np.concatenate([[cases.clip.scene] * len(cases) for cases in self.all_cases])

    @cached_property
    def track_ade(self) -> dict[str, Floats]:
        """(S, N) for each method."""
        return {name: outcome.error_hd.mean(2) for name, outcome in self.outcomes.items()}

    def scores(self, native: bool = False) -> Table:
        """Means over seeds."""
        return [
            {"method": name} | {key: float(values.mean()) for key, values in metrics(error).items()}
            for name, outcome in self.outcomes.items()
            for error in [outcome.error_native if native else outcome.error_hd]
        ]

    def seeds(self) -> Table:
        """For the methods that were run with several."""
        return [
            {"method": name, "seeds": len(ade), "ADE of each": ade.mean(1).tolist()}
            | {f"s.d. of {key}": float(values.std(ddof=1)) for key, values in _headline(self.outcomes[name]).items()}
            for name, ade in self.track_ade.items()
            if len(ade) > 1
        ]

    def comparisons(self, contenders: Sequence[str]) -> Table:
        """Each contender against the perspective fit, and against the best of them."""
        best = min(contenders, key=lambda name: self.track_ade[name].mean(), default=PERSPECTIVE_FIT)
        pairs = [(name, other) for other in (PERSPECTIVE_FIT, best) for name in contenders if name != other]
        rows = []
        for name, other in pairs:
            mean, half = paired_interval(self.track_ade[name], self.track_ade[other], self.scene)
            interval: dict[str, Any] = {"from": None, "to": None, "verdict": "one scene cannot tell"}
            if half is not None:
                verdict = "within noise" if abs(mean) <= half else "better" if mean < 0 else "worse"
                interval = {"from": mean - half, "to": mean + half, "verdict": verdict}
            rows.append({"method": name, "against": other, "ADE difference": mean} | interval)
        return rows

    def by_scene(self) -> Table:
        return self._ade_by("scene", {str(scene): self.scene == scene for scene in np.unique(self.scene)})

    def by_direction(self) -> Table:
        direction = np.concatenate([cases.direction for cases in self.all_cases])
        return self._ade_by("direction", {"receding": direction > 0, "approaching": direction < 0})

    def by_category(self) -> Table:
        found = [categorise(cases) for cases in self.all_cases]
        return self._ade_by("category", {name: np.concatenate([each[name] for each in found]) for name in CATEGORIES})

    def by_origin(self) -> Table:
        origin = np.concatenate([cases.by_track(cases.reference.origin) for cases in self.all_cases])
        return [
            {"origin": ORIGIN_NAMES[value], "rows": int(count)}
            | {name: float(outcome.error_hd[:, origin == value].mean()) for name, outcome in self.outcomes.items()}
            for value, count in zip(*np.unique(origin, return_counts=True), strict=True)
        ]

    def _ade_by(self, heading: str, masks: Mapping[str, np.ndarray]) -> Table:
        return [
            {heading: group, "tracks": int(mask.sum())}
            | {name: float(ade[:, mask].mean()) for name, ade in self.track_ade.items()}
            for group, mask in masks.items()
            if mask.any()
        ]

    def plausibility(self) -> Table:
        """In per cent of the tracks."""
        grounds, ends = [Ground(cases) for cases in self.all_cases], np.cumsum([len(c) for c in self.all_cases])
        paths = {"The reference itself": np.concatenate([cases.ltwh for cases in self.all_cases])[None]}
        rows = []
        for name, seeds in (paths | {name: outcome.ltwh for name, outcome in self.outcomes.items()}).items():
            parts = [pair for ltwh in seeds for pair in zip(grounds, np.split(ltwh, ends[:-1]), strict=True)]
            found = [ground.faults(ltwh) for ground, ltwh in parts]
            flags = {fault: np.concatenate([each[fault] for each in found]) for fault in FAULTS}
            rows.append({"method": name} | {fault: _per_cent(each[~np.isnan(each)]) for fault, each in flags.items()})
        return rows

    def calibration(self) -> Table:
        rows = []
        for name, outcome in self.outcomes.items():
            if (covered := outcome.covered) is not None and outcome.radius_px is not None:
                parts: dict[str, Any] = {"all": np.s_[:]}
                parts |= {f"at {s} s": np.s_[:, :, row] for s, row in whole_seconds(covered.shape[2]).items()}
                parts |= {f"in {scene}": np.s_[:, self.scene == scene] for scene in np.unique(self.scene)}
                for part, where in parts.items():
                    x, y = np.median(outcome.radius_px[where].reshape(-1, 2), 0).tolist()
                    shares = {"covered, %": _per_cent(covered[where]), "half width": x, "half height": y}
                    rows.append({"method": name, "rows": part} | shares)
        return rows

    def horizon(self) -> dict[str, list[float]]:
        """The mean error at each frame."""
        return {name: outcome.error_hd.mean((0, 1)).tolist() for name, outcome in self.outcomes.items()}


def _headline(outcome: Outcome) -> dict[str, Floats]:
    found = metrics(outcome.error_hd)
    return {key: found[key] for key in ("ADE", "FDE", list(found)[-1])}


def _per_cent(flags: np.ndarray) -> float | None:
    return float(100 * flags.mean()) if flags.size else None
