"""A source's files in an S3 bucket. The endpoint, region and credentials come from the usual AWS_* variables."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, reduce

import pyarrow as pa
from obstore.exceptions import BaseError, PreconditionError
from obstore.store import S3Store

from oddsmith.errors import Unavailable
from oddsmith.tables.sources.locations import S3, TABLE_LOGS, Pattern, changed, is_log_entry, is_plain, logged_table


@cache
def _bucket(name: str) -> S3Store:
    return S3Store(
        name,
        client_options={"allow_http": True, "connect_timeout": timedelta(seconds=2), "timeout": timedelta(minutes=5)},
        retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)},
    )


@contextmanager
def _bucket_errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise Unavailable("The source's bucket cannot be reached, or refuses the service. Try again.") from error


@dataclass(frozen=True)
class BucketFile:
    name: str
    bucket: str
    key: str
    size: int
    version: str | None

    def open(self) -> pa.NativeFile:
        return pa.PythonFile(_Ranges(self), "r")


class _Ranges(io.RawIOBase):
    """Fetches only the bytes that are read, and only from the version that was listed."""

    def __init__(self, file: BucketFile) -> None:
        self._file, self._at = file, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def read(self, size: int = -1, /) -> bytes:
        file, start = self._file, self._at
        self._at = file.size if size < 0 else min(start + size, file.size)
        if self._at <= start:
            return b""
        with _bucket_errors():
            try:
                reply = _bucket(file.bucket).get(
                    file.key, options={"range": (start, self._at), "if_match": file.version}
                )
            except (PreconditionError, FileNotFoundError):
                raise changed(file.name) from None
            return bytes(reply.bytes())


def bucket_files(location: str, pattern: Pattern) -> Iterator[BucketFile]:
    bucket, *root = location.removeprefix(S3).split("/")
    prefix = "/".join([*root, *pattern.fixed])
    with _bucket_errors():
        try:
            entries = _bucket(bucket).list(prefix or None).collect()
            if pattern.fixed and not entries:
                with suppress(FileNotFoundError):
                    entries = [_bucket(bucket).head(prefix)]
        except ValueError:  # no key can be spelled so
            return
        keys = [entry["path"] for entry in entries]
        if not pattern.spells_out("/".join(pattern.fixed)) or keys != [prefix]:
            keys += _log_keys(bucket, root, pattern) if keys else []
    logs = dict(filter(None, map(_logged_folder, keys)))
    for entry in entries:
        steps = entry["path"].split("/")
        *folders, name = steps[len(root) :] or [""]
        inside = steps[: len(root)] == root and all(map(is_plain, steps))
        marks_a_folder = not entry["size"] and "." not in name
        if inside and not marks_a_folder and pattern.takes(reduce(pattern.enter, folders, pattern.start), name):
            for depth in range(len(root), len(steps)):
                if log := logs.get("/".join(steps[:depth])):
                    raise logged_table("/".join(steps[len(root) : depth]), log)
            yield BucketFile("/".join([*folders, name]), bucket, entry["path"], entry["size"], entry["e_tag"])


def _log_keys(bucket: str, root: list[str], pattern: Pattern) -> Iterator[str]:
    """The first keys of any logs in the folders above the one that was listed."""
    for depth in range(len(pattern.fixed)):
        for log in TABLE_LOGS:
            listing = _bucket(bucket).list("/".join([*root, *pattern.fixed[:depth], log]), chunk_size=1000)
            yield from (entry["path"] for entry in next(iter(listing), ()))


def _logged_folder(key: str) -> tuple[str, str] | None:
    """The table's folder and its log's name, for a key in a log."""
    *folders, name = key.split("/")
    logs = (at for at, folder in enumerate(folders) if folder in TABLE_LOGS and is_log_entry(folder, name))
    return next((("/".join(folders[:at]), folders[at]) for at in logs), None)
