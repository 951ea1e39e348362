"""Opens a workspace's database."""

from typing import Any

import sqlalchemy as sa

from farlane.storage import review_tables, tables  # noqa: F401


def connect(url: str | sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, hide_parameters=True)
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _make_durable)
        sa.event.listen(engine, "begin", _begin)
    with engine.execution_options(writes=True).begin() as db:
        tables.metadata.create_all(db)
    return engine


def _make_durable(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=60000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(db: sa.Connection) -> None:
    """A writer takes the lock at once: SQLite fails, without waiting, one that began by reading."""
    db.exec_driver_sql("BEGIN IMMEDIATE" if db.get_execution_options().get("writes") else "BEGIN")
