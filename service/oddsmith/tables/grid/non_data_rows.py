"""The rows under a header that are not data: blanks, repeated headers, units, totals and notes.

A row goes only on positive evidence. One that is merely odd stays, so that its cells are judged as data.
"""

import math
import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np
import pyarrow.compute as pc

from oddsmith.cells import Column, fold
from oddsmith.cells.column import FEW
from oddsmith.cells.units import KNOWN_UNITS, unit_key
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.grid.rows import (
    Grid,
    as_name,
    extent,
    filled,
    has_value,
    holds_quantities,
    is_empty,
    is_number,
    is_quantity,
)
from oddsmith.tables.grid.subtotals import readings, subtotal_rows
from oddsmith.tables.names import name_key

FOOTER_ROWS = 20
_SAMPLE_ROWS = 40
_ENOUGH_ROWS = 10
"""Fewer rows than this do not show what a column's cells look like."""

_SUM = re.compile(
    r"(?:\w{1,20}[ -]|sub)?(?:totals?|sums?|summe|gesamt\w{0,10}|total[ei]|totaal|somme|s[ou]ma)(?:\W.{0,30})?"
)
_BARE_LABELS = frozenset({"total", "totals", "total:", "grand total", "sum", "summe", "gesamt", "totale", "totaal"})
_STATISTIC = re.compile(r"(?:average|avg|mean|median|count|min|max|minimum|maximum|std|stdev)(?:\W.{0,30})?")
_NOTE = re.compile(
    r"[#*]+ |©|```|--+ ?\w|\(?\d[\d,.]* (?:rows?|records?)\b"
    r"|(?:sources?|notes?|quelle|filters?|rows?|records?|row count|date|user|author) ?:"
    r"|(?:(?:report|data|file|last) )?(?:generated|exported|printed|created|prepared|downloaded|extracted|updated)[ :]"
    r"|end of |page \d|confidential|copyright|(?:applied|no) filters|completion time"
)
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")
_RULER = re.compile(r"\s*+[-=][-=+\s]*+")
_DATE_PATTERN = re.compile(r"[ymdhs]{2,4}(?:[-/.: ][ymdhs]{2,4})+")


class Skip(Enum):
    TITLE = "above the header"
    BLANK = "blank"
    ASIDE = "empty under every column's name"
    REPEAT = "a repeat of the header"
    SECOND = "a second header or a row of units"
    TOTAL = "a totals row"
    NOTE = "a note under the table"
    SUBTOTAL = "a subtotal of the rows above"


def non_data_rows(names: list[str], grid: Grid, options: ReadingOptions) -> dict[int, Skip]:
    """The rows to leave out, each with its reason."""
    end = len(grid.lines)
    if len(names) == 1:  # any text may be a value, and a blank line is a missing one
        counted = end > 1 and _ROW_COUNT.fullmatch(as_name(grid.columns[0].value(end - 1)))
        return {end - 1: Skip.NOTE} if counted else {}
    skipped = dict.fromkeys(_blank_rows(grid, extent(names)), Skip.ASIDE) if 1 < extent(names) < len(names) else {}
    skipped |= dict.fromkeys(_blank_rows(grid, len(grid.columns)), Skip.BLANK)
    skipped |= dict.fromkeys(_repeats(names, grid), Skip.REPEAT)
    top = {row: cells for row, cells in grid.rows(0, _SAMPLE_ROWS).items() if row not in skipped}
    for row in list(top)[:-1][:3]:
        first, *below = top.values()
        if not _describes(first, below):
            break
        skipped[row] = Skip.SECOND
        del top[row]
    subtotals = subtotal_rows(grid, list(skipped), options)
    skipped |= dict.fromkeys(subtotals, Skip.SUBTOTAL)
    top = {row: cells for row, cells in top.items() if row not in skipped}
    while end - 1 in skipped:
        end -= 1
    bottom = {row: cells for row, cells in grid.rows(max(end - FOOTER_ROWS, 0), end).items() if row not in skipped}
    return skipped | _footers(top | bottom, grid, skipped, options)


