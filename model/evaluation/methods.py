"""What is scored: the baselines, trained runs grouped over their seeds, and other people's predictions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from farlane.model.evaluation.cases import Cases
from farlane.model.options import TrainingOptions
from farlane.model.prediction import Prediction, Predictor, baselines
from farlane.model.runs import RunRecord, is_run, read_run
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.mot import read_mot
from farlane.storage.formats.names import file_name
from farlane.storage.release import Release
from farlane.storage.store import local_copy

_MODEL_NAMES = {"map-rstnet": "Map-RSTNet", "perspective-net": "PerspectiveNet"}


@dataclass
class Method:
    name: str
    predictors: list[Predictor] = field(default_factory=list)
    """One for each seed. Empty if the predictions come from files."""
    folder: Path | None = None
    records: list[RunRecord] = field(default_factory=list)
    needs_map: bool = False

    @property
    def is_baseline(self) -> bool:
        return not (self.records or self.folder)

    def predictions(self, cases: Cases) -> list[Prediction]:
        """For each seed, at the reference's own rows."""
        if self.folder:
            return [_read_predictions(self.folder, cases)]
        return [predictor(cases.traffic, cases.index).at(cases.outward_s) for predictor in self.predictors]


def gather_methods(release: Release, scenes: Collection[str], sources: Sequence[Path | str]) -> list[Method]:
    plain = baselines(release.observed_frames, release.distant_frames)
    groups: dict[object, Method] = {name: Method(name, [predictor]) for name, predictor in plain.items()}
    for source in dict.fromkeys(local_copy(source).resolve() for source in sources):
        if not source.is_dir():
            raise FarlaneError(f"{source} is not a folder. Name a run, or predictions as <scene>/<clip>.txt.")
        if not is_run(source):
            groups[source] = Method(source.name, folder=source)
            continue
        from farlane.model.reconstruction import Reconstructor  # Loads PyTorch, which scoring files does not need.

        record = read_run(source)
        _refuse_if_seen(source, record, release, scenes)
        model, key = Reconstructor(source), (record.options.with_changes(seed=0), record.release_hash, *record.scenes)
        method = groups.setdefault(key, Method(_name_of(record.options), needs_map=model.needs_map))
        # The same seed again is the same run. Counted twice, it would shrink the spread over seeds.
        if all(other.options.seed != record.options.seed for other in method.records):
            method.predictors.append(model.predict)
            method.records.append(record)
    methods = list(groups.values())
    for number, method in reversed(list(enumerate(methods))):
        if namesakes := sum(other.name == method.name for other in methods[:number]):
            method.name += f" ({namesakes + 1})"
    return methods


def _refuse_if_seen(run: Path, record: RunRecord, release: Release, scenes: Collection[str]) -> None:
    seen = {
        clip.scene
        for clip in release.clips
        if clip.scene in scenes and (clip.scene in record.scenes or clip.fingerprint in record.recordings)
    }
    if seen:
        raise FarlaneError(
            f"{run} was trained on {', '.join(sorted(seen))}, so its score there would flatter it. "
            "Score it on a split whose scenes it has not seen."
        )


def _name_of(options: TrainingOptions) -> str:
    changed = options.model_dump(exclude_defaults=True, exclude={"model", "preset", "seed"})
    details = [f"no {name}" if value is False else f"{name} {value:g}" for name, value in changed.items()]
    return ", ".join([f"{_MODEL_NAMES[options.model]} {options.preset}", *details]).replace("_", " ")


def _read_predictions(folder: Path, cases: Cases) -> Prediction:
    """A missing row is an error, never a skip: a method could otherwise leave out what it finds hard."""
    path = folder / file_name(cases.clip.scene) / f"{file_name(cases.clip.name)}.txt"
    if not path.is_file():
        raise FarlaneError(f"{folder} is not a run, and as predictions it lacks {path.relative_to(folder)}.")
    boxes, reference = read_mot(path).boxes, cases.reference
    have, wanted = ((each.track_id.astype(np.int64) << 32) + each.frame for each in (boxes, reference))
    for row in np.flatnonzero(~np.isin(wanted, have))[:1]:
        raise FarlaneError(f"{path} has no box for id {reference.track_id[row]} in frame {reference.frame[row] + 1}.")
    return Prediction(cases.by_track(boxes.ltwh[np.searchsorted(have, wanted)]))
