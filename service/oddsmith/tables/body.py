"""What a reader is given: the file, and the columns that the caller is after."""

import io
import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

Content = bytes | mmap.mmap

BLOCK = 1 << 20


@dataclass(frozen=True)
class Body:
    """A file, already gunzipped and out of its multipart."""

    content: bytes | Path
    media_type: str | None
    """None where the content must tell the format."""
    charset: str | None = None
    filename: str | None = None
    unzipped: bool = False
    """Whether it came out of a zip archive."""

    def open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def mapped(self) -> Content:
        """The bytes, without reading a file into memory."""
        if not isinstance(self.content, Path):
            return self.content
        with self.content.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b""


@dataclass(frozen=True)
class RequiredColumns:
    names: tuple[str, ...]
    """The names that find the header row and the sheet."""
    only: tuple[str, ...] | None = None
    """If given, no other column need be loaded."""


def blocks(content: Content, start: int = 0, end: int | None = None, size: int = BLOCK) -> Iterator[bytes]:
    """The bytes in pieces. A mapped file's pages are given back once read, so the file never counts as memory."""
    end = len(content) if end is None else end
    for at in range(start, end, size):
        block = content[at : min(at + size, end)]
        if isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            content.madvise(mmap.MADV_DONTNEED, at - at % mmap.PAGESIZE, size)
        yield block


class Stream(io.RawIOBase):
    """Part of the content as a file, read in such pieces."""

    name = ""

    def __init__(self, content: Content, start: int, end: int) -> None:
        self._content, self._at, self._end = content, start, end

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        block = next(blocks(self._content, self._at, self._end, size if size > 0 else self._end + 1), b"")
        self._at += len(block)
        return block
