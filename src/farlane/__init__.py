"""Verified long-range vehicle trajectories from fixed highway cameras. Public names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Boxes": "storage.boxes",
    "FarlaneError": "storage.errors",
    "Label": "storage.boxes",
    "Origin": "storage.boxes",
    "Reconstructor": "model.reconstruction",
    "Release": "storage.release",
    "Road": "model.road",
    "SceneMap": "storage.scene_map",
    "TrackingOptions": "pipeline.tracking.options",
    "WindowDataset": "model.dataset",
    "Workspace": "storage.workspace",
    "export_release": "pipeline.exchange.export",
    "import_labels": "pipeline.exchange.importing",
    "ingest_folder": "pipeline.ingest",
    "open_release": "storage.release",
    "track": "pipeline.track_videos",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'farlane' has no attribute {name!r}")
    return getattr(import_module(f"farlane.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
