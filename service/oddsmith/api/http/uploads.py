"""Receiving a request's body. Limits count bytes as they come; large ones go to disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from oddsmith.api.http.exchange import Exchange
from oddsmith.api.http.multipart import FORM_BYTES, Form, Gunzip, content_type
from oddsmith.api.http.spool import MEMORY_BYTES, ScratchSpace, Spool
from oddsmith.errors import TooLarge, UnsupportedMediaType
from oddsmith.schemas.limits import Limits
from oddsmith.tables import MEDIA_TYPES, Body

JSON = "application/json"
FORM = "multipart/form-data"
TABLE_TYPES = MEDIA_TYPES | {JSON, FORM}

CHUNKS_PER_WRITE = 8
"""Handing each chunk to a thread on its own would take longer than writing it."""


@dataclass(frozen=True)
class Upload:
    body: Body | None
    """None where nothing was sent."""
    fields: list[tuple[str, str]]
    digest: str
    """Of the file's own bytes, where that was asked for."""


class AcceptedBody(NamedTuple):
    """What a route takes as its body."""

    media_types: frozenset[str]
    example: str
    """What follows the URL in a curl command that works."""
    json_is_file: bool = False


def unsupported(exchange: Exchange, accepts: AcceptedBody) -> UnsupportedMediaType:
    sent = content_type(exchange.headers.get(b"content-type", b"")).media_type
    cause = f"The Content-Type {sent[:80]!r} cannot be read." if sent else "The request has no Content-Type."
    host = exchange.header(b"host")
    if not host.replace(".", "").replace(":", "").replace("-", "").isalnum():
        host = "localhost:8000"
    return UnsupportedMediaType(
        f"{cause} This works: curl {host}{quote(exchange.path)} {accepts.example} "
        f"(the types are {', '.join(sorted(accepts.media_types))})."
    )


class Uploads:
    def __init__(self, space: ScratchSpace, limits: Limits) -> None:
        self._space = space
        self._limits = limits

    async def receive(self, exchange: Exchange, accepts: AcceptedBody, held: ExitStack, digest: bool = False) -> Upload:
        """Reads the body. Its file, if it needs one, lasts until `held` closes."""
        declared = content_type(exchange.headers.get(b"content-type", b""))
        length = int(exchange.headers.get(b"content-length", 0))
        if not length and b"transfer-encoding" not in exchange.headers:
            return Upload(None, [], "")
        if declared.media_type not in accepts.media_types:
            raise unsupported(exchange, accepts)
        gzipped = _is_gzipped(exchange)

        is_json = declared.media_type == JSON and not accepts.json_is_file
        check_size = partial(_check_size, self._limits, "max_json_bytes" if is_json else "max_file_bytes")
        spool = Spool(self._space, check_size, digest)
        held.callback(spool.remove)
        file = Gunzip(spool.write, optional=True)
        form = Form(declared.boundary, file.write) if declared.media_type == FORM else None
        wrapping = FORM_BYTES if form else 0
        check_size(length - wrapping)

        write = form.write if form else spool.write
        gunzip = Gunzip(write) if gzipped else None
        writer = _Writer(gunzip.write if gunzip else write, self._space.threads)
        arrived = 0
        async for chunk in exchange.chunks():
            arrived += len(chunk)
            check_size(arrived - wrapping)
            await writer.add(chunk)
            # What is unwrapped may grow past a limit, which must be seen at once. A large body starts its file at once.
            if gunzip or form or arrived - len(chunk) <= MEMORY_BYTES < arrived:
                await writer.flush()
        await writer.flush(small=arrived <= MEMORY_BYTES)
        if gunzip:
            gunzip.finish()
        if form:
            form.finish()
            file.finish()
            body = Body(spool.content(), None, form.charset, form.filename) if form.has_file else None
            return Upload(body, form.fields, spool.digest())
        return Upload(Body(spool.content(), declared.media_type, declared.charset), [], spool.digest())


class _Writer:
    """Writes chunks in order on a thread, a few at a time, while the next few arrive."""

    def __init__(self, write: Callable[[bytes], None], threads: ThreadPoolExecutor) -> None:
        self._write = write
        self._threads = threads
        self._chunks: list[bytes] = []
        self._writing: Future[None] | None = None

    async def add(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        if len(self._chunks) == CHUNKS_PER_WRITE:
            await self._hand_over()

    async def flush(self, small: bool = False) -> None:
        """A `small` body stays in memory, so it needs no thread."""
        if not small:
            await self._hand_over()
        await self._wait()
        self._write_all(self._chunks)

    async def _hand_over(self) -> None:
        await self._wait()
        self._writing, self._chunks = self._threads.submit(self._write_all, self._chunks), []

    async def _wait(self) -> None:
        if self._writing:
            await asyncio.wrap_future(self._writing)
            self._writing = None

    def _write_all(self, chunks: list[bytes]) -> None:
        for chunk in chunks:
            self._write(chunk)


def _is_gzipped(exchange: Exchange) -> bool:
    encoding = exchange.header(b"content-encoding").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise UnsupportedMediaType(f"The Content-Encoding {encoding[:80]!r} cannot be read. Use gzip, or none.")
    return encoding.endswith("gzip")


def _check_size(limits: Limits, name: str, size: int) -> None:
    if size > getattr(limits, name):
        remedy = "Send the table as CSV or Parquet" if name == "max_json_bytes" else "Send fewer rows"
        raise TooLarge(
            f"The body, once unpacked, is over the limit of {getattr(limits, name):,} bytes. "
            f"{remedy}, or have the operator raise ODDSMITH_{name.upper()}."
        )
