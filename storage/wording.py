"""What messages share."""

from collections.abc import Sequence


def some_of(names: Sequence[object], most: int = 8) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
