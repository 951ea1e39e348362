"""Notices that a camera has moved since its map was made, and fits the map to a clip from observed rows alone."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farlane.model.move_search import STILL, MoveSearch
from farlane.model.paths import Paths, paths_of
from farlane.model.road import Road
from farlane.model.traffic import observed_rows
from farlane.storage.boxes import Boxes, Floats, boxes_around
from farlane.storage.scene_map import MapFit, SceneMap

LEAST_TRACKS = 5
_MOST_TRACKS, _PLACES = 64, 8

# Misfit, as `MoveSearch` measures it: about 0.5 for tracks on their own map, and 3 once the camera has moved by 15 px.
_GOOD_MISFIT = 1.0
"""Below this no wider search is made."""
_LEAST_GAIN = 0.5
"""What a transform must save, besides being beyond doubt and saving a good share, to count as a move."""
_LEAST_GAIN_SHARE, _LEAST_STANDARD_ERRORS = 1 / 3, 3.0
_WIDE_SHIFT = 1 / 60
"""Of the picture's width. A wider move need save only half as much: large vehicles make any misfit small."""
_MOVED_MISFIT, _MOVED_ON_MAP = 1.3, 0.9
"""What a transform must reach. Highways look alike, so a lesser fit may well be to another road's map."""
_TOLERABLE_MISFIT, _TOLERABLE_ON_MAP = 2.5, 0.75
"""A map that no transform helps, and that does worse than either, is not this clip's map."""


def fit_map(
    scene_map: SceneMap, boxes: Boxes, camera_moves: Sequence[int] = (), size_px: tuple[int, int] | None = None
) -> list[MapFit]:
    """One fit for each position of the camera in one clip's sorted boxes.

    `camera_moves` are the frames at which the pixels showed a move. Others are found from the tracks.
    `size_px` is the clip's, if it may differ from the map's: the transforms then include the change of scale.
    """
    road, observed = Road(scene_map), observed_rows(boxes)
    if size_px and size_px != scene_map.size_px:
        scale = np.divide(size_px, scene_map.size_px)
        fits = fit_map(scene_map, observed.with_columns(ltwh=observed.ltwh / np.tile(scale, 2)), camera_moves)
        return [
            MapFit.model_validate(dict(fit) | {"transform": (np.diag(scale) @ np.array(fit.transform)).tolist()})
            for fit in fits
        ]
    fits = []
    for first, stop in pairwise([*sorted({0, *camera_moves}), np.inf]):
        span = observed[(observed.frame >= first) & (observed.frame < stop)] if camera_moves else observed
        fits += _fit_span(road, span, int(first))
    return fits


def fitted_map(scene_map: SceneMap, fit: MapFit) -> SceneMap:
    """The map in the clip's pixels."""
    zones = []
    for zone in scene_map.zones:
        lines = {name: to_clip(np.array(getattr(zone, name)), fit) for name in ("left", "right", "centreline")}
        zones.append(zone.model_copy(update={name: list(map(tuple, line.tolist())) for name, line in lines.items()}))
    return scene_map.model_copy(update={"zones": zones})


def fit_numbers(fits: Sequence[MapFit], frames: ArrayLike) -> NDArray[np.intp]:
    """For each frame, the index of the fit that holds there."""
    return np.searchsorted([fit.first_frame for fit in fits], np.asarray(frames), "right") - 1


def describe_fit(fit: MapFit, size_px: tuple[int, int]) -> str:
    """In words. A shift is that of the middle of the map's picture, whose size is given."""
    if fit.status != "moved":
        return {"fits": "fits", "needs_new_map": "needs a new map", "unknown": "too few tracks to tell"}[fit.status]
    middle = np.divide(size_px, 2)
    (dx, dy), (zoom_x, zoom_y) = to_clip(middle, fit) - middle, np.linalg.norm(fit.transform, axis=0)[:2]
    return f"moved by ({dx:+.0f}, {dy:+.0f}) px" + (f", zoomed {zoom_x:.2f} × {zoom_y:.2f}" if zoom_x != 1 else "")


def to_clip(points: Floats, fit: MapFit) -> Floats:
    affine = np.array(fit.transform)
    return points @ affine[:, :2].T + affine[:, 2]


