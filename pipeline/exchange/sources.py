"""Finds and reads everything that can be imported at a path, before anything is stored."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from farlane.pipeline.exchange.drawn_maps import HOW_TO_LABEL, drawn_map
from farlane.pipeline.finding import find_videos
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.archive import unpack
from farlane.storage.formats.cvat import read_cvat
from farlane.storage.formats.cvat_writer import CVAT_LABELS
from farlane.storage.formats.documents import json_keys, read_json
from farlane.storage.formats.drawings import Drawing, read_labelme
from farlane.storage.formats.labels import ClipLabels, NotLabels
from farlane.storage.formats.lorft import LorftFolder, is_lorft
from farlane.storage.formats.lorft_map import read_lorft_map
from farlane.storage.formats.mot import read_mot
from farlane.storage.formats.names import name_of_file, visible_entries
from farlane.storage.formats.sequence import find_ground_truth, read_sequence
from farlane.storage.formats.splits import SPLITS
from farlane.storage.progress import Progress
from farlane.storage.release import MANIFEST
from farlane.storage.scene_map import SceneMap

TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
LABEL_SUFFIXES = (*TEXT_SUFFIXES, ".xml", ".json")
FORMATS = "a LoRFT folder, MOT text (a file, folder or zip), CVAT video XML, or a map from LabelMe or CVAT"


@dataclass
class FoundClip:
    labels: ClipLabels
    format: str
    folder: str
    """The name of the folder that it lay in: its scene, unless something better says otherwise."""


@dataclass
class FoundMap:
    map: SceneMap
    name: str
    """The name of its file, which may be that of a scene or of a clip."""
    folder: str
    scene: str | None = None


@dataclass
class Found:
    clips: list[FoundClip] = field(default_factory=list)
    maps: list[FoundMap] = field(default_factory=list)
    splits: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def find_labels(path: Path, progress: Progress) -> Found:
    """As in an ingest, the first folder under `path` is the scene. What lies in `path` itself takes its name."""
    if not path.exists():
        raise FarlaneError(f"There is nothing at {path}.")
    reader = _Reader(progress)
    if path.is_dir():
        reader.folder(path, None, top=True)
    else:
        reader.file(path, None)
    if not (reader.found.clips or reader.found.maps):
        raise FarlaneError(
            " ".join([f"Found nothing to import at {path}: expected {FORMATS}.", *reader.found.notes[:3]])
        )
    return reader.found


def _name(path: Path) -> str:
    return name_of_file(path.resolve().name)


def _home(clip: Path) -> str:
    """The scene that an ingest of the folder around `clip` gives it: a folder with a recording is one of its own."""
    return _name(clip if clip.is_dir() and find_videos(clip) else clip.parent)


class _Reader:
    def __init__(self, progress: Progress) -> None:
        self.found, self._progress = Found(), progress
        self._seen: set[Path] = set()

    def folder(self, folder: Path, scene: str | None, *, top: bool = False) -> None:
        if folder.resolve() in self._seen:
            return
        self._seen.add(folder.resolve())
        if is_lorft(folder):
            self._lorft(LorftFolder(folder))
        elif rows := find_ground_truth(folder):
            self._sequence(rows, scene, _name(folder) if top else _home(folder))
        elif (folder / MANIFEST).exists():
            self.found.notes.append(f"{folder} is a release, which is opened or trained on, not imported.")
        elif (folder / "seqinfo.ini").exists():
            self.found.notes.append(f"{folder} has no gt/gt.txt.")
        else:
            # MOTChallenge's `train` and `test` hold sequences from many cameras.
            inner = scene or (None if top or folder.name.lower() in SPLITS else _name(folder))
            entries = visible_entries(folder)
            for done, entry in enumerate(entries):
                if top:
                    self._progress(entry.name, done, len(entries))
                self._entry(entry, inner)

    def _entry(self, path: Path, scene: str | None) -> None:
        if path.is_dir():
            self.folder(path, scene)
        elif path.suffix.lower() in (*LABEL_SUFFIXES, ".zip") and path.name != CVAT_LABELS:
            try:
                self.file(path, scene)
            except NotLabels as error:
                self.found.notes.append(f"Passed over {error}")

    def file(self, path: Path, scene: str | None) -> None:
        suffix = path.suffix.lower()
        if suffix == ".zip":
            self._zip(path, scene)
        elif suffix == ".xml":
            self._cvat(path, scene)
        elif suffix == ".json":
            self._json(path, scene)
        elif suffix not in TEXT_SUFFIXES:
            raise FarlaneError(f"{path} is not {FORMATS}. From a spreadsheet, save it as CSV UTF-8.")
        elif path.stem.lower() == "gt" == _name(path.parent).lower():
            self._sequence(path.absolute(), scene, _name(path.absolute().parents[1]))
        else:
            labels = read_mot(path)
            labels.name = _name(path.parent) if path.stem.lower() == "gt" else labels.name
            self._add(labels, "MOT", scene, _home(path.with_suffix("")))

    def _add(self, labels: ClipLabels, format: str, scene: str | None, folder: str) -> None:
        labels.scene = labels.scene or scene
        self.found.clips.append(FoundClip(labels, format, folder))

    def _sequence(self, rows: Path, scene: str | None, folder: str) -> None:
        labels = read_sequence(rows)
        self._add(labels, "MOT", scene, labels.name if folder.lower() in SPLITS else folder)

    def _lorft(self, lorft: LorftFolder) -> None:
        total = sum(rows is not None for _, _, rows in lorft.clip_folders())
        for done, labels in enumerate(lorft.clips()):
            self._progress(labels.name, done, total)
            self._add(labels, "LoRFT", None, "")
        maps = lorft.maps()
        self.found.maps += [FoundMap(scene_map, scene, "", scene) for scene, scene_map in maps.items()]
        provisional = len(lorft.splits) < len(SPLITS) and set(lorft.splits.values()) == {"train"}
        self.found.splits |= {} if provisional else lorft.splits
        self.found.notes += lorft.quirks(maps)

    def _zip(self, path: Path, scene: str | None) -> None:
        with TemporaryDirectory(prefix="farlane-") as scratch:
            folder, first = Path(scratch, path.stem), len(self.found.clips)
            unpack(path, folder, (*LABEL_SUFFIXES, ".ini", ".yaml"))
            inside = visible_entries(folder)
            wrapped = len(inside) == 1 and inside[0].is_dir() and not (is_lorft(folder) or find_ground_truth(folder))
            try:
                self.folder(inside[0] if wrapped else folder, scene, top=True)
            except FarlaneError as error:
                raise FarlaneError(str(error).replace(str(folder), str(path))) from None
        self.found.notes = [note.replace(str(folder), str(path)) for note in self.found.notes]
        for clip in self.found.clips[first:]:
            clip.labels.path = Path(str(clip.labels.path).replace(str(folder), str(path)))

    def _cvat(self, path: Path, scene: str | None) -> None:
        labels, drawing = read_cvat(path)
        has_map = self._drawing(drawing, labels.name, scene)
        if drawing.shapes and not has_map:
            labels.notes.append("its lines name no part of a road, and were passed over")
        if len(labels.boxes) or not (has_map or labels.notes):
            self._add(labels, "CVAT", scene, _home(path.with_suffix("")))
        elif not has_map:
            raise NotLabels(f'{path} has no track of boxes and no map. Export tracks as "CVAT for video 1.1".')

    def _json(self, path: Path, scene: str | None) -> None:
        keys, name = json_keys(path), name_of_file(path.stem)
        if "shapes" in keys:
            if not self._drawing(read_labelme(path), name, scene):
                raise NotLabels(f"{path}: no line's label names a part of a road. {HOW_TO_LABEL}.")
        elif keys & {"centerlines", "zones"}:
            scene_map = read_json(path, SceneMap) if "zones" in keys else read_lorft_map(path)
            self.found.maps.append(FoundMap(scene_map, name, scene or _name(path.parent)))
        else:
            raise NotLabels(f"{path} is no map of LabelMe, LoRFT or Farlane.")

    def _drawing(self, drawing: Drawing, name: str, scene: str | None) -> bool:
        scene_map, others = drawn_map(drawing)
        if scene_map:
            self.found.maps.append(FoundMap(scene_map, name, scene or _name(drawing.path.parent)))
        if scene_map and others:
            names = ", ".join(f"'{label}'" for label in sorted(set(others))[:8])
            self.found.notes.append(
                f"{drawing.path}: lines labelled {names} name no part of a road, and were passed over."
            )
        return scene_map is not None
