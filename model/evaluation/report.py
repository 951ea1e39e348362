"""Scores methods on one split of a release, and writes the report as HTML and JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from farlane.model.clips import clips_in, scenes_in
from farlane.model.evaluation.cases import Cases, find_cases
from farlane.model.evaluation.conditions import conditions
from farlane.model.evaluation.methods import Method, gather_methods
from farlane.model.evaluation.page import choose_examples, render_page
from farlane.model.evaluation.scores import outcome_of
from farlane.model.evaluation.tables import Scored, Table
from farlane.model.prediction import PERSPECTIVE_FIT
from farlane.storage.errors import FarlaneError
from farlane.storage.progress import Progress, silent
from farlane.storage.release import Release, open_release
from farlane.storage.settings import FOR_MORE_USABLE
from farlane.storage.store import Store

PAGE, DATA = "report.html", "report.json"
UNIT = "pixels of a 1920×1080 picture"


@dataclass(frozen=True)
class Report:
    data: dict[str, Any]
    """What report.json holds."""
    page: str
    """Where report.html is."""

    @property
    def caption(self) -> str:
        return f"{self.data['tracks']:,} {self.data['split']} tracks; top-left corner, in {UNIT}"

    def summary(self) -> Table:
        return self.data["scores"]


def evaluate(
    release: Release | Path | str,
    sources: Sequence[Path | str],
    out: Path | str,
    split: str | None = None,
    progress: Progress = silent,
) -> Report:
    """`sources` are runs, or folders of `<scene>/<clip>.txt`. The split is by default test, or val if there is none."""
    release = open_release(release)
    split = split or ("test" if scenes_in(release, "test") else "val")
    if not (scenes := scenes_in(release, split)):
        raise FarlaneError(f"The release has no {split} scene with verified tracks. Splitting takes three scenes.")
    methods = gather_methods(release, scenes, sources)
    all_cases, left_out = _common_cases(release, scenes, methods)
    if not all_cases:
        reasons = "; ".join(f"{count} with {why}" for why, count in left_out.items())
        raise FarlaneError(f"No {split} track can be scored: {reasons}. {FOR_MORE_USABLE}")
    outcomes = {}
    for number, method in enumerate(methods):
        progress(f"Scoring {method.name}", number, 2 * len(methods))
        outcomes[method.name] = outcome_of(method, all_cases)
    scored, contenders = Scored(all_cases, outcomes), [method.name for method in methods if not method.is_baseline]
    poorer = conditions(release.observed_frames)
    data = {
        "format_version": 1,
        "release": release.location,
        "release_hash": release.content_hash,
        "split": split,
        "tracks": len(scored.scene),
        "left_out": dict(left_out),
        "observed_frames": release.observed_frames,
        "distant_frames": release.distant_frames,
        "unit": UNIT,
        "point": "top-left corner",
        "samples": 1,
        "maps_from_distant_rows": [s for s in scenes if s in release.maps and release.maps[s].from_distant_rows],
        "cautions": _cautions(methods, scenes),
        "scores": scored.scores(),
        "scores_native": scored.scores(native=True),
        "seeds": scored.seeds(),
        "comparisons": scored.comparisons(contenders),
        "by_scene": scored.by_scene(),
        "by_direction": scored.by_direction(),
        "by_category": scored.by_category(),
        "by_origin": scored.by_origin(),
        "plausibility": scored.plausibility(),
        "calibration": scored.calibration(),
        "conditions": {name: description for name, (description, _) in poorer.items()},
        "robustness": _robustness(methods, scored, {n: [*map(f, all_cases)] for n, (_, f) in poorer.items()}, progress),
        "horizon": scored.horizon(),
        "examples": choose_examples(scored, contenders or [PERSPECTIVE_FIT]),
    }
    store = Store(out)
    store.write_bytes(PAGE, render_page(data, scored).encode())
    store.write_bytes(DATA, json.dumps(data, indent=1, allow_nan=False).encode())
    return Report(data, store.url(PAGE))


def _common_cases(release: Release, scenes: list[str], methods: list[Method]) -> tuple[list[Cases], Counter[str]]:
    """Only the tracks that every method can do, so that all are scored on the same ones."""
    all_cases, left_out = find_cases(clips_in(release, scenes), release.observed_frames, release.distant_frames)
    if any(method.needs_map for method in methods):
        left_out["no map that fits, which Map-RSTNet needs"] = sum(len(c) for c in all_cases if c.traffic.road is None)
        all_cases = [cases for cases in all_cases if cases.traffic.road]
    return all_cases, +left_out


def _cautions(methods: list[Method], scenes: list[str]) -> list[str]:
    cautions = []
    for method in methods:
        if method.folder:
            cautions.append(f"{method.name} came as files, so what it was trained on or shown cannot be checked.")
        elif any(scene in scenes for record in method.records for scene in record.validation_scenes):
            cautions.append(f"{method.name} had its best epoch chosen on these scenes, which flatters it a little.")
        if len(method.records) == 1:
            cautions.append(f"{method.name} has one seed, so its spread over seeds is unknown.")
    return cautions


def _robustness(methods: list[Method], scored: Scored, changed: dict[str, list[Cases]], progress: Progress) -> Table:
    """ADE under each condition; None where the method cannot work under it. Files cannot be run again."""
    rows = []
    for number, method in enumerate(methods):
        progress(f"Disturbing {method.name}", len(methods) + number, 2 * len(methods))
        if method.predictors:
            found = {name: outcome_of(method, all_cases).error_hd.mean() for name, all_cases in changed.items()}
            clean = {"method": method.name, "clean": float(scored.track_ade[method.name].mean())}
            rows.append(clean | {name: None if np.isnan(ade) else float(ade) for name, ade in found.items()})
    return rows