def to_map(points: Floats, fit: MapFit) -> Floats:
    affine = np.array(fit.transform)
    return (points - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T


def boxes_on_map(boxes: Boxes, fits: Sequence[MapFit]) -> Boxes:
    """One clip's boxes as the map's camera would have seen them. Where no fit was found, they stay where they are."""
    numbers, ltwh = fit_numbers(fits, boxes.frame), boxes.ltwh.copy()
    for number, fit in enumerate(fits):
        if fit.transform != MapFit().transform:
            rows = numbers == number
            size = ltwh[rows, 2:] / np.linalg.norm(fit.transform, axis=0)[:2]
            ltwh[rows] = boxes_around(to_map(boxes.bottom_centre[rows], fit), size)
    return boxes.with_columns(ltwh=ltwh)


def _fit_span(road: Road, observed: Boxes, first_frame: int) -> list[MapFit]:
    """One fit, or several if the tracks before some frame suit another position than those after it."""
    paths = paths_of(observed, road.size_px, _PLACES, _MOST_TRACKS)
    paths = paths[paths.frame.mean(1).argsort()]
    fit, misfit = fit_paths(road, paths)
    if frame := _find_move(road, observed, paths, misfit):
        earlier = observed.frame < frame
        fits = _fit_span(road, observed[earlier], first_frame) + _fit_span(road, observed[~earlier], frame)
        if len({(fit.status, fit.transform) for fit in fits}) > 1:
            return fits
    some = observed[:: 1 + len(observed) // 2000]
    on_map = float(road.on_road(to_map(some.bottom_centre, fit)).mean()) if len(some) else None
    return [fit.model_copy(update={"first_frame": first_frame, "on_map": on_map})]


def fit_paths(road: Road, paths: Paths, *, eager: bool = False) -> tuple[MapFit, Floats]:
    """The simplest transform that no richer one clearly beats, and each path's misfit under it.

    `eager` takes any shift that does better at all, for pooling tracks: there a slight error costs less than a blur.
    """
    if len(paths) < LEAST_TRACKS:
        return MapFit(), np.zeros(len(paths))
    search = MoveSearch(road, paths)
    fit, misfit = MapFit(status="fits"), search.misfit(STILL)
    for move in _candidates(search) if eager or misfit.mean() > _LEAST_GAIN / 2 else []:
        moved, after = MapFit(status="moved", transform=search.affine(move)), search.misfit(move)
        wide = move[2:].any() or np.hypot(*move[:2]) > _WIDE_SHIFT * road.size_px[0]
        wanted = _clearly_better(after, misfit, _LEAST_GAIN / (2 if wide else 1)) or (eager and not move[2:].any())
        if wanted and after.mean() < _MOVED_MISFIT and _share_held(road, paths, moved) > _MOVED_ON_MAP:
            fit, misfit = moved, after
    if np.median(misfit) > _TOLERABLE_MISFIT or _share_held(road, paths, fit) < _TOLERABLE_ON_MAP:
        return MapFit(status="needs_new_map"), misfit
    return fit, misfit


def _candidates(search: MoveSearch) -> list[Floats]:
    """A shift, and if no shift does well then also a move with zoom and roll."""
    shift = search.near_shift()
    if search.misfit(shift).mean() > _GOOD_MISFIT:
        shift = search.any_shift(shift)
    return [shift, search.reshaped(shift)] if search.misfit(shift).mean() > _GOOD_MISFIT else [shift]


def _share_held(road: Road, paths: Paths, fit: MapFit) -> float:
    """Of the points, in a zone of their direction. Those below the map's picture get the benefit of the doubt."""
    points = to_map(paths.points, fit)
    return float((road.on_road(points, paths.direction[:, None]) | (points[..., 1] > road.size_px[1])).mean())


def _clearly_better(misfit: Floats, than: Floats, least_gain: float = _LEAST_GAIN) -> bool:
    gain = than - misfit
    standard_error = gain.std() / np.sqrt(len(gain))
    return gain.mean() > max(least_gain, _LEAST_GAIN_SHARE * than.mean(), _LEAST_STANDARD_ERRORS * standard_error)


def _find_move(road: Road, observed: Boxes, paths: Paths, misfit: Floats) -> int | None:
    """The first frame of a new camera position, if the misfit of paths in order of time steps up or down."""
    if len(misfit) < 2 * LEAST_TRACKS:
        return None
    drift = np.abs(np.cumsum(misfit - misfit.mean()))[LEAST_TRACKS - 1 : -LEAST_TRACKS]
    cut = LEAST_TRACKS + int(drift.argmax())
    sides = misfit[:cut], misfit[cut:]
    step = sides[1].mean() - sides[0].mean()
    scatter = np.sqrt(sum(side.var() * len(side) for side in sides) / len(misfit) * (1 / cut + 1 / len(sides[1])))
    if abs(step) < max(_LEAST_GAIN, (_LEAST_STANDARD_ERRORS + 1) * scatter):
        return None
    (before, early), (after, late) = fit_paths(road, paths[:cut]), fit_paths(road, paths[cut:])
    worse = slice(cut, None) if step > 0 else slice(cut)
    lost = (before.status == "needs_new_map") != (after.status == "needs_new_map")
    if not (lost or _clearly_better(np.r_[early, late][worse], misfit[worse])):
        return None
    # Until that frame more rows lie on the map as it was, and from then on more lie on it as it is.
    was, now = (
        _TOLERABLE_ON_MAP
        if fit.status == "needs_new_map"
        else road.on_road(to_map(observed.bottom_centre, fit), margin_px=0)
        for fit in (before, after)
    )
    lead = np.cumsum(np.bincount(observed.frame, np.subtract(was, now, dtype=float)))
    frame = int(np.median(np.flatnonzero(lead == lead.max()))) + 1
    return frame if observed.frame.min() < frame <= observed.frame.max() else None
