"""A release: an immutable folder of verified tracks, maps and splits, which plain pandas opens too."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, Field, RootModel

from farlane.storage import boxes as box_columns
from farlane.storage.boxes import Boxes
from farlane.storage.errors import FarlaneError
from farlane.storage.files import hash_file
from farlane.storage.formats.documents import faults_in, read_json
from farlane.storage.formats.names import file_name, name_of_file
from farlane.storage.formats.splits import SPLITS as SPLIT_NAMES
from farlane.storage.formats.splits import scenes_by_split
from farlane.storage.scene_map import MapFit, SceneMap
from farlane.storage.store import is_url, local_copy

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
MANIFEST, BOXES, TRACKS, CLIPS = "manifest.json", "boxes.parquet", "tracks.parquet", "clips.parquet"
SPLITS, MAPS = "splits.json", "maps"
_NAMES = ("scene", "clip", "split")
_JSON_COLUMNS = ("fits", "provenance")
BOX_SCHEMA = pa.schema([*((name, pa.dictionary(pa.int32(), pa.string())) for name in _NAMES), *box_columns.SCHEMA])
TRACK_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in _NAMES),
        ("clip_id", pa.int32()),
        ("track_id", pa.int32()),
        ("vehicle_class", pa.string()),
        ("direction", pa.int8()),
        *((name, pa.int32()) for name in ("first_frame", "last_frame", "box_count", "observed_rows", "distant_rows")),
        ("usable", pa.bool_()),
        ("agreement", pa.float64()),
        ("flags", pa.string()),
    ]
)


class ReleaseClip(BaseModel):
    model_config = ConfigDict(frozen=True)

    clip_id: int
    """Its place in `Release.clips`, which owes nothing to the order in which the workspace met its clips."""
    scene: str
    name: str
    split: str = Field(pattern="^(train|val|test)$")
    width_px: int
    height_px: int
    fps: float
    fps_assumed: bool = False
    frame_count: int
    recorded_at: str | None = None
    fingerprint: str | None = None
    """The SHA-256 of its recording."""
    fits: list[MapFit] = []
    """Where the scene's map lies in this clip. Empty if the scene has none."""
    provenance: dict[str, Any] = {}
    boxes_sha256: str = ""

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px


class _Versioned(BaseModel):
    format_version: int


class Manifest(_Versioned):
    content_hash: str = ""
    observed_frames: int
    distant_frames: int
    files: dict[str, str] = {}
    """The SHA-256 of every other file."""


class Release:
    """Made by `open_release`. Each part is read when it is first used."""

    def __init__(self, folder: Path, manifest: Manifest, location: str | None = None) -> None:
        self.folder, self.manifest, self.location = folder, manifest, location or str(folder)
        self.observed_frames, self.distant_frames = manifest.observed_frames, manifest.distant_frames

    def __repr__(self) -> str:
        return f"<Release {self.content_hash[:12]} at {self.location}>"

    @property
    def content_hash(self) -> str:
        return self.manifest.content_hash

    @cached_property
    def splits(self) -> dict[str, str]:
        """Of all the workspace's scenes, also those that have no verified track yet."""
        lists = read_json(self.folder / SPLITS, RootModel[dict[str, list[str]]]).root
        return {scene: split for split, scenes in lists.items() for scene in scenes}

    @cached_property
    def maps(self) -> dict[str, SceneMap]:
        paths = sorted(self.folder.glob(f"{MAPS}/[!.]*.json"))
        return {name_of_file(path.stem): read_json(path, SceneMap) for path in paths}

    @cached_property
    def clips(self) -> list[ReleaseClip]:
        rows = self.parquet(CLIPS).read().to_pylist()
        with faults_in(self.folder / CLIPS):
            return [ReleaseClip(**row | {name: json.loads(row[name]) for name in _JSON_COLUMNS}) for row in rows]

    @cached_property
    def tracks(self) -> "pd.DataFrame":
        """A row a track, in the order of `boxes.tracks()`."""
        return self.parquet(TRACKS).read().to_pandas()

    @cached_property
    def boxes(self) -> Boxes:
        return self._read_boxes(range(len(self.clips)))

    def boxes_of(self, split: str) -> Boxes:
        if split not in SPLIT_NAMES:
            raise FarlaneError(f"'{split}' is not a split. The splits are {', '.join(SPLIT_NAMES)}.")
        return self._read_boxes(clip.clip_id for clip in self.clips if clip.split == split)

    def clip_boxes(self, clip_id: int) -> Boxes:
        return self._read_boxes([clip_id])

    def names_in_boxes(self, clip_id: int) -> dict[str, list[str]]:
        """The different scenes, clips and splits that plain pandas shows in one clip's rows."""
        file, by_clip = self._row_groups
        table = file.read_row_groups(by_clip.get(clip_id, []), list(_NAMES))
        return {name: table[name].unique().to_pylist() for name in _NAMES}

    def parquet(self, name: str) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(self.folder / name, page_checksum_verification=True)
        except (OSError, pa.ArrowInvalid) as error:
            raise FarlaneError(f"{self.folder / name} is missing or damaged: {error}") from None

    @cached_property
    def _row_groups(self) -> tuple[pq.ParquetFile, dict[int, list[int]]]:
        """The file of boxes, and each clip's row groups in it."""
        file, groups = self.parquet(BOXES), dict[int, list[int]]()
        for group in range(file.num_row_groups):
            clip_id = file.metadata.row_group(group).column(BOX_SCHEMA.get_field_index("clip_id")).statistics.min
            groups.setdefault(clip_id, []).append(group)
        return file, groups

    def _read_boxes(self, clip_ids: Iterable[int]) -> Boxes:
        """Filled a row group at a time, so that it needs little more memory than the result."""
        file, by_clip = self._row_groups
        groups = [group for clip_id in clip_ids for group in by_clip.get(clip_id, [])]
        count, start = sum(file.metadata.row_group(group).num_rows for group in groups), 0
        columns = {
            name: np.empty((count, *like.shape[1:]), like.dtype) for name, like in Boxes.empty().columns().items()
        }
        for group in groups:
            part = Boxes.from_arrow(file.read_row_group(group, box_columns.SCHEMA.names))
            for name, column in part.columns().items():
                columns[name][start : start + len(part)] = column
            start += len(part)
        return Boxes(**columns)

    def hash_content(self) -> str:
        """Of the values, not of the files, so that it stays the same when a library writes Parquet another way."""
        content = {
            "frames": [self.observed_frames, self.distant_frames],
            "splits": self.splits,
            "maps": {scene: scene_map.model_dump(mode="json") for scene, scene_map in self.maps.items()},
            "clips": [clip.model_dump(mode="json") for clip in self.clips],
            "tracks": self.parquet(TRACKS).read().to_pydict(),
        }
        return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def seal(self) -> None:
        """Writes the manifest, which makes the folder a release."""
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file() and path != self.folder / MANIFEST)
        self.manifest.files = {path.relative_to(self.folder).as_posix(): hash_file(path) for path in paths}
        (self.folder / MANIFEST).write_text(self.manifest.model_dump_json(indent=1), encoding="utf-8")


