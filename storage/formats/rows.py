"""Tables of numbers in text files, as programs write them and as spreadsheets save them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from farlane.storage.boxes import Floats
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.formats.headings import BOX, accepted, named_places, numbered_places
from farlane.storage.formats.labels import NotLabels, SourceLines

SEPARATORS = ";\t|, "
"""Tried in this order: a row with semicolons or tabs may hold decimal commas too."""
TITLE_LINES = 100
LINES_AT_ONCE = 100_000
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_STARTS_AS_A_ROW = re.compile(r"\d+[,;\t]\s*-?\d")
_SURELY_DECIMAL = re.compile(r"[.,](?!\d{3}\b)|\b0[.,]|\d\d[.,]")
_QUOTED_OR_COMMA = re.compile(r'"[^"\n]*"|,')
_HEADER = re.compile(r"^\W*frame\w*\W+\w*id\b", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"\n]*)"')


@dataclass(frozen=True)
class Rows:
    columns: dict[str, Floats]
    """By the header's names, or by position ("0", "1", ...) if no header is known."""
    lines: SourceLines
    unread: Sequence[str] = ()
    """The other headings."""
    classes: Sequence[str] = ()
    """The different cells under a heading for the class, which may be words. That column holds indices of these."""


@dataclass(frozen=True)
class _Layout:
    separator: str
    columns: dict[str, int]
    width: int
    """The most cells that a row may have."""
    unread: Sequence[str] = ()
    class_place: int | None = None


def read_rows(path: Path) -> Rows:
    limits.check_size(path, limits.LABEL_FILE_BYTES)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _lines(file, path)
        above, first = _find_first_row(lines, path)
        if first is None:
            return Rows({}, SourceLines(path, np.empty(0, np.int64)))
        layout = _layout(first, above, path)
        classes: dict[str, int] = {}
        lines, start, parts, marks = chain([first], lines), len(above) + 1, [], _DecimalMarks(path)
        while batch := list(islice(lines, LINES_AT_ONCE)):
            parts.append(_parse(batch, start, layout, marks, classes, path))
            start += len(batch)
            if start > limits.BOXES + TITLE_LINES:
                raise FarlaneError(f"{path} has more than {limits.BOXES:,} rows, the limit for one clip.")
    marks.finish()
    values, numbers = map(np.concatenate, zip(*parts, strict=True))
    names = [*layout.columns, *(["class"] if classes else [])]
    return Rows(dict(zip(names, values.T, strict=True)), SourceLines(path, numbers), layout.unread, list(classes))


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise FarlaneError(f"{path} has a line of over {len(line):,} characters, so it is no table of boxes.")
        yield line


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in _plain(line, separator).strip("\n").split(separator.strip(" ") or None)]


def _plain(text: str, separator: str) -> str:
    """Without quotes or typographic signs. A separator inside quotes is a decimal comma, or part of a remark."""
    if '"' in text:
        text = _QUOTED.sub(lambda quoted: quoted[1].replace(separator, "."), text)
    return text if text.isascii() else text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def _separator(line: str) -> str | None:
    """The one that makes the line a row of numbers, be it a faulty one. None for a title or a header."""
    for separator in SEPARATORS:
        cells = [cell for cell in _cells(line, separator) if cell]
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= max(3, len(cells) / 2):
            return separator
    return None


def _find_first_row(lines: Iterator[str], path: Path) -> tuple[list[str], str | None]:
    """The titles and header, and the first row of numbers unless the table is empty."""
    above: list[str] = []
    for number, line in enumerate(islice(lines, TITLE_LINES), 1):
        if "\0" in line:
            raise FarlaneError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.")
        separator = _separator(line)
        if not (line.startswith("#") or (separator and _counts_columns(_cells(line, separator)))):
            if separator:
                return above, line
            if _STARTS_AS_A_ROW.match(line):
                raise FarlaneError(f"{path}, line {number}: expected numbers such as frame,id,left,top,width,height.")
        above.append(line)
    filled = [line for line in above if line.strip(SEPARATORS + "\n")]
    if len(above) == TITLE_LINES or not all(_HEADER.search(line) for line in filled[-1:]):
        raise NotLabels(f"{path}: found no row of numbers such as frame,id,left,top,width,height.")
    return above, None


def _counts_columns(cells: list[str]) -> bool:
    """Whether numbers are pandas' header. From 1 they would be a row, since frames start there."""
    return any(cells[place] == "0" for place in numbered_places(cells))


