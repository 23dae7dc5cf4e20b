"""From the rows under a header to a table: leaves out what is not data, and says so.

A row is left out only on positive evidence. One that is merely odd stays, so that its cells are judged as data.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from oddsmith.cells import Column, Mark, fold, read_numbers
from oddsmith.cells.column import FEW
from oddsmith.cells.numbers import means_no_number
from oddsmith.cells.text import excerpt
from oddsmith.cells.units import KNOWN_UNITS, unit_key
from oddsmith.errors import MAX_LISTED, Fault, UnreadableTable
from oddsmith.schemas.base import Notice
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import Wanted
from oddsmith.tables.header import Header, as_name, filled, is_empty, is_quantity
from oddsmith.tables.table import Table, check_distinct, lines_at, name_key, unnamed

FOOTER_ROWS = 20
_SAMPLE_ROWS = 40

_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|sum|average|avg|mean|median|count|min|max)\b.{0,30}"
    r"|(?:gesamt\w*|summe|totale|totaal|somme|suma|soma)\b.{0,30}"
)
_NOTE = re.compile(
    r"[#*©]+ |©|--+ ?\w|\(?\d[\d,.]* (?:rows?|records?|row\(s\))"
    r"|(?:sources?|notes?|quelle|filters?|rows?|records?|row count|date|user|author) ?:"
    r"|(?:(?:report|data|file) )?(?:generated|exported|printed|created|prepared|downloaded|extracted|updated)[ :]"
    r"|end of |page \d|confidential|copyright|applied filters|no filters applied|completion time"
)
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")
_DESCRIPTION = re.compile(r"[(\[].*[)\]]|[-=_]{2,}|[ymdhs]{2,4}(?:[-/.: ][ymdhs]{2,4})+|in \w+")

_REASONS = {
    "title": "above the header",
    "blank": "blank",
    "repeat": "a repeat of the header",
    "second": "a second header or a row of units",
    "total": "a totals row",
    "note": "a note under the table",
}


@dataclass(frozen=True)
class Grid:
    """The rows under a header, by column."""

    columns: list[Column]
    lines: Sequence[int] | np.ndarray
    uneven: dict[int, int]
    """How many cells a row has, where that is too few or too many. The row has been padded or cut."""
    blank_lines: Sequence[int] = ()
    """Blank lines that the reader has left out."""

    def rows(self, start: int, stop: int) -> list[list[Any]]:
        pieces = [Column("", column.cells[start:stop]).listed() for column in self.columns]
        return list(map(list, zip(*pieces, strict=True)))


def build_table(
    header: Header, grid: Grid, wanted: Wanted, options: ReadingOptions, hint: Mark | None, strict: bool
) -> Table:
    """`strict` refuses cells beyond the header, which in delimited text come from a stray separator."""
    names = header.names + [""] * (len(grid.columns) - len(header.names))
    skipped = _not_data(names, grid, options) if len(names) > 1 else _row_count(grid)
    _check_even({row: count for row, count in grid.uneven.items() if row not in skipped}, grid, len(filled(names)))
    columns, lines = _without(grid, skipped)

    last_named = max((at for at, name in enumerate(names) if name), default=-1)
    named = []
    for position, (name, column) in enumerate(zip(names, columns, strict=False)):
        if not name:
            used = np.flatnonzero(~_empty(column))
            if not len(used):
                continue
            if strict and position > last_named and len(used) < len(lines) / 2:
                raise _ragged([(int(lines[row]), position + 1) for row in used[:MAX_LISTED]], last_named + 1)
        named.append(Column(name or unnamed(position), column.cells, (), hint))
    all_names = [column.name for column in named]
    check_distinct(all_names, wanted.only, header.line)
    if wanted.only is not None:
        needed = set(map(name_key, wanted.only))
        named = [column for column in named if name_key(column.name) in needed]

    by_reason = {"title": [row.line for row in header.above], "blank": list(grid.blank_lines)}
    for row, reason in skipped.items():
        by_reason.setdefault(reason, []).append(int(grid.lines[row]))
    notices = [_notice(reason, sorted(found)) for reason, found in by_reason.items() if found]
    advice = "If the file has no header row, name its columns in column_names." if header.looks_like_data else ""
    return Table(named, len(lines), hint, all_names, lines, notices, advice)


def _notice(reason: str, lines: list[int]) -> Notice:
    listed = ", ".join(map(str, lines[:MAX_LISTED])) + (", …" if len(lines) > MAX_LISTED else "")
    subject = f"Line {listed} was" if len(lines) == 1 else f"Lines {listed} were"
    return Notice(code="lines_skipped", message=f"{subject} skipped: {_REASONS[reason]}.", count=len(lines))


def _without(grid: Grid, skipped: dict[int, str]) -> tuple[list[Column], Sequence[int] | np.ndarray]:
    if not skipped:
        return grid.columns, grid.lines
    kept = np.delete(np.arange(len(grid.lines)), list(skipped))
    start, stop = (int(kept[0]), int(kept[-1]) + 1) if len(kept) else (0, 0)
    if stop - start == len(kept):  # only the ends go, which needs no copy
        return [Column("", column.cells[start:stop]) for column in grid.columns], grid.lines[start:stop]
    return [column.take(kept) for column in grid.columns], np.asarray(lines_at(grid.lines, kept))


def _check_even(uneven: dict[int, int], grid: Grid, width: int) -> None:
    if uneven:
        raise _ragged([(int(grid.lines[row]), count) for row, count in sorted(uneven.items())[:MAX_LISTED]], width)


def _ragged(rows: list[tuple[int, int]], width: int) -> UnreadableTable:
    def problem(line: int, count: int) -> str:
        return f"Line {line} has {count:,} cell{'s' * (count != 1)}, and the header names {width:,}."

    remedy = (
        "Put double quotes around a cell that holds the separator, such as a number with a comma."
        if rows[0][1] > width
        else "Give every row a cell for each column, empty if need be, and check that the file is whole."
    )
    return UnreadableTable(
        f"{problem(*rows[0])} {remedy}", (Fault(detail=problem(line, count), line=line) for line, count in rows)
    )


def _empty(column: Column) -> np.ndarray:
    if isinstance(column.cells, list):
        return np.fromiter(map(is_empty, column.cells), np.bool_, len(column))
    blank = pc.or_(pc.equal(column.cells, ""), pc.ascii_is_space(column.cells))
    return np.asarray(blank.fill_null(True).to_numpy())


def _equal(column: Column, name: str) -> np.ndarray:
    if isinstance(column.cells, list):
        return np.fromiter((type(cell) is str and name in cell for cell in column.cells), np.bool_, len(column))
    return np.asarray(pc.starts_with(pc.ascii_ltrim_whitespace(column.cells), name).fill_null(False).to_numpy())


def _row_count(grid: Grid) -> dict[int, str]:
    """With one column, any text may be a value and a blank line is a missing one: only a database's count goes."""
    last = len(grid.lines) - 1
    return {last: "note"} if last > 0 and _ROW_COUNT.fullmatch(str(grid.columns[0].value(last)).strip()) else {}


