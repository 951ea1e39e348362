"""Times every command, flow, page action and public Python call, and prints one Markdown table."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROWS_VARIABLE, WORK_VARIABLE, scratch

PARTS = ("start_up", "tracking", "tracking_long", "exchange", "operations", "models", "review")
NAMED_ONLY = ("flow_overhead", "two_workers")


def table(rows: list[dict[str, str]]) -> list[list[str]]:
    """A section's heading names its inputs, and the figures for one thing on those inputs stand side by side."""
    lines: dict[tuple[str, str], list[str]] = {}
    title, sizes = "", ["", ""]
    for row in rows:
        if "title" in row:
            title, sizes = row["title"], [row["smaller"], row["larger"]]
            lines[title, ""] = [f"**{cell}**" if cell else "" for cell in (title, *sizes, "")]
        else:
            line = lines.setdefault((title, row["what"]), [row["what"], "", "", ""])
            line[1 + sizes.index(row["size"])] = row["result"]
            line[3] = "; ".join(filter(None, [line[3] or row["peer"], row["peer_result"]])).replace(":; ", ": ")
    return [["What", "Smaller input", "Larger input", "Peer"], ["---"] * 4, *lines.values()]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default {', '.join(PARTS)}; also {', '.join(NAMED_ONLY)}")
    parts, failed = parser.parse_args().parts or PARTS, []
    with scratch() as folder:
        rows = folder / "rows.jsonl"
        rows.touch()
        environment = {WORK_VARIABLE: str(folder)} | os.environ | {ROWS_VARIABLE: str(rows)}
        for part in parts:
            command = [sys.executable, "-m", f"benchmarks.{part}"]
            if subprocess.run(command, env=environment, stdout=sys.stderr, cwd=Path(__file__).parents[1]).returncode:
                failed.append(part)
        for cells in table(list(map(json.loads, rows.read_text().splitlines()))):
            print(f"| {' | '.join(cells)} |")
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
