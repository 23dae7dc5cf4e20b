"""Delimited text. Arrow reads any large, regular file; Python's reader takes small ones, and says what is wrong."""

import io
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from oddsmith.cells import Column
from oddsmith.cells.arrow import holds_byte
from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import BLOCK, Content, RequiredColumns, Stream, blocks
from oddsmith.tables.budget import check_memory
from oddsmith.tables.formats import charset
from oddsmith.tables.formats.csv_dialect import CsvHead, read_head
from oddsmith.tables.grid.build import build_table
from oddsmith.tables.grid.non_data_rows import FOOTER_ROWS
from oddsmith.tables.grid.rows import Grid, Row, extent
from oddsmith.tables.table import Table

_SMALL_FILE = 1 << 12
_CELLS_PER_PIECE = 1 << 18
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Span(NamedTuple):
    content: Content
    start: int
    end: int


def read_delimited(content: Content, options: ReadingOptions, required: RequiredColumns, limits: Limits) -> Table:
    """Reads UTF-8 text."""
    if content.find(b"\r\r\n", 0, BLOCK) >= 0:  # what Windows makes of \r\n written in text mode
        check_memory(2 * len(content), limits)
        content = content[:].replace(b"\r\r\n", b"\n")
    breaks, quotes_end = _scan(blocks(content))
    head = read_head(content, quotes_end > 0, options, required, limits)
    body = _Span(content, head.offset, _end_of_rows(content, head.offset))
    size, cells = body.end - body.start, head.width * (breaks + 1)

    grid = None
    # Arrow pads every short or blank line to the full width, so it gets only text that is mostly full lines.
    if size > _SMALL_FILE and not head.dialect.spaced and cells <= 2 * size:
        check_memory(size + 4 * cells, limits)
        grid = _arrow_grid(body, head, quotes_end > body.start)
    if grid is None:
        check_memory(size + 8 * min(cells, size) + 50 * breaks, limits)
        grid = _python_grid(body, head, limits)
    if head.width == 1:  # these may have been missing values, so their loss is told
        after = int(grid.lines[-1]) + 1 if len(grid.lines) else head.line
        grid = replace(grid, blank_lines=range(after, after + _scan([content[body.end :][:BLOCK]])[0] - bool(size)))
    return build_table(head.header, grid, required, options, head.decimal_hint)


def _end_of_rows(content: Content, start: int) -> int:
    """Where the text ends, without its last line ends or the end-of-file mark of DOS."""
    end = len(content)
    while end > start:
        tail = content[max(end - _SMALL_FILE, start) : end]
        kept = len(tail.rstrip(b"\r\n\x1a"))
        end -= len(tail) - kept
        if kept:
            break
    return end


def _scan(pieces: Iterable[bytes]) -> tuple[int, int]:
    """How many line ends the text has (at least half, if they are of several kinds), and where its last quote ends."""
    breaks = quotes_end = start = 0
    for piece in pieces:
        data = np.frombuffer(piece, np.uint8)
        breaks += max((int(np.count_nonzero(data == end)) for end in b"\n\r" if end in piece), default=0)
        quotes_end = start + piece.rfind(b'"') + 1 if b'"' in piece else quotes_end
        start += len(piece)
    return breaks, quotes_end


def _arrow_grid(body: _Span, head: CsvHead, quoted: bool) -> Grid | None:
    """None where Arrow gives up, as on a row that is too long."""
    names = list(map(str, range(head.width)))
    content, start, end = body
    source = pa.BufferReader(pa.py_buffer(content)[start:end]) if isinstance(content, bytes) else Stream(*body)
    block_size = max(BLOCK, min(head.width << 15, 16 * BLOCK))
    try:
        table = pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=end - start > block_size, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=head.dialect.delimiter,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                pad_short_rows=True,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    lines: range | np.ndarray = range(head.line, head.line + table.num_rows)
    if quoted and any(holds_byte(cells, byte) for cells in table.columns for byte in "\n\r"):
        lines = np.fromiter((row.line for row in _rows(body, head)), np.intp)
        if len(lines) != table.num_rows:
            return None
    uneven = {}
    named = table.columns[: extent(head.header.names)]
    if named and named[-1].null_count:  # only padding is null
        short = np.flatnonzero(named[-1].is_null().to_numpy())
        counts = np.sum([cells.take(short).is_valid().to_numpy() for cells in named], axis=0)
        uneven = dict(zip(short.tolist(), counts.tolist(), strict=True))
    return Grid([Column("", cells) for cells in table.columns], lines, uneven)


def _rows(body: _Span, head: CsvHead) -> Iterator[Row]:
    """Every row, with its quotes and its bytes checked."""
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for text in io.TextIOWrapper(Stream(*body), "utf-8", "surrogateescape", newline=""):
            if not text.isascii() and _UNDECODED.search(text):
                problem = f"Line {line + len(pending)} has bytes that are not UTF-8 text."
                raise UnreadableTable.about(problem, charset.REMEDY, line=line + len(pending))
            pending.append(text)
            yield text

    line = head.line
    for row in head.dialect.rows(lines(), line):
        if len(pending) > 1:
            head.dialect.check_quotes(pending, line, head.width)
        line += len(pending)
        pending.clear()
        yield row


def _python_grid(body: _Span, head: CsvHead, limits: Limits) -> Grid:
    width, named = head.width, extent(head.header.names)
    pieces: list[list[pa.Array]] = [[] for _ in range(width)]
    piece: list[list[str]] = []
    lines, blank_lines = array("q"), array("q")
    uneven: dict[int, int] = {}
    for line, cells in _rows(body, head):
        if len(cells) != width:
            count = extent(cells)
            if width > 1 and not count:
                blank_lines.append(line)
                continue
            if count > width or 0 < len(cells) < named:
                uneven[len(lines)] = max(count, min(len(cells), width))
            cells = cells[:width] + [""] * (width - len(cells))
        piece.append(cells)
        lines.append(line)
        if len(uneven) > 10 * FOOTER_ROWS:  # more than footers can explain, so the table will be refused
            break
        if len(piece) * width >= _CELLS_PER_PIECE:
            check_memory(body.end - body.start + 8 * width * len(lines), limits)
            for column, texts in zip(pieces, zip(*piece, strict=True), strict=True):
                column.append(pa.array(texts, pa.large_string()))
            piece = []
    rest = list(map(list, zip(*piece, strict=True))) or [[] for _ in range(width)]
    columns = [
        Column("", pa.chunked_array([*done, texts], pa.large_string()) if done else texts)
        for done, texts in zip(pieces, rest, strict=True)
    ]
    return Grid(columns, lines, uneven, blank_lines)
