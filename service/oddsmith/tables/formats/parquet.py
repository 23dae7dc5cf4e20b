"""Parquet files and Arrow tables."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oddsmith.cells import Column
from oddsmith.cells.arrow import BULK_POOL, is_text
from oddsmith.cells.column import Declared
from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Body, RequiredColumns
from oddsmith.tables.budget import check_bytes, check_columns, check_memory
from oddsmith.tables.names import name_key
from oddsmith.tables.table import MAX_NESTING, Table, check_distinct, unnamed

_SHORT_TEXT = 64
"""Texts up to this long are bounded well enough by the count of cells."""

_UNPACKED_ROWS = 1024
"""How many rows to read at a time from a column whose size the metadata cannot bound."""


class Field(NamedTuple):
    """A column, which may be a field of a struct: `order.kg`."""

    name: str
    type: pa.DataType
    path: tuple[str, ...]
    leaves: range
    """The stored columns behind it: a list of structs has several."""


def fields_of(schema: pa.Schema) -> list[Field]:
    found: list[Field] = []

    def add(path: tuple[str, ...], kind: pa.DataType) -> None:
        own = [kind.field(index) for index in range(kind.num_fields)] if pa.types.is_struct(kind) else []
        if own and len(path) < MAX_NESTING and len({field.name for field in own}) == len(own):
            for field in own:
                add((*path, field.name), field.type)
            return
        name, start = ".".join(path), found[-1].leaves.stop if found else 0
        named = name.strip() and not name.startswith("__index_level_")  # as pandas stores an index without a name
        found.append(Field(name if named else unnamed(len(found)), kind, path, range(start, start + _leaf_count(kind))))

    for field in schema:
        add((field.name,), field.type)
    return found


def _leaf_count(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(index).type) for index in range(kind.num_fields)) or 1


def _categoricals(schema: pa.Schema) -> set[str]:
    """Parquet itself forgets that a column of integers was one."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return {each["name"] for each in schema.pandas_metadata["columns"] if each["pandas_type"] == "categorical"}
    return set()


def _column(name: str, cells: pa.ChunkedArray, declared: Declared | None = None) -> Column:
    zone = getattr(cells.type, "tz", None)
    try:
        if zone:
            pc.local_timestamp(pa.scalar(0, cells.type))
        return Column(name, cells, (), ".", declared=declared)
    except pa.ArrowException as error:
        raise UnreadableTable(f"Column {name!r} has a type that cannot be read: {error}") from None


def read_parquet(body: Body, required: RequiredColumns, limits: Limits) -> Table:
    with (
        parquet_errors(),
        pa.OSFile(str(body.content)) if isinstance(body.content, Path) else pa.BufferReader(body.content) as source,
    ):
        return read_open(source, required, limits)


@contextmanager
def parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError):
            raise
        reason = str(error).partition("\n")[0][:200]
        raise UnreadableTable(f"The Parquet file is damaged or cut short ({reason}). Write it again.") from None


