"""A workspace's settings: `farlane.toml` in its folder, overruled by `FARLANE_*` environment variables."""

import os
import tomllib
from difflib import get_close_matches
from math import ceil
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits

FILE_NAME = "farlane.toml"
MODEL_FPS = 25.0
"""The rate at which `observed_frames` and `distant_frames` are counted."""
FOR_MORE_USABLE = (
    f"Extend tracks in review, or lower observed_frames and distant_frames in the workspace's {FILE_NAME}. "
    "Then export again."
)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FARLANE_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = None
    store_url: SecretStr | None = None
    observed_frames: int = Field(60, ge=2, le=1500)
    distant_frames: int = Field(125, ge=1, le=1500)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def rows_needed(frames: int, fps: float) -> int:
    """How many of a clip's rows last as long as `frames` do at `MODEL_FPS`."""
    return ceil(round(frames * fps / MODEL_FPS, 2))


def read_settings(folder: Path) -> Settings:
    """A key may be written in any case, with hyphens, or as its environment variable."""
    path, values = folder / FILE_NAME, dict[str, Any]()
    try:
        written = tomllib.loads(limits.read_text(path, limits.SETTINGS_FILE_BYTES)) if path.exists() else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FarlaneError(f'{path}: {error}. Write a line as name = 60, or as name = "text".') from None
    for key, value in written.items():
        name = key.lower().replace("-", "_").removeprefix("farlane_")
        if isinstance(value, dict):
            raise FarlaneError(f"{path}: settings have no sections. Remove the line [{key}].")
        if name not in Settings.model_fields:
            nearest = get_close_matches(name, Settings.model_fields, n=1, cutoff=0)[0]
            raise FarlaneError(f"{path}: there is no setting '{key}'. Did you mean '{nearest}'?")
        if name in values:
            raise FarlaneError(f"{path}: '{name}' is given twice.")
        values[name] = str(value) if isinstance(value, bool) else value  # or true would count as 1
    _refuse_misspelt_variables()
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise FarlaneError(f"Setting {problem['loc'][0]} ({path} or the environment): {problem['msg']}") from None


def _refuse_misspelt_variables() -> None:
    """With a slip in FARLANE_DATABASE_URL, work would go to another database without a word."""
    known = [*Settings.model_fields, "workspace", "weights"]
    for variable in os.environ:
        prefix, _, name = variable.lower().partition("_")
        if prefix == "farlane" and name not in known and (meant := get_close_matches(name, known, n=1, cutoff=0.85)):
            raise FarlaneError(f"The variable {variable} means nothing. Did you mean FARLANE_{meant[0].upper()}?")
