"""What a reader is given: the file, and the columns that the caller is after."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Content = bytes | mmap.mmap

BLOCK = 1 << 20


@dataclass(frozen=True)
class Body:
    """A file, already unzipped and out of its multipart."""

    content: bytes | Path
    media_type: str | None
    """None where the content must tell the format."""
    charset: str | None = None
    filename: str | None = None

    def mapped(self) -> Content:
        """The bytes, without reading a file into memory."""
        if not isinstance(self.content, Path):
            return self.content
        with self.content.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b""


@dataclass(frozen=True)
class Wanted:
    names: tuple[str, ...]
    """The names that find the header row and the sheet."""
    only: tuple[str, ...] | None = None
    """If given, no other column need be loaded."""


def blocks(content: Content, size: int = BLOCK) -> Iterator[bytes]:
    return (content[start : start + size] for start in range(0, len(content), size))