def _not_data(names: list[str], grid: Grid, options: ReadingOptions) -> dict[int, str]:
    count = len(grid.lines)
    skipped = dict.fromkeys(_blank_rows(grid), "blank") | dict.fromkeys(_repeats(names, grid), "repeat")
    top = [(row, cells) for row, cells in enumerate(grid.rows(0, _SAMPLE_ROWS)) if row not in skipped]
    while len(top) > 1 and _describes(top[0][1], [cells for _, cells in top[1:]]):
        skipped[top.pop(0)[0]] = "second"

    end = count
    while end - 1 in skipped:
        end -= 1
    start = max(end - FOOTER_ROWS, 0)
    bottom = [(row, cells) for row, cells in enumerate(grid.rows(start, end), start) if row not in skipped]
    return skipped | _footers(bottom, top, grid, skipped, options)


def _blank_rows(grid: Grid) -> list[int]:
    rows = np.flatnonzero(_empty(grid.columns[0]))
    for column in grid.columns[1:]:
        if not len(rows):
            break
        rows = rows[_empty(column)[rows] if len(rows) > FEW else _empty(column.take(rows))]
    return [row for row in rows.tolist() if grid.uneven.get(row, 0) <= len(grid.columns)]


def _repeats(names: list[str], grid: Grid) -> list[int]:
    """Rows that repeat the header, as where files were joined or a report has pages."""
    named = [(column, name) for column, name in zip(grid.columns, names, strict=False) if name][::-1]
    if len(named) < 2 or all(is_quantity(name) for _, name in named):
        return []
    rows = np.flatnonzero(_equal(*named[0]))
    for column, name in named:
        if not len(rows):
            break
        key = name_key(name)
        rows = rows[np.array([name_key(as_name(cell)) == key for cell in column.take(rows).values()])]
    found: list[int] = rows.tolist()
    return found


def _has_value(cell: Any) -> bool:
    return cell is not None and not (type(cell) is str and means_no_number(fold(cell)))


def _holds_quantities(cells: Sequence[Any]) -> bool:
    values = list(filter(_has_value, cells))
    return bool(values) and sum(map(is_quantity, values)) >= 0.9 * len(values)


