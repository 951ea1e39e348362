"""Notices that a camera has moved since its map was made, and fits the map to a clip from observed rows alone.

Lying on the map is weak evidence: a map slid towards the horizon holds all the same points. But vehicles keep their
lanes, so on a map that fits, each keeps one lateral position from near to far. That pins the vanishing point.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farlane.model.paths import Paths, paths_of
from farlane.model.road import Road
from farlane.model.traffic import observed_rows
from farlane.storage.boxes import Boxes, Floats
from farlane.storage.scene_map import MapFit, SceneMap

LEAST_TRACKS = 5
_MOST_TRACKS, _SCOUT_TRACKS, _PLACES = 64, 12, 8
_FARTHEST_SHIFT = 1 / 3
"""Of the picture's width. Beyond it a turn of the camera is no longer a shift of its picture."""
_MOST_ZOOM, _MOST_ROLL_RAD = 0.25, 0.1

# Misfit, as `_misfit` measures it: about 0.5 for tracks on their own map, and 3 once the camera has moved by 15 px.
_WORST_MISFIT = np.log1p(2 * 25)
_GOOD_MISFIT = 1.0
"""Below this no wider search is made."""
_LEAST_GAIN = 0.5
"""What a transform must save, besides being beyond doubt and saving a good share, to count as a move."""
_LEAST_GAIN_SHARE, _LEAST_STANDARD_ERRORS = 0.4, 4.0
_TOLERABLE_MISFIT, _TOLERABLE_ON_MAP = 2.5, 0.75
"""A map that does worse than either, even when fitted, is not this clip's map."""


def fit_map(scene_map: SceneMap, boxes: Boxes, camera_moves: Sequence[int] = ()) -> list[MapFit]:
    """One fit for each position of the camera in one clip's sorted boxes.

    `camera_moves` are the frames at which the pixels showed a move. Others are found from the tracks.
    """
    road, observed = Road(scene_map), observed_rows(boxes)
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


def to_clip(points: Floats, fit: MapFit) -> Floats:
    affine = np.array(fit.transform)
    return points @ affine[:, :2].T + affine[:, 2]


