"""The label files in a zip."""

import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from farlane.storage.errors import FarlaneError
from farlane.storage.formats import limits


def unpack(path: Path, folder: Path, suffixes: Collection[str]) -> None:
    """Copies out the members with these suffixes. `extract` keeps each inside the folder and within its stated size."""
    folder.mkdir(parents=True)
    try:
        with ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if PurePosixPath(member.filename).suffix.lower() in suffixes and not member.is_dir()
            ]
            if len(members) > limits.ZIP_MEMBERS:
                raise FarlaneError(f"{path} holds {len(members):,} label files; the limit is {limits.ZIP_MEMBERS:,}.")
            if (size := sum(member.file_size for member in members)) > limits.UNPACKED_BYTES:
                raise FarlaneError(f"{path} unpacks to {size:,} bytes; the limit is {limits.UNPACKED_BYTES:,}.")
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # as some Windows tools write them
                archive.extract(member, folder)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise FarlaneError(f"{path} cannot be unpacked: {error}") from None
