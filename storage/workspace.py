"""A workspace: settings, a database of review state, and a store of immutable files."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import sqlalchemy as sa

from farlane.storage.database import DatabaseError, connect, describe
from farlane.storage.errors import FarlaneError
from farlane.storage.settings import read_settings
from farlane.storage.tables import tracks

if TYPE_CHECKING:
    from farlane.storage.store import Store

DATABASE_NAME = "farlane.db"
BACKUP_NOTE = "BACKUP.txt"
"""A folder with this file is read as it is, whatever servers the settings name."""
MOVED_NOTE = "MOVED.txt"
"""The work in a folder with this file has gone to a team's servers, and its own database takes no more."""


class NoWorkspace(FarlaneError):
    """Nothing has been ingested or imported in that folder."""


class Workspace:
    def __init__(self, folder: Path | str, *, create: bool = False, embedded: bool = False) -> None:
        """`embedded` opens the database and files in the folder itself, even if the settings name others."""
        self.folder = Path(folder).expanduser().absolute()
        self.settings = read_settings(self.folder)
        if embedded or (self.folder / BACKUP_NOTE).exists():
            self.settings = self.settings.model_copy(update={"database_url": None, "store_url": None})
        else:
            self._refuse_mixed_settings()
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
        store = Store(url.get_secret_value() if url else self.folder)
        if url or self.settings.database_url:
            self._refuse_foreign(store)
        return store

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
            if not self.settings.database_url and (self.folder / MOVED_NOTE).exists():
                raise DatabaseError(self._has_moved())
            yield db

    def _refuse_mixed_settings(self) -> None:
        """Work would otherwise go on in two databases, depending on each terminal's variables."""
        if (self.folder / MOVED_NOTE).exists():
            if not (self.settings.database_url and self.settings.store_url):
                raise FarlaneError(self._has_moved())
        elif self.settings.database_url and (self.folder / DATABASE_NAME).exists():
            raise FarlaneError(
                f"{self.folder} has a database of its own, but database_url names another. Move its work there with "
                "`farlane carry-over`, or name another folder with --workspace, or unset FARLANE_DATABASE_URL."
            )

    def _has_moved(self) -> str:
        return (
            f"The work in {self.folder} was carried over to a team's servers. Set both FARLANE_DATABASE_URL and "
            "FARLANE_STORE_URL, and start Farlane again."
        )

    def _refuse_foreign(self, store: "Store") -> None:
        """Tracks that went into another store than the database's own would be lost to everybody else."""
        stored = sa.select(tracks.c.source).where(tracks.c.source.is_not(None)).limit(1)
        with self.reading() as db:
            ends = {db.scalar(stored.order_by(order)) for order in (tracks.c.id, tracks.c.id.desc())}
        if None not in ends and not any(map(store.exists, ends)):
            raise FarlaneError(
                f"The tracks of the database {describe(self.engine)} are not in {store.url('')}. "
                "Set FARLANE_STORE_URL to the store that belongs to it."
            )
