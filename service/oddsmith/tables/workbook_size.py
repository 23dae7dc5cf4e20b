"""What a workbook would unpack to, found by streaming its XML before any sheet is loaded.

A sheet is loaded as the whole rectangle around its cells, and each cell gets its own copy of a shared text. So a small
file can ask for any amount of memory.
"""

import re
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from oddsmith.errors import TooLarge, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import BLOCK
from oddsmith.tables.budget import check_bytes, check_memory

_BYTES_A_PLACE = 40
_BYTES_A_CELL = 100
_LONGEST_TAG = 1 << 16
_SHORT_TEXT = 1 << 10

# These read XML that is in upper case, with double quotes and no white space.
_NORMAL = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz'", b'ABCDEFGHIJKLMNOPQRSTUVWXYZ"')
_PREFIX = re.compile(rb"<(/?)[A-Z0-9_.-]{1,40}+:")
_EMPTY_CELL = re.compile(rb"<C[^<>/]*+/>")
_COLUMN = re.compile(rb'R="([A-Z]++)\d')
_ROW = re.compile(rb'R="[A-Z]++(\d++)')
_ROW_TAG = re.compile(rb'<ROW[^<>]*?R="(\d++)"[^<>/]*+><C')
_SHARED = re.compile(rb'T="S"[^<>]*+><V>(\d{1,9})<')
_DECLARED_TEXTS = re.compile(rb'UNIQUECOUNT="(\d{1,18})')


def check_workbook(file: BinaryIO, limits: Limits) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise UnreadableTable("The file is a zip archive, but not an xlsx workbook. Send xlsx, or the CSV in it.")
        # Reading a part fails if it is longer than it says, so these sizes can be trusted once all are read.
        unpacked = sum(part.file_size for part in parts)
        check_bytes(unpacked, limits)
        texts = [part for part in parts if "sharedstrings" in part.filename.lower()]
        long_texts = {key: size for part in texts for key, size in _long_texts(_pieces(archive, part), limits)}
        held = sum(part.file_size for part in texts)
        for part in parts:
            if part not in texts:
                _check_sheet(_pieces(archive, part), held, long_texts, limits)


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """The part's XML, normalised and cut between cells."""
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(BLOCK):
            text = _PREFIX.sub(rb"<\1", rest + block.translate(_NORMAL, b" \t\r\n"))
            cut = max(text.rfind(b"</C>"), text.rfind(b"</SI>"))
            cut = cut if len(text) - cut < _LONGEST_TAG else max(text.rfind(b"<", -_LONGEST_TAG), 0) or len(text)
            cut = max(cut, 0)
            yield text[:cut]
            rest = text[cut:]
    yield rest


def _long_texts(pieces: Iterator[bytes], limits: Limits) -> Iterator[tuple[int, int]]:
    """The position and size of each long shared text."""
    position, size = -1, 0
    for piece in pieces:
        for declared in _DECLARED_TEXTS.findall(piece):
            check_memory(24 * int(declared), limits)
        first, *texts = piece.split(b"<SI")
        size += len(first)
        for text in texts:
            if size > _SHORT_TEXT:
                yield position, size
            position, size = position + 1, len(text)
    if size > _SHORT_TEXT:
        yield position, size


def _check_sheet(pieces: Iterator[bytes], held: int, long_texts: dict[int, int], limits: Limits) -> None:
    height = width = rows = cells = run = 0
    for piece in pieces:
        if b"<C" not in piece:
            rows += piece.count(b"<ROW")
            continue
        rows += piece.count(b"<ROW")
        full = _EMPTY_CELL.sub(b"", piece)
        numbers = set(_ROW.findall(full)) | set(_ROW_TAG.findall(full))
        height = max([height, *(int(number[:18]) for number in numbers)])
        width = max([width, *map(_column_number, set(_COLUMN.findall(full)))])
        if piece.count(b"<C") > piece.count(b'<CR="') + piece.count(b"<COL"):  # cells placed by their order alone
            first, *others = [row.count(b"<C") for row in piece.split(b"<ROW")]
            width, height = max(width, run + first, *others), max(height, rows)
            run = others[-1] if others else run + first
        cells += full.count(b"</C>")
        if long_texts:
            held += 2 * sum(long_texts.get(int(position), 0) for position in _SHARED.findall(full))
        if not cells:
            continue
        if width > limits.max_columns:
            raise TooLarge(
                f"A sheet has a cell in column {width:,}, and the limit is {limits.max_columns:,} columns "
                "(max_columns). Delete what lies outside the table."
            )
        check_memory(
            held + _BYTES_A_PLACE * height * width + _BYTES_A_CELL * cells,
            limits,
            f"A sheet reaches row {height:,} and column {width:,}: delete what lies outside the table, or send CSV.",
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number
