"""Searches for the move of a camera that brings a clip's paths back onto their map.

Lying on the map is weak evidence: a map slid towards the horizon holds all the same points. But vehicles keep their
lanes, so on a map that fits, each keeps one lateral position from near to far. That pins the vanishing point.
"""

import numpy as np

from farlane.model.paths import Paths
from farlane.model.road import Road
from farlane.storage.boxes import Floats

STILL = np.zeros(5)
_FARTHEST_SHIFT = 1 / 3
"""Of the picture's width. Beyond it a turn of the camera is no longer a shift of its picture."""
_MOST_LOG_ZOOM, _MOST_ROLL_RAD = 0.3, 0.1
"""Enough zoom for a 4:3 picture stretched to 16:9."""
_SCOUT_PATHS, _SCOUT_STEPS = 12, 25
_WANDER_WIDTHS, _WANDER_PX = 0.15, 0.3
"""How far a box usually strays from its line. Errors are counted in this unit, and then squared."""
_WORST_SQUARE, _OFF_THE_END_SQUARE = 25, 9
_KERB = 0.08
"""The share of a zone's width, on each side, in which no vehicle's middle runs."""


class MoveSearch:
    """A move is (dx, dy, log zoom in x, log zoom in y, roll). The zooms differ where a recorder's aspect changed.

    It turns about the paths' far end, where zoom and roll least disturb the shift.
    """

    def __init__(self, road: Road, paths: Paths) -> None:
        self._road, self._paths = road, paths
        self._few = paths[:: 1 + len(paths) // _SCOUT_PATHS]
        self._pivot = np.median(paths.points[:, -1], axis=0)
        farthest_px = _FARTHEST_SHIFT * road.size_px[0]
        self._limits = np.array([farthest_px, farthest_px, _MOST_LOG_ZOOM, _MOST_LOG_ZOOM, _MOST_ROLL_RAD])

    def misfit(self, move: Floats) -> Floats:
        """(paths,)."""
        return self._misfits(move[None], self._paths)[0]

    def affine(self, move: Floats) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
        """From the map's pixels to the clip's."""
        linear = _linear(move[None])[0]
        offset = self._pivot - linear @ (self._pivot - move[:2])
        across, down = (np.column_stack([linear, offset]).round(5) + 0.0).tolist()
        return (across[0], across[1], across[2]), (down[0], down[1], down[2])

    def near_shift(self) -> Floats:
        return self._descend(STILL, 2)

    def any_shift(self, so_far: Floats) -> Floats:
        """From the best place on a coarse grid, unless that ends worse than the shift found so far."""
        steps = np.linspace(-self._limits[0], self._limits[0], _SCOUT_STEPS)
        grid = np.stack(np.broadcast_arrays(steps[:, None], steps, 0, 0, 0), -1).reshape(-1, len(STILL))
        return self._best(np.array([so_far, self._descend(self._best(grid, self._few), 2)]), self._paths)

    def reshaped(self, shift: Floats) -> Floats:
        widened = shift + np.outer(np.linspace(-1, 1, 9), (0, 0, _MOST_LOG_ZOOM, 0, 0))
        return self._descend(self._best(widened, self._paths), len(STILL))

    def _descend(self, move: Floats, freedoms: int) -> Floats:
        """A compass search over the first so many parts of a move, down to steps of about a quarter pixel."""
        steps = np.diag(self._limits / (30, 30, 4, 4, 5))[:freedoms]
        compass = np.vstack([STILL, steps, -steps])
        for reach in 0.5 ** np.arange(5):
            last = np.full_like(move, np.nan)
            while not np.array_equal(move, last):
                last, move = move, self._best((move + reach * compass).clip(-self._limits, self._limits), self._paths)
        return move

    def _best(self, moves: Floats, paths: Paths) -> Floats:
        return moves[self._misfits(moves, paths).mean(1).argmin()]

    def _misfits(self, moves: Floats, paths: Paths) -> Floats:
        """(moves, paths)."""
        from_pivot = (paths.points - self._pivot).reshape(-1, 2).T
        on_map = np.linalg.inv(_linear(moves)) @ from_pivot + (self._pivot - moves[:, :2])[..., None]
        x, y = on_map.swapaxes(0, 1).reshape(2, len(moves), *paths.width_px.shape)
        return _misfit(self._road, x, y, np.exp(moves[:, 2, None, None]), paths)


def _linear(moves: Floats) -> Floats:
    """(moves, 2, 2)."""
    cos, sin = np.cos(moves[:, 4]), np.sin(moves[:, 4])
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * np.exp(moves[:, None, 2:4])


def _misfit(road: Road, x: Floats, y: Floats, zoom: Floats, paths: Paths) -> Floats:
    """(..., N) from (..., N, K): how far each path strays from the steady lateral position that suits it best.

    It grows as a logarithm and is capped, so that lane changes and false tracks weigh little. A point below the map's
    picture, which the camera did not see before it tilted, counts neither for nor against.
    """
    unseen = y > road.size_px[1]
    per_px = np.where(unseen, 1e-6, zoom / (_WANDER_WIDTHS * paths.width_px + _WANDER_PX))
    least = np.full(x.shape[:-1], np.inf)
    for zone, carried in enumerate(road.carries(paths.direction).T):
        cut, weight = road.section(zone, y[..., carried, :]), per_px[..., carried, :]
        offset, span = (x[..., carried, :] - cut.left_x) * weight, cut.width_px * weight
        lateral = ((offset * span).sum(-1) / (span * span).sum(-1)).clip(_KERB, 1 - _KERB)
        squares = np.square(offset - lateral[..., None] * span).clip(max=_WORST_SQUARE)
        squares += np.where(unseen[..., carried, :], 1, _OFF_THE_END_SQUARE * ~cut.valid)
        least[..., carried] = np.minimum(least[..., carried], squares.mean(-1))
    return np.log1p(2 * least.clip(max=_WORST_SQUARE))
