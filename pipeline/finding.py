"""Finds the recordings under a folder, and gives each its scene and name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from farlane.pipeline.video import Video
from farlane.pipeline.video_pictures import PICTURE_SUFFIXES, numbered_pictures
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.names import visible_entries
from farlane.storage.workspace import DATABASE_NAME

PREVIEW_SUFFIX = ".preview.mp4"
_VIDEO_SUFFIX = re.compile(
    r"\.(h?26[45]|3gp|asf|avi|dav|flv|hevc|ifv|m2?ts|m[24]v|mjpe?g|mkv|mov|mp4|mpe?g|mxf|ogv|ps|ts|vob|webm|wmv)"
)
_NEVER_VIDEO = {*PICTURE_SUFFIXES, ".txt", ".csv", ".xml", ".json", ".ini", ".zip", ".part", ".tmp", ".crdownload"}
LEAST_PICTURES = 5
"""Fewer in a folder are taken for snapshots."""


@dataclass(frozen=True)
class Recording:
    path: Path
    scene: str
    name: str
    file: dict[str, Any] | None = field(default=None, compare=False)
    """The original's path, size and time, where `path` is a download of it."""


def find_recordings(folder: Path, scene: str | None = None) -> list[Recording]:
    """Each folder in `folder` is a scene. Videos that lie in `folder` itself make a scene with its name."""
    folder = folder.expanduser().resolve()
    if scene is not None and not scene.strip():
        raise FarlaneError("A scene's name cannot be empty.")
    by_scene = defaultdict(list)
    for path in videos_under(folder):
        home = path if path.is_dir() else path.parent
        by_scene[scene or (home.relative_to(folder).parts[0] if folder in home.parents else home.name)].append(path)
    return [
        Recording(path, name, clip)
        for name, paths in by_scene.items()
        for path, clip in zip(paths, clip_names(paths), strict=True)
    ]


def videos_under(path: Path) -> list[Path]:
    """A file itself, or the recordings in a folder. Farlane's own previews are not recordings."""
    if not path.exists():
        raise FarlaneError(f"There is no file or folder at {path.absolute()}.")
    found = (
        [video for video in find_videos(path) if not video.name.endswith(PREVIEW_SUFFIX)] if path.is_dir() else [path]
    )
    if not found:
        raise FarlaneError(f"There is no video under {path.absolute()}.")
    return found


def clip_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems collide, as many folders as it takes, and failing that the suffix."""
    parts = [[*path.absolute().parent.parts[1:], path.name if path.is_dir() else path.stem] for path in paths]
    twins = Counter("/".join(own).casefold() for own in parts)
    for own, path in zip(parts, paths, strict=True):
        own[-1] += f"_{path.suffix[1:]}" if twins["/".join(own).casefold()] > 1 else ""
    depths = [1] * len(paths)
    while True:
        names = ["_".join(own[-depth:]) for own, depth in zip(parts, depths, strict=True)]
        uses = Counter(name.casefold() for name in names)
        clashing = [index for index, name in enumerate(names) if uses[name.casefold()] > 1]
        if not any(depths[index] < len(parts[index]) for index in clashing):
            return [f"{name}_{index + 1}" if index in clashing else name for index, name in enumerate(names)]
        for index in clashing:
            depths[index] += 1


def find_videos(folder: Path) -> list[Path]:
    """The recordings under a folder, with all that merely has a video's suffix, so that a summary can name it."""
    return sorted(_walk(folder, set()))


def _walk(folder: Path, seen: set[Path]) -> list[Path]:
    """A workspace among the recordings is passed over: it holds pictures and previews of its own."""
    if folder.resolve() in seen or (seen and (folder / DATABASE_NAME).exists()):
        return []
    seen.add(folder.resolve())
    entries = visible_entries(folder)
    files = [path for path in entries if not path.is_dir() and _is_video(path)]
    if not files and len(pictures := numbered_pictures(folder)) >= LEAST_PICTURES:
        files, entries = [folder], [path for path in entries if path != pictures[0].parent]
    return files + [video for path in entries if path.is_dir() for video in _walk(path, seen)]


def _is_video(path: Path) -> bool:
    if _VIDEO_SUFFIX.fullmatch(path.suffix.lower()):
        return path.is_file() or not path.exists()
    if path.suffix.lower() in _NEVER_VIDEO or not path.is_file():
        return False
    try:
        Video(path)
    except FarlaneError:
        return False
    return True
