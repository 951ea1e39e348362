"""What every label format is read into, and the rules that boxes from any of them must keep."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from farlane.storage.boxes import Boxes, Floats
from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits
from farlane.storage.settings import MODEL_FPS

NO_ID = -1
DEFAULT_CLASS = "vehicle"


class NotLabels(FarlaneError):
    """A file of some other kind, such as a read-me: an error if it was named, and passed over within a folder."""


@dataclass
class ClipLabels:
    """One clip's tracks. What the files do not say is None."""

    name: str
    boxes: Boxes
    """Sorted, with clip id 0."""
    scene: str | None = None
    classes: dict[int, str] = field(default_factory=dict)
    size_px: tuple[int, int] | None = None
    fps: float | None = None
    frame_count: int | None = None
    unnumbered: set[int] = field(default_factory=set)
    """Ids that the reader made up, for tracks that came without one."""
    path: Path | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SourceLines:
    """The (N,) lines of a file that N rows came from, so that a refusal can point at one."""

    path: Path
    numbers: NDArray[np.int64]

    def refuse(self, wrong: NDArray[np.bool_], cause: str, values: NDArray[np.float64]) -> None:
        """Raises for the first of the rows that are `wrong`. Its value takes the place of `{}` in `cause`."""
        if wrong.any():
            row = int(wrong.argmax())
            raise FarlaneError(f"{self.path}, line {self.numbers[row]}: {cause.format(f'{values[row]:.10g}')}.")

    def whole_numbers(self, values: Floats, what: str, lowest: int, highest: int, fix: str = "") -> NDArray[np.int32]:
        hint = "is not a whole number. Check the order of the columns, and save without thousands separators"
        self.refuse(values != np.round(values), f"{what} {{}} {hint}", values)
        self.refuse(values < lowest, f"{what} {{}} is below {lowest}, where this format starts{fix}", values)
        self.refuse(values > highest, f"{what} {{}} is above the limit of {highest:,}", values)
        return values.astype(np.int32)

    def check_sides(self, ltwh: Floats) -> None:
        for name, side in zip(("left", "top", "width", "height"), ltwh.T, strict=True):
            self.refuse(~(np.abs(side) <= limits.COORDINATE_PX), f"{name} {{}} is no place in a picture", side)
            if name in ("width", "height"):
                self.refuse(side < 0, f"{name} {{}} is negative", side)

    def in_order(self, boxes: Boxes, first_frame: int) -> Boxes:
        """The boxes sorted, unless a track has two in one frame. `first_frame` is the format's, for the message."""
        order = np.lexsort((boxes.frame, boxes.track_id))
        boxes, lines = boxes[order], self.numbers[order]
        for row in np.flatnonzero((np.diff(boxes.track_id) == 0) & (np.diff(boxes.frame) == 0))[:1]:
            raise FarlaneError(
                f"{self.path}, line {lines[row + 1]}: id {boxes.track_id[row]} appears twice in frame "
                f"{boxes.frame[row] + first_frame}; the other is on line {lines[row]}."
            )
        if len(boxes.track_bounds()) - 1 > limits.TRACKS:
            raise FarlaneError(f"{self.path} has more than {limits.TRACKS:,} tracks, the limit for one clip.")
        return boxes


def steady_times(frame: NDArray[np.int32], fps: float | None) -> Floats:
    """Times for labels whose video, and so whose timestamps, we do not have."""
    return frame / (fps or MODEL_FPS)
