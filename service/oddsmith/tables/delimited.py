"""Delimited text. Python's reader looks at the first rows, and Arrow reads the rest of any large, regular file."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oddsmith.cells import Column, Mark
from oddsmith.cells.arrow import holds_byte
from oddsmith.errors import Fault, InvalidOption, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import charset
from oddsmith.tables.body import BLOCK, Content, Wanted
from oddsmith.tables.budget import check_columns, check_memory
from oddsmith.tables.header import HEAD_ROWS, Header, Row, commonest, extent, filled, find_header
from oddsmith.tables.layout import FOOTER_ROWS, Grid, build_table
from oddsmith.tables.table import Table

csv.field_size_limit(2**31 - 1)

_DELIMITERS = ",;\t|"
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_SEP_LINE = re.compile(rb'"?sep=([^\r\n"\x80-\xff])"?[,;\t]*+(?=[\r\n])', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n|\r|\n")
_DECIMAL_COMMA = re.compile(r"\s*-?[\d.]+,(?:\d{1,2}|\d{4,})\s*")
_SMALL_FILE = 1 << 11
_HEAD_BYTES = 1 << 22
_PIECE_ROWS = 1 << 14


class Dialect(NamedTuple):
    delimiter: str
    spaced: bool
    """Whether spaces may stand between a delimiter and an opening quote."""


def read_delimited(content: Content, options: ReadingOptions, wanted: Wanted, limits: Limits) -> Table:
    """Reads UTF-8 text."""
    if b"\r\r\n" in content[:BLOCK]:  # what Windows makes of \r\n written in text mode
        check_memory(2 * len(content), limits)
        content = content[:].replace(b"\r\r\n", b"\n")
    start = len(codecs.BOM_UTF8) * (content[:3] == codecs.BOM_UTF8)
    declared = _SEP_LINE.match(content, start)
    start = declared.end() if declared else start
    delimiter = _given_delimiter(options.delimiter) or (declared and declared[1].decode())
    dialect, head, header = _find_dialect(content, start, delimiter, options, wanted, limits)

    width = max(len(header.names), commonest(len(row.cells) for row in head[header.rows_used :]))
    if header.line is None or (extent(header.names) == 1 and dialect.delimiter not in _text(content[:BLOCK])):
        width = len(header.names)
    header = _with_row_names(header, head[header.rows_used :])
    line = _line_after(header, head)
    for found in islice(_LINE_END.finditer(content, start), line - 1):
        start = found.end()
    if header.line is not None and sum(1 for _ in islice(_LINE_END.finditer(content), line - 1)) < line - 1:
        start = len(content)
    end = len(content)
    while end > start and (tail := content[max(end - BLOCK, start) : end]) != (kept := tail.rstrip(b"\r\n\x1a")):
        end -= len(tail) - len(kept)

    body = memoryview(content)[start:end]
    breaks = sum(np.count_nonzero(np.frombuffer(block, np.uint8) <= ord("\r")) for block in _views(body))
    check_memory(len(body) + 4 * min(width * breaks, 2 * len(body)), limits)
    # Arrow pads every short or blank line to the full width, so it gets only text that is mostly full lines.
    regular = len(body) > _SMALL_FILE and not dialect.spaced and width * breaks <= 4 * len(body)
    quoted = content.find(b'"', start) >= 0
    grid = _arrow_grid(body, dialect, line, width, quoted) if regular else None
    if grid is None:
        grid = _python_grid(_rows(body, dialect, line), width, extent(header.names), limits)
    uneven = {row: count for row, count in grid.uneven.items() if not extent(header.names) <= count <= width}
    grid = Grid(grid.columns, grid.lines, uneven, grid.blank_lines)
    return build_table(header, grid, wanted, options, _decimal_hint(dialect, head), strict=True)


def _views(body: memoryview) -> Iterator[memoryview]:
    return (body[start : start + BLOCK] for start in range(0, len(body), BLOCK))


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _given_delimiter(option: str | None) -> str | None:
    delimiter = _NAMED_DELIMITERS.get(option.lower(), option) if option else None
    if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n\0' or not delimiter.isascii()):
        problem = "delimiter must be one ASCII character other than a quote or a line end, or the word tab."
        raise InvalidOption(problem, [Fault(detail=problem, option="delimiter")])
    return delimiter


def _find_dialect(
    content: Content, start: int, given: str | None, options: ReadingOptions, wanted: Wanted, limits: Limits
) -> tuple[Dialect, list[Row], Header]:
    """The delimiter is the one under which the header names the most wanted columns, and the rows are most even."""
    sample = content[start : start + _HEAD_BYTES]
    last = next(islice(_LINE_END.finditer(sample), 2 * HEAD_ROWS, None), None)
    text = _text(sample[: last.end()] if last and len(sample[: last.end()].split()) > HEAD_ROWS else sample)
    whole = start + len(text) >= len(content)
    candidates = given or [mark for mark in _DELIMITERS if mark in text]
    if not given and len(candidates) < len(_DELIMITERS):  # for a file of one column
        candidates = [*candidates, next(mark for mark in _DELIMITERS if mark not in text)]
    choices, refusal = [], None
    for delimiter in candidates:
        spaced = re.search(rf'{re.escape(delimiter)} +"[^"\n]*[^"\s{re.escape(delimiter)}]"', text) is not None
        dialect = Dialect(delimiter, spaced or delimiter == " ")
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=dialect.spaced)
        head = list(islice((row for row in _numbered(reader, 1) if "".join(row.cells).strip()), HEAD_ROWS))
        head = head[:-1] if not whole and 2 < len(head) < HEAD_ROWS else head
        if not head:
            continue
        if max(len(row.cells) for row in head) > limits.max_columns:
            check_columns(commonest(extent(row.cells) for row in head), limits)
            head = [Row(row.line, row.cells[: max(extent(row.cells), limits.max_columns)]) for row in head]
        try:
            header = find_header(head, wanted.names, options.column_names)
        except InvalidOption as error:
            refusal = refusal or error
            continue
        width = len(filled(header.names))
        even = sum(extent(row.cells) <= len(header.names) <= len(row.cells) for row in head) / len(head)
        choices.append(
            ((header.matches, width > 1 and (header.matches > 0 or even > 0.5), even, width), dialect, head, header)
        )
    if not choices:
        raise refusal or UnreadableTable("The file is empty. Send a header row and the rows under it.")
    _, dialect, head, header = max(choices, key=lambda choice: choice[0])
    check_columns(extent(header.names), limits)
    return dialect, head, header


def _numbered(reader: Iterable[list[str]], first_line: int) -> Iterator[Row]:
    line = first_line
    for cells in reader:
        yield Row(line, cells)
        line = first_line + reader.line_num  # type: ignore[attr-defined]


def _line_after(header: Header, head: list[Row]) -> int:
    """The line on which the rows start."""
    if header.line is None:
        return head[header.rows_used].line
    return header.line + 1 + len(_LINE_END.findall(",".join(head[len(header.above)].cells).encode()))


def _with_row_names(header: Header, rows: list[Row]) -> Header:
    """R's write.table numbers its rows in a first column that has no cell in the header."""
    numbered = len(rows) > 1 and all(
        len(row.cells) == len(header.names) + 1 and row.cells[0] == str(number) for number, row in enumerate(rows, 1)
    )
    return header._replace(names=["", *header.names]) if numbered and any(row.cells[-1] for row in rows) else header


