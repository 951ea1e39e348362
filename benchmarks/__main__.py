"""Runs the benchmarks, each in a process of its own, and prints one Markdown table."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROWS_VARIABLE, scratch

HEADINGS = ["What", "Input", "Result", "Peak memory", "Peer"]


def modules_with(pattern: str) -> list[str]:
    """Read, not imported, since importing a benchmark may load PyTorch."""
    paths = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [path.stem for path in paths if re.search(pattern, path.read_text(), re.MULTILINE)]


def main() -> None:
    known, slow = modules_with(r"^def main\("), modules_with("^SLOW = True")
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; by default all but {', '.join(slow)}")
    names = parser.parse_args().names or [name for name in known if name not in slow]
    failed = []
    with scratch() as folder:
        rows = folder / "rows.jsonl"
        rows.touch()
        environment = os.environ | {ROWS_VARIABLE: str(rows)}
        for name in names:
            print(f"benchmarks.{name}", file=sys.stderr, flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}"]
            if subprocess.run(command, env=environment, stdout=sys.stderr).returncode:
                failed.append(name)
        for cells in [HEADINGS, ["---"] * len(HEADINGS), *map(json.loads, rows.read_text().splitlines())]:
            print(f"| {' | '.join(cells)} |")
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
