"""One column's cells as they came, and the views of them that the rules work on."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells import arrow
from oddsmith.cells.text import Mark, is_number_key, level_key
from oddsmith.schemas.base import Cell

T = TypeVar("T")
Declared = Literal["category", "int96"]
"""What a Parquet file says of a column beyond its type: that pandas had it as a categorical, or how it stores times."""

FEW = 48
"""Up to this many cells, a Python loop is quicker than setting up arrays."""

NUMBER_TYPES = frozenset({int, float})
NUMBER_OR_NULL_TYPES = NUMBER_TYPES | {type(None)}
NESTED_TYPES = (list, dict)
NESTED_FAULT = "is a list or an object, where a cell holds one value"


class Column:
    """A list of JSON values or an Arrow array. It is cheap to make, and keeps what is derived from it."""

    __slots__ = ("_derived", "absent", "cells", "decimal_hint", "declared", "from_sheet", "name")

    def __init__(
        self,
        name: str,
        cells: list[Any] | pa.ChunkedArray,
        absent: Sequence[int] = (),
        decimal_hint: Mark | None = None,
        from_sheet: bool = False,
        declared: Declared | None = None,
    ) -> None:
        self.name = name
        self.cells: list[Any] | pa.ChunkedArray = cells if type(cells) is list else arrow.simplified(cells)
        self.absent = absent
        """The rows of a keyed table that lack this key. Their cell is None."""
        self.decimal_hint = decimal_hint
        """The mark that the file's format suggests."""
        self.from_sheet = from_sheet
        """Whether the cells are a worksheet's, which stores 12% as 0.12."""
        self.declared = declared
        self._derived: dict[object, Any] | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: np.ndarray) -> "Column":
        """The rows at these positions."""
        cells = self.cells
        taken = list(map(cells.__getitem__, rows.tolist())) if isinstance(cells, list) else cells.take(rows)
        return Column(self.name, taken, (), self.decimal_hint, self.from_sheet, self.declared)

    def value(self, row: int) -> Cell:
        """One cell as a JSON scalar."""
        cells = self.cells
        return _scalar(cells[row] if isinstance(cells, list) else arrow.python_values(cells.slice(row, 1))[0])

    def values(self) -> list[Cell]:
        """Every cell as a JSON scalar, with texts exactly as they came."""
        if not isinstance(self.cells, list) and pa.types.is_dictionary(self.cells.type):
            found = self.derive(distinct)
            return list(map(found.values().__getitem__, found.codes.tolist()))
        cells = self.listed()
        return cells if set(map(type, cells)) <= {str, int, bool, type(None)} else list(map(_scalar, cells))

    def listed(self) -> list[Any]:
        return self.cells if isinstance(self.cells, list) else arrow.python_values(self.cells)

    def holds(self, test: Callable[[pa.DataType], bool]) -> bool:
        """Whether the cells are an Arrow array of such a type."""
        return not isinstance(self.cells, list) and test(self.cells.type)

    def derive(self, view: Callable[..., T], *arguments: object) -> T:
        """`view(self, *arguments)`, computed once."""
        if self._derived is None:
            self._derived = {}
        key = (view, *arguments)
        if key not in self._derived:
            self._derived[key] = view(self, *arguments)
        found: T = self._derived[key]
        return found

    def without(self, missing: Sequence[str] | None) -> "Column":
        """The column with null in place of these levels."""
        blanked = self.derive(_blanked, tuple(missing)) if missing else None
        return self if blanked is None else blanked

    def blanked(self, rows: np.ndarray) -> "Column":
        """The column with null where the mask is true."""
        cells = self.cells
        if isinstance(cells, list):
            cells = [None if blank else cell for cell, blank in zip(cells, rows.tolist(), strict=True)]
        else:
            cells = pc.take(cells, pa.array(np.arange(len(cells)), mask=rows))
        return Column(self.name, cells, self.absent, self.decimal_hint, self.from_sheet, self.declared)


def packed(values: list[Any], kind: np.dtype[Any]) -> np.ndarray:
    """A list as a read-only array, made faster than numpy makes one. Raises struct.error for what is no number."""
    return np.frombuffer(struct.pack(f"{len(values)}{kind.char}", *values), kind)


def _scalar(cell: Any) -> Cell:
    if type(cell) is float and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    if isinstance(cell, NESTED_TYPES):
        try:
            return orjson.dumps(cell, default=str).decode()
        except orjson.JSONEncodeError:
            return "[…]"
    scalar: Cell = cell
    return scalar


