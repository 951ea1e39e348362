"""Runs the whole chain on generated video, under ./demo."""

import os
import sys
from pathlib import Path

from farlane.cli.terminal import complain, say, show_table
from farlane.demo.story import Demo
from farlane.storage.errors import FarlaneError
from farlane.storage.settings import Settings


def main() -> None:
    # The demo must never write to a team's database or store.
    for setting in Settings.model_fields:
        os.environ.pop(f"FARLANE_{setting.upper()}", None)
    try:
        demo = Demo(Path("demo"), say)
        show_table(demo.run())
    except (FarlaneError, OSError) as error:
        complain(str(error))
        sys.exit(1)
    say(f"Some tracklets are left for you to review:\n  {demo.review_command}")


if __name__ == "__main__":
    main()
