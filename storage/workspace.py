"""A workspace: settings, a database of review state, and a store of immutable files."""

from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from farlane.storage.database import connect
from farlane.storage.errors import FarlaneError
from farlane.storage.settings import read_settings

if TYPE_CHECKING:
    from farlane.storage.files import Store

DATABASE_NAME = "farlane.db"


class Workspace:
    def __init__(self, folder: Path | str, *, create: bool = False) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.settings = read_settings(self.folder)
        url = self.settings.database_url
        if not (create or url or (self.folder / DATABASE_NAME).exists()):
            raise FarlaneError(
                f"There is no workspace at {self.folder}. Start one with `farlane ingest` or `farlane import`, "
                "or name yours with --workspace."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        embedded = sa.URL.create("sqlite", database=str(self.folder / DATABASE_NAME))
        self.engine = connect(url.get_secret_value() if url else embedded)

    @cached_property
    def store(self) -> "Store":
        from farlane.storage.files import Store

        url = self.settings.store_url
        return Store(url.get_secret_value() if url else self.folder)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the database, whatever is written meanwhile."""
        return self.engine.begin()

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """One transaction, durable when the block ends."""
        return self.engine.execution_options(writes=True).begin()