def to_map(points: Floats, fit: MapFit) -> Floats:
    affine = np.array(fit.transform)
    return (points - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T


def boxes_on_map(boxes: Boxes, fits: Sequence[MapFit]) -> Boxes:
    """One clip's boxes as the map's camera would have seen them, less those for which it needs a new map."""
    numbers, ltwh = fit_numbers(fits, boxes.frame), boxes.ltwh.copy()
    for number, fit in enumerate(fits):
        if fit.status == "moved":
            rows = numbers == number
            size = ltwh[rows, 2:] / np.hypot(*fit.transform[0][:2])
            ltwh[rows] = np.hstack([to_map(boxes.bottom_centre[rows], fit) - size * (0.5, 1), size])
    return boxes.with_columns(ltwh=ltwh)[np.array([fit.status != "needs_new_map" for fit in fits])[numbers]]


def _fit_span(road: Road, observed: Boxes, first_frame: int) -> list[MapFit]:
    """One fit, or several if the tracks before some frame suit another position than those after it."""
    paths = paths_of(observed, road.size_px, _PLACES, _MOST_TRACKS)
    paths = paths[paths.frame.mean(1).argsort()]
    fit, misfit = fit_paths(road, paths)
    if (cut := _change_point(misfit)) is not None:
        (before, early), (after, late) = fit_paths(road, paths[:cut]), fit_paths(road, paths[cut:])
        worse = slice(cut) if misfit[:cut].mean() > misfit[cut:].mean() else slice(cut, None)
        if before.transform != after.transform and _clearly_better(np.r_[early, late][worse], misfit[worse]):
            frame = _frame_of_move(road, observed, before, after)
            if observed.frame.min() < frame <= observed.frame.max():
                earlier = observed.frame < frame
                return _fit_span(road, observed[earlier], first_frame) + _fit_span(road, observed[~earlier], frame)
    some = observed[:: 1 + len(observed) // 2000]
    on_map = float(road.on_road(to_map(some.bottom_centre, fit)).mean()) if len(some) else None
    return [fit.model_copy(update={"first_frame": first_frame, "on_map": on_map})]


def fit_paths(road: Road, paths: Paths) -> tuple[MapFit, Floats]:
    """The simplest transform that no richer one clearly beats, and each path's misfit under it."""
    if len(paths) < LEAST_TRACKS:
        return MapFit(), np.zeros(len(paths))
    search = _Search(road, paths)
    best = still = np.zeros(4)
    misfit = search.misfit(still)
    if misfit.mean() > _LEAST_GAIN:
        shift = search.descend(still, 2)
        if search.misfit(shift).mean() > _GOOD_MISFIT:
            shift = min(shift, search.descend(search.scout(), 2), key=lambda move: search.misfit(move).mean())
        moves = [shift, search.descend(shift, 4)] if search.misfit(shift).mean() > _GOOD_MISFIT else [shift]
        for move in moves:
            if _clearly_better(search.misfit(move), misfit):
                best, misfit = move, search.misfit(move)
    fit = MapFit(status="fits") if best is still else MapFit(status="moved", transform=search.affine(best))
    on_map = road.on_road(to_map(paths.points, fit), paths.direction[:, None]).mean()
    if np.median(misfit) > _TOLERABLE_MISFIT or on_map < _TOLERABLE_ON_MAP:
        return MapFit(status="needs_new_map"), search.misfit(still)
    return fit, misfit


def _clearly_better(misfit: Floats, than: Floats) -> bool:
    gain = than - misfit
    standard_error = gain.std() / np.sqrt(len(gain))
    return gain.mean() > max(_LEAST_GAIN, _LEAST_GAIN_SHARE * than.mean(), _LEAST_STANDARD_ERRORS * standard_error)


def _change_point(misfit: Floats) -> int | None:
    """Where a series in order of time steps up or down the most, if by enough to be a move."""
    if len(misfit) < 2 * LEAST_TRACKS:
        return None
    drift = np.abs(np.cumsum(misfit - misfit.mean()))[LEAST_TRACKS - 1 : -LEAST_TRACKS]
    cut = LEAST_TRACKS + int(drift.argmax())
    return cut if abs(misfit[:cut].mean() - misfit[cut:].mean()) > _LEAST_GAIN else None


def _frame_of_move(road: Road, observed: Boxes, before: MapFit, after: MapFit) -> int:
    """The frame until which most rows lie on the map as it was, and from which most lie on it as it is."""
    was, now = (road.on_road(to_map(observed.bottom_centre, fit), margin_px=0) for fit in (before, after))
    lead = np.cumsum(np.bincount(observed.frame, was.astype(float) - now))
    return int(np.median(np.flatnonzero(lead == lead.max()))) + 1


class _Search:
    """A move is (dx, dy, log zoom, roll), about the paths' far end, where zoom and roll least disturb the shift."""

    def __init__(self, road: Road, paths: Paths) -> None:
        self._road, self._paths = road, paths
        self._pivot = complex(*np.median(paths.points[:, -1], axis=0))
        self._farthest_px = _FARTHEST_SHIFT * road.size_px[0]
        self._limits = np.array([self._farthest_px, self._farthest_px, _MOST_ZOOM, _MOST_ROLL_RAD])

    def affine(self, move: Floats) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
        turn = complex(np.exp(complex(*move[2:])))
        offset = self._pivot - turn * (self._pivot - complex(*move[:2]))
        return (turn.real, 0 - turn.imag, offset.real), (turn.imag, turn.real, offset.imag)

    def misfit(self, move: Floats) -> Floats:
        return self._misfits(move[None], self._paths)[0]

    def scout(self) -> Floats:
        """The best shift on a coarse grid, judged by a few paths."""
        steps = np.linspace(-self._farthest_px, self._farthest_px, 25)
        moves = np.stack(np.broadcast_arrays(steps[:, None], steps, 0, 0), -1).reshape(-1, 4)
        few = self._paths[:: 1 + len(self._paths) // _SCOUT_TRACKS]
        return moves[self._misfits(moves, few).mean(1).argmin()]

    def descend(self, move: Floats, freedoms: int) -> Floats:
        """A compass search over the first so many parts of a move, down to steps of about a quarter pixel."""
        steps = np.diag([self._farthest_px / 30, self._farthest_px / 30, 0.08, 0.02])[:freedoms]
        compass = np.vstack([np.zeros(4), steps, -steps])
        for reach in 0.5 ** np.arange(5):
            chosen = 1
            while chosen:
                moves = (move + reach * compass).clip(-self._limits, self._limits)
                chosen = int(self._misfits(moves, self._paths).mean(1).argmin())
                move = moves[chosen]
        return move

    def _misfits(self, moves: Floats, paths: Paths) -> Floats:
        """(moves, paths)."""
        shift, turn = moves[:, :2] @ (1, 1j), np.exp(moves[:, 2:] @ (1, 1j))
        on_map = (paths.points @ (1, 1j) - self._pivot) / turn[:, None, None] + (self._pivot - shift)[:, None, None]
        return _misfit(self._road, on_map.real, on_map.imag, paths.width_px / np.abs(turn)[:, None, None], paths)


def _misfit(road: Road, x: Floats, y: Floats, width_px: Floats, paths: Paths) -> Floats:
    """(..., N) from (..., N, K): how far each path strays from the steady lateral position that suits it best.

    It grows as a logarithm and is capped, so that lane changes and false tracks weigh little.
    """
    per_px = 1 / (0.15 * width_px + 0.3)
    least = np.full(x.shape[:-1], np.inf)
    for zone, carried in enumerate(road.carries(paths.direction).T):
        cut, weight = road.section(zone, y[..., carried, :]), per_px[..., carried, :]
        offset, span = (x[..., carried, :] - cut.left_x) * weight, cut.width_px * weight
        lateral = ((offset * span).sum(-1) / (span * span).sum(-1)).clip(0.08, 0.92)
        squares = np.square(offset - lateral[..., None] * span).clip(max=25) + 9 * ~cut.valid
        least[..., carried] = np.minimum(least[..., carried], squares.mean(-1))
    return np.minimum(np.log1p(2 * least), _WORST_MISFIT)