def _decimal_hint(dialect: Dialect, head: list[Row]) -> Mark | None:
    """Where the decimal mark is a comma, spreadsheets separate cells by semicolons."""
    if dialect.delimiter == ";":
        return None
    cells = chain.from_iterable(row.cells for row in head)
    return None if any("," in cell and _DECIMAL_COMMA.fullmatch(cell) for cell in cells) else "."


def _rows(body: memoryview, dialect: Dialect, first_line: int) -> Iterator[Row]:
    """Every row. A quote that is never closed is refused, as it would swallow the rows after it."""
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for text in io.TextIOWrapper(pa.BufferReader(pa.py_buffer(body)), "utf-8", "surrogateescape", newline=""):
            pending.append(text)
            yield text

    reader = csv.reader(lines(), delimiter=dialect.delimiter, skipinitialspace=dialect.spaced)
    for row in _numbered(reader, first_line):
        if len(pending) > 1:
            _check_quotes(pending, dialect, row.line)
        if not all(map(str.isascii, pending)) and re.search("[\udc80-\udcff]", "".join(pending)):
            problem = f"Line {row.line} has bytes that are not UTF-8 text."
            raise UnreadableTable(f"{problem} {charset.REMEDY}", [Fault(detail=problem, line=row.line)])
        pending.clear()
        yield row


