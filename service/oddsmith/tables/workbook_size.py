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
_SHORT_TEXT = 100
_SPARSEST = 100
_SMALL_SHEET = 2_000_000
"""Up to this many places, a sheet may be as empty as it likes."""

# These read XML that is in upper case, with double quotes and, in a sheet, no white space.
_NORMAL = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz'", b'ABCDEFGHIJKLMNOPQRSTUVWXYZ"')
_PREFIX = re.compile(rb"<(/?)[A-Z0-9_.-]++:")
_EMPTY_CELL = re.compile(rb'<C(?:[A-Z]{1,2}+="[^"<>]*+")*+(?:/>|></C>)')
_PLACE = re.compile(rb'<C(?:(?!R=)[A-Z:]++="[^"<>]*+")*+R="([A-Z]++)(\d++)')
_ROW = re.compile(rb'<ROW(?:(?!R=)[A-Z0-9:]++="[^"<>]*+")*+R="(\d++)')
_SHARED = re.compile(rb'T="S"(?:[A-Z]{1,2}+="[^"<>]*+"){0,6}+><V>0*(\d{1,9})<')
_DECLARED_TEXTS = re.compile(rb'UNIQUECOUNT\s*+=\s*+"(\d{1,18})')


def check_workbook(file: BinaryIO, limits: Limits) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        names = [part.filename.lower().rpartition("/")[2] for part in parts]
        if "workbook.xml" not in names or {"mimetype", "workbook.bin"}.intersection(names):
            raise UnreadableTable("The file is a zip archive, but not an xlsx workbook. Save it as xlsx, or send CSV.")
        # Reading a part fails if it is longer than it says, so these sizes can be trusted once all are read.
        check_bytes(sum(part.file_size for part in parts), limits)
        long_texts: dict[int, int] = {}
        held = 0
        for part, name in zip(parts, names, strict=True):
            if name == "sharedstrings.xml":
                held += part.file_size
                check_memory(held, limits)
                long_texts.update(_long_texts(_pieces(archive, part, b""), limits))
        for part in parts:
            _check_sheet(_pieces(archive, part, b" \t\r\n"), held, long_texts, limits)


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo, deleted: bytes) -> Iterator[bytes]:
    """The part's XML, normalised, and cut between cells where it has any."""
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(BLOCK):
            text = rest + block.translate(_NORMAL, deleted)
            text = _PREFIX.sub(rb"<\1", text) if b":" in text else text
            cuts = (text.rfind(sign, -_LONGEST_TAG) for sign in (b"<C", b"<"))
            cut = next((cut for cut in cuts if cut >= 0), len(text))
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
    height = width = cells = 0
    last_row = in_last_row = 0
    previous = b""
    for piece in pieces:
        full = _EMPTY_CELL.sub(b"", piece) if b"/>" in piece or b'"></C>' in piece else piece
        places, count = _PLACE.findall(full), full.count(b"</C>")
        numbered = list(map(_number, _ROW.findall(piece)))
        last_row = max([last_row, *numbered]) + piece.count(b"<ROW") - len(numbered)
        run = 0
        if count > len(places):  # a cell without a reference follows its neighbour, which may be an empty one
            first, *others = (row.count(b"<C") for row in piece.partition(b"</SHEETDATA")[0].split(b"<ROW"))
            run, height = max([in_last_row + first, *others]), max(height, last_row)
            places = _PLACE.findall(previous + piece)
        letters, numbers = map(set, zip(*places, strict=True)) if places else ((), ())
        width = max(width, run + max(map(_column_number, letters), default=0))
        height = max([height, *map(_number, numbers)])
        _, new_row, tail = piece.rpartition(b"<ROW")
        previous, in_last_row = piece, tail.count(b"<C") + (0 if new_row else in_last_row)
        cells += count
        if long_texts:
            held += 2 * sum(long_texts.get(int(position), 0) for position in _SHARED.findall(full))
        if cells and width > limits.max_columns:
            raise TooLarge(
                f"A sheet has a cell in column {width:,}, and the limit is {limits.max_columns:,} columns "
                "(max_columns). Delete what lies outside the table."
            )
        reach = f"A sheet reaches row {height:,} and column {width:,}. Delete what lies outside the table, or send CSV."
        check_memory(held + _BYTES_A_PLACE * height * width + _BYTES_A_CELL * cells, limits, reach)
    if height * width > max(_SMALL_SHEET, _SPARSEST * cells):
        raise TooLarge(f"The workbook has a cell far from the others. {reach}")


def _number(digits: bytes) -> int:
    return int(digits.lstrip(b"0")[:18] or 0)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number
