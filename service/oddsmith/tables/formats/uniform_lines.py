"""JSON Lines as programs write them: flat rows that all have the same keys, each with one type.

Arrow reads those on every core. Whatever it might read otherwise than the general reader is left to that.
"""

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from oddsmith.cells import Column, arrow
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Content, blocks
from oddsmith.tables.names import name_key
from oddsmith.tables.table import Table

MIN_BYTES = 256 * 1024
SAMPLE_BYTES = 64 * 1024
TYPES: list[tuple[set[type], pa.DataType]] = [
    ({str}, pa.string()), ({bool}, pa.bool_()), ({int}, pa.int64()), ({int, float}, pa.float64())
]  # fmt: skip


def uniform_lines(content: Content, limits: Limits) -> Table | None:
    if len(content) < MIN_BYTES or (schema := _schema(content[:SAMPLE_BYTES], limits)) is None:
        return None
    try:
        options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        cells = arrow_json.read_json(pa.BufferReader(pa.py_buffer(content)), parse_options=options)
    except pa.ArrowException:
        return None
    if not _has_every_key(content, cells) or not all(map(_is_exact, cells.columns)):
        return None
    columns = [Column(name, cells[name], (), ".") for name in cells.column_names]
    table = Table(columns, cells.num_rows, lines=range(1, cells.num_rows + 1))
    table.keyed = True
    return table


def _schema(start: bytes, limits: Limits) -> pa.Schema | None:
    """From the first rows. Left to itself, Arrow would take some texts for dates."""
    try:
        rows = list(map(orjson.loads, start.split(b"\n")[:-1]))
        types = {name: {type(row[name]) for row in rows} - {type(None)} for name in rows[0].keys()}  # noqa: SIM118
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    fields = [(name, next((kind for plain, kind in TYPES if own <= plain), None)) for name, own in types.items()]
    distinct = 0 < len(set(map(name_key, types))) == len(types) <= limits.max_columns
    return pa.schema(fields) if distinct and all(kind is not None for _, kind in fields) else None


def _has_every_key(content: Content, cells: pa.Table) -> bool:
    """Arrow gives null for an absent key, and passes over empty lines. Each key has a colon, as only texts do too."""
    colons = lines = 0
    for block in blocks(content):
        codes = np.frombuffer(block, np.uint8)
        colons += int(np.count_nonzero(codes == ord(":")))
        lines += int(np.count_nonzero(codes == ord("\n")))
    if lines + (content[-1:] != b"\n") != cells.num_rows:
        return False
    if not any(column.null_count for column in cells.columns):
        return True
    texts = [chunk for column in cells.columns if column.type == pa.string() for chunk in column.chunks]
    in_texts = sum(np.count_nonzero(arrow.text_bytes(chunk)[1] == ord(":")) for chunk in texts)
    in_keys = "".join(cells.column_names).count(":")
    return bool(colons == in_texts + cells.num_rows * (cells.num_columns + in_keys))


def _is_exact(cells: pa.ChunkedArray) -> bool:
    """Arrow takes NaN and Infinity, which are no JSON, and rounds a large whole number among fractions."""
    if cells.type == pa.float64():
        return pc.all(pc.less(pc.abs(cells), 2.0**53)).as_py() is not False
    return True