def read_open(source: pa.NativeFile, required: RequiredColumns, limits: Limits, groups: range | None = None) -> Table:
    """Reads these row groups, or all."""
    file = pq.ParquetFile(source, pre_buffer=False)
    metadata, schema = file.metadata, file.schema_arrow
    fields = fields_of(schema)
    check_columns(len(fields), limits)
    names = [field.name for field in fields]
    check_distinct(names, required.only)
    needed = None if required.only is None else set(map(name_key, required.only))
    chosen = [each for each in fields if needed is None or needed & {name_key(each.name), name_key(each.path[0])}]
    leaves_read = [leaf for field in chosen for leaf in field.leaves]
    groups = range(metadata.num_row_groups) if groups is None else groups
    repeating = _check_size(source, metadata, groups, leaves_read, limits)

    # As a dictionary, a text that a million rows repeat is held once, and is already coded.
    texts = [leaf for leaf in leaves_read if metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    coded = [leaf for leaf in texts if leaf not in repeating]
    # In nanoseconds, the INT96 timestamps of Spark and Hive would wrap round outside 1677 to 2262.
    reader = pq.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=coded,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        memory_pool=BULK_POOL,
    ).reader
    if repeating:
        _check_unpacked(reader, groups, sorted(repeating), limits)
    table = reader.read_row_groups(groups, leaves_read, use_threads=metadata.num_rows > 10_000)
    table.validate(full=True)  # a damaged page can point outside its dictionary
    check_bytes(sum(_decoded_bytes(chunk) for cells in table.columns for chunk in cells.chunks), limits)
    columns, categoricals = [], _categoricals(schema)
    stored = iter(table.columns)
    for parent, own in groupby(chosen, lambda field: field.path[0] if len(field.path) > 1 else None):
        whole = None if parent is None else next(stored)
        columns += [] if parent is None or parent in names else [_column(parent, whole)]
        for field in own:
            cells = next(stored) if whole is None else pc.struct_field(whole, list(field.path[1:]))
            coded_levels = field.name in categoricals and pa.types.is_integer(field.type)
            int96 = metadata.schema.column(field.leaves[0]).physical_type == "INT96"
            columns.append(_column(field.name, cells, "category" if coded_levels else "int96" if int96 else None))
    return Table(columns, table.num_rows, names=names)


def _decoded_bytes(cells: pa.Array) -> int:
    """How long a column's dictionary texts are once each row has its own, as in a reply that echoes them."""
    if pa.types.is_struct(cells.type):
        return sum(map(_decoded_bytes, cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _decoded_bytes(cells.values)
    if not pa.types.is_dictionary(cells.type) or not (is_text(kind := cells.type.value_type) or kind == pa.binary()):
        return 0
    lengths = pc.binary_length(cells.dictionary)
    return int(pc.sum(lengths.take(cells.indices)).as_py() or 0) if (pc.max(lengths).as_py() or 0) > _SHORT_TEXT else 0


def _check_size(
    source: pa.NativeFile, metadata: pq.FileMetaData, chosen: range, leaves: list[int], limits: Limits
) -> set[int]:
    """Checks the sizes that the file declares. Returns the columns whose texts repeat their neighbours' bytes."""
    stored = {leaf: metadata.schema.column(leaf) for leaf in leaves}
    widths = {leaf: max(column.length or 0, 8) for leaf, column in stored.items()}
    groups = [metadata.row_group(index) for index in chosen]
    unpacked = sum(max(group.total_byte_size, 0) for group in groups)
    cells = sum(max(group.num_rows, 0) for group in groups) * max(sum(widths.values()), 8)
    check_bytes(unpacked, limits)
    check_memory(max(unpacked, cells), limits)

    texts = [leaf for leaf, column in stored.items() if column.physical_type == "BYTE_ARRAY"]
    lists = [leaf for leaf, column in stored.items() if column.max_repetition_level]
    _check_chunks(source, metadata, chosen, sorted({*texts, *lists}))
    check_memory(
        cells + sum(group.column(leaf).num_values * widths[leaf] for group in groups for leaf in lists), limits
    )
    return {leaf for leaf in texts if any("DELTA" in "".join(group.column(leaf).encodings) for group in groups)}


def _check_chunks(source: pa.NativeFile, metadata: pq.FileMetaData, groups: range, leaves: list[int]) -> None:
    """Raises if these columns' metadata is damaged, on which pyarrow's `group.column` would abort the process.

    Preparing to read no rows, with `pre_buffer`, parses the same metadata where the error is caught.
    """
    if leaves and groups:
        reader = pq.ParquetFile(source, metadata=metadata, pre_buffer=True).reader
        next(reader.iter_batches(0, groups, leaves, use_threads=False), None)


def _check_unpacked(reader: pq.ParquetReader, groups: range, leaves: list[int], limits: Limits) -> None:
    unpacked = 0
    for batch in reader.iter_batches(_UNPACKED_ROWS, groups, leaves, use_threads=False):
        unpacked += batch.nbytes
        check_bytes(unpacked, limits)
        check_memory(unpacked, limits)
    reader.set_batch_size(1 << 16)
