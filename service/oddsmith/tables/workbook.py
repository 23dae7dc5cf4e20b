"""Excel workbooks."""

import datetime as dt
import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from oddsmith.cells import Column
from oddsmith.cells.text import excerpt
from oddsmith.errors import Fault, InvalidOption, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import Body, Wanted
from oddsmith.tables.header import HEAD_ROWS, Header, Row, extent, filled, find_header
from oddsmith.tables.layout import Grid, build_table
from oddsmith.tables.table import Table, listing, name_key
from oddsmith.tables.workbook_size import check_workbook

_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)
_LARGEST_EXACT = 2.0**53


def read_workbook(body: Body, options: ReadingOptions, wanted: Wanted, limits: Limits) -> Table:
    file: BinaryIO = body.content.open("rb") if isinstance(body.content, Path) else io.BytesIO(body.content)
    try:
        with file:
            check_workbook(file, limits)
            file.seek(0)
            with CalamineWorkbook.from_filelike(file) as workbook:
                sheet, header = _choose_sheet(workbook, options, wanted)
                grid = _grid(sheet, header)
    except BaseException as error:
        # A panic in calamine's Rust arrives as a BaseException that has no importable class.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise UnreadableTable(
            f"The file is not a whole xlsx workbook ({str(error)[:200]}). Save it again, as xlsx or CSV."
        ) from None
    return build_table(header, grid, wanted, options, None, strict=False)


def _choose_sheet(workbook: CalamineWorkbook, options: ReadingOptions, wanted: Wanted) -> tuple[CalamineSheet, Header]:
    """The sheet that is named, else the one that has the most wanted columns."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        names = [sheet.name for sheet in sheets]
        sheets = [sheet for sheet in sheets if name_key(sheet.name) == name_key(options.sheet)]
        if not sheets:
            raise _which_sheet(f"The workbook has no sheet {excerpt(options.sheet)}.", names)
    best: tuple[tuple[int, bool, bool], CalamineSheet, Header] | None = None
    tied, refusal = [], None
    for entry in sheets:
        sheet = workbook.get_sheet_by_name(entry.name)
        head = list(islice((row for row in _rows(sheet) if filled(row.cells)), HEAD_ROWS))
        if not head:
            continue
        try:
            header = find_header(
                [Row(row.line, _values(row.cells)) for row in head], wanted.names, options.column_names
            )
        except InvalidOption as error:
            refusal = error
            continue
        # A sheet that describes the columns names them too, one to a row.
        is_table = not header.above or len(filled(header.names)) > max(len(filled(row.cells)) for row in header.above)
        rank = (header.matches, is_table, entry.visible == SheetVisibleEnum.Visible)
        if best is None or rank > best[0]:
            best, tied = (rank, sheet, header), [entry.name]
        elif rank == best[0]:
            tied.append(entry.name)
    if best is None:
        raise refusal or UnreadableTable("The sheet is empty. Send a header row and the rows under it.")
    if len(tied) > 1:
        which = "More than one sheet" if best[2].matches else "No sheet"
        raise _which_sheet(f"{which} has a column {listing(wanted.names)}.", tied)
    return best[1:]


def _which_sheet(problem: str, names: list[str]) -> InvalidOption:
    return InvalidOption(f"{problem} Set sheet to one of {listing(names)}.", [Fault(detail=problem, option="sheet")])


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is not None:
        yield from map(Row._make, enumerate(sheet.iter_rows(empty_as_none=True), 1))


def _grid(sheet: CalamineSheet, header: Header) -> Grid:
    after = header.line or (header.above[-1].line if header.above else 0)
    rows: list[Row] = []
    blank_lines: list[int] = []
    last = after
    for row in islice(_rows(sheet), after, None):
        if row.cells.count(None) < len(row.cells):
            if len(row.cells) == 1:  # with one column, a blank row is a missing value
                rows.extend(Row(line, [None]) for line in range(last + 1, row.line) if rows or header.line)
            else:
                blank_lines.extend(range(last + 1, row.line))
            rows.append(row)
            last = row.line
    cells = zip(*(row.cells for row in rows), strict=True) if rows else [()] * extent(header.names)
    return Grid([Column("", _values(column)) for column in cells], [row.line for row in rows], {}, blank_lines)


def _values(cells: Any) -> list[Any]:
    """The cells as JSON would hold them. A workbook stores every number as a double, and dates become ISO text."""
    return [
        (int(cell) if cell.is_integer() and abs(cell) < _LARGEST_EXACT else cell)
        if type(cell) is float
        else cell
        if cell is None or type(cell) in (str, int, bool)
        else _timed(cell)
        for cell in cells
    ]


def _timed(cell: dt.date | dt.time | dt.timedelta) -> str | float:
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else str(cell)