def doubtful_rows(grid: Grid, skipped: dict[int, Skip], options: ReadingOptions) -> dict[int, int | None]:
    """The skipped rows that could be data all the same, in order: no unit or set phrase proves what they are.

    A total that adds up comes with the position of its label. It is data only if that is a level that the model knows.
    """

    def is_proved(row: int, reason: Skip) -> bool:
        cells = grid.rows(row, row + 1)[row]
        words = list(_words(cells).values())
        if reason is Skip.SECOND:
            return any(map(_names_a_unit, words)) or all(_RULER.fullmatch(str(cell)) for cell in cells)
        set_off = row - 1 in skipped or int(grid.lines[row]) - 1 in grid.blank_lines[-99:]
        if reason is Skip.NOTE:
            return len(filled(cells)) == 1 and (set_off or _NOTE.match(words[0]) is not None)
        sums = list(_sums(row, cells, grid, list(skipped), options))
        return bool(sums) and (all(sums) or (any(sums) and words[0] in _BARE_LABELS))

    weighed = {row: why for row, why in skipped.items() if why in (Skip.SECOND, Skip.TOTAL, Skip.NOTE)}
    found: dict[int, int | None] = {}
    for row in sorted(weighed.keys() - grid.uneven.keys()):
        if not is_proved(row, weighed[row]):
            found[row] = None
        elif weighed[row] is Skip.TOTAL and (words := _words(grid.rows(row, row + 1)[row])):
            found[row] = min(words)
    return found


def cells_equal(column: Column, text: str) -> np.ndarray:
    """Which cells are this text, but for outer spaces. Null is the empty text."""
    if isinstance(column.cells, list):
        same = (cell.strip() == text if type(cell) is str else cell is None and not text for cell in column.cells)
        return np.fromiter(same, np.bool_, len(column))
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(column.cells), text).fill_null(not text).to_numpy())


def _blank_rows(grid: Grid, width: int) -> list[int]:
    """In so many columns from the left."""
    rows = np.flatnonzero(cells_equal(grid.columns[0], ""))
    for column in grid.columns[1:width]:
        if not len(rows):
            break
        rows = rows[cells_equal(column, "")[rows] if len(rows) > FEW else cells_equal(column.take(rows), "")]
    return [row for row in rows.tolist() if grid.uneven.get(row, 0) <= len(grid.columns)]


def _repeats(names: list[str], grid: Grid) -> list[int]:
    """Rows that repeat the header, as where files were joined or a report has pages."""
    named = [(column, name) for column, name in zip(grid.columns, names, strict=False) if name]
    words = [(column, name) for column, name in named if not is_quantity(name)]
    if len(named) < 2 or not words:
        return []
    rows = np.flatnonzero(cells_equal(*words[-1]))
    for column, name in named:
        if not len(rows):
            break
        keys = (name_key(as_name(cell)).strip('"') for cell in column.take(rows).values())
        rows = rows[np.array([key == name_key(name).strip('"') for key in keys])]
    found: list[int] = rows.tolist()
    return found


def _describes(cells: list[Any], below: list[list[Any]]) -> bool:
    """Whether the first row is a second header or a row of units."""
    if any(map(is_quantity, cells)):
        return False
    if all(_RULER.fullmatch(str(cell)) for cell in cells):
        return not any(cells[0] in other for other in below)  # unless dashes are how this file says no value
    over_quantities, over_levels, unlabelled = set(), 0, 0
    for cell, column in zip(cells, zip(*below, strict=True), strict=True):
        if not has_value(cell):
            unlabelled += holds_quantities(column)
        elif cell in column:
            return False
        elif holds_quantities(column):
            over_quantities.add(fold(str(cell)))
        else:
            over_levels += len(set(column)) <= len(column) / 3
    if any(map(_names_a_unit, over_quantities)):
        return True
    # A different word over each column of numbers, and over a column of levels none of its levels.
    words = len(over_quantities)
    return len(below) >= _ENOUGH_ROWS and not unlabelled and (words >= 2 or (words == 1 and over_levels >= 2))


def _names_a_unit(text: str) -> bool:
    bare = text.strip("()[] ").removeprefix("in ")
    return unit_key(bare) in KNOWN_UNITS or _DATE_PATTERN.fullmatch(bare) is not None


