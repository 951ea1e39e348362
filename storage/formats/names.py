"""Scene and clip names as file names. They come from users' files, so none may leave the folder it is put in."""

import re
from pathlib import Path
from urllib.parse import unquote

_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]|[. ]$|%(?=[0-9A-Fa-f]{2})')


def file_name(name: str) -> str:
    """One path component that any system accepts. Ordinary names are unchanged, and no two names meet."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name) or "%"


def name_of_file(component: str) -> str:
    """Undoes `file_name`. A component that it would not have written is a name as it stands."""
    name = unquote(component)
    return name if file_name(name) == component else component


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in order, without those that systems leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))
