"""What every route is handed: the server's shared parts, and the person who is asking."""

import asyncio
import getpass
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated, TypeVar
from urllib.parse import unquote

from cachetools import LRUCache
from fastapi import Depends, Path, Request

from farlane.annotation_tools.access import Address
from farlane.annotation_tools.footage import Footage
from farlane.annotation_tools.people import Person, checked_name, list_users, owner_of
from farlane.annotation_tools.refusals import NotSignedIn
from farlane.storage.clips import Clip
from farlane.storage.workspace import Workspace

StartExport = Callable[[], str]
"""Starts `export-release`, and returns a sentence for the lead's page. Raises FarlaneError if it cannot."""

NAME_HEADER = "X-Farlane-Annotator"
PICTURE_THREADS = 2
Result = TypeVar("Result")


@dataclass
class Station:
    workspace: Workspace
    address: Address
    start_export: StartExport
    footage: Footage
    workspace_id: str
    """Keeps apart the cookies and unsaved edits of two workspaces that are served from one host."""
    plans: LRUCache = field(default_factory=lambda: LRUCache(16))
    laid_maps: LRUCache = field(default_factory=lambda: LRUCache(4096))
    _picture_threads: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(PICTURE_THREADS, "pictures")
    )

    @property
    def cookie(self) -> str:
        return f"farlane-{self.workspace_id}"

    def clip(self, clip_id: int) -> Clip:
        with self.workspace.reading() as db:
            return self.footage.clip(db, clip_id)

    async def decoding(self, work: Callable[[], Result]) -> Result:
        """Work on pictures has a few threads of its own, so that an edit never waits behind it."""
        return await asyncio.wrap_future(self._picture_threads.submit(work))


async def _station(request: Request) -> Station:
    return request.app.state.station


Here = Annotated[Station, Depends(_station)]


def identify(request: Request, station: Here) -> Person:
    """A workspace without logins, served on loopback, has one user: whoever sits at the machine, as a lead."""
    key = request.headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get(station.cookie)
    with station.workspace.reading() as db:
        if key and (person := owner_of(db, key)):
            return person
        if station.address.shared or list_users(db):
            raise NotSignedIn("Sign in with your personal key.")
    return Person(checked_name(unquote(request.headers.get(NAME_HEADER, "")) or _account_name()), lead=True)


def _account_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "annotator"


Who = Annotated[Person, Depends(identify)]
PathId = Annotated[int, Path(ge=0, lt=2**31)]
