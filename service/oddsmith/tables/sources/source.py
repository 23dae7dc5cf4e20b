"""A `source`: Parquet files that make one table, to be read whole or in parts."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from oddsmith.cells import Column, arrow
from oddsmith.cells.column import Declared
from oddsmith.errors import Fault, Unavailable, UnreadableTable
from oddsmith.messages import excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import RequiredColumns
from oddsmith.tables.budget import check_bytes, check_columns, check_memory
from oddsmith.tables.formats.parquet import fields_of, parquet_errors, read_open
from oddsmith.tables.names import name_key
from oddsmith.tables.sources.folder import folder_files
from oddsmith.tables.sources.locations import S3, SourceFile, bad_source, locate
from oddsmith.tables.table import Table, check_distinct

CELL_BYTES = 8
"""What a cell is reckoned to take in memory."""
FOOTERS_AT_ONCE = 16
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Piece(NamedTuple):
    """Some row groups of one file."""

    file: SourceFile
    groups: range
    row_count: int
    constants: dict[str, str | None]
    """The columns that its folders give, as in region=north, by name key."""


class _Footer(NamedTuple):
    file: SourceFile
    kinds: dict[str, str | None]
    """What each column holds, by name; None where the file does not say."""
    constants: dict[str, str | None]
    group_rows: list[int]


class SourcePart(Table):
    """Consecutive rows of a source. It holds no cells, and reads a column each time that it is asked for one."""

    def __init__(self, pieces: Sequence[Piece], names: list[str], first_row: int, limits: Limits) -> None:
        super().__init__((), sum(piece.row_count for piece in pieces), names=names)
        self.first_row = first_row
        self._pieces, self._limits = pieces, limits

    def get(self, name: str) -> Column | None:
        own = self.find(name)
        return None if own is None else _read_columns(self._pieces, [own], self._limits)[0]


@dataclass(frozen=True)
class Source:
    names: list[str]
    needed: list[str]
    footers: list[_Footer]
    limits: Limits

    @property
    def row_count(self) -> int:
        return sum(sum(footer.group_rows) for footer in self.footers)

    def head(self) -> Table:
        """The columns, without rows."""
        return Table([Column(name, []) for name in self.needed], 0, names=self.names)

    def read(self) -> Table:
        """Every row, under the same limits as an upload."""
        remedy = "Name fewer files or features, or have the operator set ODDSMITH_DASK_SCHEDULER."
        check_memory(self.row_count * len(self.needed) * CELL_BYTES, self.limits, remedy)
        pieces = next(self._runs(self.row_count + 1), None)
        if pieces is None:
            return self.head()
        return Table(_read_columns(pieces, self.needed, self.limits), self.row_count, names=self.names)

    def parts(self, part_bytes: int) -> list[Table]:
        """Whole row groups, gathered until they are about this large."""
        parts: list[Table] = []
        first_row = 0
        for pieces in self._runs(part_bytes / CELL_BYTES / max(len(self.needed), 1)):
            parts.append(SourcePart(pieces, self.names, first_row, self.limits))
            first_row += parts[-1].row_count
        return parts

    def _runs(self, most_rows: float) -> Iterator[list[Piece]]:
        run: list[Piece] = []
        size = 0
        for footer in self.footers:
            for group, rows in enumerate(footer.group_rows):
                if run and size + rows > most_rows:
                    yield run
                    run, size = [], 0
                if run and run[-1].file is footer.file:
                    last = run.pop()
                    run.append(last._replace(groups=range(last.groups[0], group + 1), row_count=last.row_count + rows))
                elif rows:
                    run.append(Piece(footer.file, range(group, group + 1), rows, footer.constants))
                size += rows
        if run:
            yield run


def open_source(source: str, locations: Sequence[str], required: RequiredColumns, limits: Limits) -> Source:
    """Reads only the files' footers, and checks that they agree on the columns that are wanted."""
    files, fixed_steps = _find_files(source, locations)
    with ThreadPoolExecutor(FOOTERS_AT_ONCE) as threads:
        footers = list(threads.map(partial(_footer, fixed_steps, required, limits), files))
    footers = [footer for footer in footers if any(footer.group_rows)] or footers[:1]
    only = None if required.only is None else set(map(name_key, required.only))
    _check_agreement(footers, only)
    names = list(footers[0].kinds)
    return Source(names, [name for name in names if only is None or name_key(name) in only], footers, limits)


def _find_files(source: str, locations: Sequence[str]) -> tuple[list[SourceFile], int]:
    """The files in order of name, and how many steps of their names the source spells out."""
    root, pattern = locate(source, locations)
    files: Iterator[SourceFile]
    if root.startswith(S3):
        try:
            from oddsmith.tables.sources.bucket import bucket_files
        except ImportError as error:
            raise Unavailable("An s3:// source needs the s3 extra: pip install 'oddsmith[s3]'.") from error
        files = bucket_files(root, pattern)
    else:
        files = folder_files(root, pattern, locations)
    found: list[SourceFile] = sorted(files, key=lambda file: file.name)
    if not found:
        raise bad_source(f"The source {excerpt(source)} has no Parquet file. Check its spelling.")
    return found, len(pattern.fixed)


