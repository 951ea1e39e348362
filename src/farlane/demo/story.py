"""Generated video, then ingest, review, release, training and scores, through the real deployments."""

import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from farlane.annotation_tools.access import Address
from farlane.annotation_tools.client import ReviewClient
from farlane.annotation_tools.server import serving
from farlane.demo.annotator import review_clip
from farlane.demo.simulator import Scenario, Simulation
from farlane.flows.control import Prefect, Run, start_export
from farlane.flows.services import Plan, running_services
from farlane.pipeline.tracking.weights import find_weights
from farlane.storage.errors import FarlaneError
from farlane.storage.workspace import Workspace

LEFT_TO_REVIEW = "evening"
"""The scripted annotator leaves the clips of this name to you."""
CLIPS = {
    ("bend-east", "morning"): Scenario("curved", view=1, seed=1, frames=1000),
    ("bend-west", "morning"): Scenario("curved", view=2, seed=2, frames=1000),
    ("junction", "morning"): Scenario("ramp", view=3, seed=3, frames=1000),
    ("junction", LEFT_TO_REVIEW): Scenario("ramp", view=3, seed=6, frames=500),
    ("straight-north", "morning"): Scenario("straight", view=4, seed=4, frames=1000),
    ("straight-south", "morning"): Scenario("straight", view=5, seed=5, frames=1000),
}


class Demo:
    """Run again in the same folder, it does only what is unfinished, and keeps what you have reviewed."""

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._videos, self._say = folder.absolute() / "videos", say
        self.workspace = Workspace(folder / "workspace", create=True, embedded=True)
        self._started = time.monotonic()

    def run(self, clips: Mapping[tuple[str, str], Scenario] = CLIPS, preset: str = "auto") -> list[dict[str, Any]]:
        """Returns the scores."""
        detector = self._choose_detector()
        self._step(f"Rendering {len(clips)} clips of simulated traffic, and starting Prefect")
        simulations = {name: Simulation(scenario) for name, scenario in clips.items()}
        with ThreadPoolExecutor(2) as pool:
            rendered = pool.map(self._render, simulations, simulations.values())
            with running_services(self.workspace, Plan(port=0)) as services:
                list(rendered)
                prefect = services.prefect
                self._step(f"ingest-videos, which you can watch at {prefect.page_url}")
                self._finish(prefect, prefect.start("ingest-videos", folder=str(self._videos), detector=detector))
                self._step("A scripted annotator reviews the tracklets and approves the maps")
                self._review(simulations)
                return self._train_and_score(prefect, preset)

    def _choose_detector(self) -> str:
        try:
            find_weights(None)
        except FarlaneError as error:
            self._say(f"{error}\nThe demo goes on with the background-motion detector (--detector motion).")
            return "motion"
        return "yolo"

    def _render(self, name: tuple[str, str], simulation: Simulation) -> None:
        path = self._videos / name[0] / f"{name[1]}.mp4"
        if not path.exists():
            simulation.write_video(path)

    def _review(self, simulations: Mapping[tuple[str, str], Simulation]) -> None:
        decisions: Counter[str] = Counter()
        with (
            serving(self.workspace, Address(port=0), partial(start_export, self.workspace)) as url,
            ReviewClient(url, name="scripted-annotator") as client,
        ):
            for scene in client.scenes():
                for clip in scene["clips"]:
                    simulation = simulations.get((scene["name"], clip["name"]))
                    if simulation and clip["name"] != LEFT_TO_REVIEW:
                        decisions += review_clip(client, clip["id"], simulation.truth)
                if scene["map"] == "draft":
                    client.approve_map(scene["id"])
        self._say(f"{decisions['accepted']} accepted, {decisions['rejected']} rejected.")

    def _train_and_score(self, prefect: Prefect, preset: str) -> list[dict[str, Any]]:
        self._step("export-release, which hands off to train-model")
        export = self._finish(prefect, prefect.start("export-release", preset=preset))
        handed_off = prefect.table(export, "hand-off")
        if not handed_off:
            raise FarlaneError("The demo has nothing to train on.")
        for row in handed_off:
            self._step(f"train-model: {row['model']}")
            training = self._finish(prefect, prefect.read(row["run"]))
        self._step("evaluate-models")
        evaluation = self._finish(prefect, prefect.start("evaluate-models", release=training.parameters["release"]))
        return prefect.table(evaluation, "scores")

    def _finish(self, prefect: Prefect, run: Run) -> Run:
        run = prefect.wait(run)
        if run.state != "COMPLETED":
            raise FarlaneError(f"The run {run.name} ended as {run.state.lower()}: {run.message}")
        self._say(run.message)
        return run

    def _step(self, text: str) -> None:
        self._say(f"\n[{time.monotonic() - self._started:3.0f} s] {text}")

    @property
    def review_command(self) -> str:
        return shlex.join([str(Path(sys.executable).with_name("farlane")), "review", "-w", str(self.workspace.folder)])
