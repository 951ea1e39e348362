"""A store of files that appear whole or not at all, in a folder or on S3, and local copies of what is in one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from pyarrow import fs

from farlane.storage.errors import FarlaneError
from farlane.storage.files import PARTIAL, appearing_whole, cache_folder, scratch_place

DOWNLOADS_LIMIT_BYTES = 10 * 2**30
"""Beyond this, the downloads that were used longest ago leave the cache."""
COPY_BUFFER_BYTES = 8 * 2**20


def is_url(location: Path | str) -> bool:
    return isinstance(location, str) and "://" in location


def local_copy(location: Path | str) -> Path:
    """A file or folder on this machine: the one named, or a download of an `s3://` URL."""
    return Store(location).local("")


@contextmanager
def working_copy(location: Path | str) -> Iterator[Path]:
    """A folder to write in: the one named, or a copy of an `s3://` URL, which takes its place if the block succeeds."""
    store = Store(location)
    if not store.remote:
        yield Path(store.root)
        return
    with scratch_place(cache_folder() / "uploads") as folder:
        copy = Store(folder)
        copy.copy(store, "", "")
        found = copy.keys("").keys()
        yield folder
        store.upload(folder, "")
        for key in found - copy.keys(""):
            store.delete(key)


class Store:
    """Files under a folder or an `s3://` URL, named by keys such as `candidates/<digest>.parquet`.

    A key may also name a folder, and the empty key names the store itself.
    """

    def __init__(self, location: Path | str) -> None:
        self.remote = is_url(location)
        self._location = str(location) if self.remote else str(Path(location).expanduser().absolute())
        filesystem, root = _open_bucket(self._location) if self.remote else (fs.LocalFileSystem(), self._location)
        self.filesystem, self.root = filesystem, root

    def path(self, key: str) -> str:
        return str(PurePosixPath(self.root, key))

    def url(self, key: str) -> str:
        """What another process passes to `local_copy`. It holds no secret."""
        if not self.remote:
            return self.path(key)
        parts = urlsplit(self._location)
        return parts._replace(path=f"{parts.path.rstrip('/')}/{quote(key)}".rstrip("/")).geturl()

    def exists(self, key: str) -> bool:
        return self.filesystem.get_file_info(self.path(key)).type != fs.FileType.NotFound

    def keys(self, key: str) -> dict[str, int]:
        """The size in bytes of each whole file at or under a key."""
        return {str(PurePosixPath(key, name)): info.size for name, info in self._list(key).items()}

    def open(self, key: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path(key))

    def read_bytes(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def write_bytes(self, key: str, data: bytes) -> None:
        self._write(key, pa.BufferReader(data))

    def read_table(self, key: str) -> pa.Table:
        with self.open(key) as file:
            return pq.ParquetFile(file).read()

    def write_table(self, key: str, table: pa.Table) -> None:
        buffer = pa.BufferOutputStream()
        pq.write_table(table, buffer)
        self.write_bytes(key, buffer.getvalue())

    def delete(self, key: str) -> None:
        kind = self.filesystem.get_file_info(self.path(key)).type
        if kind != fs.FileType.NotFound:
            (self.filesystem.delete_file if kind == fs.FileType.File else self.filesystem.delete_dir)(self.path(key))

    def upload(self, path: Path, key: str) -> None:
        self.copy(Store(path), "", key)

    def copy(self, source: "Store", source_key: str, key: str) -> None:
        """Copies a file or folder, passing over the files that are here already.

        An object store cannot rename a folder into place, so the JSON files at its top go last: without its manifest
        no reader takes a folder for a release or a run.
        """
        present, wanted = self._list(key), source._list(source_key)
        for name in sorted(wanted, key=lambda name: name.endswith(".json") and "/" not in name):
            old, new = present.get(name), wanted[name]
            if old and old.size == new.size and old.mtime_ns >= new.mtime_ns:
                continue
            try:
                file = source.filesystem.open_input_file(new.path)
            except FileNotFoundError:
                continue  # Such as the checkpoint of a training that has just finished.
            self._write(str(PurePosixPath(key, name)), file)

    def local(self, key: str) -> Path:
        """The file or folder itself, or a download of it that has the same name and must not be changed."""
        if not self.remote:
            return Path(self.path(key))
        files = self._list(key)
        if not files:
            raise FarlaneError(f"There is nothing at {self.url(key)}.")
        state = [self.url(key), sorted((name, info.size, info.mtime_ns) for name, info in files.items())]
        folder = cache_folder() / "downloads" / _digest(state)
        name = PurePosixPath(self.path(key)).name
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                _trim_downloads(folder.parent)
                with appearing_whole(folder) as unfinished:
                    Store(unfinished).copy(self, key, name)
                    for inner, info in files.items():
                        os.utime(unfinished / name / inner, ns=(info.mtime_ns, info.mtime_ns))
            folder.touch()
        return folder / name

    def _list(self, key: str) -> dict[str, fs.FileInfo]:
        """Files by their names relative to a key. A key that is itself a file has the one name ''."""
        top = self.filesystem.get_file_info(self.path(key))
        if top.type != fs.FileType.Directory:
            return {"": top} if top.is_file else {}
        found = self.filesystem.get_file_info(fs.FileSelector(top.path, recursive=True, allow_not_found=True))
        files = {info.path.removeprefix(f"{top.path}/"): info for info in found if info.is_file}
        return {name: info for name, info in files.items() if PARTIAL not in name and ".." not in name.split("/")}

    def _write(self, key: str, source: pa.NativeFile) -> None:
        path = self.path(key)
        whole = self._whole_object(path, source.size()) if self.remote else appearing_whole(Path(path))
        with source, whole as place, self.filesystem.open_output_stream(str(place), compression=None) as file:
            shutil.copyfileobj(source, file, COPY_BUFFER_BYTES)

    @contextmanager
    def _whole_object(self, path: str, size_bytes: int) -> Iterator[str]:
        """An object appears when its stream is closed, but Arrow closes it even if the source broke off."""
        try:
            yield path
        except BaseException:
            with suppress(OSError):
                if self.filesystem.get_file_info(path).size not in (None, size_bytes):
                    self.filesystem.delete_file(path)
            raise


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:24]


def _open_bucket(url: str) -> tuple[fs.FileSystem, str]:
    if not url.startswith("s3://") or "@" in url.partition("?")[0]:
        raise FarlaneError(
            "A store's URL must look like s3://BUCKET/FOLDER, with no key in it, since it is shown in logs. "
            "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL for a server of your own."
        )
    # Otherwise the AWS library asks the network's instance-metadata address for a region and keys.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    try:
        return fs.FileSystem.from_uri(url)
    except pa.ArrowInvalid as error:
        raise FarlaneError(f"The store's URL cannot be read: {error}") from None


def _trim_downloads(downloads: Path) -> None:
    folders = [path for path in downloads.iterdir() if path.is_dir() and not path.name.startswith(PARTIAL)]
    total = 0
    with suppress(FileNotFoundError):  # another process is trimming
        for folder in sorted(folders, key=lambda path: -path.stat().st_mtime):
            total += sum(path.stat().st_size for path in folder.rglob("*"))
            if total > DOWNLOADS_LIMIT_BYTES:
                shutil.rmtree(folder.rename(folder.with_name(f"{PARTIAL}{uuid4().hex[:12]}")))
