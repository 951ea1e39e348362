"""Lines and polygons that somebody drew on a picture, in LabelMe or CVAT."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from farlane.storage.formats import limits
from farlane.storage.formats.documents import read_json

_LABELME_LINES = ("line", "linestrip", "polygon")


@dataclass(frozen=True)
class Shape:
    label: str
    points: list[tuple[float, float]]
    closed: bool = False
    group: str = ""
    remarks: str = ""
    """Its description, flags or attributes, where a direction may be written."""


@dataclass(frozen=True)
class Drawing:
    path: Path
    size_px: tuple[int, int] | None
    shapes: list[Shape]


class _LabelMeShape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]]
    shape_type: str | None = None
    group_id: int | None = None
    description: str | None = None
    flags: dict[str, Any] | None = None


class _LabelMeFile(BaseModel):
    shapes: list[_LabelMeShape]
    width_px: int = Field(alias="imageWidth", gt=0, le=limits.PICTURE_SIDE_PX)
    height_px: int = Field(alias="imageHeight", gt=0, le=limits.PICTURE_SIDE_PX)


def read_labelme(path: Path) -> Drawing:
    """Rectangles, circles, points and masks are passed over. A shape without a type is a polygon, as in LabelMe."""
    file = read_json(path, _LabelMeFile)
    shapes = [
        Shape(
            shape.label,
            shape.points,
            closed=shape.shape_type in (None, "polygon"),
            group="" if shape.group_id is None else str(shape.group_id),
            remarks=" ".join([shape.description or "", *(flag for flag, on in (shape.flags or {}).items() if on)]),
        )
        for shape in file.shapes
        if shape.shape_type in (None, *_LABELME_LINES)
    ]
    return Drawing(path, (file.width_px, file.height_px), shapes)
