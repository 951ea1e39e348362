"""Prints the body of the next migration: what the tables have that the migrations so far do not make."""

import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.migration import MigrationContext

from farlane.storage.migrations import upgrade
from farlane.storage.review_tables import metadata

if __name__ == "__main__":
    with sa.create_engine("sqlite://").begin() as db:
        upgrade(db)
        changes = produce_migrations(MigrationContext.configure(db), metadata).upgrade_ops
        assert changes is not None
        print(render_python_code(changes))
