"""What messages share."""

from collections.abc import Sequence


def some_of(names: Sequence[object], most: int = 8) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def explained(error: Exception) -> str:
    """Its message, with the fix where the S3 library gave none."""
    if "AWS Error" not in str(error):
        return str(error)
    return (
        "The store cannot be used. Check that its bucket exists, and that AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and "
        f"AWS_SECRET_ACCESS_KEY are right. ({error})"
    )
