"""`farlane doctor`: tries each part that Farlane depends on, and names the fix for one that fails."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Literal
from uuid import uuid4

import sqlalchemy as sa

from farlane.flows.control import POOLS, PrefectDown, find_prefect
from farlane.storage.clips import list_clips
from farlane.storage.database import describe
from farlane.storage.errors import FarlaneError
from farlane.storage.tables import clips
from farlane.storage.tracks import missing_files
from farlane.storage.wording import counted, explained, some_of
from farlane.storage.workspace import NoWorkspace, Workspace

LIBRARIES = {"av": "av", "cv2": "opencv-python", "openvino": "openvino", "shapely": "shapely", "torch": "torch"}
LOW_DISK_BYTES = 2**30


@dataclass(frozen=True)
class Finding:
    part: str
    verdict: Literal["ok", "note", "FAIL"]
    text: str


def examine(folder: Path) -> Iterator[Finding]:
    libraries = _try("libraries", _libraries)
    yield libraries
    if libraries.verdict == "ok":
        yield _try("device", _device)
        yield _try("weights", _weights)
    database = _try("database", lambda: _database(Workspace(folder)))
    yield database
    if database.verdict == "ok":
        workspace = Workspace(folder)
        store = _try("store", lambda: _store(workspace))
        yield store
        if store.verdict == "ok":
            yield _try("recordings", lambda: _recordings(workspace))
        yield _try("workers", lambda: _workers(workspace))


def _try(part: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(part, "ok", check())
    except (NoWorkspace, PrefectDown) as not_yet:
        return Finding(part, "note", str(not_yet))
    except (FarlaneError, OSError) as error:
        return Finding(part, "FAIL", explained(error))


def _libraries() -> str:
    for module, package in LIBRARIES.items():
        try:
            import_module(module)
        except (ImportError, OSError) as error:
            system = "libGL" in str(error) or "libg" in str(error)
            fix = "sudo apt-get install libgl1 libglib2.0-0" if system else f"pip install --force-reinstall {package}"
            raise FarlaneError(f"{package} does not load ({error}). Run: {fix}") from None
    return ", ".join(f"{name} {version(name)}" for name in (*LIBRARIES.values(), "ultralytics", "prefect"))


def _device() -> str:
    import openvino
    import torch

    if torch.cuda.is_available():
        return f"CUDA on {torch.cuda.get_device_name()}"
    if Path("/dev/nvidia0").exists():
        raise FarlaneError(
            f"There is an NVIDIA GPU, but PyTorch {torch.__version__} cannot use it. "
            "Update the driver, or install the build of PyTorch for the CUDA version that nvidia-smi shows."
        )
    return f"No GPU. Detection and training use {openvino.Core().get_property('CPU', 'FULL_DEVICE_NAME').strip()}."


def _weights() -> str:
    from farlane.pipeline.tracking.weights import find_weights

    return str(find_weights(None, download=False))


def _database(workspace: Workspace) -> str:
    with workspace.writing() as db:
        count = db.execute(sa.select(sa.func.count()).select_from(clips)).scalar_one()
    return f"{describe(workspace.engine)}, {counted(count, 'clip')}"


def probe_store(workspace: Workspace) -> None:
    key = f"doctor-{uuid4().hex}"
    workspace.store.write_bytes(key, b"probe")
    workspace.store.read_bytes(key)
    workspace.store.delete(key)


def _store(workspace: Workspace) -> str:
    probe_store(workspace)
    store = workspace.store
    with workspace.reading() as db:
        if missing := missing_files(db, store):
            raise FarlaneError(
                f"{store.url('')} lacks tracks that the database names: {some_of(missing, 3)}. Copy them there from a "
                "backup, or from the workspace's folder on the machine that ingested them."
            )
    free_bytes = shutil.disk_usage(workspace.folder).free
    if free_bytes < LOW_DISK_BYTES:
        raise FarlaneError(f"The disk of {workspace.folder} has only {free_bytes / 2**20:.0f} MB free. Make room.")
    return f"{store.url('')} can be written. The workspace's disk has {free_bytes / 2**30:.0f} GB free."


def _recordings(workspace: Workspace) -> str:
    with workspace.reading() as db:
        places = [workspace.locate(clip.recording) for clip in list_clips(db) if clip.recording]
    if missing := [home.url(key) for home, key in places if not home.exists(key)]:
        raise FarlaneError(f"{len(missing)} are missing, such as {missing[0]}. If they moved, ingest their new folder.")
    return f"All {len(places)} are in place."


def _workers(workspace: Workspace) -> str:
    prefect = find_prefect(workspace)
    online = {pool: prefect.workers(pool) for pool in POOLS}
    for pool, names in online.items():
        if not names:
            raise FarlaneError(f"The {pool} pool has no worker. Start one with `farlane worker --pool {pool}`.")
    return f"{prefect.page_url}: " + "; ".join(f"{pool}: {', '.join(names)}" for pool, names in online.items())
