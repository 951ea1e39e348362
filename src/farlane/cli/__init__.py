"""The `farlane` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from farlane.cli import copies, exchange, maps, models, review, services, status, tracking
from farlane.cli.terminal import complain, say
from farlane.storage.errors import FarlaneError
from farlane.storage.wording import explained

app = typer.Typer(
    help="Verified long-range vehicle trajectories from fixed highway cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (tracking, review, maps, status, exchange, models, services, copies):
    app.add_typer(commands.app)


def _say_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"farlane {version('farlane')}")
        raise typer.Exit


@app.callback()
def _options(version: Annotated[bool, typer.Option("--version", callback=_say_version, is_eager=True)] = False) -> None:
    pass


def main() -> None:
    atexit.register(gc.freeze)  # The last collection frees nothing that exit would not, and takes 0.1 s.
    try:
        app(prog_name="farlane")
    except (FarlaneError, OSError) as error:
        complain(explained(error))
        sys.exit(1)
