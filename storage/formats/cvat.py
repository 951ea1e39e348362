"""Reads CVAT's XML 1.1: tracks of boxes from "CVAT for video", and lines from that or "CVAT for images"."""

import re
from collections import Counter
from decimal import Context, Decimal
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from xml.parsers import expat

import numpy as np
from pydantic import BaseModel, Field

from farlane.storage.boxes import Boxes, Floats, Label, Origin
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.formats.cvat_tracks import COLUMNS, ListedTrack, choose_ids, shown_boxes
from farlane.storage.formats.documents import faults_in
from farlane.storage.formats.drawings import Drawing, Shape
from farlane.storage.formats.labels import DEFAULT_CLASS, ClipLabels, NotLabels, steady_times
from farlane.storage.formats.names import name_of_file

ID_ATTRIBUTE, LABEL_ATTRIBUTE, ORIGIN_ATTRIBUTE, SCORE_ATTRIBUTE = (
    f"farlane_{name}" for name in ("id", "label", "origin", "score")
)
EXACT = Context(prec=80)
"""Corners and sizes are added as decimals, since (left + width) - left is not width in binary."""
_CLASS_ATTRIBUTES = ("type", "class", "vehicle_class", "vehicle_type")
_TRUTH = {"0": 0, "1": 1, "false": 0, "true": 1}
_LINES = ("polyline", "polygon")
_LABEL = COLUMNS.index("label")
_MARKS = ("outside", "occluded", "keyframe", "rotation")


class _Meta(BaseModel):
    name: str = ""
    source: str = ""
    size: int | None = Field(None, ge=0, le=limits.FRAMES)
    stop_frame: int | None = Field(None, ge=0, le=limits.FRAMES)
    frame_filter: str = ""
    width: int | None = Field(None, gt=0, le=limits.PICTURE_SIDE_PX)
    height: int | None = Field(None, gt=0, le=limits.PICTURE_SIDE_PX)
    farlane_fps: float | None = Field(None, gt=0, le=limits.FPS)


def read_cvat(path: Path) -> tuple[ClipLabels, Drawing]:
    """The clip is named after the file, unless that is CVAT's own `annotations.xml`."""
    limits.check_size(path, limits.LABEL_FILE_BYTES)
    reader = _Reader(path)
    reader.read()
    with faults_in(path):
        meta = _Meta.model_validate(reader.meta)
    name = name_of_file(path.stem)
    if name.lower() == "annotations":
        name = PureWindowsPath(meta.source).stem or meta.name or name_of_file(path.parent.name)
    size_px = (meta.width, meta.height) if meta.width and meta.height else None
    labels = ClipLabels(name, Boxes.empty(), size_px=size_px, fps=meta.farlane_fps, path=path)
    _add_tracks(labels, reader.tracks, meta, path)
    labels.notes += [f"{what} passed over: {count:,}" for what, count in reader.passed_over.items()]
    return labels, Drawing(path, size_px, reader.shapes)


def _add_tracks(labels: ClipLabels, tracks: list[tuple[ListedTrack, Floats]], meta: _Meta, path: Path) -> None:
    last_frame = meta.stop_frame if meta.stop_frame is not None else meta.size - 1 if meta.size else None
    labels.frame_count = None if last_frame is None else last_frame + 1
    if last_frame is None:
        last_frame = int(min(max((rows[:, 1].max() for _, rows in tracks), default=0), limits.FRAMES))
    step = re.search(r"step\s*=\s*([1-9]\d{0,5})", meta.frame_filter)
    ids, labels.unnumbered = choose_ids([track for track, _ in tracks])
    parts, room = [], limits.BOXES
    for track_id, (track, rows) in zip(ids, tracks, strict=True):
        parts.append(shown_boxes(rows, track_id, last_frame, int(step[1]) if step else 1, room, path))
        labels.classes[track_id], room = track.vehicle_class, room - len(parts[-1])
    boxes = Boxes.concat(parts).sorted()
    labels.boxes = boxes.with_columns(time_s=steady_times(boxes.frame, labels.fps))


