"""What a body may be wrapped in: gzip, and a multipart form. Both are taken off as the bytes arrive."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from oddsmith.errors import BadRequest, InvalidOption, TooLarge, UnreadableTable
from oddsmith.schemas.limits import MIB

FORM_BYTES = MIB
"""All of a form but its file."""
FORM_PARTS = 4096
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


class Gunzip:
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


class Form:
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
