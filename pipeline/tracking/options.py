from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class TrackingOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    detector: Literal["yolo", "motion"] = "yolo"
    weights: Path | None = None
    """None means `FARLANE_WEIGHTS`, or else the official YOLO11n."""
    fps: float | None = Field(default=None, gt=0, le=1000)
    """The rate of recordings that carry no timestamps."""
