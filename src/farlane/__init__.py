"""Verified long-range vehicle trajectories from fixed highway cameras. Public names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Boxes": "storage.boxes",
    "FarlaneError": "storage.errors",
    "Label": "storage.boxes",
    "Origin": "storage.boxes",
    "SceneMap": "storage.scene_map",
    "Workspace": "storage.workspace",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'farlane' has no attribute {name!r}")
    return getattr(import_module(f"farlane.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
