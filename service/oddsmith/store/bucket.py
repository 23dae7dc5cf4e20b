"""Blobs in an S3 bucket. The endpoint, region and credentials come from the usual AWS_* variables."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import (
    AlreadyExistsError,
    BaseError,
    GenericError,
    PermissionDeniedError,
    PreconditionError,
    UnauthenticatedError,
)
from obstore.store import S3Store

from oddsmith.errors import Unavailable
from oddsmith.store.blobs import Blob, WriteInDoubt

WRITE_MARK, ATTEMPTS = "oddsmith-write", 5
READ_SECONDS = 10
WRITE_SECONDS = 60
"""Longer, since some servers make the loser of two racing writes wait half a minute."""
UNREACHABLE = "The store's bucket cannot be reached. Cached models still predict; try other calls again shortly."
REFUSED = (
    "The store's bucket refuses the service. Its keys need s3:GetObject, s3:PutObject, s3:DeleteObject and "
    "s3:ListBucket: without the last, S3 answers 403 for a file that does not exist yet."
)


@contextmanager
def _bucket_errors(kind: type[Unavailable] = Unavailable) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        refused = isinstance(error, PermissionDeniedError | UnauthenticatedError)
        outage = kind(REFUSED if refused else UNREACHABLE)
        outage.cause = str(error).partition("Debug source")[0].strip()[:1000]
        raise outage from error


@contextmanager
def _unless_absent() -> Iterator[None]:
    """A missing key is an answer. A missing bucket is not: it must not pass for an empty store."""
    try:
        yield
    except FileNotFoundError as error:
        if "NoSuchBucket" in str(error):
            raise


def _connect(url: str, patience: float) -> S3Store:
    return S3Store.from_url(
        url,
        client_options={
            "allow_http": True,  # Used only where AWS_ENDPOINT_URL itself says http.
            "connect_timeout": timedelta(seconds=2),
            "read_timeout": timedelta(seconds=patience),
            "timeout": timedelta(minutes=10),
        },
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=3)},
    )


class Bucket:
    readers = 8

    def __init__(self, url: str) -> None:
        with _bucket_errors():
            self._reader = _connect(url, READ_SECONDS)
            self._writer = _connect(url, WRITE_SECONDS)

    def read(self, key: str) -> Blob | None:
        with _bucket_errors(), _unless_absent():
            result = self._reader.get(key)
            version = result.meta["e_tag"] or ""
            return Blob(bytes(result.bytes()), version)
        return None

    def read_start(self, key: str, size: int) -> bytes | None:
        with _bucket_errors(), _unless_absent():
            try:
                return bytes(self._reader.get_range(key, start=0, end=size))
            except GenericError:
                if self._reader.head(key)["size"]:
                    raise
                return b""  # S3 refuses any range of an empty object.
        return None

    def write(self, key: str, content: bytes, replacing: Blob | None) -> bool:
        """A failure may hide a success whose reply was lost, and a refusal a race that nobody has won yet."""
        mark = {WRITE_MARK: secrets.token_hex(16)}
        for attempt in range(ATTEMPTS):
            with _bucket_errors():
                try:
                    self._writer.put(
                        key, content, mode={"e_tag": replacing.version} if replacing else "create", attributes=mark
                    )
                    return True
                except (GenericError, AlreadyExistsError, PreconditionError) as error:
                    with _bucket_errors(WriteInDoubt):
                        version, found = self._last_write(key)
                        if found != mark[WRITE_MARK] and isinstance(error, GenericError):
                            raise
            if found == mark[WRITE_MARK] or version != (replacing.version if replacing else None):
                return found == mark[WRITE_MARK]
            time.sleep(0.05 * 2**attempt)
        raise Unavailable(
            "The store's bucket keeps refusing a write that nothing stands in the way of. Try again shortly."
        )

    def _last_write(self, key: str) -> tuple[str | None, str | None]:
        """Its version and its mark."""
        with _unless_absent():
            result = self._reader.get(key, options={"head": True})
            return result.meta["e_tag"] or "", {name.lower(): each for name, each in result.attributes.items()}.get(
                WRITE_MARK
            )
        return None, None

    def delete(self, key: str) -> None:
        with _bucket_errors(), _unless_absent():
            self._writer.delete(key)

    def names(self, folder: str) -> list[str]:
        with _bucket_errors():
            return [entry["path"].removeprefix(f"{folder}/") for entry in self._reader.list(folder).collect()]

    def expire(self, folder: str, before: float) -> None:
        with _bucket_errors():
            entries = self._reader.list(folder).collect()
        for entry in entries:
            if entry["last_modified"].timestamp() < before:
                self.delete(entry["path"])
