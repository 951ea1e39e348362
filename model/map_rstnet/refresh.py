"""Dynamic geometry refresh (equations 10 and 11), for a whole batch on its own device, from `Road.table`."""

import torch
from torch import Tensor

from farlane.model.road import TABLE_ROWS, VERGE, Road, wrap


def road_table(road: Road) -> Tensor:
    """(zones, TABLE_ROWS, 4), with lengths in heights of the picture, like the state's y."""
    height_px = road.size_px[1]
    return torch.tensor(road.table / (height_px, height_px, 1, 1), dtype=torch.float32)


class GeometryRefresh:
    """Follows N vehicles down their zones. Nothing in it waits for the device, so a CUDA graph can hold it."""

    def __init__(self, table: Tensor, zone: Tensor, direction: Tensor, position: Tensor, geometry: Tensor) -> None:
        """`position` (N, 2) and `geometry` (N, 4) are those of the last observed state."""
        self._rows, self._first_row, self._direction = table.flatten(0, 1), zone * TABLE_ROWS, direction
        self._geometry, self._y = geometry, position[:, 1]
        self._cut = self._cut_at(self._y)
        self._x = self._query_x(position)

    @torch.no_grad()
    def __call__(self, position: Tensor) -> Tensor:
        """The geometry terms (N, 4) at an absolute position (N, 2). Where the lookup fails, the last valid ones."""
        x, y = self._query_x(position), position[:, 1]
        cut = self._cut_at(y)
        left_x, width, heading, on_map = cut.unbind(1)
        off_middle = ((x - left_x) / width - 0.5) * self._direction
        delta = wrap(torch.atan2(x - self._x, self._y - y) - heading) * self._direction
        geometry = torch.stack([2 * off_middle, delta, 0.5 + off_middle, 0.5 - off_middle], 1)
        valid = ((on_map > 0.999) & (off_middle.abs() <= 0.5 + VERGE))[:, None]
        self._geometry, self._cut = torch.where(valid, geometry, self._geometry), torch.where(valid, cut, self._cut)
        self._x, self._y = x, y
        return self._geometry

    def _query_x(self, position: Tensor) -> Tensor:
        """Equation 11, with the mirroring undone."""
        return self._cut[:, 0] + (0.5 + (position[:, 0] - 0.5) * self._direction) * self._cut[:, 1]

    def _cut_at(self, y: Tensor) -> Tensor:
        row = (y.nan_to_num() * (TABLE_ROWS - 1)).clamp(0, TABLE_ROWS - 1.001)
        above = self._first_row + row.long()
        return torch.lerp(self._rows[above], self._rows[above + 1], row.frac()[:, None])
