"""Which of a file's first rows is its header, in delimited text and worksheets alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from oddsmith.cells import fold, level_key
from oddsmith.cells.batches import shape_of
from oddsmith.cells.dates import date_shape
from oddsmith.cells.numbers import number_shape
from oddsmith.cells.units import KNOWN_UNITS
from oddsmith.errors import InvalidOption
from oddsmith.tables.table import name_key

HEAD_ROWS = 100
"""The header is among this many first rows that are not blank."""


class Row(NamedTuple):
    line: int
    cells: list[Any]


class Header(NamedTuple):
    names: list[str]
    """Empty for a column that has none."""
    line: int | None
    """None where the names are the caller's."""
    above: list[Row]
    """Titles and such, which come before it."""
    matches: int
    """How many of the wanted columns it names."""
    looks_like_data: bool = False

    @property
    def rows_used(self) -> int:
        return len(self.above) + (self.line is not None)


def is_empty(cell: Any) -> bool:
    return cell is None or (type(cell) is str and not cell.strip())


def filled(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if cell is not None and (type(cell) is not str or cell.strip())]


def is_quantity(cell: Any) -> bool:
    """Whether the cell is a number or a date."""
    if type(cell) is not str:
        return type(cell) in (int, float)
    shape = shape_of(cell)
    number = number_shape(shape)
    return date_shape(shape) is not None if number is None else number.unit is None or number.unit in KNOWN_UNITS


def as_name(cell: Any) -> str:
    return cell.strip() if type(cell) is str else level_key(cell)


def extent(cells: Sequence[Any]) -> int:
    """The row's width without its trailing empty cells."""
    width = len(cells)
    while width and is_empty(cells[width - 1]):
        width -= 1
    return width


def commonest(values: Iterable[int]) -> int:
    """The largest of the commonest values; 0 if there are none."""
    return max(Counter(values).items(), key=lambda item: item[::-1], default=(0, 0))[0]


def find_header(head: list[Row], wanted: Sequence[str], column_names: Sequence[str] | None) -> Header:
    """The header among these first rows, of which there is at least one and none is blank."""
    if column_names:
        return _given_header(head, wanted, column_names)
    keys = set(map(name_key, wanted))
    # Titles and export details fill a cell or two, while a header fills at least as many as most rows do.
    usual = commonest(len(filled(row.cells)) for row in head[len(head) // 2 :][-10:])
    best, first_wide = None, None
    for index, row in enumerate(head):
        names = [as_name(cell) for cell in row.cells]
        count = len(filled(names))
        wide = count > usual / 2 if usual > 3 else count >= usual or (count > 1 and not names[0])
        matches = len(keys.intersection(map(name_key, names)))
        if matches and first_wide is not None and _is_data(index, head, keys):
            matches = 0
        if wide and first_wide is None:
            first_wide = index
        rank = (matches, wide, count >= usual or (wide and matches > 0))
        if best is None or rank > best[0]:
            best = (rank, index, names)
        if wide and matches == len(keys):
            break
    assert best is not None
    (matches, *_), index, names = best
    quantities = sum(map(is_quantity, head[index].cells))
    return Header(names, head[index].line, head[:index], matches, not matches and quantities > 0)


def _is_data(index: int, head: list[Row], keys: set[str]) -> bool:
    """Whether a row that holds a wanted name holds it as a value, as a status column may hold "late"."""
    cells = head[index].cells
    naming = [at for at, cell in enumerate(cells) if name_key(as_name(cell)) in keys]
    if len(naming) > 1:
        return False
    below = [row.cells for row in head[index + 1 :] if row.cells != cells]
    if any(other[naming[0] : naming[0] + 1] == [cells[naming[0]]] for other in below):
        return True
    above = head[index - 1].cells
    return extent(above) >= extent(cells) and any(map(is_quantity, cells))


def _given_header(head: list[Row], wanted: Sequence[str], column_names: Sequence[str]) -> Header:
    names = [name.strip() for name in column_names]
    keys = set(map(name_key, names))
    matches = len(keys.intersection(map(name_key, wanted)))
    for index, row in enumerate(head):
        own = [as_name(cell) for cell in row.cells]
        known = keys.intersection(map(name_key, filled(own)))
        if len(known) == len(filled(own)) and len(known) >= min(2, len(keys)) and not any(map(is_quantity, own)):
            return Header(own, row.line, head[:index], matches)  # the file has these very names as its header
        if extent(row.cells) <= len(names) <= len(row.cells) and (len(filled(own)) > 1 or _is_narrow(head)):
            if all(len(filled(other.cells)) <= max(len(names) / 2, 1) for other in head[:index]):
                return Header(names, None, head[:index], matches)
            break
    width = commonest(len(row.cells) for row in head)
    problem = f"column_names gives {len(names):,} names, and the file's rows have {width:,} cells."
    raise InvalidOption(
        f"{problem} Give one name for each column, repeating the option: column_names=age&column_names=job.",
        [{"detail": problem, "option": "column_names"}],
    )


def _is_narrow(head: list[Row]) -> bool:
    """Whether a row with one cell filled may be data and not a title."""
    cell = filled(head[0].cells)[0]
    return is_quantity(cell) or len(fold(str(cell)).split()) < 2 or all(len(filled(row.cells)) < 2 for row in head)
