"""Alembic migrations of the workspace's database. Revisions are numbered from 1; `database.FORMAT` is the last.

After changing a table, run `python -m farlane.storage.migrations`, put what it prints into the next file in
`versions`, and raise `FORMAT`. A test fails until the migrations and the tables agree.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config


def upgrade(db: sa.Connection) -> None:
    """To the last revision, within the caller's transaction."""
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
