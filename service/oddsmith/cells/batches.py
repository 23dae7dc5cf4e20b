"""Cells in batches that read alike, so that one rule serves one cell or a million.

A text's shape is the text with its digits masked: "$1,234.50" and "$9,876.25" are both "$1,111.11". The rules look
only at shapes, and say where the digits are. A large column has few shapes, and its digits are then read as arrays.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from oddsmith.cells import arrow
from oddsmith.cells.column import FEW, Column, distinct

LONGEST_VALUE = 80
"""No longer text is a number or a date, once trimmed."""

Slots = int | np.ndarray

_MASK = bytes.maketrans(b"023456789", b"111111111")
_LEADING_ZERO = re.compile(rb"[^0-9]*+0")


class Reading(NamedTuple):
    values: list[float] | np.ndarray
    """NaN where the cell is missing or bad. An array may be read-only."""
    words: Sequence[int]
    """The rows whose cell is no number or date, and no marker for a missing one."""
    invalid: Sequence[tuple[int, str]]
    """The rows that are never acceptable, each with a phrase that follows the value: "is infinite"."""


class Batch(NamedTuple):
    """One cell, or an array of texts with one shape."""

    shape: str | None
    """None for a cell that is not text."""
    cells: Any
    slots: Slots
    """Where the cells stand among the column's distinct values."""

    def example(self, which: Any = None) -> Any:
        """The first cell, or the first that the mask picks."""
        if isinstance(self.slots, int):
            return self.cells
        return self.cells[0 if which is None else int(np.argmax(which))].as_py()

    def matrix(self) -> np.ndarray:
        """The texts' bytes, a row each: texts of one shape have one length."""
        return arrow.text_bytes(self.cells)[1].reshape(len(self.cells), -1)

    def only(self, which: Any) -> Slots:
        return self.slots if isinstance(self.slots, int) else self.slots[which]


class Batches(NamedTuple):
    batches: list[Batch]
    size: int
    codes: np.ndarray | None
    """Each row's slot; None where each row is its own."""

    def blank(self) -> Any:
        """A value for each slot, to be filled in."""
        return [np.nan] * self.size if self.codes is None else np.full(self.size, np.nan)

    def rows(self, slots: Iterable[Slots]) -> list[int]:
        if self.codes is None:
            return sorted(map(int, slots))
        chosen = np.zeros(self.size, np.bool_)
        for slot in slots:
            chosen[slot] = True
        return np.flatnonzero(chosen[self.codes]).tolist() if chosen.any() else []

    def reading(self, values: Any, words: list[Slots], invalid: dict[str, list[Slots]]) -> Reading:
        faults = sorted((row, why) for why, slots in invalid.items() for row in self.rows(slots)) if invalid else ()
        return Reading(values if self.codes is None else values[self.codes], self.rows(words) if words else (), faults)


def shape_of(text: str) -> str:
    """Every digit becomes 1, but for a zero that is the first: "007" and "0,125" mean something by it."""
    data = text.encode()
    masked = data.translate(_MASK)
    if zero := _LEADING_ZERO.match(data):
        masked = masked.replace(b"1", zero[0][-1:], 1)
    return masked.decode()


def _shapes_of(texts: pa.Array) -> pa.Array:
    """`shape_of`, for an array."""
    offsets, data = arrow.text_bytes(texts)
    is_digit = data - np.uint8(ord("0")) < 10
    masked = data + is_digit * (np.uint8(ord("1")) - data)
    first, ends = offsets[:-1], offsets[1:]
    for _ in range(LONGEST_VALUE):  # step along the texts whose first digit is still to come
        inside = first < ends
        first, ends = first[inside], ends[inside]
        if not len(first):
            break
        found = is_digit[first]
        masked[first[data[first] == ord("0")]] = ord("0")
        first, ends = first[~found] + 1, ends[~found]
    return arrow.texts_from(np.ascontiguousarray(offsets), masked)


def batches_of(column: Column) -> Batches:
    if len(column) <= FEW:
        return Batches(_singles(column.listed(), 0), len(column), None)
    return column.derive(_by_shape)


def _singles(cells: list[Any], first: int) -> list[Batch]:
    return [Batch(shape_of(cell) if type(cell) is str else None, cell, slot) for slot, cell in enumerate(cells, first)]


def _by_shape(column: Column) -> Batches:
    found = column.derive(distinct)
    texts = found.texts
    batches = _singles(found.others, len(texts))
    if len(texts) <= FEW:
        return Batches(_singles(texts.to_pylist(), 0) + batches, found.size, found.codes)
    shapes = _shapes_of(texts).dictionary_encode()
    codes = shapes.indices.to_numpy()
    order = np.argsort(codes.astype(np.uint16) if len(shapes.dictionary) < 1 << 16 else codes, kind="stable")
    ordered = texts.take(order) if len(shapes.dictionary) > 1 else texts
    start = 0
    for shape, size in zip(shapes.dictionary.to_pylist(), np.bincount(codes).tolist(), strict=True):
        if size == 1:
            batches.append(Batch(shape, ordered[start].as_py(), int(order[start])))
        else:
            batches.append(Batch(shape, ordered.slice(start, size), order[start : start + size]))
        start += size
    return Batches(batches, found.size, found.codes)


def any_of(which: Any) -> bool:
    """`any`, for one truth or an array of them."""
    return which if type(which) is bool else bool(which.any())


def where(which: Any, yes: Any, no: Any) -> Any:
    """`np.where`, at Python's speed for one value."""
    if type(which) is bool:
        return yes if which else no
    return np.where(which, yes, no)
