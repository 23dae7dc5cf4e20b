"""A request's body, out of its gzip and multipart wrapping. Limits count bytes as they come; large ones go to disk."""

import asyncio
import hashlib
import secrets
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from oddsmith.api.calls import Call, HungUp
from oddsmith.errors import BadRequest, InvalidOption, TooLarge, UnreadableTable, UnsupportedMediaType
from oddsmith.schemas.limits import MIB, Limits
from oddsmith.store.folder import disk_errors
from oddsmith.tables import MEDIA_TYPES, Body

JSON = "application/json"
FORM = "multipart/form-data"
TABLE_TYPES = MEDIA_TYPES | {JSON, FORM}

MEMORY_BYTES = 256 * 1024
"""A body larger than this is kept on disk."""
FORM_BYTES = MIB
"""All of a form but its file."""
FORM_PARTS = 4096
CHUNKS_A_WRITE = 8
"""Handing each chunk to a thread on its own would take longer than writing it."""
GZIP_START = b"\x1f\x8b"


class ContentType(NamedTuple):
    media_type: str
    charset: str | None
    boundary: bytes


@lru_cache(maxsize=64)
def content_type(header: bytes) -> ContentType:
    media_type, parameters = parse_options_header(header)
    charset = parameters.get(b"charset", b"").decode("latin-1") or None
    return ContentType(media_type.decode("latin-1").strip(), charset, parameters.get(b"boundary", b""))


@dataclass(frozen=True)
class Upload:
    body: Body | None
    """None where nothing was sent."""
    fields: list[tuple[str, str]]
    digest: str
    """Of the file's own bytes, where that was asked for."""


class Accepts(NamedTuple):
    """What a route takes as its body."""

    media_types: frozenset[str]
    example: str
    """What follows the URL in a curl command that works."""
    json_is_file: bool = False


def unsupported(call: Call, accepts: Accepts) -> UnsupportedMediaType:
    sent = content_type(call.headers.get(b"content-type", b"")).media_type
    cause = f"The Content-Type {sent[:80]!r} cannot be read." if sent else "The request has no Content-Type."
    host = call.header(b"host")
    if not host.replace(".", "").replace(":", "").replace("-", "").isalnum():
        host = "localhost:8000"
    return UnsupportedMediaType(
        f"{cause} This works: curl {host}{quote(call.path)} {accepts.example} "
        f"(the types are {', '.join(sorted(accepts.media_types))})."
    )


class Uploads:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder = folder
        self._limits = limits
        # Not the loop's own threads, which may all be waiting for a bucket that has gone silent.
        self._threads = ThreadPoolExecutor(4, "upload")

    async def receive(self, call: Call, accepts: Accepts, held: ExitStack, digest: bool = False) -> Upload:
        """Reads the body. Its file, if it needs one, lasts until `held` closes."""
        declared = content_type(call.headers.get(b"content-type", b""))
        length = int(call.headers.get(b"content-length", 0))
        if not length and b"transfer-encoding" not in call.headers:
            return Upload(None, [], "")
        if declared.media_type not in accepts.media_types:
            raise unsupported(call, accepts)
        gzipped = _is_gzipped(call)

        is_json = declared.media_type == JSON and not accepts.json_is_file
        limit = _Limit(self._limits, "max_json_bytes" if is_json else "max_file_bytes")
        spool = _Spool(self._folder, limit, digest)
        held.callback(self._threads.submit, spool.remove)  # Freeing a large file takes a while.
        file = _Gunzip(spool.write, optional=True)
        form = _Form(declared.boundary, file.write) if declared.media_type == FORM else None
        wrapping = FORM_BYTES if form else 0
        limit.check(length - wrapping)

        write = form.write if form else spool.write
        gunzip = _Gunzip(write) if gzipped else None
        writer = _Writer(gunzip.write if gunzip else write, self._threads)
        arrived = 0
        async for chunk in call.chunks():
            arrived += len(chunk)
            limit.check(arrived - wrapping)
            await writer.add(chunk)
            if gunzip or form:  # What is unwrapped may grow past a limit, which must be seen at once.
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
        if len(self._chunks) == CHUNKS_A_WRITE:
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


def _is_gzipped(call: Call) -> bool:
    encoding = call.header(b"content-encoding").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise UnsupportedMediaType(f"The Content-Encoding {encoding[:80]!r} cannot be read. Use gzip, or none.")
    return encoding.endswith("gzip")


class _Limit:
    def __init__(self, limits: Limits, name: str) -> None:
        self._name = name
        self._size: int = getattr(limits, name)

    def check(self, size: int) -> None:
        if size > self._size:
            remedy = "Send the table as CSV or Parquet" if self._name == "max_json_bytes" else "Send fewer rows"
            raise TooLarge(
                f"The body, once unpacked, is over the limit of {self._size:,} bytes. "
                f"{remedy}, or have the operator raise ODDSMITH_{self._name.upper()}."
            )


