"""Progress bars, which appear only once the work has proved long and leave nothing behind."""

import io
import os
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

SECONDS_BEFORE_SHOWING = 0.5


def progress_bar(description: str, total: float, shown: bool = True, **style: Any) -> "tqdm[NoReturn]":
    from tqdm import tqdm

    return tqdm(desc=description, total=total, disable=not shown, delay=SECONDS_BEFORE_SHOWING, leave=False, **style)


class WatchedFile(io.FileIO):
    """A file whose bar follows the reading position, so that it starts again with a retry."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._bar: tqdm[NoReturn] | None = None
        super().__init__(path)

    def read(self, size: int | None = -1, /) -> bytes:
        if self._bar is None:
            self._bar = progress_bar("Uploading", os.fstat(self.fileno()).st_size, unit="B", unit_scale=True)
        chunk = super().read(size)
        self._bar.update(self.tell() - self._bar.n)
        if not chunk:
            self._end_bar()
        return chunk

    def close(self) -> None:
        self._end_bar()
        super().close()

    def _end_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
