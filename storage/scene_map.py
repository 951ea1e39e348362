"""Scene maps as they are stored. Questions about them are answered by `farlane.model.road`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, field_validator

RECEDES: Literal[1] = 1
APPROACHES: Literal[-1] = -1

Polyline = Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=2, max_length=20_000)]


class Zone(BaseModel):
    """One carriageway or ramp. Its lines are kept as they were drawn: either end may come first, and left and
    right are the drawer's names, not a promise about sides of the picture."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(min_length=1)
    direction: Literal[1, -1]
    left: Polyline
    right: Polyline
    centreline: Polyline
    ramp: bool = False


class SceneMap(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    size_px: tuple[PositiveInt, PositiveInt]
    zones: list[Zone] = Field(min_length=1, max_length=100)
    source: Literal["proposed", "drawn", "imported"]
    from_distant_rows: bool = False
    """Whether distant rows shaped it, which an evaluation on those rows has to disclose."""
    provenance: dict[str, Any] = {}
    """Whatever else says where it came from, such as another format's own keys."""

    @field_validator("zones")
    @classmethod
    def _names_differ(cls, zones: list[Zone]) -> list[Zone]:
        if len({zone.name for zone in zones}) < len(zones):
            raise ValueError("two zones have the same name")
        return zones


class MapFit(BaseModel):
    """Where a scene's map lies in one clip, from `first_frame` until the next fit or the clip's end."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    first_frame: int = 0
    status: Literal["fits", "moved", "needs_new_map", "unknown"] = "unknown"
    transform: tuple[tuple[float, float, float], tuple[float, float, float]] = ((1, 0, 0), (0, 1, 0))
    """Affine, from the map's pixels to the clip's."""
    on_map: float | None = None
    """The share of observed points that lie on the transformed map."""
