"""Vehicles as flat four-sided faces, in metres: (right, up, forward) from the ground under the vehicle's middle."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from farlane.storage.boxes import Floats

PAINT, GLASS, TRIM, TAIL_LAMP, HEAD_LAMP, PLATE, HUB, CARGO, SHADOW, SOFT_SHADOW = range(10)
"""Materials. The shadows come last, and are no part of a vehicle's box."""

Face = tuple[Floats, int]
Ring = tuple[float, float, float, float]
"""An outline seen from above: its height, half its width, and where its back and front are."""


@dataclass(frozen=True, eq=False)
class Shape:
    """F faces in the order of painting: one that is turned to the camera is never hidden by an earlier one."""

    vehicle_class: str
    corners: Floats
    """(F, 4, 3)."""
    normals: Floats
    materials: np.ndarray
    outline: Floats
    """(N, 3): the points that can bound it in a picture."""

    @property
    def length_m(self) -> float:
        return float(np.ptp(self.outline[:, 2]))


def _ring(up: float, half_width: float, back: float, front: float, rounding: float) -> Floats:
    """(8, 3), from the back's left end, round by the right."""
    inner = half_width - rounding
    side = [(inner, back), (half_width, back + rounding), (half_width, front - rounding), (inner, front)]
    return np.array([(x, up, z) for x, z in [(-inner, back), *side, *[(-x, z) for x, z in side[:0:-1]]]])


def _stack(rings: list[Ring], materials: list[int], rounding: float = 0.22) -> list[Face]:
    """A solid through the rings, with one material between each two, and a lid. Glass has painted pillars."""
    outlines = [_ring(*ring, rounding) for ring in rings]
    faces = []
    for (low, high), material in zip(pairwise(outlines), materials, strict=True):
        for side in range(8):
            after = (side + 1) % 8
            pillar = material == GLASS and side % 2
            faces.append((np.array([low[side], low[after], high[after], high[side]]), PAINT if pillar else material))
    return faces + [(outlines[-1][strip], materials[-1]) for strip in ([0, 1, 2, 7], [7, 2, 3, 6], [6, 3, 4, 5])]


def _panels(inner: float, outer: float, low: float, high: float, end: float, material: int) -> list[Face]:
    """A mirrored pair of upright patches on the back (`end` < 0) or the front."""
    pair = [
        [(a, low, end), (b, low, end), (b, high, end), (a, high, end)] for a, b in ((inner, outer), (-outer, -inner))
    ]
    return [(np.array(patch if end < 0 else patch[::-1]), material) for patch in pair]


def _wheels(half_width: float, axles: list[float], radius: float) -> list[Face]:
    """The outer sides of the wheels; each disc is two squares."""
    faces = []
    for size, material in ((1.15, TRIM), (0.6, HUB)):
        for axle in axles:
            for turn in (0, np.pi / 4):
                angles = turn + np.arange(4) * np.pi / 2
                up, along = radius * (1 + size * np.cos(angles)), axle + radius * size * np.sin(angles)
                square = np.column_stack([np.full(4, half_width), up.clip(0), along])
                faces += [(square[::-1], material), (square * (-1, 1, 1), material)]
    return faces


def _underside(half_width: float, half_length: float, height: float) -> list[Face]:
    """The shadow, and the dark gap between the body and the road."""
    faces = []
    for spread, material in ((0.3, SOFT_SHADOW), (0.12, SHADOW)):
        ring = _ring(0, half_width + spread, -half_length - spread, half_length + spread, 0.35)
        faces += [(ring[strip], material) for strip in ([0, 1, 2, 7], [7, 2, 3, 6], [6, 3, 4, 5])]
    rings = [(up, half_width - 0.04, 0.35 - half_length, half_length - 0.35) for up in (0, height)]
    return faces + _stack(rings, [TRIM], 0.05)[:-3]


def _shape(vehicle_class: str, faces: list[Face]) -> Shape:
    corners, materials = np.array([face[0] for face in faces]), np.array([face[1] for face in faces])
    normals = np.cross(corners[:, 3] - corners[:, 1], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    outline = np.unique(corners[np.isin(materials, (PAINT, TRIM, CARGO))].reshape(-1, 3), axis=0)
    return Shape(vehicle_class, corners, normals, materials, outline)


def _car(half_length: float, waist: float, roof: float, boot: float, rear_slope: float) -> Shape:
    half, back, front = 0.9, -half_length, half_length
    body = [
        (0.2, half - 0.03, back + 0.06, front - 0.06),
        (0.36, half, back, front),
        (waist - 0.26, half, back, front),
        (waist - 0.09, half - 0.03, back + 0.06, front - 0.3),
        (waist, half - 0.09, back + 0.16, front - 1.0),
    ]
    cabin = [
        (waist, half - 0.08, back + boot, front - 0.95),
        (roof - 0.06, half - 0.24, back + boot + rear_slope, front - 1.75),
        (roof, half - 0.32, back + boot + rear_slope + 0.25, front - 2.05),
    ]
    lamps = waist - 0.32, waist - 0.13
    return _shape(
        "car",
        _underside(half, half_length, 0.25)
        + _stack(body, [TRIM, PAINT, PAINT, PAINT])
        + _stack(cabin, [GLASS, PAINT], 0.09)
        + _wheels(half, [back + 0.8, front - 0.85], 0.33)
        + _panels(0.45, 0.85, *lamps, back, TAIL_LAMP)
        + _panels(0, 0.26, 0.48, 0.61, back, PLATE)
        + _panels(0, 0.42, 0.42, waist - 0.2, front, TRIM)
        + _panels(0.47, 0.83, *lamps, front, HEAD_LAMP)
        + _panels(0, 0.25, 0.33, 0.45, front, PLATE),
    )


def _truck() -> Shape:
    half, back, front, neck = 1.2, -3.9, 3.9, 2.0
    cab = [(0.35, 0), (0.75, 0), (1.55, 0), (2.35, 0.22), (2.6, 0.45)]
    cab_faces = _stack([(up, half - 0.08, neck, front - rake) for up, rake in cab], [TRIM, PAINT, GLASS, PAINT], 0.1)
    cargo = _stack([(up, half, back, neck - 0.1) for up in (0.7, 1.0, 3.2)], [TRIM, CARGO], 0.03)
    cab_front = [face for face in cab_faces if face[0][:, 2].min() > front - 0.6 and np.ptp(face[0][:, 1])]
    return _shape(
        "truck",
        _underside(half, front, 0.75)
        + cab_faces
        + cargo
        + cab_front
        + _wheels(half, [back + 1.5, front - 1.1], 0.48)
        + _panels(0.8, 1.15, 0.72, 0.95, back, TAIL_LAMP)
        + _panels(0, 0.03, 1.0, 3.1, back, HUB)
        + _panels(0, 0.62, 0.8, 1.3, front, TRIM)
        + _panels(0.7, 1.05, 0.7, 0.95, front, HEAD_LAMP),
    )


CARS = (_car(2.25, 0.95, 1.44, 0.55, 0.65), _car(2.05, 0.98, 1.5, 0.14, 0.45), _car(2.3, 1.1, 1.7, 0.14, 0.35))
TRUCK = _truck()
