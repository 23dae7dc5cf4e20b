"""Workbooks: xlsx, xls and ods."""

import datetime as dt
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from oddsmith.cells import Column
from oddsmith.cells.durations import stored_duration
from oddsmith.errors import Fault, InvalidOption, TooLarge, UnreadableTable
from oddsmith.messages import excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import Body, RequiredColumns
from oddsmith.tables.budget import check_columns, check_memory
from oddsmith.tables.formats.ods import Merge, merged_cells
from oddsmith.tables.grid.build import build_table
from oddsmith.tables.grid.header import HEAD_ROWS, Header, find_header
from oddsmith.tables.grid.rows import Grid, Row, extent, filled, is_quantity
from oddsmith.tables.names import name_key
from oddsmith.tables.table import Table, listing

_DAMAGE = (CalamineError, BadZipFile, ExpatError, EOFError, OSError, ValueError, OverflowError, RuntimeError)
_BYTES_PER_PLACE = 40
"""A sheet is loaded as the whole rectangle around its cells."""
_MAX_GAP = 2_000_000
"""The most empty places between two rows."""
_FAR_CELL = "The workbook has a cell far from the others. Delete what lies outside the table, or send CSV."
_LARGEST_EXACT = 2.0**53


class _Sheet(NamedTuple):
    cells: CalamineSheet
    merges: list[Merge]


def read_workbook(body: Body, options: ReadingOptions, required: RequiredColumns, limits: Limits) -> Table:
    try:
        with body.open() as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet, header = _choose_sheet(workbook, merged_cells(body), options, required, limits)
            grid = _grid(sheet, header)
            chosen = sheet.cells.name if options.sheet is None and len(workbook.sheet_names) > 1 else None
    except BaseException as error:
        # A panic in calamine's Rust arrives as a BaseException that has no importable class.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        if "Cell limit exceeded" in str(error):
            raise TooLarge(_FAR_CELL) from None
        raise UnreadableTable(
            f"The file is not a whole workbook ({str(error)[:200]}). Save it again as xlsx or CSV, without a password."
        ) from None
    table = build_table(header, grid, required, options, None, from_sheet=True)
    if chosen is not None:
        message = f"The sheet {excerpt(chosen)} was read. To read another, name it in sheet."
        table.notices.insert(0, Notice(code="sheet_chosen", message=message))
    return table


def _choose_sheet(
    workbook: CalamineWorkbook,
    ods_merges: dict[str, list[Merge]] | None,
    options: ReadingOptions,
    required: RequiredColumns,
    limits: Limits,
) -> tuple[_Sheet, Header]:
    """The sheet that is named, else the one that has the most wanted columns."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        names = [sheet.name for sheet in sheets]
        sheets = [sheet for sheet in sheets if name_key(sheet.name) == name_key(options.sheet)]
        if not sheets:
            raise _which_sheet(f"The workbook has no sheet {excerpt(options.sheet)}.", names)
    best: tuple[tuple[int, bool, bool], _Sheet, Header] | None = None
    tied, refusal = [], None
    for entry in sheets:
        cells = workbook.get_sheet_by_name(entry.name, load_merged_cells=ods_merges is None)
        check_columns(cells.width, limits)
        check_memory(_BYTES_PER_PLACE * cells.height * cells.width, limits, _FAR_CELL)
        sheet = _Sheet(cells, (cells.merged_cell_ranges if ods_merges is None else ods_merges.get(entry.name)) or [])
        head = list(islice((row for row in _rows(sheet) if filled(row.cells)), HEAD_ROWS))
        if not head:
            continue
        try:
            header = find_header(
                [Row(row.line, _values(row.cells)) for row in head], required.names, options.column_names
            )
        except InvalidOption as error:
            refusal = error
            continue
        # A sheet that describes the columns names them too, in one of many like rows of words.
        among_like_rows = any(len(filled(row.cells)) >= len(filled(header.names)) for row in header.above)
        is_table = not among_like_rows or any(map(is_quantity, _values(head[-1].cells)[1:]))
        rank = (header.matches, is_table, entry.visible == SheetVisibleEnum.Visible)
        if best is None or rank > best[0]:
            best, tied = (rank, sheet, header), [entry.name]
        elif rank == best[0]:
            tied.append(entry.name)
    if best is None:
        raise refusal or UnreadableTable("The sheet is empty. Send a header row and the rows under it.")
    if len(tied) > 1:
        which = "More than one sheet" if best[2].matches else "No sheet"
        problem = f"{which} has a column {listing(required.names)}." if required.names else "There are several sheets."
        raise _which_sheet(problem, tied)
    return best[1:]


def _which_sheet(problem: str, names: list[str]) -> InvalidOption:
    choices = (Fault(detail="A sheet of the workbook.", option="sheet", value=name) for name in names)
    return InvalidOption(f"{problem} Set sheet to one of {listing(names)}.", choices)


def _rows(whole: _Sheet) -> Iterator[Row]:
    """The sheet's rows from the first. A cell that is merged downwards gives its value to each row that it spans."""
    sheet = whole.cells
    if sheet.start is None:
        return
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in whole.merges:
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            merges.setdefault(top, []).append((left - sheet.start[1], bottom))
    spanning: dict[int, tuple[Any, int]] = {}
    for index, cells in enumerate(sheet.iter_rows(empty_as_none=True)):
        if spanning or index in merges:
            spanning = {at: span for at, span in spanning.items() if span[1] >= index}
            if any(cell is not None for cell in cells):
                for at, (value, _) in spanning.items():
                    cells[at] = value
            spanning |= {at: (cells[at], bottom) for at, bottom in merges.get(index, ())}
        yield Row(index + 1, cells)


def _grid(sheet: _Sheet, header: Header) -> Grid:
    after = header.line or (header.above[-1].line if header.above else 0)
    rows: list[Row] = []
    blank_lines: list[int] = []
    last = after
    for row in islice(_rows(sheet), after, None):
        if row.cells.count(None) < len(row.cells):
            if (row.line - last) * len(row.cells) > _MAX_GAP:
                raise TooLarge(_FAR_CELL)
            if len(row.cells) == 1:  # with one column, a blank row is a missing value
                rows.extend(Row(line, [None]) for line in range(last + 1, row.line) if rows or header.line)
            else:
                blank_lines.extend(range(last + 1, row.line))
            rows.append(row)
            last = row.line
    cells = zip(*(row.cells for row in rows), strict=True) if rows else [()] * extent(header.names)
    return Grid([Column("", _values(column)) for column in cells], [row.line for row in rows], {}, blank_lines)


def _values(cells: Sequence[Any]) -> list[Any]:
    """The cells as JSON would hold them."""
    return list(cells) if set(map(type, cells)) <= {str, bool, type(None)} else list(map(_value, cells))


def _value(cell: Any) -> Any:
    if type(cell) is float:  # as a workbook stores every number
        if cell.is_integer() and abs(cell) < _LARGEST_EXACT:
            return int(cell)
        return cell if math.isfinite(cell) else str(cell)
    if isinstance(cell, dt.timedelta):
        return stored_duration(cell.total_seconds())
    return str(cell) if isinstance(cell, dt.date | dt.time) else cell