class _Reader:
    """Streams the file, so that it needs the memory of its numbers and not of its tree."""

    def __init__(self, path: Path) -> None:
        self.path, self.parser = path, expat.ParserCreate()
        self.meta: dict[str, str] = {}
        self.tracks: list[tuple[ListedTrack, Floats]] = []
        self.shapes: list[Shape] = []
        self.passed_over = Counter[str]()
        self._open: list[tuple[str, dict[str, str]]] = []
        self._text: list[str] = []
        self._attributes: dict[str, str] = {}
        self._track = ListedTrack(0, DEFAULT_CLASS)
        self._line_taken = False
        self._box_line = self._tasks = 0

    def read(self) -> None:
        parser = self.parser
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.EntityDeclHandler = self._refuse_entity
        try:
            with self.path.open("rb") as file:
                parser.ParseFile(file)
        except expat.ExpatError as error:
            raise FarlaneError(f"{self.path}, line {error.lineno}: {expat.ErrorString(error.code)}.") from None
        except KeyError as error:
            raise FarlaneError(f"{self.path}, line {parser.CurrentLineNumber}: {error} is missing.") from None
        except (ValueError, LookupError) as error:
            raise FarlaneError(f"{self.path}, line {parser.CurrentLineNumber}: {error}.") from None

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares an XML entity, which CVAT never does")

    def _start(self, tag: str, given: dict[str, str]) -> None:
        self._open.append((tag, given))
        self._text.clear()
        depth = len(self._open)
        if depth == 3 and self._open[1][0] != "meta":
            self._attributes, self._box_line = {}, self.parser.CurrentLineNumber
        elif depth == 1 and tag != "annotations":
            raise NotLabels(f"{self.path} is not CVAT's XML: it starts with <{tag}>, not <annotations>.")
        elif depth == 2 and tag == "track":
            if len(self.tracks) >= limits.TRACKS:
                raise ValueError(f"there are more than {limits.TRACKS:,} tracks, the limit for one clip")
            self._track = ListedTrack(_track_id(given["id"]), given.get("label") or DEFAULT_CLASS)
            self._line_taken = False
        elif depth == 2 and tag == "image":
            self.meta = {side: given[side] for side in ("width", "height") if side in given} | self.meta
        elif depth > limits.XML_DEPTH:
            raise ValueError(f"its elements nest more than {limits.XML_DEPTH} deep, which is the limit")

    def _end(self, tag: str) -> None:
        given, depth = self._open.pop()[1], len(self._open) + 1
        if depth > 2 and self._open[1][0] == "meta":
            self._note_meta(tag)
        elif depth == 4 and tag == "attribute":
            self._attributes[given["name"].strip().lower()] = "".join(self._text).strip()
        elif depth == 3 and tag == "box" and self._open[1][0] == "track":
            self._add_box(given)
        elif depth == 3 and tag in _LINES:
            self._add_line(tag, given)
        elif depth == 3 and tag != "track":
            self.passed_over["boxes outside any track" if tag == "box" else f"shapes of type {tag}"] += 1
        elif depth == 2 and tag == "track" and self._track.rows:
            self.tracks.append((self._track, np.array(self._track.rows)))
            self._track.rows = []

    def _note_meta(self, tag: str) -> None:
        parent, text = self._open[-1][0], "".join(self._text).strip()
        self._tasks += tag == "task"
        if self._tasks > 1:
            raise ValueError("this is a project of several videos. Export each of its tasks on its own")
        if text and parent in ("meta", "task", "job", "original_size"):
            self.meta.setdefault(tag, text)

    def _add_box(self, given: dict[str, str]) -> None:
        track, known = self._track, self._attributes
        left, top, right, bottom = (
            _number(given["xtl"]),
            _number(given["ytl"]),
            _number(given["xbr"]),
            _number(given["ybr"]),
        )
        sides = float(left), float(top), float(EXACT.subtract(right, left)), float(EXACT.subtract(bottom, top))
        outside, occluded, label, origin = _marks(
            *map(given.get, _MARKS), known.get(LABEL_ATTRIBUTE), known.get(ORIGIN_ATTRIBUTE)
        )
        if label is None:
            label = track.rows[-1][_LABEL] if track.rows else Label.OBSERVED
        score = min(max(_recurring_number(known.get(SCORE_ATTRIBUTE) or "1"), 0), 1)
        row = (self._box_line, _recurring_number(given["frame"]), *sides, outside, occluded, label, origin, score)
        if not track.rows:
            track.own_id = _track_id(known[ID_ATTRIBUTE]) if known.get(ID_ATTRIBUTE) else None
            classes = [
                known[name] for name in _CLASS_ATTRIBUTES if known.get(name, "").strip("_") not in ("", "undefined")
            ]
            track.vehicle_class = classes[0] if classes else track.vehicle_class
        track.rows.append(row)

    def _add_line(self, tag: str, given: dict[str, str]) -> None:
        """In a video a line is a track, of which the first shape counts."""
        holder, outer = self._open[1]
        if holder == "track" and (self._line_taken or _truth("outside", given.get("outside"))):
            return
        self._line_taken, given = True, outer | given
        pairs = (pair.split(",") for pair in given["points"].strip("; ").split(";"))
        points = [(float(_number(x)), float(_number(y))) for x, y in pairs]
        ticked = (name if value == "true" else value for name, value in self._attributes.items())
        group = given.get("group_id", "0")
        self.shapes.append(Shape(given["label"], points, tag == "polygon", group.lstrip("0"), " ".join(ticked)))


def _number(text: str) -> Decimal:
    try:
        if (number := Decimal(text)).is_finite() and number.adjusted() < 20:
            return number
    except ArithmeticError:
        pass
    raise ValueError(f"{text[:40]!r} is not a number")


@lru_cache(2**16)
def _recurring_number(text: str) -> float:
    return float(_number(text))


@lru_cache
def _marks(*texts: str | None) -> tuple[int, int, float | None, int]:
    """A box's outside, occluded, label and origin, from its `_MARKS` and those two attributes. Few differ in a file."""
    outside, occluded, keyframe, rotation, label, origin = texts
    if rotation is not None and _number(rotation) % 180:
        raise ValueError("the box is rotated, and Farlane's boxes are upright")
    source = Origin.IMPORTED if origin is None else _member(Origin, origin)
    if keyframe is not None and not _truth("keyframe", keyframe) and source != Origin.RECONSTRUCTED:
        source = Origin.INTERPOLATED
    flags = _truth("outside", outside), _truth("occluded", occluded)
    return *flags, None if label is None else int(_member(Label, label)), int(source)


def _track_id(text: str) -> int:
    if not (0 <= (number := _number(text)) <= limits.TRACK_ID and number == int(number)):
        raise ValueError(f"id {text} is not a whole number from 0 to {limits.TRACK_ID:,}")
    return int(number)


def _truth(name: str, text: str | None) -> int:
    if text is None:
        return 0
    if (value := _TRUTH.get(text.strip().lower())) is None:
        raise ValueError(f"{name} is {text[:40]!r}, not 0 or 1")
    return value


def _member(kind: type[Label] | type[Origin], name: str) -> int:
    if name.upper() not in kind.__members__:
        raise ValueError(f"{name[:40]!r} is none of {', '.join(kind.__members__).lower()}")
    return kind[name.upper()]
