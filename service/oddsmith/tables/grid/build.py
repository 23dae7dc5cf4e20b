"""From a header and the rows under it to a table, in delimited text and worksheets alike."""

from collections.abc import Sequence

import numpy as np

from oddsmith.cells import Column, Mark
from oddsmith.errors import MAX_LISTED, Fault, UnreadableTable
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import RequiredColumns
from oddsmith.tables.grid.header import Header
from oddsmith.tables.grid.non_data_rows import Skip, cells_equal, non_data_rows
from oddsmith.tables.grid.rows import Grid, extent, filled
from oddsmith.tables.table import Table, check_distinct, name_key, unnamed


def build_table(
    header: Header,
    grid: Grid,
    required: RequiredColumns,
    options: ReadingOptions,
    hint: Mark | None,
    from_sheet: bool = False,
) -> Table:
    try:
        return _build(header, grid, required, options, hint, from_sheet)
    except UnreadableTable as error:
        if header.matches or not required.names:
            raise
        # The row taken for the header may be none, so the missing columns are the first thing to put right.
        raise Table([], 0, names=filled(header.names), headless=header.looks_like_data).missing(
            required.names
        ) from error


def _build(
    header: Header, grid: Grid, required: RequiredColumns, options: ReadingOptions, hint: Mark | None, from_sheet: bool
) -> Table:
    names = header.names + [""] * (len(grid.columns) - len(header.names))
    width = extent(names)
    skipped = non_data_rows(names, grid, options)
    ragged = [(int(grid.lines[row]), count) for row, count in grid.uneven.items() if row not in skipped]
    if ragged:
        raise _ragged(ragged, width)
    columns, lines = _without(grid, skipped)
    named = []
    for position, (name, column) in enumerate(zip(names, columns, strict=False)):
        if not name:
            used = np.flatnonzero(~cells_equal(column, ""))
            if not len(used):
                continue
            # In text, cells past the last name come from stray separators, unless the header has a place for them.
            if not from_sheet and position >= width and (position >= len(header.names) or len(used) < len(lines)):
                raise _ragged([(int(lines[row]), position + 1) for row in used[:MAX_LISTED]], width)
        named.append(Column(name or unnamed(position), column.cells, (), hint, from_sheet))
    all_names = [column.name for column in named]
    check_distinct(all_names, required.only, header.line)
    if required.only is not None:
        needed = set(map(name_key, required.only))
        named = [column for column in named if name_key(column.name) in needed]
    return Table(named, len(lines), hint, all_names, lines, _notices(header, grid, skipped), header.looks_like_data)


def _without(grid: Grid, skipped: dict[int, Skip]) -> tuple[list[Column], Sequence[int] | np.ndarray]:
    if not skipped:
        return grid.columns, grid.lines
    kept = np.delete(np.arange(len(grid.lines)), list(skipped))
    start, stop = (int(kept[0]), int(kept[-1]) + 1) if len(kept) else (0, 0)
    if stop - start == len(kept):  # only the ends go, which needs no copy
        return [Column("", column.cells[start:stop]) for column in grid.columns], grid.lines[start:stop]
    lines = kept + grid.lines.start if isinstance(grid.lines, range) else np.asarray(grid.lines, np.intp)[kept]
    return [column.take(kept) for column in grid.columns], lines


def _notices(header: Header, grid: Grid, skipped: dict[int, Skip]) -> list[Notice]:
    by_reason = {Skip.TITLE: [row.line for row in header.above], Skip.BLANK: list(grid.blank_lines)}
    for row, reason in skipped.items():
        by_reason.setdefault(reason, []).append(int(grid.lines[row]))
    notices = []
    for reason, lines in by_reason.items():
        if lines:
            listed = ", ".join(map(str, sorted(lines)[:MAX_LISTED])) + (", …" if len(lines) > MAX_LISTED else "")
            subject = f"Line {listed} was" if len(lines) == 1 else f"Lines {listed} were"
            notices.append(
                Notice(code="lines_skipped", message=f"{subject} skipped: {reason.value}.", count=len(lines))
            )
    return notices


def _ragged(rows: list[tuple[int, int]], width: int) -> UnreadableTable:
    """The refusal for these lines, each with its count of cells."""

    def problem(line: int, count: int) -> str:
        return f"Line {line} has {_counted(count, 'cell')}, and the table has {_counted(width, 'column')}."

    remedy = (
        "Put double quotes around a cell that holds the separator, such as a number with a comma."
        if rows[0][1] > width
        else "Give every row a cell for each column, empty if need be, and check that the file is whole."
    )
    return UnreadableTable(
        f"{problem(*rows[0])} {remedy}", (Fault(detail=problem(line, count), line=line) for line, count in rows)
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
