"""A clip's folder, as MOTChallenge, CVAT and LoRFT lay it out: `gt/gt.txt`, with `seqinfo.ini` beside `gt`."""

import configparser
from pathlib import Path

from pydantic import BaseModel, Field

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.formats.documents import faults_in
from farlane.storage.formats.labels import DEFAULT_CLASS, ClipLabels
from farlane.storage.formats.mot import read_mot, write_mot, write_rows
from farlane.storage.formats.names import name_of_file, visible_entries
from farlane.storage.formats.sidecar import SIDECAR_NAME, apply_sidecar, write_sidecar

GROUND_TRUTH_NAMES = ("gt.txt", "gt.csv")


class SequenceInfo(BaseModel):
    seqlength: int | None = Field(default=None, ge=0, le=limits.FRAMES)
    framerate: float | None = Field(default=None, gt=0, le=limits.FPS)
    imwidth: int | None = Field(default=None, gt=0, le=limits.PICTURE_SIDE_PX)
    imheight: int | None = Field(default=None, gt=0, le=limits.PICTURE_SIDE_PX)


def find_ground_truth(folder: Path) -> Path | None:
    """The rows of a clip's folder, if it is one."""
    inner = [entry for entry in visible_entries(folder) if entry.name.lower() == "gt" and entry.is_dir()]
    found = [path for gt in inner for path in visible_entries(gt) if path.name.lower() in GROUND_TRUTH_NAMES]
    if len(found) > 1:
        raise FarlaneError(f"{found[0]} and {found[1]} are both there. Remove the one that is out of date.")
    return found[0] if found else None


def read_sequence(rows: Path, *, lorft: bool = False) -> ClipLabels:
    """`rows` is the folder's `gt/gt.txt`. The clip is named after the folder, since `seqinfo.ini` is often wrong."""
    folder = rows.parent.parent
    info = read_sequence_info(folder)
    labels = read_mot(rows, info.framerate, class_names=_class_names(rows.with_name("labels.txt")), lorft=lorft)
    labels.name, labels.frame_count = name_of_file(folder.name), info.seqlength
    if info.imwidth and info.imheight:
        labels.size_px = (info.imwidth, info.imheight)
    if (sidecar := rows.with_name(SIDECAR_NAME)).exists():
        apply_sidecar(sidecar, labels, given="label" if lorft else "occluded")
    return labels


def read_sequence_info(folder: Path) -> SequenceInfo:
    if not (path := folder / "seqinfo.ini").exists():
        return SequenceInfo()
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string(limits.read_text(path, limits.SETTINGS_FILE_BYTES), path.name)
    except configparser.Error as error:
        raise FarlaneError(f"{path}: {' '.join(str(error).split())}") from None
    values = {key: value.strip("\"'") for section in parser.values() for key, value in section.items() if value}
    if "framerate" in values:
        values["framerate"] = values["framerate"].replace(",", ".")
    with faults_in(path):
        return SequenceInfo.model_validate(values)


def _class_names(path: Path) -> list[str]:
    lines = limits.read_text(path, limits.SETTINGS_FILE_BYTES).splitlines() if path.exists() else []
    return [line.strip() for line in lines if line.strip()]


def write_sequence(folder: Path, labels: ClipLabels, *, lorft: bool = False) -> None:
    """The clip must have its size, rate and length. What the rows cannot hold goes into a file beside them."""
    assert labels.size_px is not None
    (folder / "gt").mkdir(parents=True, exist_ok=True)
    seen = write_sidecar(folder / "gt" / SIDECAR_NAME, labels)
    if lorft:
        write_rows(folder / "gt/gt.txt", seen, [1, 1, 1, seen.label])
    else:
        write_mot(folder / "gt/gt.txt", seen)
        # TrackEval scores class 1 only, so every vehicle is of that class.
        (folder / "gt/labels.txt").write_text(f"{DEFAULT_CLASS}\n", encoding="utf-8")
    # CVAT refuses the file unless it has exactly these seven keys.
    info = {
        "name": folder.name.replace("%", "%%"),
        "imDir": "img1",
        "frameRate": str(labels.fps).removesuffix(".0"),
        "seqLength": labels.frame_count,
        "imWidth": labels.size_px[0],
        "imHeight": labels.size_px[1],
        "imExt": ".jpg",
    }
    text = "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in info.items())
    (folder / "seqinfo.ini").write_text(text, encoding="utf-8")
