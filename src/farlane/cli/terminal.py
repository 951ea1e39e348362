"""What all commands share: common arguments, and printing that treats users' names as plain text."""

import shlex
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.cells import cell_len
from rich.console import Console

from farlane.storage.progress import Progress

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", "-w", envvar="FARLANE_WORKSPACE", help="The folder that holds your work.")
]
DEFAULT_WORKSPACE = Path("workspace")
ReleaseArgument = Annotated[str, typer.Argument(help="A release's folder or s3:// URL.")]

_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def workspace_argument(workspace: Path) -> str:
    """What a suggested command needs at its end to reach this workspace."""
    return "" if workspace == DEFAULT_WORKSPACE else f" --workspace {shlex.quote(str(workspace))}"


def say(text: str) -> None:
    _out.print(text, soft_wrap=True)


def complain(text: str) -> None:
    _err.print(text, style="red", soft_wrap=True)


def show_table(rows: Iterable[dict[str, object]], title: str | None = None) -> None:
    """Rows share their keys, which become the headings. Laid out here, as Rich's tables fold names and are slow."""
    rows = list(rows)
    if not rows:
        return
    cells = [
        list(rows[0]),
        *([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row.values()] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [isinstance(cell, int | float) for cell in rows[0].values()]

    def line(row: list[str]) -> str:
        padding = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        return "  ".join(
            pad + cell if right else cell + pad for cell, pad, right in zip(row, padding, numeric, strict=True)
        ).rstrip()

    _out.print(*([title] if title else []), line(cells[0]), sep="\n", style="bold", soft_wrap=True)
    say("\n".join(map(line, cells[1:])) + "\n")


@contextmanager
def until_stopped() -> Iterator[None]:
    """For a server, which Ctrl+C, `kill` or a closed terminal ends in good order."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
            signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
    say("Stopped.")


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
        try:
            yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total)
        except KeyboardInterrupt:
            complain("Stopped. Run it again to do the rest.")
            raise
