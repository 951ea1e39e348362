"""The `farlane` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import atexit
import gc
import sys

import typer

from farlane.cli import exchange, maps, models, review, services, status, tracking
from farlane.cli.terminal import complain
from farlane.storage.errors import FarlaneError

app = typer.Typer(
    help="Verified long-range vehicle trajectories from fixed highway cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (tracking, review, maps, status, exchange, models, services):
    app.add_typer(commands.app)


def main() -> None:
    atexit.register(gc.freeze)  # The last collection frees nothing that exit would not, and takes 0.1 s.
    try:
        app(prog_name="farlane")
    except (FarlaneError, OSError) as error:
        complain(str(error))
        sys.exit(1)
