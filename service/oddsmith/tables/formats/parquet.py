"""Parquet files and Arrow tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oddsmith.cells import Column
from oddsmith.cells.arrow import is_text
from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Body, RequiredColumns
from oddsmith.tables.budget import check_bytes, check_columns, check_memory
from oddsmith.tables.table import Table, check_distinct, name_key, unnamed

_SHORT_TEXT = 64
"""Texts up to this long are bounded well enough by the count of cells."""

_UNPACKED_ROWS = 1024
"""How many rows to read at a time from a column whose size the metadata cannot bound."""


def column_names(names: Sequence[str]) -> list[str]:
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
    check_columns(len(schema), limits)
    names = column_names(schema.names)
    check_distinct(names, required.only)
    needed = None if required.only is None else set(map(name_key, required.only))
    chosen = [index for index, name in enumerate(names) if needed is None or name_key(name) in needed]
    leaves = _leaves(schema)
    leaves_read = [leaf for index in chosen for leaf in leaves[index]]
    groups = range(metadata.num_row_groups) if groups is None else groups
    repeating = _check_size(source, metadata, groups, leaves_read, limits)

    # As a dictionary, a text that a million rows repeat is held once, and is already coded.
    texts = [leaf for leaf in leaves_read if metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    coded = [leaf for leaf in texts if leaf not in repeating]
    reader = pq.ParquetFile(source, metadata=metadata, read_dictionary=coded, pre_buffer=False).reader
    if repeating:
        _check_unpacked(reader, groups, sorted(repeating), limits)
    table = reader.read_row_groups(groups, leaves_read, use_threads=metadata.num_rows > 10_000)
    table.validate(full=True)  # a damaged page can point outside its dictionary
    check_bytes(sum(_decoded_bytes(chunk) for cells in table.columns for chunk in cells.chunks), limits)
    columns = [_column(names[index], cells) for index, cells in zip(chosen, table.columns, strict=True)]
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


def _leaves(schema: pa.Schema) -> list[range]:
    """The stored columns behind each field: a nested one has several."""

    def count(kind: pa.DataType) -> int:
        kind = getattr(kind, "storage_type", kind)
        return sum(count(kind.field(index).type) for index in range(kind.num_fields)) or 1

    leaves, start = [], 0
    for field in schema:
        leaves.append(range(start, start := start + count(field.type)))
    return leaves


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
