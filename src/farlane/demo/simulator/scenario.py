"""What to simulate."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

WIDTH_PX, HEIGHT_PX = 352, 288
FPS = 25

RoadKind = Literal["straight", "curved", "ramp"]


class CameraMove(NamedTuple):
    """From `frame` on, everything appears shifted by this much."""

    frame: int
    dx_px: float
    dy_px: float


@dataclass(frozen=True)
class Scenario:
    road: RoadKind = "straight"
    view: int = 0
    """Seeds the camera and the landscape. Clips of one scene share `road` and `view`."""
    seed: int = 0
    """Seeds the traffic, the shake and the noise."""
    frames: int = 500
    vehicles_per_minute: float = 30
    """Both directions together. Vehicles keep their distance, which caps it at about 40 a lane."""
    queue: bool = False
    """Whether the outer receding lane stands still."""
    shake_px: float = 0
    """The most that the picture strays from its place, along each axis."""
    camera_move: CameraMove | None = None
    caption: str = ""
    sign: bool = False
    """Whether a roadside board shows a car, which a detector mistakes for one."""
