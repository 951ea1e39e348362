"""Draws bands of traffic as zones that a person can edit: few points, out to the picture's edge, side by side."""

from dataclasses import replace

import numpy as np
import shapely

from farlane.pipeline.maps.bands import Band
from farlane.storage.boxes import Floats
from farlane.storage.scene_map import APPROACHES, RECEDES, Zone

_SLACK_PX = 1.0
"""Far boxes are placed no better than this, and a far road may be hardly thicker."""
_SIMPLIFY_PX = 0.25
_SPARE_LANES = 4.0
"""In vehicle widths, on each side."""
_NEAR_EDGE = 2.5
"""A ramp whose traffic comes within so many vehicle widths of the picture's edge runs out of the picture."""


def draw_zones(bands: list[Band], size_px: tuple[int, int]) -> list[Zone]:
    bands = [_with_slack(_extended(band, size_px)) for band in bands]
    mains = [band for band in bands if not band.ramp]
    ramps = [band for band in bands if band.ramp]
    zones: list[Zone] = []
    for band in (_apart(*mains) if len(mains) == 2 else mains) + ramps:
        name = ("receding" if band.direction == RECEDES else "approaching") + " ramp" * band.ramp
        zones.append(
            Zone(
                name=f"{name} 2" if name in (zone.name for zone in zones) else name,
                direction=RECEDES if band.direction == RECEDES else APPROACHES,
                left=_polyline(band.left_x, band.y, size_px),
                right=_polyline(band.right_x, band.y, size_px),
                centreline=_polyline((band.left_x + band.right_x) / 2, band.y, size_px),
                ramp=band.ramp,
            )
        )
    return zones


def generous_zones(bands: list[Band], size_px: tuple[int, int]) -> list[Zone]:
    """Only for placing other clips: wider, in case lanes were empty, and free to overlap and to leave the picture."""
    zones: list[Zone] = []
    for band in (_with_slack(_extended(band, size_px)) for band in bands):
        spare_px = _SPARE_LANES * (not band.ramp) * band.vehicle_px
        lines = band.left_x - spare_px, band.right_x + spare_px, (band.left_x + band.right_x) / 2
        left, right, centre = (list(zip(x.tolist(), band.y.tolist(), strict=True)) for x in lines)
        about = {"name": str(len(zones)), "direction": band.direction, "ramp": band.ramp}
        zones.append(Zone.model_validate(about | {"left": left, "right": right, "centreline": centre}))
    return zones


def _extended(band: Band, size_px: tuple[int, int]) -> Band:
    """Straight on to the bottom of the picture, since boxes that its edge cuts off were left out."""
    room_px = min(band.left_x[-1], size_px[0] - band.right_x[-1], size_px[1] - band.y[-1])
    if band.y[-1] >= size_px[1] or (band.ramp and room_px > _NEAR_EDGE * band.vehicle_px[-1]):
        return band
    behind_y = band.y[-1] - np.ptp(band.y) / 3

    def onward(values: Floats) -> Floats:
        slope = (values[-1] - np.interp(behind_y, band.y, values)) / (band.y[-1] - behind_y)
        return np.r_[values, values[-1] + slope * (size_px[1] - band.y[-1])]

    left_x, right_x = onward(band.left_x), onward(band.right_x)
    right_x[-1] = max(right_x[-1], left_x[-1] + right_x[-2] - left_x[-2])
    return Band(band.direction, band.ramp, onward(band.y), left_x, right_x, onward(band.vehicle_px))


def _with_slack(band: Band) -> Band:
    """Grown upwards and downwards, which matters where a far curve runs across the picture."""
    y = np.r_[band.y[0] - _SLACK_PX, band.y]
    around = y + np.array([[-_SLACK_PX], [0], [_SLACK_PX]])
    left_x, right_x = np.interp(around, band.y, band.left_x).min(0), np.interp(around, band.y, band.right_x).max(0)
    return replace(band, y=y, left_x=left_x, right_x=right_x, vehicle_px=np.r_[band.vehicle_px[0], band.vehicle_px])


def _apart(left: Band, right: Band) -> list[Band]:
    """Two carriageways, each cut back to the middle of what they share, but never past its own middle."""
    left_limit = (left.right_x + np.interp(left.y, right.y, right.left_x, np.nan) + _SLACK_PX) / 2
    right_limit = (right.left_x + np.interp(right.y, left.y, left.right_x, np.nan) - _SLACK_PX) / 2
    return [
        replace(left, right_x=np.fmin(left.right_x, np.maximum(left_limit, (left.left_x + left.right_x) / 2))),
        replace(right, left_x=np.fmax(right.left_x, np.minimum(right_limit, (right.left_x + right.right_x) / 2))),
    ]


def _polyline(x: Floats, y: Floats, size_px: tuple[int, int]) -> list[tuple[float, float]]:
    """From near to far, starting where the line enters the picture."""
    points = np.column_stack([x, y])[::-1]
    first = int(((points[:, 0] >= 0) & (points[:, 0] <= size_px[0])).argmax())
    if first:
        outside, inside = points[first - 1 : first + 1]
        edge_x = outside[0].clip(0, size_px[0])
        points = np.vstack([inside + (outside - inside) * (edge_x - inside[0]) / (outside - inside)[0], points[first:]])
    simple = shapely.get_coordinates(shapely.simplify(shapely.LineString(points), _SIMPLIFY_PX))
    return [(x, y) for x, y in simple.round(2).tolist()]
