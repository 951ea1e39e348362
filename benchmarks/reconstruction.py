"""How well the models reconstruct: on LoRFT, and on the shrunk footage. It trains them, so it takes a while.

Finished runs in --work are used again. `test` scores LoRFT's test scenes, which nothing may be tuned on, so it runs
only when named.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import farlane, needs, report, run, scratch
from benchmarks.lorft_inputs import Input
from farlane.model.clips import MappedClip, clips_in, scenes_in
from farlane.model.evaluation.cases import find_cases
from farlane.model.evaluation.conditions import conditions
from farlane.model.evaluation.methods import gather_methods
from farlane.model.evaluation.report import evaluate
from farlane.model.evaluation.scores import outcome_of
from farlane.model.options import TrainingOptions, grid
from farlane.model.prediction import PERSPECTIVE_FIT, baselines
from farlane.model.reconstruction import Reconstructor
from farlane.model.traffic import direction_of
from farlane.model.training import train
from farlane.storage.boxes import Boxes
from farlane.storage.formats.mot import read_mot
from farlane.storage.release import Release, open_release

SEEDS = (0, 1, 2)
FOLDS = 3
COMPACT = TrainingOptions(preset="compact")
FAR_WIDTH_PX, LEAST_SHRUNK_ROWS = 8, 12


def lorft_release(work: Path) -> Release:
    return open_release(Input(work).release)


def trained(work: Path, options: dict[str, TrainingOptions]) -> list[Path]:
    for name, each in options.items():
        train(lorft_release(work), work / name, each)
    return [work / name for name in options]


def perspective_nets(work: Path) -> list[Path]:
    return trained(work, {f"perspective-net-seed{seed}": COMPACT.with_changes(seed=seed) for seed in SEEDS})


def cross_validation(work: Path) -> None:
    """Over the training and validation scenes, sorted by name: fold k holds every third from the k-th."""
    release, found = lorft_release(work), {}
    scenes = sorted(scenes_in(release, "train") + scenes_in(release, "val"))
    for fold in range(FOLDS):
        held, folder = scenes[fold::FOLDS], work / f"fold-{fold}"
        train(release, folder, COMPACT, scenes=[scene for scene in scenes if scene not in held])
        *_, fit, network = gather_methods(release, held, [folder])
        for scene in held:
            cases, _ = find_cases(clips_in(release, [scene]), release.observed_frames, release.distant_frames)
            changed = {"clean": cases} | {name: [*map(change, cases)] for name, (_, change) in conditions(60).items()}
            found[scene] = {name: [outcome_of(m, each) for m in (network, fit)] for name, each in changed.items()}
    tracks = f"{sum(each['clean'][0].error_hd.shape[1] for each in found.values()):,} tracks"
    for name in found[scenes[0]]:
        ours, fits = (np.hstack([each[name][k].error_hd for each in found.values()]).mean() for k in (0, 1))
        report(
            f"PerspectiveNet ADE, cross-validated, {name}", tracks, ours, "px", peer=PERSPECTIVE_FIT, peer_value=fits
        )
    ratios = {
        scene: each["clean"][0].error_hd.mean() / each["clean"][1].error_hd.mean() for scene, each in found.items()
    }
    report("Its ADE over the fit's in the worst scene", max(ratios, key=ratios.get), max(ratios.values()), "")
    covered = np.hstack([each["clean"][0].covered for each in found.values()])
    report("Its 90% region covers", tracks, 100 * covered.mean(), "%")


def ablation(work: Path) -> None:
    variants = grid("ablation", COMPACT, SEEDS)
    variants |= {f"paper-loss-seed{seed}": variants[f"full-seed{seed}"].with_changes(y_weight=1) for seed in SEEDS}
    sources = trained(work, variants) + perspective_nets(work)
    result = evaluate(lorft_release(work), sources, work / "validation", "val")
    for row in result.summary():
        for key in ("ADE", "FDE", "RMSE@5s"):
            report(f"{row['method']}: {key}", f"{result.data['tracks']} validation tracks", row[key], "px")


def shrunk(work: Path) -> None:
    """Other cameras, another country, no map. A reference track is observed until it is under 8 px wide."""
    methods = {"ours": Reconstructor(perspective_nets(work)[0]).predict, "fit": baselines(60, 125)[PERSPECTIVE_FIT]}
    errors: dict[str, list[float]] = {name: [] for name in methods}
    for path in sorted((needs("FARLANE_SHARED") / "footage/shrunk").glob("*.txt")):
        boxes = Boxes.concat(map(_labelled_by_width, read_mot(path).boxes.tracks()))
        for traffic in MappedClip("", path.stem, (352, 288), 25, boxes).traffic():
            index = traffic.usable(LEAST_SHRUNK_ROWS, LEAST_SHRUNK_ROWS)
            blind = replace(traffic, tracks=[replace(track, distant=track.distant[:0]) for track in traffic.tracks])
            for name, predict in methods.items():
                for i, ltwh in zip(index, predict(blind, index).ltwh, strict=True):
                    truth = traffic.tracks[i].distant[: len(ltwh)]
                    errors[name].append(np.linalg.norm((ltwh[: len(truth)] - truth)[:, :2], axis=1).mean())
    ours, fits = (np.mean(errors[name]) for name in methods)
    size = f"{len(errors['ours'])} tracks"
    report("PerspectiveNet ADE on the shrunk footage", size, ours, "native px", peer=PERSPECTIVE_FIT, peer_value=fits)


def _labelled_by_width(track: Boxes) -> Boxes:
    direction = direction_of(track)
    beyond_last_wide_row = np.logical_and.accumulate(track.ltwh[::-direction, 2] < FAR_WIDTH_PX)
    return track.with_columns(label=beyond_last_wide_row[::-direction])


def test(work: Path) -> None:
    """From `farlane reconstruct` on a copy without the answers, by the benchmark's own scorer; then our report."""
    scorer = [sys.executable, needs("FARLANE_SHARED") / "tools/score_reconstruction.py", needs("FARLANE_LORFT")]
    run(*scorer, "--split", "test", "--write-observed", work / "observed")
    full = {name: options for name, options in grid("ablation", COMPACT, SEEDS).items() if name.startswith("full")}
    for name, folders in {"PerspectiveNet": perspective_nets(work), "Map-RSTNet compact": trained(work, full)}.items():
        scores = []
        for folder in folders:
            farlane("reconstruct", work / "observed", "--model", folder, "--out", folder / "test")
            scores.append(json.loads(run(*scorer, folder / "test", "--split", "test").output))
        values = np.array([[each["hd"]["ade"], each["hd"]["fde"], each["hd"]["rmse"][-1]] for each in scores]).T
        for key, seeds, paper in zip(("ADE", "FDE", "RMSE@5s"), values, (12.32, 21.71, 27.47), strict=True):
            size = f"{scores[0]['tracks']} test tracks, seeds {', '.join(map(str, seeds))}"
            report(f"{name}: {key}", size, seeds.mean(), "px", peer="The paper's Map-RSTNet", peer_value=paper)
    evaluate(lorft_release(work), perspective_nets(work) + trained(work, full), work / "test", "test")


def main() -> None:
    parts = {"cross-validation": cross_validation, "ablation": ablation, "shrunk": shrunk, "test": test}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all but test")
    parser.add_argument("--work", type=Path, help="keeps the release, the runs and the reports")
    arguments = parser.parse_args()
    with scratch() as folder:
        for name in arguments.parts or list(parts)[:-1]:
            parts[name](arguments.work or folder)


if __name__ == "__main__":
    main()
