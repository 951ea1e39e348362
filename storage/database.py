"""Opens a workspace's database, so that SQLite and PostgreSQL behave alike.

On both, a reader sees one snapshot, writers take turns, and a commit is durable.
"""

import sqlite3
import time
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from farlane.storage import review_tables, tables  # noqa: F401
from farlane.storage.errors import FarlaneError

FORMAT = 1
"""The last revision in `migrations`."""
WAIT_MS = 120_000
"""How long a writer waits for its turn."""
WAL_ATTEMPTS = 20
WRITERS_LOCK = 0x4641524C
_VERSION = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


class DatabaseError(FarlaneError):
    """The database is full, busy or out of reach. The transaction changed nothing, and may work later."""


def connect(url: str | sa.URL) -> sa.Engine:
    try:
        url = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    # The message must not quote the URL, nor a host that is really the end of a password.
    if url.get_backend_name() not in ("sqlite", "postgres", "postgresql") or "@" in (url.host or ""):
        raise FarlaneError("database_url must look like postgresql://USER:PASSWORD@HOST/DATABASE, with any @ as %40.")
    embedded = url.get_backend_name() == "sqlite"
    engine = sa.create_engine(
        url if embedded else url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        max_overflow=-1,
        pool_pre_ping=not embedded,
        connect_args={} if embedded else {"connect_timeout": 10},
    )
    sa.event.listen(engine, "connect", _prepare_sqlite if embedded else _prepare_postgresql)
    sa.event.listen(engine, "begin", _begin_sqlite if embedded else _begin_postgresql)
    sa.event.listen(engine, "handle_error", _explain)
    with engine.begin() as db:
        current = _read_format(db) == FORMAT
    if not current:
        with engine.execution_options(writes=True).begin() as db:
            _bring_up_to_date(db)
    return engine


def _read_format(db: sa.Connection) -> int | None:
    """None for a new database."""
    if not sa.inspect(db).has_table(_VERSION.name):
        return None
    found = int(db.scalar(_VERSION.select()) or 0)
    if found > FORMAT:
        raise FarlaneError(
            f"The database {describe(db.engine)} has format {found}, and this Farlane reads up to {FORMAT}. "
            "Upgrade Farlane on this machine."
        )
    return found


def _bring_up_to_date(db: sa.Connection) -> None:
    """Alembic is slow to load, so only an older database goes through it."""
    if _read_format(db) is None:
        tables.metadata.create_all(db)
        _VERSION.create(db)
        db.execute(_VERSION.insert().values(version_num=str(FORMAT)))
    elif _read_format(db) != FORMAT:
        from farlane.storage.migrations import upgrade

        upgrade(db)


def describe(engine: sa.Engine) -> str:
    """Where a database is, without its password."""
    url = engine.url
    if engine.dialect.name == "sqlite":
        return str(url.database)
    return f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database}"


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout={WAIT_MS}")
    # SQLite does not wait when two processes turn a new database to WAL at once; one of them fails.
    for _ in range(WAL_ATTEMPTS):
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode=WAL")
            break
        time.sleep(0.02)
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(db: sa.Connection) -> None:
    """A writer takes the lock at once: SQLite fails, without waiting, one that began by reading."""
    db.exec_driver_sql("BEGIN IMMEDIATE" if db.get_execution_options().get("writes") else "BEGIN")


def _prepare_postgresql(connection: Any, _: object) -> None:
    """Keep-alives free the writers' lock within half a minute if the machine that holds it loses power."""
    connection.execute(
        f"SET lock_timeout = {WAIT_MS}; SET tcp_keepalives_idle = 10; "
        "SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
    )
    connection.commit()


def _begin_postgresql(db: sa.Connection) -> None:
    if db.get_execution_options().get("writes"):
        db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITERS_LOCK})")
    else:
        db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def _explain(context: sa.engine.ExceptionContext) -> None:
    error = context.sqlalchemy_exception
    damaged = type(error) is sa.exc.DatabaseError
    if context.engine and not context.is_pre_ping and (damaged or isinstance(error, sa.exc.OperationalError)):
        cause = str(context.original_exception).partition("\n")[0]
        advice = "Check that its disk has room, then try again."
        if damaged:
            advice = "Restore a backup."
        elif context.dialect.name == "postgresql":
            advice = "Check database_url, and that its server runs and its disk has room. Then try again."
        raise DatabaseError(f"The database {describe(context.engine)} cannot be used: {cause}. {advice}")
