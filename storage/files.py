"""Files that appear whole or not at all: on the local disk, and in a store that may be remote."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from posixpath import dirname
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or make a folder, which takes the name `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def cache_folder() -> Path:
    """For what can be made or fetched again: weights, compiled networks, the detections of `farlane track`."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "farlane"
    return Path(os.environ.get("FARLANE_CACHE") or default).absolute()


class Store:
    """Files under a folder or an `s3://` URL, named by keys such as `candidates/<digest>.parquet`."""

    def __init__(self, location: Path | str) -> None:
        self.remote = "://" in str(location)
        self.filesystem, self.root = fs.FileSystem.from_uri(location if self.remote else Path(location).absolute())

    def path(self, key: str) -> str:
        return f"{self.root}/{key}"

    def exists(self, key: str) -> bool:
        return self.filesystem.get_file_info(self.path(key)).type != fs.FileType.NotFound

    def open(self, key: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path(key))

    @contextmanager
    def create(self, key: str) -> Iterator[pa.NativeFile]:
        folder = dirname(self.path(key))
        partial = f"{folder}/.partial-{uuid4().hex[:12]}"
        self.filesystem.create_dir(folder)
        try:
            with self.filesystem.open_output_stream(partial, compression=None) as file:
                yield file
            self.filesystem.move(partial, self.path(key))
        except BaseException:
            with suppress(OSError):
                self.filesystem.delete_file(partial)
            raise

    def read_bytes(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def write_bytes(self, key: str, data: bytes) -> None:
        with self.create(key) as file:
            file.write(data)

    def read_table(self, key: str) -> pa.Table:
        with self.open(key) as file:
            return pq.ParquetFile(file).read()

    def write_table(self, key: str, table: pa.Table) -> None:
        with self.create(key) as file:
            pq.write_table(table, file)
