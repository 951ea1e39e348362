"""Which scenes go to training, validation and test: LoRFT's `data.yaml`, a release's `splits.json`, or a table."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.formats.documents import lower_keys

SPLITS = ("train", "val", "test")
_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"} | {s: s for s in SPLITS}


class _Loader(yaml.BaseLoader):
    """Every value stays text, or a scene called 001 or NO would become a number or a truth value."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := self.construct_scalar(key)) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1}: '{name}' is given twice.")
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_split(path: Path) -> dict[str, str]:
    """The split of each scene that the file names."""
    text = limits.read_text(path, limits.SETTINGS_FILE_BYTES)
    structured = path.suffix.lower() in (".yaml", ".yml", ".json")
    splits: dict[str, str] = {}
    for where, scene, split in _from_document(text, path) if structured else _from_table(text, path):
        if splits.setdefault(scene, split) != split:
            raise FarlaneError(f"{where}: scene '{scene}' is in both {splits[scene]} and {split}.")
    return splits


def read_given_split(path: Path | str) -> dict[str, str]:
    """For a file that a user named in order to set splits, so that one without any is a mistake."""
    if not (splits := read_split(Path(path).expanduser())):
        raise FarlaneError(f"{path} puts no scene in train, val or test.")
    return splits


def scenes_by_split(splits: Mapping[str, str]) -> dict[str, list[str]]:
    return {split: sorted(scene for scene in splits if splits[scene] == split) for split in SPLITS}


def _split_named(word: str) -> str | None:
    return _SPELLINGS.get(word.strip().lower().removesuffix("_scenes"))


def _from_document(text: str, path: Path) -> Iterator[tuple[str, str, str]]:
    try:
        document: Any = yaml.load(text.expandtabs(), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise FarlaneError(f"{path}: {' '.join(str(error).split())}") from None
    section = lower_keys(document).get("data_split", document) if isinstance(document, dict) else None
    if not isinstance(section, dict):
        raise FarlaneError(f"{path}: expected lists of scenes under train, val and test.")
    for key, scenes in section.items():
        if split := _split_named(key):
            scenes = [scenes] if isinstance(scenes, str) else scenes
            if not isinstance(scenes, list) or not all(isinstance(scene, str) for scene in scenes):
                raise FarlaneError(f"{path}: '{key}' must be a list of scenes.")
            yield from ((str(path), scene.strip(), split) for scene in scenes if scene.strip())
        elif isinstance(scenes, list):
            raise FarlaneError(f"{path}: '{key}' is not a split. The splits are train, val and test.")


def _from_table(text: str, path: Path) -> Iterator[tuple[str, str, str]]:
    """Rows of a scene and its split, in either order, under any title. Further columns need a header."""
    rows = csv.reader(text.splitlines(), delimiter=max(",;\t|", key=text.count), skipinitialspace=True)
    started, columns = False, list[int]()
    for number, row in enumerate(rows, 1):
        words = [cell.strip().lower() for cell in row]
        if not started and {"scene", "split"} <= set(words):
            columns = [words.index("scene"), words.index("split")]
            continue
        cells = [cell.strip() for place, cell in enumerate(row) if cell.strip() and (place in columns or not columns)]
        if len(cells) == 2 and (split := _split_named(cells[1]) or _split_named(cells[0])):
            started = True
            yield f"{path}, line {number}", cells[0 if _split_named(cells[1]) else 1], split
        elif cells and not cells[0].startswith("#"):
            is_heading = len(cells) == 1 or any("split" in word or "scene" in word for word in words)
            if started or columns or not is_heading:
                raise FarlaneError(f"{path}, line {number}: expected a scene and one of train, val and test.")
