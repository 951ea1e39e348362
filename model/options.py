"""What a user may choose about training, and the sizes that the presets stand for. Nothing here loads PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from farlane.storage.errors import FarlaneError
from farlane.storage.settings import FOR_MORE_USABLE

if TYPE_CHECKING:
    from farlane.storage.release import Release

ModelName = Literal["map-rstnet", "perspective-net"]
PresetName = Literal["auto", "paper", "compact", "tiny"]
Study = Literal["ablation", "sensitivity"]
_OF_BOTH_MODELS = {"model", "preset", "seed", "observed_frames", "distant_frames", "epochs"}


class NothingToTrain(FarlaneError):
    """The release holds no track that this model can learn from."""

    @classmethod
    def for_lengths(cls, options: "TrainingOptions") -> Self:
        return cls(
            f"No track in the release's train split has {options.observed_frames} observed and "
            f"{options.distant_frames} distant frames. {FOR_MORE_USABLE}"
        )


class TrainingOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: ModelName = "perspective-net"
    preset: PresetName = "auto"
    seed: int = Field(default=0, ge=0, lt=2**31)
    observed_frames: int = Field(default=60, ge=2, le=1500)
    distant_frames: int = Field(default=125, ge=1, le=1500)
    epochs: int | None = Field(default=None, ge=1)

    map_features: bool = True
    offsets: bool = True
    refresh: bool = True
    step_limit: float = Field(default=0.04, gt=0)
    refresh_interval: int = Field(default=1, ge=1)
    boundary_weight: float = Field(default=40, ge=0)
    y_weight: float | None = Field(default=None, gt=0)
    """None is the preset's, as with `epochs`."""

    @model_validator(mode="after")
    def _suits_the_model(self) -> Self:
        if self.model != "map-rstnet" and (given := self.model_dump(exclude_defaults=True, exclude=_OF_BOTH_MODELS)):
            raise ValueError(f"for map-rstnet only: {', '.join(given)}")
        return self

    @classmethod
    def for_release(cls, release: "Release", **changes: Any) -> Self:
        """With the lengths that the release was exported for, unless `changes` name others."""
        return cls(observed_frames=release.observed_frames, distant_frames=release.distant_frames).with_changes(
            **changes
        )

    def with_changes(self, **changes: Any) -> Self:
        for name in changes.keys() - type(self).model_fields.keys():
            nearest = get_close_matches(name, type(self).model_fields, n=1, cutoff=0)[0]
            raise FarlaneError(f"There is no training option '{name}'. Did you mean '{nearest}'?")
        try:
            return type(self)(**self.model_dump() | changes)
        except ValidationError as error:
            problem = error.errors()[0]
            raise FarlaneError(": ".join(["Training options", *map(str, problem["loc"]), problem["msg"]])) from None


@dataclass(frozen=True)
class MapRstnetSize:
    hidden: int
    dropout: float
    stride: int
    """Frames to a step of the encoder and decoder."""
    learning_rate: float
    epochs: int
    reach_frames: int | None
    """Windows end their history at most this far from the observed/distant split. None takes all."""
    batches: int | None = None
    """In an epoch. None is one pass over the windows."""
    y_weight: float = 1.0
    """Of y against u in the loss. With the paper's 1, a pixel of height hardly counts beside one across the road."""


@dataclass(frozen=True)
class PerspectiveNetSize:
    members: int
    width: int
    windows_per_track: int
    epochs: int


MAP_RSTNET_SIZES = {
    "paper": MapRstnetSize(hidden=256, dropout=0.3, stride=1, learning_rate=7e-5, epochs=100, reach_frames=None),
    "compact": MapRstnetSize(
        64, 0.0, stride=12, learning_rate=3e-3, epochs=16, reach_frames=30, batches=150, y_weight=8
    ),
    "tiny": MapRstnetSize(32, 0.0, stride=12, learning_rate=5e-3, epochs=6, reach_frames=30, batches=25, y_weight=8),
}
_FULL = PerspectiveNetSize(members=6, width=128, windows_per_track=16, epochs=20)
PERSPECTIVE_NET_SIZES = {"paper": _FULL, "compact": _FULL, "tiny": PerspectiveNetSize(3, 48, 8, epochs=6)}

_STUDIES: dict[str, dict[str, dict[str, Any]]] = {
    "ablation": {
        "backbone": {"map_features": False, "offsets": False, "refresh": False},
        "map": {"offsets": False, "refresh": False},
        "map-offsets": {"refresh": False},
        "full": {},
    },
    "sensitivity": {"full": {}}
    | {f"observed-{frames}": {"observed_frames": frames} for frames in (20, 40, 80)}
    | {f"step-limit-{limit}": {"step_limit": limit} for limit in (0.01, 0.02, 0.08)}
    | {f"refresh-interval-{steps}": {"refresh_interval": steps} for steps in (2, 5, 10)}
    | {f"boundary-weight-{weight}": {"boundary_weight": weight} for weight in (0, 20, 80)},
}


def grid(study: Study, base: TrainingOptions, seeds: Sequence[int]) -> dict[str, TrainingOptions]:
    """The paper's studies of Map-RSTNet, by a name for each run's folder."""
    return {
        f"{name}-seed{seed}": base.with_changes(model="map-rstnet", seed=seed, **changes)
        for name, changes in _STUDIES[study].items()
        for seed in seeds
    }
