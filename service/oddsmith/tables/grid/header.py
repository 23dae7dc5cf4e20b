"""Which of a file's first rows is its header, in delimited text and worksheets alike."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from oddsmith.errors import InvalidOption
from oddsmith.tables.grid.rows import Row, as_name, commonest, extent, filled, has_value, holds_quantities, is_quantity
from oddsmith.tables.names import name_key

HEAD_ROWS = 100
"""The header is among this many first rows that are not blank."""

_YEAR = re.compile(r"(?:19|20)\d\d(?:-.*)?")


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
    is_data: bool = False
    """Whether it is like the rows under it in every column."""

    @property
    def rows_used(self) -> int:
        return len(self.above) + (self.line is not None)


def find_header(head: list[Row], required: Sequence[str], column_names: Sequence[str] | None) -> Header:
    """The first row that names the most wanted columns; where none does, the first that is as full as the data.

    `head` is the file's first rows that are not blank, of which there is at least one.
    """
    keys = set(map(name_key, required))
    if column_names:
        return _given_header(head, keys, column_names)
    counts = [len(filled(row.cells)) for row in head[len(head) // 2 :][-10:]]
    usual, most = commonest(counts), max(counts)
    ranks: list[tuple[int, bool, bool]] = []
    for index, row in enumerate(head):
        names = list(map(as_name, row.cells))
        count = len(filled(names))
        count += count > 0 and not names[0]  # an index column has no name
        # A title or an export detail may hold a wanted name too, but it fills only a cell or two.
        wide = count > most / 2 and count >= min(most, 3)
        matches = len(keys.intersection(map(name_key, names)))
        if matches == 1 and any(rank[1] for rank in ranks) and _holds_name_as_value(head, index, keys):
            matches = 0
        ranks.append((matches, wide, matches > 0 or count >= usual))
        if wide and matches == len(keys):
            break
    index = ranks.index(max(ranks))
    line, cells = head[index]
    matches = ranks[index][0]
    is_data = not matches and len(cells) > 1 and _is_like(cells, [row.cells for row in head[index + 1 :]])
    looks_like_data = is_data or (not matches and _has_measures(cells))
    return Header(list(map(as_name, cells)), line, head[:index], matches, looks_like_data, is_data)


def _is_like(cells: list[object], below: list[list[object]]) -> bool:
    """Whether a row has a number over each column of numbers, and a value from each column whose values repeat."""
    names = list(map(as_name, cells))
    others = [row for row in below if row != cells and len(row) == len(cells)]
    numbering = [name for name in names if name.isascii() and name.isdigit()]
    if len(others) < 2 or (
        len(numbering) > 1 and all(int(b) - int(a) == 1 for a, b in pairwise(numbering) if len(a + b) < 9)
    ):
        return False
    recurring = unlike = 0
    for cell, column in zip(cells, zip(*others, strict=True), strict=True):
        if not has_value(cell):
            continue
        if holds_quantities(column):
            if not is_quantity(cell):
                return False
        elif cell in column:
            recurring += 1
        else:
            unlike += len(set(column)) <= len(column) / 5
    return recurring > unlike + (not any(map(is_quantity, cells))) or (not unlike and _has_measures(cells))


def _has_measures(cells: list[object]) -> bool:
    """Whether a row has numbers that are not years or dates, which may name columns."""
    return any(is_quantity(cell) and not _YEAR.fullmatch(as_name(cell)) for cell in cells)


def _holds_name_as_value(head: list[Row], index: int, keys: set[str]) -> bool:
    """Whether this is a row of data, in which a status column may well hold "late"."""
    cells = head[index].cells
    at = next(at for at, cell in enumerate(cells) if name_key(as_name(cell)) in keys)
    others = (row.cells for row in head if row.cells != cells)
    return _has_measures(cells) or any(other[at : at + 1] == [cells[at]] for other in others)


def _given_header(head: list[Row], required: set[str], column_names: Sequence[str]) -> Header:
    names = [name.strip() for name in column_names]
    keys = set(map(name_key, names))
    matches = len(keys & required)
    for index, (line, cells) in enumerate(head):
        own = list(map(as_name, cells))
        texts = filled(own)
        wordy = not any(map(is_quantity, texts))
        if wordy and len(texts) >= min(2, len(keys)) and keys.issuperset(map(name_key, texts)):
            return Header(own, line, head[:index], matches)  # the file has a header after all, of these very names
        fits = extent(cells) <= len(names) <= len(cells)
        padded_title = wordy and len(texts) == 1 and len(names) > 2 and len(texts[0].split()) > 2
        if fits and not padded_title:
            return Header(names, None, head[:index], matches)
        if not fits and (len(texts) > 2 or not wordy):
            break
    width = commonest(len(row.cells) for row in head)
    problem = f"column_names gives {len(names):,} names, and the file's rows have {width:,} cells."
    if width == len(names):
        return Header(names, None, [], matches)  # the first row is at fault, and is refused as any ragged row is
    raise InvalidOption.about(
        problem,
        "Give one name for each column, repeating the option: column_names=age&column_names=job.",
        option="column_names",
    )
