"""What a task on a cluster takes and gives: some parts or a result, in a worker's memory or on its disk."""

import mmap
import os
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oddsmith.errors import OddsmithError, Unavailable

ALIGNMENT = 64
"""On arrays at odd addresses, numpy is slower and rounds otherwise."""
LARGE = 1 << 16


class SpilledItems:
    """Items in a file, for as long as this object lives. Dask's own spilling would write them again in each pass."""

    def __init__(self, items: Sequence[Any], folder: str) -> None:
        self._rest, arrays = _packed(items)
        self._places = []
        try:
            descriptor, self._path = tempfile.mkstemp(prefix="oddsmith-", dir=folder)
            weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
            with os.fdopen(descriptor, "wb") as file:
                for array in arrays:
                    self._places.append(slice(file.tell(), file.tell() + len(array)))
                    file.write(array)
                    file.write(bytes(-len(array) % ALIGNMENT))
                file.write(b"\0")  # an empty file cannot be mapped
        except OSError as error:
            raise Unavailable(f"A Dask worker cannot write to its local directory: {error.strerror}.") from error

    def load(self) -> list[Any]:
        """The arrays are mapped, so they take memory only while they are in use."""
        with open(self._path, "rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        return list(pickle.loads(self._rest, buffers=[content[place] for place in self._places]))


@dataclass(frozen=True)
class Bundle:
    content: list[Any] | SpilledItems
    error: OddsmithError | None = None
    """A refusal travels as a value: Dask would log its cells, and report any one of many."""
    first_row: int = 0

    @property
    def items(self) -> list[Any]:
        return self.content.load() if isinstance(self.content, SpilledItems) else self.content

    def __sizeof__(self) -> int:
        """By this Dask knows how full a worker's memory is."""
        rest, arrays = _packed([] if isinstance(self.content, SpilledItems) else self.content)
        return len(rest) + sum(map(len, arrays))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (*_packed(self.items), self.error, self.first_row)


def _packed(items: Sequence[Any]) -> tuple[bytes, list[Any]]:
    """A pickle, and views of the large arrays that it leaves out."""
    arrays = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if not (small := len(buffer.raw()) < LARGE):
            arrays.append(np.frombuffer(buffer.raw(), np.uint8))
        return small

    return pickle.dumps(items, 5, buffer_callback=is_small), arrays


def _unpacked(rest: bytes, arrays: list[Any], error: OddsmithError | None, first_row: int) -> Bundle:
    """Dask hands arrays back at any address, and copies are aligned."""
    return Bundle(pickle.loads(rest, buffers=[array.copy() for array in arrays]), error, first_row)