def _check_quotes(lines: list[str], dialect: Dialect, line: int) -> None:
    try:
        next(csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True))
    except csv.Error:
        problem = f"Line {line} opens a double quote that is not closed at the end of its cell."
        raise UnreadableTable(
            f'{problem} Close it, and write a quote inside a quoted cell twice: "".', [Fault(detail=problem, line=line)]
        ) from None


def _python_grid(rows: Iterator[Row], width: int, named: int, limits: Limits) -> Grid:
    """Reads any file, at Python's speed."""
    pieces: list[list[pa.Array]] = [[] for _ in range(width)]
    piece: list[list[str]] = []
    lines: list[int] = []
    blank_lines: list[int] = []
    uneven: dict[int, int] = {}
    for line, cells in rows:
        if len(cells) != width:
            if width > 1 and not extent(cells):
                blank_lines.append(line)
                continue
            if extent(cells) > width or (len(cells) < named and width > 1):
                uneven[len(lines)] = max(extent(cells), min(len(cells), width))
            cells = cells[:width] + [""] * (width - len(cells))
            check_memory(4 * width * len(lines), limits)
        piece.append(cells)
        lines.append(line)
        if len(uneven) > 10 * FOOTER_ROWS:  # more than footers can explain, so the table will be refused
            break
        if len(piece) * width >= 16 * _PIECE_ROWS:
            for column, texts in zip(pieces, zip(*piece, strict=True), strict=True):
                column.append(pa.array(texts, pa.large_string()))
            piece = []
    rest = [list(texts) for texts in zip(*piece, strict=True)] or [[] for _ in range(width)]
    columns = [
        Column("", pa.chunked_array([*done, texts], pa.large_string()) if done else texts)
        for done, texts in zip(pieces, rest, strict=True)
    ]
    return Grid(columns, lines, uneven, blank_lines)


def _arrow_grid(body: memoryview, dialect: Dialect, first_line: int, width: int, quoted: bool) -> Grid | None:
    """None where Arrow cannot say what is wrong, such as a row that is too long."""
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=len(body) > BLOCK, block_size=max(BLOCK, min(width << 15, 16 * BLOCK))
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter, newlines_in_values=quoted, ignore_empty_lines=False, pad_short_rows=True
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    lines: range | np.ndarray = range(first_line, first_line + table.num_rows)
    if quoted and any(holds_byte(cells, end) for cells in table.columns for end in "\n\r"):
        lines = np.fromiter((row.line for row in _rows(body, dialect, first_line)), np.intp)
        if len(lines) != table.num_rows:
            return None
    uneven = {}
    if table.columns[-1].null_count:  # only padding is null
        counts = sum(pc.is_valid(cells).to_numpy().astype(np.int16) for cells in table.columns)
        short = np.flatnonzero(counts < width)
        uneven = dict(zip(short.tolist(), np.asarray(counts)[short].tolist(), strict=True))
    return Grid([Column("", cells) for cells in table.columns], lines, uneven)
