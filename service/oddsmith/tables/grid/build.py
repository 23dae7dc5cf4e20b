"""From a header and the rows under it to a table, in delimited text and worksheets alike."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from oddsmith.cells import Column, Mark
from oddsmith.cells.text import misreadings
from oddsmith.errors import MAX_LISTED, Fault, UnreadableTable
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import PredictOptions, ReadingOptions
from oddsmith.tables.body import RequiredColumns
from oddsmith.tables.grid.header import Header
from oddsmith.tables.grid.non_data_rows import Skip, cells_equal, doubtful_rows, non_data_rows
from oddsmith.tables.grid.rows import Grid, extent, filled
from oddsmith.tables.names import name_key
from oddsmith.tables.table import NO_HEADER, ONE_COLUMN, DoubtfulRows, Table, check_distinct, unnamed

_SEPARATOR = re.compile(r"\w\W+\w")


def build_table(
    header: Header,
    grid: Grid,
    required: RequiredColumns,
    options: ReadingOptions,
    hint: Mark | None,
    from_sheet: bool = False,
) -> Table:
    advice = NO_HEADER if header.looks_like_data else ONE_COLUMN if _may_be_several(header, from_sheet) else None
    if header.is_data and not required.names:
        problem = f"Line {header.line} looks like a row of data. {NO_HEADER['detail']}"
        raise UnreadableTable(f"{problem} If it is the header, name one of its columns in target.", [NO_HEADER])
    predicting = isinstance(options, PredictOptions)
    names = _as_required(header.names, required) + [""] * (len(grid.columns) - len(header.names))
    build = partial(
        _build, header._replace(names=names[: len(header.names)]), grid, required, hint, from_sheet, advice, predicting
    )
    try:
        skipped = non_data_rows(names, grid, options)
        table = build(skipped)
    except UnreadableTable as error:
        if header.matches or not (required.names or advice):
            raise
        # The row taken for the header may be none, so that is the first thing to put right.
        if advice and not required.names:
            raise UnreadableTable(f"{advice['detail']} {error.detail}", [advice, *error.errors]) from error
        raise Table([], 0, names=filled(header.names), advice=advice).missing(required.names) from error
    if skipped and predicting and (doubtful := doubtful_rows(grid, skipped, options)):
        rows = list(doubtful)
        own = zip(names, grid.columns, strict=False)
        columns = [
            Column(name or unnamed(at), each.take(np.array(rows)).cells, (), hint, from_sheet)
            for at, (name, each) in enumerate(own)
        ]

        def restore(chosen: list[int]) -> Table:
            restored = {rows[at] for at in chosen}
            whole = build({row: reason for row, reason in skipped.items() if row not in restored})
            whole.notices += [notice for notice in table.notices if notice.code != "lines_skipped"]
            return whole

        labels = {at: columns[label].name for at, label in enumerate(doubtful.values()) if label is not None}
        table.doubtful = DoubtfulRows(Table(columns, len(rows), hint), labels, restore)
    return table


def _may_be_several(header: Header, from_sheet: bool) -> bool:
    """Whether the one column's name could be several names, between separators that were not looked for."""
    return not (from_sheet or header.matches) and len(header.names) == 1 and bool(_SEPARATOR.search(header.names[0]))


def _as_required(names: list[str], required: RequiredColumns) -> list[str]:
    """A model of format 1 knows a column by its name as Windows-1252 shows it, whatever its file's code page was."""
    lacking = {name for name in required.names if not name.isascii()}.difference(names)
    return [next(iter(lacking.intersection(misreadings(name))), name) for name in names] if lacking else names


def _build(
    header: Header,
    grid: Grid,
    required: RequiredColumns,
    hint: Mark | None,
    from_sheet: bool,
    advice: Fault | None,
    find_gaps: bool,
    skipped: dict[int, Skip],
) -> Table:
    names = header.names + [""] * (len(grid.columns) - len(header.names))
    width = extent(names)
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
    table = Table(named, len(lines), hint, all_names, lines, _notices(header, grid, skipped), advice)
    if find_gaps and (skipped or len(grid.blank_lines)):
        after = np.unique(np.searchsorted(lines, [*grid.blank_lines, *(grid.lines[row] for row in skipped)]))
        table.after_skips = after[(after > 0) & (after < len(lines))].tolist()
    return table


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