def _footers(
    rows: dict[int, list[Any]], grid: Grid, skipped: dict[int, Skip], options: ReadingOptions
) -> dict[int, Skip]:
    """The longest run of last rows that are all totals or notes. `rows` are the table's first and last."""
    order = sorted(rows)
    start = len(order)
    while start > max(len(order) - FOOTER_ROWS, 1) and _is_suspect(rows[order[start - 1]]):
        start -= 1
    above = [rows[row] for row in order[:start]]
    footers: dict[int, Skip] = {}
    for row in order[start:]:
        cells = rows[row]
        set_off = (
            bool(footers) or skipped.get(row - 1) is Skip.BLANK or int(grid.lines[row]) - 1 in grid.blank_lines[-99:]
        )
        if _is_note(cells, above, row in grid.uneven, set_off):
            footers[row] = Skip.NOTE
        elif _is_total(cells, above, _sums(row, cells, grid, [*skipped, *footers], options), set_off):
            footers[row] = Skip.TOTAL
        else:
            footers.clear()
            above.append(cells)
    return footers


def _words(cells: list[Any]) -> dict[int, str]:
    return {at: fold(str(cell)) for at, cell in enumerate(cells) if has_value(cell) and not is_quantity(cell)}


def _is_suspect(cells: list[Any]) -> bool:
    label = next(iter(_words(cells).values()), None)
    if label is None:
        return any(map(is_empty, cells))
    return len(filled(cells)) == 1 or bool(_NOTE.match(label) or _SUM.fullmatch(label) or _STATISTIC.fullmatch(label))


def _is_note(cells: list[Any], above: list[list[Any]], uneven: bool, set_off: bool) -> bool:
    at, first = next((at, cell) for at, cell in enumerate([*cells, 0]) if not is_empty(cell))
    if at not in _words(cells) or any(other[at] == first for other in above):
        return False
    text, count = fold(str(first)), len(filled(cells))
    length = len(text.split())
    if _NOTE.match(text):
        return uneven or (count <= len(cells) / 2 and (set_off or length > 2 or len(cells) > 2))
    longest = max(len(str(other[at]).split()) for other in above)
    # A sentence by itself, in a column of shorter values.
    return count == 1 and length > 1 and ((set_off and (uneven or length > longest)) or length > longest + 3)


def _is_total(cells: list[Any], above: list[list[Any]], sums: Iterator[bool], set_off: bool) -> bool:
    columns = list(zip(*above, strict=True))
    # The columns that have a value in every other row, and none in this one.
    lacking = [
        own for cell, own in zip(cells, columns, strict=True) if not has_value(cell) and all(map(has_value, own))
    ]
    words = _words(cells)
    if not words:
        count = sum(map(is_number, cells))
        return bool(lacking) and count * len(above) >= _ENOUGH_ROWS and all(sums)
    at, label = next(iter(words.items()))
    if any(cells[at] in columns[at] for at in words):
        return False
    # Total is also a brand, Average a rating and Max a name, so the label alone is not enough.
    if _SUM.fullmatch(label):
        lacks_text = any(not any(map(is_number, column)) for column in lacking)
        return lacks_text or (len(words) == 1 and (set_off or holds_quantities(columns[at]) or any(sums)))
    return bool(_STATISTIC.fullmatch(label)) and len(words) == 1 and (set_off or len(lacking) >= 3)


def _sums(row: int, cells: list[Any], grid: Grid, skipped: list[int], options: ReadingOptions) -> Iterator[bool]:
    """For each number in the row, whether it is the sum of two or more numbers above it."""
    left_out = [other for other in skipped if other < row]
    for cell, column in zip(cells, grid.columns, strict=True):
        if is_number(cell):
            yield any(_adds_up(values, row, left_out) for values in readings(column, cell, options))


def _adds_up(values: np.ndarray, row: int, left_out: list[int]) -> bool:
    parts = np.delete(values[:row], left_out)
    parts = parts[~np.isnan(parts) & (parts != 0)]
    with np.errstate(over="ignore", invalid="ignore"):
        return len(parts) >= 2 and math.isclose(parts.sum(), values[row], rel_tol=1e-9, abs_tol=0.005)
