"""Makes a scene map from lines drawn in LabelMe or CVAT. Neither has zones or directions, so the labels say both."""

import re
from collections import defaultdict

import numpy as np

from farlane.pipeline.maps.checks import centreline
from farlane.storage.errors import FarlaneError
from farlane.storage.formats.documents import faults_in
from farlane.storage.formats.drawings import Drawing, Shape
from farlane.storage.scene_map import APPROACHES, RECEDES, Polyline, SceneMap, Zone

HOW_TO_LABEL = (
    'Label the two edges of each carriageway or ramp with its direction and side, as in "receding left" and '
    '"approaching ramp right", or draw it as one polygon labelled "receding" or "approaching"'
)
_SIDES = {"left": "left", "right": "right"} | dict.fromkeys(
    ("centre", "center", "centreline", "centerline", "middle"), "centreline"
)
_DIRECTIONS = dict.fromkeys(("recedes", "receding", "away", "upstream"), RECEDES) | dict.fromkeys(
    ("approaches", "approaching", "toward", "towards", "oncoming", "downstream"), APPROACHES
)
_FILLERS = {"boundary", "edge", "border", "line", "side", "id"}


def drawn_map(drawing: Drawing) -> tuple[SceneMap | None, list[str]]:
    """The map, unless no label names a side or a direction, and the labels of the shapes that were passed over."""
    zones, others = defaultdict[str, list[Shape]](list), []
    for shape in drawing.shapes:
        words = _words(shape.label)
        if _side(shape) or (shape.closed and _directions([shape])):
            name = "_".join([word for word in words if word not in _SIDES and word not in _FILLERS] or ["road"])
            zones[f"{name}_{shape.group}" if shape.group else name].append(shape)
        else:
            others.append(shape.label)
    if not zones:
        return None, others
    if drawing.size_px is None:
        raise FarlaneError(f"{drawing.path} does not give the size of its picture.")
    with faults_in(drawing.path):
        made = [_zone(name, shapes, f"{drawing.path}: zone '{name}'") for name, shapes in sorted(zones.items())]
        return SceneMap(size_px=drawing.size_px, zones=made, source="imported"), others


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _side(shape: Shape) -> str | None:
    return next((_SIDES[word] for word in reversed(_words(shape.label)) if word in _SIDES), None)


def _directions(shapes: list[Shape]) -> set[int]:
    words = (word for shape in shapes for word in _words(f"{shape.label} {shape.remarks}"))
    return {_DIRECTIONS[word] for word in words if word in _DIRECTIONS}


def _zone(name: str, shapes: list[Shape], where: str) -> Zone:
    directions = _directions(shapes)
    if len(directions) != 1:
        raise FarlaneError(f"{where} has {'two directions' if directions else 'no direction'}. {HOW_TO_LABEL}.")
    lines: dict[str, Polyline] = {}
    for shape in shapes:
        side = _side(shape)
        if len(shape.points) < (2 if side else 4):
            raise FarlaneError(f"{where}: '{shape.label}' has too few points.")
        for part, points in ({side: shape.points} if side else _edges(shape.points)).items():
            if lines.setdefault(part, points) != points:
                raise FarlaneError(f"{where} has two {part} lines. Number the zones, as in '{name} 2 {part}'.")
    for side in ("left", "right"):
        if side not in lines:
            raise FarlaneError(f"{where} has no {side} line. {HOW_TO_LABEL}.")
    if "centreline" not in lines:
        lines["centreline"] = centreline(lines["left"], lines["right"])
    return Zone.model_validate({"name": name, "direction": directions.pop(), "ramp": "ramp" in name} | lines)


def _edges(outline: Polyline) -> dict[str, Polyline]:
    """A strip's two long sides: its outline less the far end, which is highest, and the end halfway round from that."""
    points = np.array(outline)
    far = int((points + np.roll(points, -1, axis=0))[:, 1].argmin())
    ring = outline[far + 1 :] + outline[: far + 1]
    along = np.r_[0, np.hypot(*np.diff(ring, axis=0).T).cumsum()]
    near = int(np.clip(along.searchsorted(along[-1] / 2), 2, len(ring) - 2))
    left, right = sorted((ring[:near], ring[near:]), key=lambda side: float(np.mean(side, 0)[0]))
    return {"left": left, "right": right}
