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
from oddsmith.cells.column import FEW, Column, Distinct, distinct
from oddsmith.cells.prefilter import may_be_values
from oddsmith.cells.text import INVISIBLE, MAX_VALUE_LENGTH

Positions = int | np.ndarray

_SAMPLE = 1000
_MANY_SHAPES = 20
_PIECE = 1 << 15
"""How many texts a batch has at most, so that its arrays stay in the processor's cache."""

_MASK = bytes.maketrans(b"023456789", b"111111111")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TO_ASCII = _FULL_WIDTH | dict.fromkeys(map(ord, INVISIBLE))
_DISGUISED = re.compile(f'[{INVISIBLE}\uff01-\uff5e]|^="')
_LEADING_ZERO = re.compile(rb"[^0-9]*+0")


class ParsedCells(NamedTuple):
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
    positions: Positions
    """Where the cells stand among the column's distinct values."""

    def example(self, which: Any = None) -> Any:
        """The first cell, or the first that the mask picks."""
        if isinstance(self.positions, int):
            return self.cells
        return self.cells[0 if which is None else int(np.argmax(which))].as_py()

    def matrix(self) -> np.ndarray:
        """The texts' bytes, a row each: texts of one shape have one length."""
        return arrow.text_bytes(self.cells)[1].reshape(len(self.cells), -1)

    def only(self, which: Any) -> Positions:
        return self.positions if isinstance(self.positions, int) else self.positions[which]


class Batches(NamedTuple):
    batches: list[Batch]
    size: int
    codes: np.ndarray | None
    """Each row's slot; None where each row is its own."""

    def blank(self) -> Any:
        """A value for each slot, to be filled in."""
        return [np.nan] * self.size if self.codes is None else np.full(self.size, np.nan)

    def rows(self, positions: Iterable[Positions]) -> list[int]:
        if self.codes is None:
            return sorted(map(int, positions))
        chosen = np.zeros(self.size, np.bool_)
        for position in positions:
            chosen[position] = True
        return np.flatnonzero(chosen[self.codes]).tolist() if chosen.any() else []

    def reading(self, values: Any, words: list[Positions], invalid: dict[str, list[Positions]]) -> ParsedCells:
        faults = (
            sorted((row, why) for why, positions in invalid.items() for row in self.rows(positions)) if invalid else ()
        )
        return ParsedCells(
            values if self.codes is None else values[self.codes], self.rows(words) if words else (), faults
        )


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
    for _ in range(MAX_VALUE_LENGTH):  # step along the texts whose first digit is still to come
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
    return [_single(cell, position) for position, cell in enumerate(cells, first)]


def _single(cell: Any, position: int) -> Batch:
    if type(cell) is not str:
        return Batch(None, cell, position)
    if _DISGUISED.search(cell):  # full-width digits, unseen characters, or the ="007" that keeps Excel off a value
        cell = cell.translate(_TO_ASCII)
        cell = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
    return Batch(shape_of(cell), cell, position)


def _by_shape(column: Column) -> Batches:
    found = _each_row(column) or column.derive(distinct)
    texts, positions = found.texts, np.arange(len(found.texts))
    batches = _singles(found.others, len(texts))
    if len(texts) <= FEW:
        return Batches(_singles(texts.to_pylist(), 0) + batches, found.size, found.codes)
    if len(_shapes_of(texts[:_SAMPLE]).unique()) > _MANY_SHAPES and not (maybe := may_be_values(texts)).all():
        batches.append(Batch("word", texts.filter(~maybe), positions[~maybe]))
        texts, positions = texts.filter(maybe), positions[maybe]
    shapes = _shapes_of(texts).dictionary_encode()
    codes = shapes.indices.to_numpy()
    if len(shapes.dictionary) > 1:
        order = np.argsort(codes.astype(np.uint16) if len(shapes.dictionary) < 1 << 16 else codes, kind="stable")
        texts, positions = texts.take(order), positions[order]
    start = 0
    for shape, size in zip(shapes.dictionary.to_pylist(), np.bincount(codes).tolist(), strict=True):
        cells, own = texts.slice(start, size), positions[start : start + size]
        if size == 1 or _DISGUISED.search(shape):
            batches += map(_single, cells.to_pylist(), own.tolist())
        else:
            batches += (Batch(shape, cells[at : at + _PIECE], own[at : at + _PIECE]) for at in range(0, size, _PIECE))
        start += size
    return Batches(batches, found.size, found.codes)


def _each_row(column: Column) -> Distinct | None:
    """Texts that hardly repeat, such as timestamps, taken as they are: finding the repeats would not pay."""
    if len(column) < _PIECE or not column.holds(arrow.is_text):
        return None
    cells: pa.ChunkedArray = column.cells
    sample = cells[: 4 * _SAMPLE]
    if len(sample.unique()) < 0.99 * len(sample):
        return None
    return Distinct(cells.cast(pa.large_string()).fill_null("").combine_chunks(), [], np.arange(len(cells)))


def any_of(which: Any) -> bool:
    """`any`, for one truth or an array of them."""
    return which if type(which) is bool else bool(which.any())


def where(which: Any, yes: Any, no: Any) -> Any:
    """`np.where`, at Python's speed for one value."""
    if type(which) is bool:
        return yes if which else no
    return np.where(which, yes, no)
