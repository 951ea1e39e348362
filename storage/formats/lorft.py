"""The LoRFT benchmark's folder: `data/gt/<scene>/<clip>`, `data/map_files` and `configs/data.yaml`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import yaml

from farlane.storage.errors import FarlaneError
from farlane.storage.formats.labels import ClipLabels
from farlane.storage.formats.lorft_map import read_lorft_map, write_lorft_map
from farlane.storage.formats.names import file_name, name_of_file, visible_entries
from farlane.storage.formats.sequence import find_ground_truth, read_sequence, write_sequence
from farlane.storage.formats.splits import read_split, scenes_by_split
from farlane.storage.scene_map import SceneMap

CLIPS, MAPS, SPLIT = "data/gt", "data/map_files", "configs/data.yaml"
SIZE_PX = (352, 288)
FPS = 25.0


def is_lorft(folder: Path) -> bool:
    return (folder / CLIPS).is_dir() and find_ground_truth(folder / "data") is None


class LorftFolder:
    def __init__(self, folder: Path) -> None:
        if not is_lorft(folder):
            raise FarlaneError(f"{folder} is not a LoRFT folder: it has no {CLIPS}/<scene>.")
        self.folder = folder

    @cached_property
    def splits(self) -> dict[str, str]:
        listed = read_split(self.folder / SPLIT) if (self.folder / SPLIT).exists() else {}
        return {name_of_file(scene): split for scene, split in listed.items()}

    def maps(self) -> dict[str, SceneMap]:
        """By the file's name, since the `scene_name` inside is often another."""
        paths = visible_entries(self.folder / MAPS) if (self.folder / MAPS).is_dir() else []
        return {name_of_file(path.stem): read_lorft_map(path) for path in paths if path.suffix.lower() == ".json"}

    def clip_folders(self) -> Iterator[tuple[str, Path, Path | None]]:
        """Each clip's scene, folder and rows. The rows are None where a copy of the benchmark lacks them."""
        for scene in filter(Path.is_dir, visible_entries(self.folder / CLIPS)):
            inner = [path for path in visible_entries(scene) if path.is_dir() and path.name.lower() != "gt"]
            for folder in [scene, *inner]:
                rows = find_ground_truth(folder)
                if rows or (folder / "seqinfo.ini").exists():
                    yield name_of_file(scene.name), folder, rows

    def clips(self, scenes: Collection[str] | None = None) -> Iterator[ClipLabels]:
        for scene, _, rows in self.clip_folders():
            if rows and (scenes is None or scene in scenes):
                labels = read_sequence(rows, lorft=True)
                labels.scene, labels.size_px, labels.fps = scene, labels.size_px or SIZE_PX, labels.fps or FPS
                yield labels

    def quirks(self, maps: Mapping[str, SceneMap]) -> list[str]:
        """What is odd about the folder and the maps that were read from it, in sentences."""
        keys = {scene: scene_map.provenance.get("lorft", {}).get("keys", {}) for scene, scene_map in maps.items()}
        found = {
            "Clips without a gt.txt": [folder.name for _, folder, rows in self.clip_folders() if rows is None],
            "Maps named after their file, although the scene_name inside differs": [
                scene for scene in maps if keys[scene].get("scene_name", scene) != scene
            ],
            "Maps whose zone 'ramp' is two ramps, each given the direction of the carriageway beside it": [
                scene for scene in maps if keys[scene] and sum(zone.ramp for zone in maps[scene].zones) > 1
            ],
        }
        return [f"{what} ({len(names)}): {', '.join(names)}." for what, names in found.items() if names]


def write_lorft(
    folder: Path, clips: Iterable[ClipLabels], maps: Mapping[str, SceneMap], splits: Mapping[str, str]
) -> None:
    scenes = set()
    for labels in clips:
        assert labels.scene is not None
        scenes.add(labels.scene)
        write_sequence(folder / CLIPS / file_name(labels.scene) / file_name(labels.name), labels, lorft=True)
    (folder / MAPS).mkdir(parents=True)
    for scene, scene_map in maps.items():
        write_lorft_map(folder / MAPS / f"{file_name(scene)}.json", scene, scene_map)
    lists = scenes_by_split({file_name(scene): splits[scene] for scene in scenes})
    document = {
        "data_split": {"split_by_scene": True}
        | {f"{split}_count": len(names) for split, names in lists.items()}
        | {f"{split}_scenes": names for split, names in lists.items()},
        "scenes": sorted(map(file_name, scenes)),
    }
    (folder / SPLIT).parent.mkdir()
    (folder / SPLIT).write_text(yaml.safe_dump(document, allow_unicode=True, sort_keys=False), encoding="utf-8")