@contextmanager
def _opened(file: SourceFile) -> Iterator[pa.NativeFile]:
    try:
        with parquet_errors(), file.open() as content:
            yield content
    except UnreadableTable as error:
        raise UnreadableTable(f"In the source's file {file.name!r}: {error.detail}", error.errors) from None


def _footer(fixed_steps: int, required: RequiredColumns, limits: Limits, file: SourceFile) -> _Footer:
    with _opened(file) as content:
        parquet = pq.ParquetFile(content)
        fields, metadata = fields_of(parquet.schema_arrow), parquet.metadata
        check_columns(len(fields), limits)
        check_distinct([field.name for field in fields], required.only)
    kinds = {field.name: _kind(field.type) for field in fields}
    constants = {}
    for folder in file.name.split("/")[fixed_steps:-1]:
        name, equals, value = map(unquote, folder.partition("="))
        if name and equals and name_key(name) not in map(name_key, kinds):
            kinds[name], constants[name_key(name)] = None, None if value == NO_VALUE else value
    return _Footer(file, kinds, constants, [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)])


def _kind(stored: pa.DataType) -> str | None:
    """Types that differ only in width or encoding hold the same kind of value."""
    if types.is_null(stored):
        return None
    simple = arrow.simplified(pa.chunked_array([], stored)).type
    if arrow.is_number(simple):
        return "numbers"
    if arrow.is_date(simple):
        return f"times in {simple.tz}" if getattr(simple, "tz", None) else "dates"
    return "text" if arrow.is_text(simple) or types.is_dictionary(simple) else f"values of type {simple}"


def _check_agreement(footers: Sequence[_Footer], only: set[str] | None) -> None:
    """Columns match by name, in any order."""
    first = {name_key(name): name for name in footers[0].kinds}
    seen: dict[str, tuple[str, SourceFile]] = {}
    for footer in footers:
        own = {name_key(name): name for name in footer.kinds}
        for key, name in (first | own).items():
            if only is not None and key not in only:
                continue
            if (key in own) != (key in first):
                having, lacking = (footer, footers[0]) if key in own else (footers[0], footer)
                raise _disagreement(name, f"is in {having.file.name!r} but not in {lacking.file.name!r}")
            if kind := footer.kinds[name]:
                other, file = seen.setdefault(key, (kind, footer.file))
                if other != kind:
                    raise _disagreement(name, f"holds {other} in {file.name!r} but {kind} in {footer.file.name!r}")


def _disagreement(name: str, finding: str) -> UnreadableTable:
    problem = f"Column {excerpt(name)} {finding}."
    return UnreadableTable(
        f"The source's files do not agree. {problem} Rewrite them alike, leave some out with a pattern, "
        "or name the columns to use in features.",
        [Fault(detail=problem, column=name, option="source")],
    )


def _read_columns(pieces: Sequence[Piece], names: Sequence[str], limits: Limits) -> list[Column]:
    cells: dict[str, list[pa.ChunkedArray]] = {name: [] for name in names}
    size, declared = 0, dict[str, Declared]()
    for piece in pieces:
        with _opened(piece.file) as content:
            table = read_open(content, RequiredColumns((), only=tuple(names)), limits, piece.groups)
        for name, found in cells.items():
            column = table.get(name)
            found.append(
                _repeated(piece.constants[name_key(name)], piece.row_count) if column is None else column.cells
            )
            size += found[-1].nbytes
            declared |= {name: column.declared} if column is not None and column.declared else {}
        check_bytes(size, limits)
        check_memory(size, limits)
    return [Column(name, _joined(name, found), (), ".", declared=declared.get(name)) for name, found in cells.items()]


def _repeated(value: str | None, count: int) -> pa.ChunkedArray:
    if value is None:
        return pa.chunked_array([pa.nulls(count, pa.string())])
    return pa.chunked_array([pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [value])])


def _joined(name: str, pieces: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """In the narrowest type that holds them all."""
    if len({piece.type for piece in pieces}) > 1:
        pieces = list(map(_widened, pieces))
    try:
        return pa.concat_tables([pa.table([piece], [name]) for piece in pieces], promote_options="permissive")[0]
    except pa.ArrowException:
        raise _disagreement(name, "has types that no one type can hold") from None


def _widened(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.null_count == len(cells):
        return pa.chunked_array([pa.nulls(len(cells))])
    if types.is_dictionary(cells.type):
        return cells.cast(pa.large_string())
    if arrow.is_date(cells.type):
        return cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
    return cells
