"""What all commands share: the workspace option, and printing that treats users' names as plain text."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from farlane.storage.progress import Progress

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", "-w", envvar="FARLANE_WORKSPACE", help="The folder that holds your work.")
]
DEFAULT_WORKSPACE = Path("workspace")

_out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def workspace_argument(workspace: Path) -> str:
    """What a suggested command needs at its end to reach this workspace."""
    return "" if workspace == DEFAULT_WORKSPACE else f" --workspace {shlex.quote(str(workspace))}"


def say(text: str) -> None:
    _out.print(text, soft_wrap=True)


def complain(text: str) -> None:
    _err.print(text, style="red", soft_wrap=True)


def show_table(rows: Iterable[dict[str, object]], title: str | None = None) -> None:
    """Rows share their keys, which become the headings."""
    from rich import box
    from rich.table import Table

    rows = list(rows)
    if not rows:
        return
    table = Table(title=title, box=box.SIMPLE_HEAD, title_justify="left", collapse_padding=True, pad_edge=False)
    for heading, value in rows[0].items():
        table.add_column(heading, justify="right" if isinstance(value, int | float) else "left", overflow="fold")
    for row in rows:
        table.add_row(*(f"{value:.2f}" if isinstance(value, float) else str(value) for value in row.values()))
    _out.print(table)


@contextmanager
def progress_bar(unit: str) -> Iterator[Progress]:
    """A bar with rate and time left."""
    from rich import progress

    class Rate(progress.ProgressColumn):
        def render(self, task: progress.Task) -> str:
            return f"{task.speed or 0:,.0f} {unit}/s"

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        Rate(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=_err, transient=True, disable=not _err.is_terminal) as bar:
        task = bar.add_task("", total=None)
        yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total)
