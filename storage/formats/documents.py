"""Small structured files, read so that any fault in one becomes a message that names the file and the place."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def faults_in(path: Path | str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise FarlaneError(f"{path}: {place}{': ' if place else ''}{problem['msg']}.") from None


def read_json(path: Path, model: type[Model], limit_bytes: int = limits.MAP_FILE_BYTES) -> Model:
    with faults_in(path):
        return model.model_validate_json(limits.read_text(path, limit_bytes))


def json_keys(path: Path) -> set[str]:
    """The keys at a file's top, by which its kind is known."""
    document = read_json(path, RootModel[Any]).root
    return set(document) if isinstance(document, dict) else set()


def lower_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}
