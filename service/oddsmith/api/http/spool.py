"""Bodies on their way in or out: in memory while they are small, and then on disk, within one budget."""

import hashlib
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from oddsmith.errors import Busy, Interrupted
from oddsmith.store.folder import disk_errors

MEMORY_BYTES = 256 * 1024
"""A body larger than this is kept on disk."""


class ScratchSpace:
    """Counted in bytes, so that a caller who sends or reads nothing keeps nobody else out."""

    def __init__(self, folder: Path, capacity: int) -> None:
        self._folder, self._capacity = folder, capacity
        self._lock = threading.Lock()
        self.used = 0
        # Not the loop's own threads, which may all be waiting for a bucket that has gone silent.
        self.threads = ThreadPoolExecutor(4, "scratch")

    def new_file(self) -> BinaryIO:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)  # A cleaner of old files may have been by.
        return (self._folder / secrets.token_hex(16)).open("x+b")

    def take(self, size: int) -> None:
        with self._lock:
            if self.used + size > self._capacity:
                raise Busy("The space for uploads (ODDSMITH_MAX_SCRATCH_BYTES) is in use. Try again in a moment.")
            self.used += size

    def give_back(self, size: int) -> None:
        with self._lock:
            self.used -= size


class Spool:
    """One body. A request can be cancelled while a thread is still writing for it."""

    def __init__(
        self, space: ScratchSpace, check_size: Callable[[int], None] | None = None, digest: bool = False
    ) -> None:
        self._space = space
        self._check_size = check_size
        self._hash = hashlib.sha256() if digest else None
        self._size = self._taken = 0
        self._chunks: list[bytes] = []
        self._file: BinaryIO | None = None
        self._removed = False
        self._lock = threading.Lock()

    def write(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._check_size:
            self._check_size(self._size)
        if self._hash:
            self._hash.update(chunk)
        self._chunks.append(chunk)
        if self._size <= MEMORY_BYTES:
            return
        chunks, self._chunks = self._chunks, []
        with self._lock, disk_errors("uploads"):
            if self._removed:
                raise Interrupted("The request has ended.")
            self._space.take(self._size - self._taken)
            self._taken = self._size
            self._file = self._file or self._space.new_file()
            self._file.writelines(chunks)

    def content(self) -> bytes | Path:
        if self._file is None:
            return b"".join(self._chunks)
        with disk_errors("uploads"):
            self._file.close()
        return Path(self._file.name)

    def read(self, start: int, size: int) -> bytes:
        """From a body that is on disk."""
        assert self._file is not None
        self._file.seek(start)
        return self._file.read(size)

    def digest(self) -> str:
        return self._hash.hexdigest() if self._hash else ""

    def remove(self) -> None:
        """Freeing a large file takes a while, so a thread does it."""
        self._space.threads.submit(self._remove)

    def _remove(self) -> None:
        with self._lock:
            self._removed = True
        self._space.give_back(self._taken)
        if self._file:
            Path(self._file.name).unlink(missing_ok=True)
            with suppress(OSError):  # On a full disk, closing fails to write what is left.
                self._file.close()
