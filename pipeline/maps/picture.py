"""A picture of a map with its tracks."""

from collections.abc import Collection

import cv2
import numpy as np

from farlane.model.road import Road
from farlane.model.traffic import direction_of
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes, Floats
from farlane.storage.scene_map import APPROACHES, RECEDES, SceneMap

_WIDTH_PX = 704
_MOST_TRACKS, _MOST_POINTS = 400, 40
_FRACTION_BITS = 4
_BLANK_BGR, _TEXT_BGR, _RAMP_BGR = (36, 32, 30), (240, 240, 240), (225, 130, 220)
_WRONG_WAY_BGR = (60, 60, 255)
_ZONE_BGR = {RECEDES: (255, 190, 90), APPROACHES: (70, 170, 255)}
_TRACK_BGR = {RECEDES: (255, 225, 175), APPROACHES: (165, 215, 255)}


def draw_map(
    scene_map: SceneMap | None,
    boxes: Boxes,
    size_px: tuple[int, int],
    background: Picture | None = None,
    wrong_way: Collection[tuple[int, int]] = (),
) -> bytes:
    """A PNG. `boxes` are sorted, of any number of clips; of very many tracks an even sample is drawn.

    The tracks in `wrong_way`, named by (clip id, track id), are red.
    """
    zoom = _WIDTH_PX / size_px[0]
    shape = _WIDTH_PX, max(1, round(size_px[1] * zoom))
    if background is None:
        background = np.array([[_BLANK_BGR]], np.uint8)
    canvas = cv2.resize(background, shape, interpolation=cv2.INTER_LINEAR)

    def line(picture: cv2.typing.MatLike, points: Floats, colour: tuple[int, int, int], thickness: int = 1) -> None:
        fixed = np.rint((points.clip(-1e4, 1e4) * zoom - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.polylines(picture, [fixed], False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)

    tracks, bounds = canvas.copy(), boxes.track_bounds()
    for number in range(0, len(bounds) - 1, 1 + len(bounds) // _MOST_TRACKS):
        start, stop = bounds[number : number + 2]
        track = boxes[start : stop : 1 + (stop - start) // _MOST_POINTS]
        wrong = (track.clip_id[0], track.track_id[0]) in wrong_way
        line(tracks, track.bottom_centre, _WRONG_WAY_BGR if wrong else _TRACK_BGR[direction_of(track)])
    canvas = cv2.addWeighted(tracks, 0.55, canvas, 0.35, 0)
    if scene_map:
        for zone, (left, right, centre) in zip(scene_map.zones, Road(scene_map).lines, strict=True):
            colour = _RAMP_BGR if zone.ramp else _ZONE_BGR[zone.direction]
            line(canvas, left, colour, 2)
            line(canvas, right, colour, 2)
            line(canvas, centre, colour)
            line(canvas, _arrowhead(centre, zone.direction, 12 / zoom), colour, 2)
    keys = [("recedes", _ZONE_BGR[RECEDES]), ("approaches", _ZONE_BGR[APPROACHES]), ("ramp", _RAMP_BGR)]
    keys += [("wrong way", _WRONG_WAY_BGR)] if wrong_way else []
    canvas = cv2.copyMakeBorder(canvas, 0, 26, 0, 0, cv2.BORDER_CONSTANT, value=_BLANK_BGR)
    for number, (text, colour) in enumerate(keys):
        x, y = 12 + 130 * number, shape[1] + 13
        cv2.line(canvas, (x, y), (x + 18, y), colour, 2)
        cv2.putText(canvas, text, (x + 26, y + 5), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _TEXT_BGR, 1, cv2.LINE_AA)
    return cv2.imencode(".png", canvas)[1].tobytes()


def _arrowhead(centre: Floats, direction: int, length_px: float) -> Floats:
    """(3, 2), halfway along a line that runs from near to far."""
    along = np.r_[0, np.hypot(*np.diff(centre, axis=0).T).cumsum()]
    tail, tip = np.interp(along[-1] / 2 + np.array([0, direction * length_px]), along, centre @ (1, 1j))
    barbs = tip + (tail - tip) * np.array([1 + 0.6j, 0, 1 - 0.6j])
    return np.column_stack([barbs.real, barbs.imag])
