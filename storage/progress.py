"""How a long job tells a command's bar, or a flow's page, where it is."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with what is being worked on, the work done so far and the work in all."""


def silent(what: str, done: float, total: float) -> None:
    """The default for callers who are not watching."""
