"""What kind of driving each scored track shows, judged from its reference. A track may be of several kinds."""

import numpy as np
from numpy.typing import NDArray

from farlane.model.evaluation.cases import Cases
from farlane.model.traffic import last_rows
from farlane.storage.boxes import feet

CATEGORIES = ("straight", "curve", "ramp", "lane change", "close following", "no map")
_HISTORY_FRAMES = 50
_BEND_WIDTHS = 0.3
"""How far the road's middle leaves its chord along the path, in widths of the vehicle."""
_LANE_CHANGE_WIDTHS = 1.2
_HEADWAY_S = 2.0


def categorise(cases: Cases) -> dict[str, NDArray[np.bool_]]:
    """(N,) for each of `CATEGORIES`. Straight is whatever has a map and is none of curve, ramp and lane change."""
    none, road = np.zeros(len(cases), bool), cases.traffic.road
    found = dict.fromkeys(CATEGORIES, none) | {"close following": _close_following(cases)}
    if road is None:
        return found | {"no map": ~none}
    history, _ = last_rows([cases.traffic.tracks[i].observed for i in cases.index], _HISTORY_FRAMES)
    points = feet(np.concatenate([history, cases.ltwh], 1))
    zone = road.zone_along(points[:, :_HISTORY_FRAMES:7], cases.direction)
    cuts, y, width = road.section(zone[:, None], points[..., 1]), points[..., 1], history[:, -1, 2].clip(1)

    middle = cuts.left_x + cuts.width_px / 2
    share = ((y[:, :1] - y) / (y[:, :1] - y[:, -1:]).clip(1e-6)).clip(0, 1)
    chord = middle[:, :1] + share * (middle[:, -1:] - middle[:, :1])
    curve = np.abs(middle - chord).max(1) > _BEND_WIDTHS * width

    u, split = cuts.lateral(points[..., 0]), _HISTORY_FRAMES - 1
    moved_px = np.abs(u[:, -10:].mean(1) - u[:, split - 9 : split + 1].mean(1)) * cuts.width_px[:, split]
    ramp = road.ramp[zone]
    lane_change = (moved_px > _LANE_CHANGE_WIDTHS * width) & ~ramp
    return found | {"straight": ~(curve | ramp | lane_change), "curve": curve, "ramp": ramp, "lane change": lane_change}


def _close_following(cases: Cases) -> NDArray[np.bool_]:
    """Whether another vehicle passed the place of the split shortly before."""
    boxes = cases.clip.boxes[cases.clip.boxes.time_s.argsort()]
    points, close = boxes.bottom_centre, []
    for track in (cases.traffic.tracks[i] for i in cases.index):
        rows, last = slice(*np.searchsorted(boxes.time_s, [track.end_s - _HEADWAY_S, track.end_s])), track.observed[-1]
        there = (np.abs(points[rows] - feet(last)) < last[2:] * (0.5, 0.1)).all(1)
        close.append((there & (boxes.track_id[rows] != track.track_id)).any())
    return np.array(close)
