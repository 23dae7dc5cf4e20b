"""The rows of a text file or a worksheet, before it is known which of them are data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells import Column, fold, level_key
from oddsmith.cells.batches import shape_of
from oddsmith.cells.date_shapes import date_shape
from oddsmith.cells.number_shapes import number_shape
from oddsmith.cells.numbers import means_no_number
from oddsmith.cells.units import KNOWN_UNITS


class Row(NamedTuple):
    line: int
    cells: list[Any]


@dataclass(frozen=True)
class Grid:
    """The rows under a header, by column."""

    columns: list[Column]
    lines: Sequence[int] | np.ndarray
    uneven: dict[int, int]
    """How many cells a row has, where that is too few or too many. The row has been padded or cut."""
    blank_lines: Sequence[int] = ()
    """Blank lines that the reader has left out."""

    def rows(self, start: int, stop: int) -> dict[int, list[Any]]:
        pieces = [Column("", column.cells[start:stop]).listed() for column in self.columns]
        return dict(enumerate(map(list, zip(*pieces, strict=True)), start))


def is_empty(cell: Any) -> bool:
    return cell is None or (type(cell) is str and not cell.strip())


def filled(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if cell is not None and (type(cell) is not str or cell.strip())]


def extent(cells: Sequence[Any]) -> int:
    """The row's width without its trailing empty cells."""
    width = len(cells)
    while width and is_empty(cells[width - 1]):
        width -= 1
    return width


def as_name(cell: Any) -> str:
    return cell.strip() if type(cell) is str else level_key(cell)


def has_value(cell: Any) -> bool:
    return cell is not None and not (type(cell) is str and means_no_number(fold(cell)))


def is_number(cell: Any) -> bool:
    if type(cell) is not str:
        return type(cell) in (int, float)
    number = number_shape(shape_of(cell))
    return number is not None and (number.unit is None or number.unit in KNOWN_UNITS)


def is_quantity(cell: Any) -> bool:
    """Whether the cell is a number or a date."""
    return is_number(cell) or (type(cell) is str and date_shape(shape_of(cell)) is not None)


def holds_quantities(cells: Iterable[Any]) -> bool:
    values = list(filter(has_value, cells))
    return bool(values) and sum(map(is_quantity, values)) >= 0.9 * len(values)


def commonest(values: Iterable[int]) -> int:
    """The largest of the commonest values; 0 if there are none."""
    return max(Counter(values).items(), key=lambda item: item[::-1], default=(0, 0))[0]
