"""What every route is handed: the server's shared parts, and the person who is asking."""

import asyncio
import getpass
import os
import sys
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
FRAME_THREADS = max((os.cpu_count() or 2) // 2, 1)
SLOW_NICENESS = 5
Result = TypeVar("Result")


def _give_way() -> None:
    """Lowers this thread's priority. Elsewhere than on Linux the call would lower the whole server's."""
    if sys.platform == "linux":
        os.nice(SLOW_NICENESS)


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
    _frame_threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(FRAME_THREADS, "frames"))
    _slow_threads: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(FRAME_THREADS + 1, "slow", _give_way)
    )

    @property
    def cookie(self) -> str:
        return f"farlane-{self.workspace_id}"

    def clip(self, clip_id: int) -> Clip:
        with self.workspace.reading() as db:
            return self.footage.clip(db, clip_id)

    async def playing(self, work: Callable[[], Result]) -> Result:
        """Frames are decoded on half of the cores at most, so that an edit finds one free."""
        return await asyncio.wrap_future(self._frame_threads.submit(work))

    async def unhurried(self, work: Callable[[], Result]) -> Result:
        """Long work, such as a strip or a proposal, gives way to edits and to playing."""
        return await asyncio.wrap_future(self._slow_threads.submit(work))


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
