"""The few operations that the store asks of a folder or a bucket."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol, TypeVar

from oddsmith.errors import Unavailable

T = TypeVar("T")


class WriteInDoubt(Unavailable):
    """A write failed in such a way that it may have been made, or may yet be."""


class Blob(NamedTuple):
    content: bytes
    version: str


class Blobs(Protocol):
    """Named byte strings. A write is whole and durable when it returns. Failures are Unavailable or DiskFull."""

    readers: int
    """How many reads are worth making at once."""

    def read(self, key: str) -> Blob | None: ...

    def read_start(self, key: str, size: int) -> bytes | None:
        """The first `size` bytes, or as many as there are."""

    def write(self, key: str, content: bytes, replacing: Blob | None) -> bool:
        """Writes only if the key still holds `replacing` (None: nothing), and says whether it did.

        A write that was made, and replaced before that could be learnt, also gives False.
        """

    def delete(self, key: str) -> None: ...

    def names(self, folder: str) -> list[str]:
        """The keys under it, at any depth, without the folder's name."""

    def expire(self, folder: str, before: float) -> None:
        """Deletes what was last written before this Unix time."""


def read_each(blobs: Blobs, read: Callable[[str], T], names: Sequence[str]) -> list[T]:
    """Several at once, where that is quicker."""
    if blobs.readers == 1:
        return list(map(read, names))
    with ThreadPoolExecutor(blobs.readers) as readers:
        return list(readers.map(read, names))