def _describes(cells: list[Any], below: list[list[Any]]) -> bool:
    """Whether the first row is a second header or a row of units."""
    if any(map(is_quantity, cells)):
        return False
    if all(type(cell) is str and re.fullmatch(r"\s*[-=]{2,}[-=+\s]*", cell) for cell in filled(cells)):
        return len(filled(cells)) == len(cells) or any(len(cell) > 3 for cell in filled(cells))
    over_quantities, over_levels, unlabelled = [], 0, 0
    for cell, column in zip(cells, zip(*below, strict=True), strict=True):
        if not _has_value(cell):
            unlabelled += _holds_quantities(column)
        elif _holds_quantities(column):
            over_quantities.append(fold(str(cell)))
        elif cell in column:
            return False
        else:
            over_levels += len(set(column)) <= len(column) / 3
    if any(unit_key(text) in KNOWN_UNITS or _DESCRIPTION.fullmatch(text) for text in over_quantities):
        return True
    # Words in every column of numbers, all different, and no level that the rows below have.
    different = len(set(over_quantities))
    enough = different >= 3 or (different >= 1 and different + over_levels >= 2 and len(below) >= 10)
    return enough and not unlabelled


def _footers(
    bottom: list[tuple[int, list[Any]]],
    top: list[tuple[int, list[Any]]],
    grid: Grid,
    skipped: dict[int, str],
    options: ReadingOptions,
) -> dict[int, str]:
    """The longest run of last rows that are all totals or notes."""
    suspects: list[tuple[int, list[Any]]] = []
    while len(bottom) > 1 and _is_suspect(*bottom[-1], grid):
        suspects.insert(0, bottom.pop())
    if not suspects:
        return {}
    above = [cells for row, cells in dict(top + bottom).items() if row < suspects[0][0]]
    footers: dict[int, str] = {}
    previous = bottom[-1][0]
    for row, cells in suspects:
        set_off = bool(footers) or grid.lines[row] - grid.lines[previous] > 1
        if _is_note(cells, above, row in grid.uneven, set_off):
            footers[row] = "note"
        elif _is_total(cells, above, _sums(row, cells, grid, skipped | footers, options), set_off):
            footers[row] = "total"
        else:
            footers.clear()
            above.append(cells)
        previous = row
    return footers


def _is_suspect(row: int, cells: list[Any], grid: Grid) -> bool:
    values = filled(cells)
    words = [fold(str(cell)) for cell in values if _has_value(cell) and not is_quantity(cell)]
    if not words:
        return len(values) < len(cells)
    return len(values) == 1 or bool(_NOTE.match(words[0]) or _TOTAL.fullmatch(words[0]))


def _is_note(cells: list[Any], above: list[list[Any]], uneven: bool, set_off: bool) -> bool:
    at, first = next(((at, cell) for at, cell in enumerate(cells) if not is_empty(cell)), (0, None))
    column = [other[at] for other in above]
    if type(first) is not str or first in column or not _has_value(first):
        return False
    text, count = fold(first), len(filled(cells))
    if _NOTE.match(text):
        return uneven or count <= max(len(cells) / 2, 1)
    length = len(text.split())
    if count > 1 or length < 2 or is_quantity(first):
        return False
    longest = max(len(str(cell).split()) for cell in column)
    return (set_off and (uneven or length > longest)) or (length > longest + 2 and at == 0)


def _is_total(cells: list[Any], above: list[list[Any]], sums: Iterator[bool], set_off: bool) -> bool:
    columns = list(zip(*above, strict=True))
    words = [at for at, cell in enumerate(cells) if _has_value(cell) and not is_quantity(cell)]
    lacks_text = any(
        not _has_value(cell) and all(map(_has_value, column)) for cell, column in zip(cells, columns, strict=True)
    )
    if not words:
        found = list(sums) if lacks_text and len(above) >= 3 else []
        return bool(found) and all(found) and (len(found) > 1 or len(above) >= 10)
    label = cells[words[0]]
    if len(words) > 1 or not _TOTAL.fullmatch(fold(str(label))) or label in columns[words[0]]:
        return False
    # Total is also a brand, and Max a name.
    plain = re.fullmatch(r"(?:\w+ ?)?totals?:?|summe:?|gesamt\w*:?|sum:?|average:?", fold(str(label))) is not None
    return set_off or _holds_quantities(columns[words[0]]) or (plain and lacks_text) or any(sums)


def _sums(row: int, cells: list[Any], grid: Grid, skipped: dict[int, str], options: ReadingOptions) -> Iterator[bool]:
    """For each number in the row, whether it is the sum of two or more numbers above it."""
    for cell, column in zip(cells, grid.columns, strict=True):
        if is_quantity(cell):
            yield any(_is_sum(row, column, skipped, options, mark) for mark in options.decimal or ".,")


def _is_sum(row: int, column: Column, skipped: dict[int, str], options: ReadingOptions, mark: Any) -> bool:
    reading = read_numbers(column, NumberFormat(), ReadingOptions(decimal=mark, missing=options.missing))
    values = np.array(reading.values, np.float64)
    parts = np.delete(values[:row], [other for other in skipped if other < row])
    parts = parts[~np.isnan(parts) & (parts != 0)]
    with np.errstate(over="ignore", invalid="ignore"):
        return len(parts) >= 2 and math.isclose(parts.sum(), values[row], rel_tol=1e-6, abs_tol=0.005)
