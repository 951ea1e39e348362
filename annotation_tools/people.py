"""Annotators and leads, and their logins."""

import secrets
from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa

from farlane.annotation_tools.refusals import Forbidden
from farlane.storage.errors import FarlaneError
from farlane.storage.review_tables import users

LONGEST_NAME = 60


@dataclass(frozen=True)
class Person:
    name: str
    lead: bool

    def must_lead(self, to: str) -> None:
        if not self.lead:
            raise Forbidden(f"Only a lead can {to}.")


def checked_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise FarlaneError(f"A name has 1 to {LONGEST_NAME} printable characters.")
    return name


def add_user(db: sa.Connection, name: str, *, lead: bool = False) -> str:
    """Returns the new key, of which only a hash is kept. A revoked name can be given a new one."""
    name, key = checked_name(name), secrets.token_hex(20)
    known = _named(db, name)
    if known is None:
        db.execute(users.insert().values(name=name, lead=lead, key_sha256=_digest(key)))
    elif known.key_sha256 is None:
        db.execute(users.update().where(users.c.name == known.name).values(lead=lead, key_sha256=_digest(key)))
    else:
        raise FarlaneError(f"{known.name} has a login already. To replace it, run `farlane user revoke` first.")
    return key


def revoke_user(db: sa.Connection, name: str) -> None:
    known = _named(db, name)
    if known is None:
        raise FarlaneError(f"There is no user '{name}'. `farlane user list` shows who there is.")
    db.execute(users.update().where(users.c.name == known.name).values(key_sha256=None))


def list_users(db: sa.Connection) -> list[sa.Row]:
    return list(db.execute(users.select().order_by(users.c.name)))


def owner_of(db: sa.Connection, key: str) -> Person | None:
    row = db.execute(users.select().where(users.c.key_sha256 == _digest(key.strip()))).first()
    return Person(row.name, row.lead) if row else None


def _named(db: sa.Connection, name: str) -> sa.Row | None:
    return next((user for user in list_users(db) if user.name.casefold() == name.strip().casefold()), None)


def _digest(key: str) -> str:
    """A key is 160 random bits, so a plain hash cannot be searched."""
    return sha256(key.encode()).hexdigest()