class _Spool:
    """Bytes kept in memory while they are few, and then in a file."""

    def __init__(self, folder: Path, limit: _Limit, digest: bool) -> None:
        self._folder = folder
        self._limit = limit
        self._hash = hashlib.sha256() if digest else None
        self._size = 0
        self._chunks: list[bytes] = []
        self._file: BinaryIO | None = None
        self._removed = False
        self._lock = threading.Lock()  # A request can be cancelled while a thread is still writing for it.

    def write(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._limit.check(self._size)
        if self._hash:
            self._hash.update(chunk)
        self._chunks.append(chunk)
        if self._size > MEMORY_BYTES:
            with self._lock, disk_errors("uploads"):
                if self._removed:
                    raise HungUp
                self._file = self._file or (self._folder / secrets.token_hex(16)).open("xb")
                self._file.writelines(self._chunks)
            self._chunks.clear()

    def content(self) -> bytes | Path:
        if self._file is None:
            return b"".join(self._chunks)
        with disk_errors("uploads"):
            self._file.close()
        return Path(self._file.name)

    def digest(self) -> str:
        return self._hash.hexdigest() if self._hash else ""

    def remove(self) -> None:
        with self._lock:
            self._removed = True
        if self._file:
            Path(self._file.name).unlink(missing_ok=True)
            with suppress(OSError):  # On a full disk, closing fails to write what is left.
                self._file.close()


class _Gunzip:
    """With `optional`, bytes that do not start as gzip does pass through: a form's file may be orders.csv.gz."""

    def __init__(self, write: Callable[[bytes], None], optional: bool = False) -> None:
        self._write = write
        self._stream = zlib.decompressobj(wbits=31)
        self._packed = None if optional else True
        self._start = b""

    def write(self, chunk: bytes) -> None:
        if self._packed is None:
            self._start += chunk
            if len(self._start) < len(GZIP_START):
                return
            chunk, self._start = self._start, b""
            self._packed = chunk.startswith(GZIP_START)
        try:
            for piece in self._pieces(chunk) if self._packed else [chunk]:
                self._write(piece)
        except zlib.error:
            raise BadRequest("The data is marked as gzip, and is damaged or not gzip.") from None

    def _pieces(self, chunk: bytes) -> Iterator[bytes]:
        """A bounded piece at a time, however well the data was packed."""
        while chunk:
            if self._stream.eof:  # A gzip file may be several, one after another.
                self._stream = zlib.decompressobj(wbits=31)
            yield self._stream.decompress(chunk, MIB)
            chunk = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail

    def finish(self) -> None:
        self._write(self._stream.flush() if self._packed else self._start)
        if self._packed and not self._stream.eof:
            raise BadRequest("The gzip data ends early. Send it again, whole.")


class _Form:
    """A multipart form: the part named `file` is passed on, and the others are options."""

    def __init__(self, boundary: bytes, write_file: Callable[[bytes], None]) -> None:
        self.fields: list[tuple[str, str]] = []
        self.has_file = False
        self.filename: str | None = None
        self.charset: str | None = None
        self._write_file = write_file
        self._headers: list[list[bytes]] = []
        self._name = b""
        self._value = bytearray()
        self._other_bytes = 0
        self._ended = False
        if not boundary:
            raise BadRequest("The multipart Content-Type has no boundary. Let your client set it, as curl -F does.")
        with _form_errors():
            self._parser = MultipartParser(
                boundary,
                {
                    "on_part_begin": self._headers.clear,
                    "on_header_begin": lambda: self._headers.append([b"", b""]),
                    "on_header_field": lambda data, start, end: self._add_to_header(0, data[start:end]),
                    "on_header_value": lambda data, start, end: self._add_to_header(1, data[start:end]),
                    "on_headers_finished": self._begin_part,
                    "on_part_data": lambda data, start, end: self._add_to_part(data[start:end]),
                    "on_part_end": self._end_part,
                    "on_end": self._end,
                },
            )

    def write(self, chunk: bytes) -> None:
        self._other_bytes += len(chunk)
        with _form_errors():
            self._parser.write(chunk)
        if self._other_bytes > FORM_BYTES or len(self.fields) > FORM_PARTS:
            raise TooLarge(
                f"Besides its `file`, a form may have {FORM_PARTS:,} fields and {FORM_BYTES:,} bytes. "
                "Send the table as the part named `file`."
            )

    def finish(self) -> None:
        if not self._ended:
            raise BadRequest("The multipart body ends before its closing boundary. Send it again, whole.")

    def _add_to_header(self, side: int, data: bytes) -> None:
        self._headers[-1][side] += data

    def _begin_part(self) -> None:
        headers = {name.lower(): value for name, value in self._headers}
        parameters = parse_options_header(headers.get(b"content-disposition"))[1]
        self._name = parameters.get(b"name", b"")
        if self._name == b"file":
            if self.has_file:
                raise UnreadableTable("The form has two parts named `file`. Send one table at a time.")
            self.has_file = True
            self.filename = parameters.get(b"filename", b"").decode(errors="replace") or None
            self.charset = content_type(headers.get(b"content-type", b"")).charset
        elif parameters.get(b"filename"):
            name = self._name.decode(errors="replace")[:80]
            raise InvalidOption(f"The file is in a part named {name!r}. Name it `file`: -F file=@orders.csv.")

    def _add_to_part(self, data: bytes) -> None:
        if self._name == b"file":
            self._other_bytes -= len(data)
            self._write_file(data)
        else:
            self._value += data

    def _end_part(self) -> None:
        if self._name != b"file":
            try:
                self.fields.append((self._name.decode(), self._value.decode()))
            except UnicodeDecodeError:
                raise InvalidOption("A form field is not UTF-8. Only the `file` part may be otherwise.") from None
            self._value.clear()

    def _end(self) -> None:
        self._ended = True


@contextmanager
def _form_errors() -> Iterator[None]:
    try:
        yield
    except FormParserError as error:
        raise BadRequest("The multipart body is malformed. Let your client build it, as curl -F does.") from error
