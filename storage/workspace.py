"""A workspace: settings, a database of review state, and a store of immutable files."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import sqlalchemy as sa

from farlane.storage.database import connect
from farlane.storage.errors import FarlaneError
from farlane.storage.settings import read_settings

if TYPE_CHECKING:
    from farlane.storage.store import Store

DATABASE_NAME = "farlane.db"


class NoWorkspace(FarlaneError):
    """Nothing has been ingested or imported in that folder."""


class Workspace:
    def __init__(self, folder: Path | str, *, create: bool = False, embedded: bool = False) -> None:
        """`embedded` opens the database and files in the folder itself, even if the settings name others."""
        self.folder = Path(folder).expanduser().absolute()
        self.settings = read_settings(self.folder)
        if embedded:
            self.settings = self.settings.model_copy(update={"database_url": None, "store_url": None})
        url = self.settings.database_url
        if not (create or url or (self.folder / DATABASE_NAME).exists()):
            raise NoWorkspace(
                f"There is no workspace at {self.folder}. Start one with `farlane ingest` or `farlane import`, "
                "or name yours with --workspace."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        own = sa.URL.create("sqlite", database=str(self.folder / DATABASE_NAME))
        self.engine = connect(url.get_secret_value() if url else own)
        self._writers = Lock()

    @classmethod
    def of(cls, workspace: "Workspace | Path | str", *, create: bool = False) -> "Workspace":
        """For the public functions, which take a workspace or its folder."""
        return workspace if isinstance(workspace, Workspace) else cls(workspace, create=create)

    @cached_property
    def store(self) -> "Store":
        from farlane.storage.store import Store

        url = self.settings.store_url
        return Store(url.get_secret_value() if url else self.folder)

    def locate(self, location: str) -> tuple["Store", str]:
        """The store and key of a file that the database names, by an absolute path or by a key of this store."""
        from farlane.storage.store import Store

        return (Store(location), "") if Path(location).is_absolute() else (self.store, location)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the database, whatever is written meanwhile."""
        return self.engine.begin()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, durable when the block ends. Writers take turns, so keep it short and never nest two."""
        # Threads queue on a lock, which wakes the next at once. SQLite would have them poll, and one could starve.
        with self._writers, self.engine.execution_options(writes=True).begin() as db:
            yield db
