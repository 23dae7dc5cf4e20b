"""JSON: rows, columns and JSON Lines. Nothing is done to a column until it is asked for."""

import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
import orjson

from oddsmith.cells import Column
from oddsmith.cells.column import FEW
from oddsmith.errors import Fault, TooLarge, UnreadableTable
from oddsmith.messages import excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Content, blocks
from oddsmith.tables.budget import check_columns, check_memory
from oddsmith.tables.formats.charset import as_utf8
from oddsmith.tables.formats.long_integers import may_hold_long_integers, with_digits
from oddsmith.tables.formats.nested_json import is_under_null, opened
from oddsmith.tables.formats.uniform_lines import uniform_lines
from oddsmith.tables.names import name_key
from oddsmith.tables.table import Table, check_distinct

Row = dict[str, Any]

_FIRST_OF_SEVERAL_LINES = re.compile(rb"\s*+([^\n]*+)\s*+\S")
_ONLY_DICTS = frozenset({dict})
_MAX_BYTES_PER_BYTE = 100
"""What parsing can make of one byte of JSON, at worst."""


class RowsTable(Table):
    keyed = True
    decimal_hint = "."
    advice = None
    _objects: frozenset[str] = frozenset()
    _by_key = None
    _spellings: dict[str, list[str]] | None = None
    _respellings = False

    def __init__(
        self,
        rows: list[Row],
        limits: Limits,
        lines: Sequence[int] | np.ndarray | None = None,
        braces: int | None = None,
    ) -> None:
        """`braces` is at least how many objects the rows are and hold, which spares flat rows a search."""
        self._rows = rows
        self._may_nest = braces is None or braces > len(rows)
        self._limits = limits
        self._lines = lines
        self._columns = {}
        self.row_count = len(rows)
        self.notices = []
        if rows and len(rows[0]) > limits.max_columns:
            check_columns(len(rows[0]), limits)

    @property
    def names(self) -> list[str]:
        return [spellings[0] for spellings in self._keys().values() if spellings[0] not in self._objects]

    def _keys(self) -> dict[str, list[str]]:
        """Each column's spellings: rows may differ in a key's letter case."""
        if self._spellings is None:
            if self._may_nest and dict in map(type, chain.from_iterable(map(dict.values, self._rows))):
                self._rows, self._objects = opened(self._rows, self._limits)
            sent: Row = {}
            for start in range(0, self.row_count, 256):
                sent |= dict.fromkeys(chain.from_iterable(self._rows[start : start + 256]))
                check_columns(len(sent), self._limits)
            check_memory(48 * self.row_count * len(sent), self._limits)  # a cell, and its place among the absent
            self._spellings = {}
            for name in sent:
                self._spellings.setdefault(name_key(name), []).append(name)
            self._respellings = len(self._spellings) < len(sent)
        return self._spellings

    def find(self, name: str) -> str | None:
        spellings = self._keys().get(name_key(name))
        return spellings[0] if spellings else None

    def get(self, name: str) -> Column | None:
        column = self._columns.get(name)
        if column is not None:
            return column
        rows = self._rows
        if self._respellings:
            return self._gather(name)
        try:
            cells = [rows[0][name]] if len(rows) == 1 else list(map(itemgetter(name), rows))
        except KeyError:
            return self._gather(name)
        column = self._columns[name] = Column(name, cells, (), ".")
        return column

    def _gather(self, name: str) -> Column | None:
        """A column that some rows lack, or spell otherwise."""
        spellings = self._keys().get(name_key(name))
        if spellings is None:
            nulls = "." in name and self._rows and all(is_under_null(row, name) for row in self._rows)
            return Column(name, [None] * self.row_count) if nulls else None
        own = spellings[0]
        if own not in self._columns:
            known = set(spellings)
            rows = self._rows if len(known) == 1 else [self._respelled(row, own, known) for row in self._rows]
            absent = [index for index, row in enumerate(rows) if own not in row and not is_under_null(row, own)]
            self._columns[own] = Column(own, [row.get(own) for row in rows], absent, ".")
        return self._columns[own]

    @staticmethod
    def _respelled(row: Row, own: str, spellings: set[str]) -> Row:
        present = [key for key in row if key in spellings]
        if len(present) > 1:
            raise UnreadableTable(
                f"A row has both {excerpt(present[0])} and {excerpt(present[1])}. "
                "Rename one: letter case and spaces do not tell names apart.",
                [Fault(detail="The row has this key twice.", column=present[0])],
            )
        return {own: row[present[0]]} if present else {}