def open_release(location: Release | Path | str) -> Release:
    """A folder, or an `s3://` URL, which is fetched once into the cache."""
    if isinstance(location, Release):
        return location
    folder = local_copy(location)
    if not folder.exists():
        raise FarlaneError(f"There is nothing at {folder}. A release on another machine is reached by an s3:// URL.")
    if not (folder / MANIFEST).is_file():
        raise FarlaneError(f"{location} is not a release: it has no {MANIFEST}. `farlane export` makes one.")
    if (version := read_json(folder / MANIFEST, _Versioned).format_version) > FORMAT_VERSION:
        raise FarlaneError(f"{location} has format {version}, and this Farlane reads {FORMAT_VERSION}. Upgrade it.")
    return Release(folder, read_json(folder / MANIFEST, Manifest), str(location) if is_url(location) else None)


def hash_boxes(boxes: Boxes) -> str:
    """Of one clip's boxes, whatever its id."""
    digest = sha256()
    for name, column in boxes.columns().items():
        if name != "clip_id":
            digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()


def write_release(
    folder: Path,
    clips: Iterable[tuple[ReleaseClip, Boxes, Mapping[str, Any]]],
    maps: Mapping[str, SceneMap],
    splits: Mapping[str, str],
    observed_frames: int,
    distant_frames: int,
) -> Release:
    """Writes all but the manifest, for which call `seal`.

    Each clip comes with its sorted boxes and its columns of `TRACK_SCHEMA` from `track_id` on. One is held at a time.
    """
    (folder / MAPS).mkdir(parents=True)
    rows, tracks = [], [TRACK_SCHEMA.empty_table()]
    repeated = [*_NAMES, "clip_id", "track_id", "label", "origin", "score"]
    with pq.ParquetWriter(folder / BOXES, BOX_SCHEMA, use_dictionary=repeated, write_page_checksum=True) as writer:
        for clip, boxes, columns in clips:
            names = dict(zip(_NAMES, (clip.scene, clip.name, clip.split), strict=True))
            if len(boxes):
                named = [
                    pa.DictionaryArray.from_arrays(np.zeros(len(boxes), np.int32), [name]) for name in names.values()
                ]
                table = boxes.with_columns(clip_id=clip.clip_id).to_arrow()
                writer.write_table(pa.table([*named, *table.columns], schema=BOX_SCHEMA))
            same = {
                key: [value] * len(columns["track_id"]) for key, value in (names | {"clip_id": clip.clip_id}).items()
            }
            tracks.append(pa.table(same | dict(columns), schema=TRACK_SCHEMA))
            row = clip.model_dump(mode="json") | {"boxes_sha256": hash_boxes(boxes)}
            rows.append(row | {name: json.dumps(row[name], sort_keys=True) for name in _JSON_COLUMNS})
    pq.write_table(pa.concat_tables(tracks), folder / TRACKS, write_page_checksum=True)
    pq.write_table(pa.Table.from_pylist(rows), folder / CLIPS, write_page_checksum=True)
    for scene, scene_map in maps.items():
        (folder / MAPS / f"{file_name(scene)}.json").write_text(scene_map.model_dump_json(), encoding="utf-8")
    (folder / SPLITS).write_text(json.dumps(scenes_by_split(splits), indent=1, ensure_ascii=False), encoding="utf-8")
    manifest = Manifest(format_version=FORMAT_VERSION, observed_frames=observed_frames, distant_frames=distant_frames)
    release = Release(folder, manifest)
    manifest.content_hash = release.hash_content()
    return release
