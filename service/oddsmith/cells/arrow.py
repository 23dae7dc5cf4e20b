"""Arrow's many types, reduced to the few that cells have: text, number, boolean, date and nested."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from oddsmith.cells.text import MAX_VALUE_LENGTH

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
BULK_POOL = pa.mimalloc_memory_pool() if "mimalloc" in pa.supported_memory_backends() else pa.default_memory_pool()
"""For Parquet's columns, which come whole. Its huge pages fill far sooner, and would waste much on smaller arrays."""


def release_unused() -> None:
    """Gives the memory that Arrow has freed back to the system."""
    for pool in (pa.default_memory_pool(), BULK_POOL):
        pool.release_unused()


def is_text(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind))


def is_date(kind: pa.DataType) -> bool:
    return bool(types.is_timestamp(kind) or types.is_date(kind))


def is_nested(kind: pa.DataType) -> bool:
    return bool(types.is_nested(kind) or types.is_interval(kind))


def simplified(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values in a type that the rules know. What has none is left as it is, and counts as nested."""
    kind = cells.type
    if types.is_string(kind) or types.is_float64(kind):
        return cells
    if isinstance(kind, pa.BaseExtensionType):
        storage = pa.chunked_array([chunk.storage for chunk in cells.chunks], kind.storage_type)
        return storage.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else simplified(storage)
    if types.is_dictionary(kind):
        return cells if is_text(kind.value_type) else simplified(cells.cast(kind.value_type))
    if types.is_floating(kind) or types.is_decimal(kind):
        # Through the digits: a float32 or decimal 0.1 must be the double that the text "0.1" is.
        return cells.cast(pa.string()).cast(pa.float64())
    if types.is_duration(kind):
        return _as_duration(cells.cast(pa.int64()).cast(pa.float64(), safe=False), TICKS_PER_SECOND[kind.unit])
    if types.is_time(kind):
        return _as_iso(cells)
    if types.is_null(kind) or types.is_string_view(kind):
        return cells.cast(pa.large_string())
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or types.is_fixed_size_binary(kind):
        try:
            return cells.cast(pa.large_string())
        except pa.ArrowInvalid:
            return pa.chunked_array([[cell and cell.hex() for cell in cells.to_pylist()]], pa.large_string())
    return cells


def _as_duration(ticks: pa.ChunkedArray, per_second: int) -> pa.ChunkedArray:
    """`stored_duration`, for an array."""
    seconds = pc.abs(pc.divide(ticks, float(per_second))).cast(pa.string())
    return pc.binary_join_element_wise(pc.if_else(pc.less(ticks, 0), "-PT", "PT"), seconds, "S", "")


def _as_iso(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")


def text_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Views of the offsets (one more than the texts, from 0) and of the UTF-8 bytes that they index."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return np.zeros(len(texts) + 1, np.int32), np.zeros(0, np.uint8)
    width = np.dtype(np.int64 if types.is_large_string(texts.type) else np.int32)
    bounds = np.frombuffer(offsets, width, len(texts) + 1, texts.offset * width.itemsize)
    first, last = int(bounds[0]), int(bounds[-1])
    return bounds - first if first else bounds, np.frombuffer(data, np.uint8, last - first, first)


def texts_from(offsets: np.ndarray, data: np.ndarray) -> pa.Array:
    kind = pa.large_string() if offsets.itemsize == 8 else pa.string()
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def holds_byte(cells: pa.ChunkedArray, byte: str) -> bool:
    """Whether any of the texts holds this ASCII character."""
    return any((text_bytes(chunk)[1] == ord(byte)).any() for chunk in cells.chunks)


def parsed_floats(cells: pa.ChunkedArray) -> np.ndarray | None:
    """Texts that are all plain finite numbers or empty, as doubles; None for any others."""
    values = np.empty(len(cells))
    # A cast that fails costs more than one that works, so the pieces start small and grow.
    start, size = 0, 16
    while start < len(cells):
        piece = cells.slice(start, size)
        lengths = pc.binary_length(piece)
        shortest, longest = pc.min_max(lengths).as_py().values()
        if (longest or 0) > MAX_VALUE_LENGTH:
            return None
        if shortest == 0:
            piece = pc.if_else(lengths.cast(pa.bool_()), piece, None)
        try:
            numbers = piece.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        part = values[start : start + size]
        part[:] = numbers.to_numpy()
        if np.count_nonzero(np.isfinite(part)) + numbers.null_count < len(part):
            return None
        start, size = start + size, min(size * 64, 1 << 17)
    return values


def clock_seconds(cells: pa.ChunkedArray) -> np.ndarray:
    """Typed dates as whole seconds since 1970, on the clock of their own zone; NaN for null."""
    if types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"), safe=False)
    elif cells.type.tz:
        cells = pc.local_timestamp(cells)
    ticks = cells.cast(pa.int64()).fill_null(0).to_numpy()
    seconds: np.ndarray = (ticks // TICKS_PER_SECOND[cells.type.unit]).astype(np.float64)
    if cells.null_count:
        seconds[cells.is_null().to_numpy()] = np.nan
    return seconds


def offset_seconds(cells: pa.ChunkedArray, clock: np.ndarray) -> np.ndarray | None:
    """How far their `clock_seconds` are ahead of UTC; None for dates without a zone."""
    if not getattr(cells.type, "tz", None):
        return None
    offsets: np.ndarray = clock - clock_seconds(cells.cast(pa.timestamp(cells.type.unit)))
    return offsets


def python_values(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The cells as JSON would hold them: dates are ISO text, and nested values are lists or dicts."""
    kind = cells.type
    if is_date(kind):
        values: list[Any] = _as_iso(cells).to_pylist()
    elif is_nested(kind):
        try:
            values = [cell if isinstance(cell, dict | None) else list(cell) for cell in cells.to_pylist()]
        except (ValueError, OverflowError, KeyError):  # such as a date past Python's range, or a key held twice
            values = [[] if valid else None for valid in cells.is_valid().to_pylist()]
    else:
        values = cells.to_pylist()
    return values