def split_json(content: bytes, limits: Limits) -> tuple[dict[str, Any], Table | None]:
    """A JSON body's option keys, and its rows or columns if it has them."""
    document, long_integers = _parsed(content, limits)
    keys, table = _split(document, limits, content)
    if table:
        table.long_integers = long_integers
    return keys, table


def json_options(content: bytes, limits: Limits) -> tuple[dict[str, Any], bool]:
    """A JSON body's option keys, and whether it has a table. Its cells are skipped, not parsed."""
    with suppress(ValueError, RecursionError):  # The whole parse says what is wrong.
        keys = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        tables = [bytes(memoryview(keys.pop(name))[:4]) for name in keys.keys() & {"rows", "columns"}]
        return {name: orjson.loads(memoryview(raw)) for name, raw in keys.items()}, any(
            each != b"null" for each in tables
        )
    options, table = split_json(content, limits)
    return options, table is not None


def _parsed(content: bytes, limits: Limits) -> tuple[Any, set[str]]:
    """The document, and its long integers."""
    _check_parsing(content, limits)
    content, found = as_utf8(content, "utf-8", limits)[:], set[str]()
    try:
        document = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise _not_json(error, error.lineno) from None
    return with_digits(content, document, found) if may_hold_long_integers(content) else document, found


def _split(document: Any, limits: Limits, content: Content) -> tuple[dict[str, Any], Table | None]:
    wrapped = type(document) is dict
    if not wrapped:
        if type(document) is not list:
            raise UnreadableTable('The body must be a JSON object, such as {"rows": [{"weight": 12.5}]}.')
        document = {"rows": document}
    rows, columns = document.pop("rows", None), document.pop("columns", None)
    if columns is not None:
        if rows is not None:
            raise UnreadableTable('Send "rows", a list of objects, or "columns", an object of lists, and not both.')
        return document, _columns_table(columns, limits)
    if rows is None:
        return document, None
    if type(rows) is not list:
        raise UnreadableTable('"rows" must be a list of objects, even for one row: {"rows": [{"weight": 12.5}]}.')
    if not _ONLY_DICTS.issuperset(map(type, rows)):
        raise _not_objects(rows, None)
    return document, RowsTable(rows, limits, None, _braces(content) - wrapped if len(rows) > FEW else None)


def _braces(content: Content) -> int:
    return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("{"))) for block in blocks(content))


def _columns_table(columns: object, limits: Limits) -> Table:
    if not isinstance(columns, dict) or not all(type(cells) is list for cells in columns.values()):
        raise UnreadableTable('"columns" must be an object of lists, such as {"columns": {"weight": [12.5, 3]}}.')
    check_columns(len(columns), limits)
    check_distinct(list(columns))
    first, count = next(((name, len(cells)) for name, cells in columns.items()), ("", 0))
    for name, cells in columns.items():
        if len(cells) != count:
            problem = f"Column {excerpt(name)} has {len(cells):,} values, and {excerpt(first)} has {count:,}."
            raise UnreadableTable.about(problem, "Make them equally long, with null for a missing value.", column=name)
    names, found = [], []
    for name, cells in columns.items():
        found.append(Column(name, cells, (), "."))
        if type(next((cell for cell in cells if cell is not None), None)) is dict:
            objects = RowsTable([{name: cell} for cell in cells], limits)
            found += map(objects.column, objects.names)
            names += objects.names
            check_columns(len(names), limits)
            check_memory(48 * count * len(names), limits)
        else:
            names.append(name)
    if len(found) > len(columns):
        check_distinct(names)
    return Table(found, count, names=names)


