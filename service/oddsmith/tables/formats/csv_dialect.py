"""How a text file separates its cells, told from its first rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from operator import eq
from typing import NamedTuple

from oddsmith.cells import Mark
from oddsmith.errors import Fault, InvalidOption, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import Content, RequiredColumns
from oddsmith.tables.budget import check_columns
from oddsmith.tables.grid.header import HEAD_ROWS, Header, find_header
from oddsmith.tables.grid.rows import Row, commonest, extent, filled, is_quantity

csv.field_size_limit(2**31 - 1)

_DELIMITERS = ",;\t|"
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_SEP_LINE = re.compile(r'"?sep=([^\r\n"\0\x80-\U0010ffff])"?[,;\t]*+[\r\n]+', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?:^|\n) *+-?[\d.]++,(?:\d{1,2}|\d{4,}) *+(?:\n|$)")
_HEAD_BYTES = 1 << 22
_HEAD_LINES = 3 * HEAD_ROWS


class CsvDialect(NamedTuple):
    delimiter: str
    spaced: bool
    """Whether spaces may stand between a delimiter and an opening quote."""

    def rows(self, lines: Iterable[str], first_line: int = 1, strict: bool = False) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=strict)
        line = first_line
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num

    def check_quotes(self, lines: list[str], first_line: int, width: int) -> None:
        """Refuses a row of several lines whose quote swallows rows: it is never closed, or is closed by chance."""
        if self._are_rows(lines, width):
            last = first_line + len(lines) - 1
            problem = f"Line {first_line} opens a double quote that runs on over the rows up to line {last}."
            remedy = 'Remove it, or put the cell in double quotes and write the quote inside it twice: "".'
            raise UnreadableTable.about(problem, remedy, line=first_line)
        try:
            next(self.rows(lines, strict=True))
        except csv.Error:
            problem = f"Line {first_line} opens a double quote that is not closed at the end of its cell."
            raise UnreadableTable(
                f'{problem} Close it, and write a quote inside a quoted cell twice: "".',
                [Fault(detail=problem, line=first_line)],
            ) from None

    def _are_rows(self, lines: list[str], width: int) -> bool:
        """Whether each line by itself has a cell for every column, with its numbers where the first has them."""
        mark = re.escape(self.delimiter)
        quoted_cell = re.compile(f'(?<![^{mark}])"(?:[^"]|"")*+"(?![^{mark}])')
        separator = re.compile(mark if self.spaced or self.delimiter in "\t|" else f"{mark}(?! )")  # unlike prose
        first: list[bool] = []
        alike = count = 0
        for line in filter(str.strip, lines):
            if line.count(self.delimiter) < width - 1:
                return False
            cells = separator.split(quoted_cell.sub("", line.rstrip("\r\n")), width)
            if len(cells) != width:
                return False
            kinds = [is_quantity(cell.strip('"')) for cell in cells]
            first, count = first or kinds, count + 1
            alike += sum(map(eq, first, kinds))
        return width > 1 and count > 1 and alike - width >= 0.6 * width * (count - 1)


class CsvHead(NamedTuple):
    """What the first rows of a file show."""

    dialect: CsvDialect
    header: Header
    width: int
    """How many cells a row has, counting trailing separators."""
    decimal_hint: Mark | None
    line: int
    offset: int
    """The line and the byte at which the rows under the header start."""


def read_head(
    content: Content, quoted: bool, options: ReadingOptions, required: RequiredColumns, limits: Limits
) -> CsvHead:
    """The delimiter is the one under which the header names the most wanted columns, and the rows are most even."""
    sample = io.BytesIO(content[:_HEAD_BYTES])
    lines = list(islice(io.TextIOWrapper(sample, "utf-8", "surrogateescape", newline=""), _HEAD_LINES))
    declared = _SEP_LINE.fullmatch(lines[0]) if lines else None
    given = _given_delimiter(options.delimiter) or (declared and declared[1])
    shown = [re.sub("[\udc80-\udcff]", "\ufffd", line) if not line.isascii() else line for line in lines]
    if declared:
        shown[0] = "\n"

    choices, refusal = [], None
    for dialect in _dialects("".join(shown), given, quoted):
        first_rows = _head(dialect.rows(shown), limits)
        try:
            if first_rows:
                header = find_header(first_rows, required.names, options.column_names)
                choices.append((_merit(dialect, header, first_rows), dialect, header, first_rows))
        except InvalidOption as error:
            refusal = refusal or error
    if not choices:
        raise refusal or UnreadableTable("The file is empty. Send a header row and the rows under it.")
    _, dialect, header, first_rows = max(choices, key=lambda choice: choice[0])

    # A row ends where the next begins, which only reading them can tell.
    starts = [row.line for row in dialect.rows(shown)] + [len(lines) + 1]
    spans = dict(pairwise(starts))
    for first, after in spans.items():
        if after - first > 1 and (after <= len(lines) or len(lines) < _HEAD_LINES) and not header.matches:
            dialect.check_quotes(shown[first - 1 : after - 1], first, len(header.names))
    line = spans[first_rows[header.rows_used - 1].line] if header.rows_used else 1 + bool(declared)
    offset = len("".join(lines[: line - 1]).encode(errors="surrogateescape"))

    rows = first_rows[header.rows_used :]
    header = _with_row_names(header, rows)
    width = max(len(header.names), commonest(len(row.cells) for row in rows))
    check_columns(extent(header.names), limits)
    return CsvHead(dialect, header, min(width, limits.max_columns), _decimal_hint(dialect, rows), line, offset)


def _given_delimiter(option: str | None) -> str | None:
    delimiter = _NAMED_DELIMITERS.get(option.lower(), option) if option else None
    if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n\0' or not delimiter.isascii()):
        problem = "delimiter must be one ASCII character other than a quote or a line end, or the word tab."
        raise InvalidOption.about(problem, option="delimiter")
    return delimiter


def _dialects(text: str, given: str | None, quoted: bool) -> Iterator[CsvDialect]:
    present = [mark for mark in _DELIMITERS if mark in text]
    absent = [mark for mark in _DELIMITERS if mark not in present][:1]  # for a file of one column
    for delimiter in given or present + absent:
        spaces = text.count(f"{delimiter} ")
        spaced = spaces > text.count(delimiter) / 2 or re.search(f'{re.escape(delimiter)} ++"\\w', text) is not None
        yield CsvDialect(delimiter, delimiter == " " or (quoted and spaced))


def _head(rows: Iterator[Row], limits: Limits) -> list[Row]:
    """The first rows that are not blank, cut just past the limit on columns."""
    cut = limits.max_columns + 1
    kept = (Row(line, cells[:cut]) for line, cells in rows if "".join(cells).strip())
    return list(islice(kept, HEAD_ROWS))


def _merit(dialect: CsvDialect, header: Header, first_rows: list[Row]) -> tuple[float, ...]:
    width = len(filled(header.names))
    even = sum(len(row.cells) == len(header.names) for row in first_rows) / len(first_rows)
    splits = width > 1 and (header.matches > 0 or even >= 0.5)
    # Without a header, DHL;1,25 splits evenly either way. Commas are the likelier to be inside cells.
    quantities = sum(map(is_quantity, first_rows[-1].cells)) if header.line is None else 0
    return header.matches, splits, even, width, quantities, splits and dialect.delimiter != ","


def _with_row_names(header: Header, rows: list[Row]) -> Header:
    """R's write.table numbers its rows in a first column that has no cell in the header."""
    numbered = len(rows) > 2 and all(
        len(row.cells) == len(header.names) + 1 and row.cells[0] == str(number) for number, row in enumerate(rows, 1)
    )
    return header._replace(names=["", *header.names]) if numbered and any(row.cells[-1] for row in rows) else header


def _decimal_hint(dialect: CsvDialect, rows: list[Row]) -> Mark | None:
    """A point, unless the file has semicolons or decimal commas, as spreadsheets write where 1.234 is thousands."""
    if dialect.delimiter == ";":
        return None
    cells = "\n".join(cell for row in rows for cell in row.cells if "," in cell)
    return None if _DECIMAL_COMMA.search(cells) else "."
