"""MOTChallenge text, and LoRFT's variant of it. Frames count from 1. Pixels are never shifted."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pyarrow import csv

from farlane.storage.boxes import Boxes, Floats, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.files import appearing_whole
from farlane.storage.formats import limits
from farlane.storage.formats.headings import AXES, BOX
from farlane.storage.formats.labels import NO_ID, ClipLabels, SourceLines, steady_times
from farlane.storage.formats.names import name_of_file
from farlane.storage.formats.rows import Rows, read_rows

OCCLUDED_BELOW_VISIBILITY = 0.5


def read_mot(
    path: Path, fps: float | None = None, *, class_names: Sequence[str] = (), lorft: bool = False
) -> ClipLabels:
    """Rows of 6 to 10 columns. `class_names` are those of classes 1, 2, ...; `lorft` demands the label column."""
    rows = read_rows(path)
    labels = ClipLabels(name_of_file(path.stem), Boxes.empty(), fps=fps, path=path)
    if not rows.columns:
        return labels
    columns, lines = _named_columns(rows, lorft), rows.lines
    if rows.unread:
        labels.notes.append(f"columns passed over: {', '.join(rows.unread)}")
    if "flag" in columns and (ignored := columns["flag"] == 0).any():
        if ignored.all():
            raise FarlaneError(
                f"{path}: every row has 0 as its flag or score (column 7 in MOT), which means 'ignore this row'. "
                "To import the rows, put 1 there."
            )
        labels.notes.append(f"rows left out because they are flagged 0 (ignore): {ignored.sum():,}")
        columns = {name: values[~ignored] for name, values in columns.items()}
        lines = SourceLines(path, lines.numbers[~ignored])
    fix = ". If the file counts from 0, add 1 to every frame"
    frame = lines.whole_numbers(columns["frame"], "frame", 1, limits.FRAMES, fix) - 1
    track_id = lines.whole_numbers(columns["id"], "id", NO_ID, limits.TRACK_ID)
    ltwh = np.column_stack([columns[side] for side in BOX[2:]])
    lines.check_sides(ltwh)
    if (loose := np.flatnonzero(track_id == NO_ID)).size:
        loose = loose[np.lexsort((*ltwh[loose].T, frame[loose]))]
        track_id[loose] = max(track_id.max(), 0) + 1 + np.arange(loose.size)
        labels.unnumbered = set(track_id[loose].tolist())
        labels.notes.append(f"boxes without an id (-1), each made a track of its own: {loose.size:,}")
    unknown = np.full(len(frame), -1.0)
    score, visibility = columns.get("score", unknown), columns.get("visibility", unknown)
    boxes = Boxes.of(
        frame,
        steady_times(frame, fps),
        ltwh,
        origin=Origin.IMPORTED,
        track_id=track_id,
        score=np.where((score > 0) & (score <= 1), score, 1),
        occluded=(visibility >= 0) & (visibility < OCCLUDED_BELOW_VISIBILITY),
        label=lines.whole_numbers(columns["label"], "label", 0, 1) if "label" in columns else 0,
    )
    labels.boxes = lines.in_order(boxes, first_frame=1)
    if "class" in columns and (rows.classes or class_names):
        labels.classes = _classes(track_id, columns["class"], rows.classes, class_names, lines)
    return labels


def _classes(
    track_id: NDArray[np.int32], column: Floats, cells: Sequence[str], class_names: Sequence[str], lines: SourceLines
) -> dict[int, str]:
    """Each track's most frequent class. The column holds indices of `cells`, if there are any, or else numbers."""
    if not cells:
        indices, names = lines.whole_numbers(column, "class", -1, len(class_names)).clip(0), ["", *class_names]
    else:
        indices, names = column.astype(np.int32), [_class_name(cell, class_names) for cell in cells]
        garbled = np.array([not name.isprintable() or "\N{REPLACEMENT CHARACTER}" in name for name in names])
        lines.refuse(garbled[indices], "the class is not plain UTF-8 text. Save the file as CSV UTF-8", column)
    votes = Counter(zip(track_id.tolist(), map(names.__getitem__, indices.tolist()), strict=True))
    return {track: name for track, name in sorted(votes, key=lambda vote: (votes[vote], vote)) if name}


def _class_name(cell: str, class_names: Sequence[str]) -> str:
    """Empty for a number that `class_names` do not explain."""
    number = re.fullmatch(r"(-?\d{1,9})([.,]0*)?", cell)
    return dict(enumerate(class_names, 1)).get(int(number[1]), "") if number else " ".join(cell.split())


def _named_columns(rows: Rows, lorft: bool) -> dict[str, Floats]:
    columns = dict(rows.columns)
    where = f"{rows.lines.path}, line {rows.lines.numbers[0]}"
    if "0" in columns:
        values = list(columns.values())
        if not 6 <= len(values) <= 10:
            raise FarlaneError(
                f"{where}: it has {len(values)} values, but a row has 6 to 10, starting with {','.join(BOX)}. "
                "If the numbers have decimal commas, separate them with semicolons."
            )
        columns = dict(zip(BOX + _further_names(values, lorft), values, strict=False))
    for near, size, far, centre in AXES:
        if size not in columns and {near, far} <= columns.keys():
            columns[size] = columns[far] - columns[near]
        elif near not in columns:
            columns[near] = columns[centre] - columns[size] / 2
    if lorft and "label" not in columns:
        raise FarlaneError(f"{where}: there is no column 'label', which is the tenth in LoRFT.")
    if "score" in columns and not lorft:
        # Ground truth keeps its flag where results keep their score, and 0 means the same in both: ignore the row.
        columns.setdefault("flag", columns["score"])
    return columns


def _further_names(values: list[Floats], lorft: bool) -> tuple[str, ...]:
    """What columns 7 to 10 hold. MOT's tenth is a world coordinate, nearly always -1; LoRFT's is the label."""
    if len(values) < 10:
        return ("score", "class", "visibility")
    if lorft:
        return ("unused", "unused", "unused", "label")
    labelled = values[9].min() >= 0 and np.isin(values[9], (0, 1)).mean() >= 0.5
    return ("score", "unused", "unused", "label" if labelled else "unused")


def write_mot(path: Path, boxes: Boxes) -> None:
    """One clip as `frame,id,left,top,width,height,1,1,visibility`, fit for TrackEval as a result or as ground truth.

    Scores are not written: TrackEval reads that column of ground truth as a flag, and anything under 1 as "ignore".
    """
    write_rows(path, boxes, [1, 1, ~boxes.occluded])


def write_rows(path: Path, boxes: Boxes, further: Sequence[ArrayLike]) -> None:
    """The six columns that MOT and LoRFT share, then `further` whole numbers. Numbers read back exactly."""
    whole = [np.broadcast_to(np.asarray(column, np.int8), len(boxes)) for column in further]
    order = np.lexsort((boxes.track_id, boxes.frame))
    columns = [column[order] for column in (boxes.frame + 1, boxes.track_id, *boxes.ltwh.T, *whole)]
    table = pa.table({str(place): column for place, column in enumerate(columns)})
    with appearing_whole(path) as partial, partial.open("wb") as file:
        csv.write_csv(table, file, csv.WriteOptions(include_header=False))
