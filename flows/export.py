"""`export-release`, and its hand-off to training."""

from typing import get_args

from farlane.flows.models import default_folder, run_name
from farlane.flows.running import (
    Location,
    farlane_flow,
    full_location,
    full_path,
    open_workspace,
    progress,
    say,
    server,
    show_table,
)
from farlane.model.options import ModelName, PresetName
from farlane.storage.settings import FOR_MORE_USABLE
from farlane.storage.store import is_url


@farlane_flow
def export_release(
    out: Location | None = None,
    train: bool = True,
    preset: PresetName = "auto",
    split: str | None = None,
    resplit: bool = False,
) -> str:
    """Writes a release of the verified tracks, and hands it off to `train-model`, once for each model.

    Args:
        out: A folder or an s3:// URL. By default, under `releases` in the workspace's store.
        train: Whether to hand off.
        preset: The size of the trainings. `auto` suits the worker's device.
        split: A file that names the split of some or all scenes.
        resplit: Draws the scenes' splits anew.
    """
    from farlane.pipeline.exchange import export

    workspace = open_workspace()
    given = full_path(split) if split else None
    exported = export.export_release(
        workspace, out and full_location(out), split=given, resplit=resplit, progress=progress
    )
    show_table("release", exported.by_split, "The release, by split")
    show_table("left-out", [{"left out": sentence} for sentence in exported.left_out], "What was left out, and why")
    for sentence in (*exported.left_out, *exported.notes):
        say(sentence)
    summary = f"The release of {exported.tracks} tracks is at {exported.location}"
    if not train:
        return summary
    if not exported.usable_tracks:
        settings = workspace.settings
        return (
            f"{summary}\nNothing is trained: no verified track of a training scene has {settings.observed_frames} "
            f"observed and {settings.distant_frames} distant frames. {FOR_MORE_USABLE}"
        )
    release = exported.location
    if workspace.store.remote and not is_url(release):
        # The GPU worker may be another machine.
        release = export.export_release(workspace).location
    models = sorted(get_args(ModelName), key=lambda model: model != "perspective-net")  # The quicker one first.
    trainings = [_hand_off(release, exported.content_hash, model, preset) for model in models]
    show_table("hand-off", trainings, "Trainings")
    return summary


def _hand_off(release: str, content_hash: str, model: ModelName, preset: PresetName) -> dict[str, str]:
    name = run_name(model, preset, seed=0)
    out = default_folder(release, content_hash, "runs", name)
    parameters = {"release": release, "model": model, "preset": preset, "out": out}
    run = server().start("train-model", f"{content_hash}-{name}", **parameters)
    if run.state in ("FAILED", "CRASHED", "CANCELLED"):
        server().request("PATCH", f"/flow_runs/{run.id}", {"parameters": parameters})
        server().set_state(run.id, "SCHEDULED", "Handed off again, to go on from its checkpoint.")
        run = server().read(run.id)
    verb = "was trained on this release already by" if run.state == "COMPLETED" else "is handed off to"
    say(f"{model} {verb} the run {run.name}, in {run.parameters['out']}")
    return {"model": model, "run": run.id, "out": run.parameters["out"]}