def floats(column: Column) -> np.ndarray | None:
    """The cells as read-only doubles, if all are numbers, null or texts such as "-1.5" and ""."""
    cells = column.cells
    values: np.ndarray | None = None
    if isinstance(cells, list):
        if set(map(type, cells)) <= NUMBER_OR_NULL_TYPES:
            values = np.array(cells, np.float64)
    elif arrow.is_text(cells.type):
        values = arrow.parsed_floats(cells)
    elif arrow.is_number(cells.type):
        if cells.num_chunks > 1:  # joined in place, so that the doubles are held once
            cells = column.cells = pa.chunked_array([cells.combine_chunks(arrow.BULK_POOL)])
        whole = cells.chunk(0) if cells.num_chunks else cells
        values = whole.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    if values is not None:
        values.flags.writeable = False
    return values


def all_finite(column: Column) -> bool:
    """Whether the cells are surely `floats` without a gap or an infinity, which one quick pass shows of most."""
    values = column.derive(floats)
    with np.errstate(all="ignore"):
        return values is not None and math.isfinite(values @ values)


class Distinct(NamedTuple):
    """A column's distinct cells: the texts, then the others."""

    texts: pa.Array
    others: list[Any]
    codes: np.ndarray
    """For each row, the position of its cell."""

    def values(self) -> list[Any]:
        return [*self.texts.to_pylist(), *self.others]

    @property
    def size(self) -> int:
        return len(self.texts) + len(self.others)

    def counts(self) -> np.ndarray:
        if self.size == 2:  # where bincount is slowest, as it adds to the same two places
            return np.array([len(self.codes) - (second := np.count_nonzero(self.codes)), second])
        return np.bincount(self.codes, minlength=self.size)


def distinct(column: Column) -> Distinct:
    cells = column.cells
    if not len(cells):
        return _distinct_of_list([])
    if isinstance(cells, list):
        if not set(map(type, cells)) <= {str, type(None)}:
            return _distinct_of_list(cells)
        cells = pa.chunked_array([cells], pa.large_string())
    if arrow.is_nested(cells.type):
        present = cells.is_valid().to_numpy()
        kinds, codes = np.unique(present, return_inverse=True)
        return Distinct(pa.nulls(0, pa.string()), [[] if kind else None for kind in kinds], codes)
    if pa.types.is_integer(cells.type) and not cells.null_count:
        low, high = pc.min_max(cells).as_py().values()
        if high - low == 1:  # as most targets are
            return Distinct(pa.nulls(0, pa.string()), [low, high], (cells.to_numpy() == high).astype(np.int32))
    given = pa.types.is_dictionary(cells.type)
    encoded = (cells if given else cells.dictionary_encode()).combine_chunks()
    dictionary, indices = encoded.dictionary, encoded.indices.cast(pa.int32())
    nulls = [None] if indices.null_count else []
    codes = (indices.fill_null(len(dictionary)) if nulls else indices).to_numpy()
    if given:  # such a dictionary may list values that no row has
        used = np.bincount(codes, minlength=len(dictionary) + 1)[:-1] > 0
        if not used.all():
            dictionary, codes = dictionary.filter(used), np.cumsum([0, *used], dtype=np.int32)[codes]
    if arrow.is_text(dictionary.type):
        return Distinct(dictionary.fill_null("") if dictionary.null_count else dictionary, nulls, codes)
    return Distinct(pa.nulls(0, pa.string()), arrow.python_values(dictionary) + nulls, codes)


def _distinct_of_list(cells: list[Any]) -> Distinct:
    # The type is part of the key because True == 1. All nested values count as one.
    keys = [(list, None) if isinstance(cell, NESTED_TYPES) else (type(cell), cell) for cell in cells]
    found = sorted(dict.fromkeys(keys), key=lambda key: key[0] is not str)
    position = {key: index for index, key in enumerate(found)}
    return Distinct(
        pa.array([cell for kind, cell in found if kind is str], pa.large_string()),
        [[] if kind is list else cell for kind, cell in found if kind is not str],
        np.fromiter(map(position.__getitem__, keys), np.int32, len(keys)),
    )


@lru_cache(maxsize=8)
def _keys_of(missing: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(level_key, missing))


def _blanked(column: Column, missing: tuple[str, ...]) -> Column | None:
    keys = _keys_of(missing)
    if len(column) > FEW and (numbers := column.derive(floats)) is not None:  # a quick look spares most columns
        markers = [float(key) for key in keys if key.isascii() and (key.isdigit() or is_number_key(key))]
        if not np.isin(numbers, markers).any():
            return None

    def is_missing(cell: Any) -> bool:
        return not isinstance(cell, NESTED_TYPES) and level_key(cell) in keys

    if isinstance(column.cells, list):
        hits = np.fromiter(map(is_missing, column.cells), np.bool_, len(column))
    else:
        found = column.derive(distinct)
        hits = np.fromiter(map(is_missing, found.values()), np.bool_, found.size)[found.codes]
    return column.blanked(hits) if hits.any() else None
