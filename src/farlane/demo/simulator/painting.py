"""Paints one vehicle into a picture, anti-aliased and at its exact sub-pixel place."""

import cv2
import numpy as np

from farlane.demo.simulator.shapes import GLASS, PAINT, SHADOW
from farlane.demo.simulator.site import FAR_M, Site
from farlane.demo.simulator.traffic import Trip
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

HAZE_BGR = np.array([214.0, 206, 198])
_HAZE_M = 1100.0
_FADE_M = 25.0
"""A vehicle dissolves over the last of the road, so that none pops in or out."""
_MATERIALS_BGR = np.array(
    [
        (0, 0, 0), (46, 40, 34), (26, 25, 25), (40, 36, 190), (250, 250, 245),
        (225, 232, 232), (150, 150, 150), (232, 232, 228), (38, 37, 36), (78, 76, 75),
    ],
    float,
)  # fmt: skip
_SUN = np.array([-0.35, 0.88, -0.32])
FRACTION_BITS = 4
_SAMPLES_ACROSS = 72
"""A vehicle is painted about this many samples wide, however small it is, and then averaged down."""


def hazed(colour_bgr: Floats, ahead_m: Floats | float) -> Floats:
    return HAZE_BGR + (colour_bgr - HAZE_BGR) * np.exp(-np.asarray(ahead_m) / _HAZE_M)


def fixed_point(pixels: Floats) -> np.ndarray:
    """Points as OpenCV's drawing takes them: it has whole numbers at the middles of pixels."""
    return np.rint((pixels - 0.5) * 2**FRACTION_BITS).astype(np.int32)


def paint_vehicle(picture: Picture, site: Site, trip: Trip, frame: int, shift_px: Floats) -> None:
    row = frame - trip.first_frame
    shape, position, turn = trip.shape, trip.position[row], trip.turns(row)
    facing = ((turn @ (site.eye - position) - shape.corners[:, 0]) * shape.normals).sum(1) > 0
    points = site.project(shape.corners[facing].reshape(-1, 3) @ turn + position) + shift_px
    left, top = np.maximum(points.min(0), 0).astype(int)
    right, bottom = np.maximum(points.max(0) + 1, 0).astype(int)
    patch = picture[top:bottom, left:right]
    if not patch.size:
        return
    zoom = max(2, _SAMPLES_ACROSS // (right - left))
    canvas = cv2.resize(patch, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    colours = hazed(_lit(trip, facing, turn), position[2]).tolist()
    for face, colour in zip(fixed_point((points - (left, top)) * zoom).reshape(-1, 4, 2), colours, strict=True):
        cv2.fillConvexPoly(canvas, face, colour, cv2.LINE_8, FRACTION_BITS)
    painted = cv2.resize(canvas, patch.shape[1::-1], interpolation=cv2.INTER_AREA)
    opacity = min(1.0, (FAR_M - position[2]) / _FADE_M)
    patch[:] = cv2.addWeighted(painted, opacity, patch, 1 - opacity, 0)


def _lit(trip: Trip, faces: np.ndarray, turn: Floats) -> Floats:
    """(F, 3) colours: sunlight on every face but the shadows, and the sky mirrored in paint and glass."""
    materials, normals = trip.shape.materials[faces], trip.shape.normals[faces]
    colours = _MATERIALS_BGR[materials]
    colours[materials == PAINT] = trip.paint_bgr
    light = np.where(materials >= SHADOW, 1, 0.62 + 0.42 * (normals @ (turn @ _SUN)).clip(0))
    sky = 0.17 * normals[:, 1].clip(0) ** 2 * (materials <= GLASS)
    return colours * (light * (1 - sky))[:, None] + sky[:, None] * (255, 240, 225)
