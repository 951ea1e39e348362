"""The most that Farlane accepts. Each limit lies well above real use, and is checked before the work is done."""

from pathlib import Path

from farlane.storage.errors import FarlaneError

PICTURE_SIDE_PX = 8192
FRAMES = 10_000_000
"""In one clip: 111 hours at 25 fps."""
BOXES = 10_000_000
"""In one clip. An hour of a traffic jam has about 4 million."""
TRACKS = 200_000
"""In one clip."""
TRACK_ID = 2_000_000_000
COORDINATE_PX = 1_000_000
FPS = 1000
NAME_BYTES = 200
LINE_CHARACTERS = 10_000
XML_DEPTH = 32
LABEL_FILE_BYTES = 4_000_000_000
MAP_FILE_BYTES = 64_000_000
SETTINGS_FILE_BYTES = 1_000_000
UNPACKED_BYTES = 8_000_000_000
ZIP_MEMBERS = 100_000
"""Label files only: pictures in a zip are passed over."""


def check_size(path: Path, limit_bytes: int) -> None:
    if (size := path.stat().st_size) > limit_bytes:
        raise FarlaneError(f"{path} has {size:,} bytes, and the limit for such a file is {limit_bytes:,}.")


def read_text(path: Path, limit_bytes: int) -> str:
    check_size(path, limit_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FarlaneError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
