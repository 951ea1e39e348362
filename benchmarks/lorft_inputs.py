"""The LoRFT benchmark and ten copies of it: as a folder, a workspace and a release, each made when first used."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import yaml
from pyarrow import csv

from benchmarks.harness import WORK_VARIABLE, farlane, needs, scratch, section
from farlane.storage.files import appearing_whole
from farlane.storage.formats.lorft import CLIPS, MAPS, SPLIT, LorftFolder
from farlane.storage.formats.splits import scenes_by_split

SIZES = {"LoRFT: 2 M boxes": 1, "Ten copies: 20 M boxes": 10}


@dataclass(frozen=True)
class Input:
    home: Path
    copies: int = 1

    @property
    def source(self) -> Path:
        if self.copies == 1:
            return needs("FARLANE_LORFT")
        if not (self.home / "source").exists():
            with appearing_whole(self.home / "source") as folder:
                _copy(needs("FARLANE_LORFT"), self.copies, folder)
        return self.home / "source"

    @property
    def workspace(self) -> Path:
        if not (self.home / "workspace").exists():
            farlane("import", self.source, "--verified", "-w", self.home / "workspace")
        return self.home / "workspace"

    @property
    def release(self) -> Path:
        if not (self.home / "release").exists():
            farlane("export", "-w", self.workspace, "--out", self.home / "release")
        return self.home / "release"


def inputs(title: str) -> Iterator[tuple[str, Input, Path]]:
    """Begins a section, and gives each size with its input and a folder for what is made from that."""
    needs("FARLANE_LORFT")
    section(title, *SIZES)
    for size, copies in SIZES.items():
        with scratch() as out:
            yield size, Input(Path(os.environ.get(WORK_VARIABLE, out), f"lorft-{copies}"), copies), out


def _copy(lorft: Path, copies: int, folder: Path) -> None:
    """Each copy has its own scenes and track ids, or an export would take them for one camera. All keep their split."""
    (folder / MAPS).mkdir(parents=True)
    for scene, clip, rows in LorftFolder(lorft).clip_folders():
        table = pd.read_csv(rows, header=None, engine="pyarrow") if rows else None
        for copy in range(copies) if table is not None else ():
            place = folder / CLIPS / f"{scene}-{copy}" / clip.name / "gt"
            place.mkdir(parents=True)
            table[1] += 1000
            csv.write_csv(pa.table(table.rename(columns=str)), place / "gt.txt", csv.WriteOptions(include_header=False))
            shutil.copy(lorft / MAPS / f"{scene}.json", folder / MAPS / f"{scene}-{copy}.json")
    splits = {f"{scene}-{copy}": split for scene, split in LorftFolder(lorft).splits.items() for copy in range(copies)}
    (folder / SPLIT).parent.mkdir()
    (folder / SPLIT).write_text(yaml.safe_dump(scenes_by_split(splits)))
