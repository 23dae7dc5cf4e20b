"""Blobs as files, safe against a crash at any moment and against other processes."""

import errno
import fcntl
import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oddsmith.errors import DiskFull, Unavailable
from oddsmith.store.blobs import Blob, WriteInDoubt

LOCK = ".lock"
PARTIAL = ".partial"
"""Files being written. A crash leaves one here, where nothing reads it."""
PARTIAL_SECONDS = 3600


@contextmanager
def disk_errors(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFull(
                f"The disk that holds {place} is full. No stored model was harmed: free some space and try again."
            ) from error
        raise Unavailable(f"The service cannot use {place}: {error.strerror}.") from error


class Folder:
    readers = 1

    def __init__(self, root: Path, create: bool = False) -> None:
        self._root = root.absolute()
        if create:
            with disk_errors("the store"):
                self._root.mkdir(parents=True, exist_ok=True)
                if not self._is_there():
                    (self._root / LOCK).touch()

    def read(self, key: str) -> Blob | None:
        content = self.read_start(key, -1)
        return None if content is None else Blob(content, hashlib.sha256(content).hexdigest())

    def read_start(self, key: str, size: int) -> bytes | None:
        with (
            disk_errors("the store"),
            suppress(FileNotFoundError, IsADirectoryError),
            open(self._root / key, "rb") as file,
        ):
            return file.read(size)
        self.check_there()
        return None

    def write(self, key: str, content: bytes, replacing: Blob | None) -> bool:
        path = self._root / key
        partial = self._root / PARTIAL / secrets.token_hex(16)
        self.check_there()
        with disk_errors("the store"):
            self._make_folder(partial.parent)
            self._make_folder(path.parent)
            try:
                with partial.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                with self._lock():
                    if self.read(key) != replacing:
                        return False
                    partial.replace(path)
            finally:
                with suppress(OSError):
                    partial.unlink()
        try:
            _sync(path.parent)
        except OSError as error:
            raise WriteInDoubt(f"The service cannot use the store: {error.strerror}.") from error
        return True

    def delete(self, key: str) -> None:
        path = self._root / key
        with disk_errors("the store"), suppress(FileNotFoundError):
            path.unlink()
            _sync(path.parent)

    def names(self, folder: str) -> list[str]:
        names: list[str] = []
        with disk_errors("the store"), suppress(FileNotFoundError), os.scandir(self._root / folder) as entries:
            for entry in entries:
                inner = self.names(f"{folder}/{entry.name}") if entry.is_dir() else None
                names += [entry.name] if inner is None else [f"{entry.name}/{name}" for name in inner]
        self.check_there()
        return names

    def expire(self, folder: str, before: float) -> None:
        for place, limit in ((folder, before), (PARTIAL, time.time() - PARTIAL_SECONDS)):
            for name in self.names(place):
                path = self._root / place / name
                with disk_errors("the store"), suppress(FileNotFoundError):
                    if path.stat().st_mtime < limit:
                        path.unlink()

    def check_there(self) -> None:
        if not self._is_there():
            raise Unavailable(
                "The store's folder is not there. Cached models still predict; other calls will once it is back."
            )

    def _is_there(self) -> bool:
        """A store is never empty, as the folder under a volume that has been unmounted is."""
        with disk_errors("the store"), suppress(FileNotFoundError), os.scandir(self._root) as entries:
            return any(entries)
        return False

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            if self._root in folder.parent.parents:
                self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync(folder.parent)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Held from comparing to renaming. The system releases it if its holder dies."""
        with (self._root / LOCK).open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