def _layout(first: str, above: list[str], path: Path) -> _Layout:
    """By the nearest known header, else by position, but never under names that might mean another order."""
    separator = _separator(first) or ","
    filled = [place for place, cell in enumerate(_cells(first, separator)) if cell]
    places, unknown = list(range(filled[0], filled[-1] + 1)), []
    for number, line in reversed(list(enumerate(above, 1))):
        cells, where = _cells(line.lstrip("# "), separator), f"{path}, line {number}"
        if columns := named_places(cells, where):
            unread = [cell for place, cell in enumerate(cells) if cell and place not in columns.values()]
            class_place = columns.pop("class", None)
            return _Layout(separator, columns, len(cells), unread, class_place)
        names = sum(map(bool, cells))
        if numbered := numbered_places(cells):
            places = numbered
        elif names == len(filled) or (names >= len(BOX) and separator != " "):
            unknown.append(where)
    if unknown:
        raise FarlaneError(
            f"{unknown[0]}: these headings are not understood. Rename them, or delete the line if the columns start "
            f"with {','.join(BOX)}. {accepted()}"
        )
    return _Layout(separator, {str(column): place for column, place in enumerate(places)}, places[-1] + 1)


class _DecimalMarks:
    """Makes sure that no point or comma groups thousands, in a file where either could: 1.234 may be 1234."""

    def __init__(self, path: Path) -> None:
        self._path, self._first_lines, self._sure = path, dict[str, int](), False

    def watch(self, lines: list[str], numbers: NDArray[np.int64], layout: _Layout) -> None:
        text = "\n".join(lines)
        if self._sure and all(mark in self._first_lines or mark not in text for mark in ".,"):
            return
        for number, line in zip(numbers.tolist(), lines, strict=True):
            cells = _cells(line, layout.separator)
            read = " ".join(cells[place] for place in layout.columns.values() if place < len(cells))
            self._first_lines = {mark: number for mark in ".," if mark in read} | self._first_lines
            self._sure = self._sure or bool(_SURELY_DECIMAL.search(read))
            if len(self._first_lines) == 2:
                self._refuse(number, "the numbers use both points and commas")

    def finish(self) -> None:
        for mark, number in () if self._sure else self._first_lines.items():
            self._refuse(number, f"a number like 1{mark}234 may be a fraction or over a thousand")

    def _refuse(self, line: int, cause: str) -> None:
        raise FarlaneError(
            f"{self._path}, line {line}: {cause}. Save it with decimal points and no thousands separator."
        )


def _parse(
    batch: list[str], start: int, layout: _Layout, marks: _DecimalMarks, classes: dict[str, int], path: Path
) -> tuple[Floats, NDArray[np.int64]]:
    """The values and line numbers of some lines. The class comes last, as its index in `classes`, which grows."""
    text = "".join(batch)
    if layout.separator == "," and '"' in text:  # Commas in quotes are decimal ones, as they are between semicolons.
        text = _QUOTED_OR_COMMA.sub(lambda found: ";" if found[0] == "," else found[0], text)
        layout = replace(layout, separator=";")
    blank = layout.separator + " \t"
    lines = [line.rstrip(blank) for line in _plain(text, layout.separator).split("\n")]
    numbers = np.flatnonzero([line[:1] not in ("", "#") for line in lines])
    if not len(numbers):
        return np.empty((0, len(layout.columns) + (layout.class_place is not None))), numbers
    lines, numbers = [lines[row] for row in numbers.tolist()], numbers + start
    indices = []
    if (place := layout.class_place) is not None:
        cells = ("".join(_cells(line, layout.separator)[place : place + 1]) for line in lines)
        indices = [classes.setdefault(cell, len(classes)) for cell in cells]
    if layout.separator != ",":
        marks.watch(lines, numbers, layout)
        lines = [line.replace(",", ".") for line in lines]
    places = list(layout.columns.values())
    every_cell = layout.width == len(places)
    try:
        delimiter = layout.separator.strip(" ") or None
        values = np.loadtxt(lines, delimiter=delimiter, usecols=None if every_cell else places, ndmin=2, comments=None)
        widest = values.shape[1] if every_cell else max(len(line.split(delimiter)) for line in lines)
        if values.shape[1] == len(places) and widest <= layout.width and np.isfinite(values).all():
            return np.column_stack([values, indices]) if indices else values, numbers
    except ValueError:
        pass
    faults = (
        f"line {number}: {fault}"
        for number, line in zip(numbers, lines, strict=True)
        if (fault := _fault(line, layout))
    )
    raise FarlaneError(f"{path}, {next(faults, 'a row is not made of numbers')}.")


def _fault(line: str, layout: _Layout) -> str | None:
    cells = _cells(line, layout.separator)
    if not max(layout.columns.values()) < len(cells) <= layout.width:
        return f"it has {len(cells)} value{'s' * (len(cells) != 1)}, but the first row has {layout.width}"
    for place in layout.columns.values():
        if not cells[place]:
            return f"column {place + 1} is empty"
        if not (cells[place].isascii() and _NUMBER.fullmatch(cells[place]) and np.isfinite(float(cells[place]))):
            return f"{cells[place][:40]!r} in column {place + 1} is not a number"
    return None
