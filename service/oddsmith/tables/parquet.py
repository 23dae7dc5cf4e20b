"""Parquet files and Arrow tables."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oddsmith.cells import Column
from oddsmith.cells.arrow import is_text
from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Body, Wanted
from oddsmith.tables.budget import check_bytes, check_columns, check_memory
from oddsmith.tables.table import Table, check_distinct, name_key, unnamed

_UNPACKED_ROWS = 1024
"""How many rows to read at a time from a column whose size the metadata cannot bound."""


def table_from_arrow(table: pa.Table) -> Table:
    names = _named(table.column_names)
    check_distinct(names)
    return Table([_column(name, cells) for name, cells in zip(names, table.columns, strict=True)], table.num_rows)


def _named(names: Sequence[str]) -> list[str]:
    """pandas stores an index without a name as __index_level_0__."""
    return [
        name if name.strip() and not name.startswith("__index_level_") else unnamed(position)
        for position, name in enumerate(names)
    ]


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    zone = getattr(cells.type, "tz", None)
    try:
        if zone:
            pc.local_timestamp(pa.scalar(0, cells.type))
        return Column(name, cells, (), ".")
    except pa.ArrowException as error:
        raise UnreadableTable(f"Column {name!r} has a type that cannot be read: {error}") from None


def read_parquet(body: Body, wanted: Wanted, limits: Limits) -> Table:
    try:
        with (
            pa.OSFile(str(body.content)) if isinstance(body.content, Path) else pa.BufferReader(body.content) as source
        ):
            return _read(source, wanted, limits)
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError):
            raise
        reason = str(error).partition("\n")[0][:200]
        raise UnreadableTable(f"The Parquet file is damaged or cut short ({reason}). Write it again.") from None


def _read(source: pa.NativeFile, wanted: Wanted, limits: Limits) -> Table:
    file = pq.ParquetFile(source, pre_buffer=False)
    metadata, schema = file.metadata, file.schema_arrow
    check_columns(len(schema), limits)
    names = _named(schema.names)
    check_distinct(names, wanted.only)
    needed = None if wanted.only is None else set(map(name_key, wanted.only))
    chosen = [index for index, name in enumerate(names) if needed is None or name_key(name) in needed]
    leaves = _leaves(schema)
    leaves_read = [leaf for index in chosen for leaf in leaves[index]]
    repeating = _check_size(metadata, leaves_read, limits)

    # As a dictionary, a text that a million rows repeat is held once, and is already coded.
    texts = [leaf for leaf in leaves_read if metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    coded = [leaf for leaf in texts if leaf not in repeating]
    reader = pq.ParquetFile(source, metadata=metadata, read_dictionary=coded, pre_buffer=False).reader
    if repeating:
        _check_unpacked(reader, sorted(repeating), limits)
    table = reader.read_all(column_indices=leaves_read, use_threads=metadata.num_rows > 10_000)
    for cells in table.columns:
        if is_text(getattr(cells.type, "value_type", cells.type)):
            cells.validate(full=True)
    columns = [_column(names[index], cells) for index, cells in zip(chosen, table.columns, strict=True)]
    return Table(columns, table.num_rows, names=names)


def _leaves(schema: pa.Schema) -> list[range]:
    """The stored columns behind each field: a nested one has several."""

    def count(kind: pa.DataType) -> int:
        kind = getattr(kind, "storage_type", kind)
        return sum(count(kind.field(index).type) for index in range(kind.num_fields)) or 1

    leaves, start = [], 0
    for field in schema:
        leaves.append(range(start, start := start + count(field.type)))
    return leaves


def _check_size(metadata: pq.FileMetaData, leaves: list[int], limits: Limits) -> set[int]:
    """Checks the sizes that the file declares. Returns the columns whose texts repeat their neighbours' bytes."""
    widths = {leaf: max(metadata.schema.column(leaf).length or 0, 8) for leaf in leaves}
    unpacked = cells = rows = 0
    repeating = set()
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        rows += group.num_rows
        for leaf in leaves:
            chunk = group.column(leaf)
            unpacked += chunk.total_uncompressed_size
            cells += max(chunk.num_values, group.num_rows) * widths[leaf]
            if chunk.physical_type == "BYTE_ARRAY" and any(name.startswith("DELTA") for name in chunk.encodings):
                repeating.add(leaf)
        check_bytes(unpacked, limits)
        check_memory(max(unpacked, cells, 8 * rows), limits)
    return repeating


def _check_unpacked(reader: pq.ParquetReader, leaves: list[int], limits: Limits) -> None:
    unpacked = 0
    for batch in reader.iter_batches(_UNPACKED_ROWS, range(reader.num_row_groups), leaves, use_threads=False):
        unpacked += batch.nbytes
        check_bytes(unpacked, limits)
        check_memory(unpacked, limits)
    reader.set_batch_size(1 << 16)