def read_json_file(content: Content, limits: Limits) -> Table:
    """JSON Lines, or one JSON document that holds rows or columns."""
    _check_parsing(content, limits)
    if not _has_row_a_line(content):
        return _read_document(content, limits)
    if table := uniform_lines(content, limits):
        return table
    rows, lines, long_integers, exact = [], [], set[str](), may_hold_long_integers(content)
    source = io.BytesIO(content) if isinstance(content, bytes) else content
    try:
        for line, text in enumerate(iter(source.readline, b""), 1):
            if not text.isspace():
                lines.append(line)
                rows.append(with_digits(text, orjson.loads(text), long_integers) if exact else orjson.loads(text))
    except orjson.JSONDecodeError as error:
        raise _not_json(error, lines[-1]) from None
    if not _ONLY_DICTS.issuperset(map(type, rows)):
        raise _not_objects(rows, lines)
    table = RowsTable(rows, limits, lines, _braces(content))
    table.long_integers = long_integers
    return table


def _read_document(content: Content, limits: Limits) -> Table:
    if len(content) > limits.max_json_bytes:
        raise TooLarge("The JSON document is over the limit (max_json_bytes). Send CSV, Parquet or JSON Lines.")
    document, long_integers = _parsed(content[:], limits)
    table: Table | None
    if type(document) is dict and type(document.get("rows")) is not list and type(document.get("columns")) is not dict:
        others, table = dict[str, Any](), RowsTable([document], limits, [1])  # JSON Lines with one line
    else:
        others, table = _split(document, limits, content)
    if others or table is None:
        raise UnreadableTable(
            f"The file holds {excerpt(next(iter(others), 'nothing'))} beside its table. Send it as the body, with "
            "Content-Type: application/json, or give the options as form fields or in the query."
        )
    table.long_integers = long_integers
    return table


def _has_row_a_line(content: Content) -> bool:
    """Whether the first line is a whole JSON value, with more after it."""
    first = _FIRST_OF_SEVERAL_LINES.match(content)
    try:
        return first is not None and orjson.loads(first[1]) is not None
    except orjson.JSONDecodeError:
        return False


def _check_parsing(content: Content, limits: Limits) -> None:
    if len(content) * _MAX_BYTES_PER_BYTE > limits.max_memory_bytes:
        # The text, twice; then each value, key, list and object as Python holds it.
        costs = {b",": 56, b":": 32, b"[": 100, b"{": 200}
        needed = 2 * len(content)
        for block in blocks(content):
            needed += sum(cost * block.count(sign) for sign, cost in costs.items())
            check_memory(needed, limits, "Send fewer rows, or send them as CSV or Parquet.")


def _not_json(error: orjson.JSONDecodeError, line: int) -> Exception:
    if "depth" in error.msg or "recursion" in error.msg:
        return UnreadableTable("The JSON is nested more than 1,024 deep. A cell holds one number, text or null.")
    near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
    advice = "JSON has no NaN or Infinity: send null for a missing value." if "NaN" in near or "Inf" in near else ""
    problem = f"The JSON is not valid on line {line}, at character {error.colno}: {error.msg}."
    return UnreadableTable.about(problem, advice, line=line)


def _not_objects(rows: Iterable[object], lines: list[int] | None) -> UnreadableTable:
    return UnreadableTable(
        'Each row must be a JSON object that names its columns, such as {"weight": 12.5}.',
        (
            Fault(detail="The row is not an object.", row_index=index, line=lines[index] if lines else None)
            for index, row in enumerate(rows)
            if type(row) is not dict
        ),
    )
