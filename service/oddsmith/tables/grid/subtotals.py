"""Subtotals among the rows of a report. Only their arithmetic tells them from a customer called Total Wine."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from oddsmith.cells import Column, read_numbers
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.grid.rows import Grid, is_number

_WORDS = r"tota+l|ergebnis|s(?:umme|um\b|omme\b|[ou]ma\b)"
_HAS_LABEL, _LABEL = re.compile(_WORDS).search, f"(?i){_WORDS}"
_LABEL_COLUMNS = 4
_END_ROWS = 500
"""A report has a subtotal this near one of its ends. Other tables are not searched further."""
_MAX_COMPARED = 20


def readings(column: Column, cell: Any, options: ReadingOptions) -> Iterator[np.ndarray]:
    """The column's numbers, with each decimal mark that this cell of it allows."""
    for mark in options.decimal or ("." if "," not in str(cell) else ".,"):
        yield np.asarray(
            read_numbers(column, NumberFormat(), options.model_copy(update={"decimal": mark})).values, float
        )


def subtotal_rows(grid: Grid, skipped: list[int], options: ReadingOptions) -> list[int]:
    """The labelled rows that add up the rows since the last such row, if nearly all labelled rows do."""
    labelled = sorted(_labelled(grid).difference(skipped)) if len(grid.lines) > 3 else []
    if len(labelled) < 2:  # a lone total is a footer, or is data
        return []
    rows = np.array(labelled)
    starts = np.concatenate([[0], rows[:-1]])
    numbers, sums, several = (np.zeros(len(rows), np.intp) for _ in range(3))
    first = grid.rows(rows[0], rows[0] + 1)[rows[0]]
    compared = [(cell, column) for cell, column in zip(first, grid.columns, strict=True) if is_number(cell)]
    for cell, column in compared[:_MAX_COMPARED]:
        adds_up = np.zeros(len(rows), np.bool_)
        for values in readings(column, cell, options):
            parts = np.nan_to_num(values)
            parts[[*skipped, *rows]] = 0
            with np.errstate(over="ignore", invalid="ignore"):
                running, terms = np.cumsum(parts), np.cumsum(parts != 0)
                since, in_all = running[rows] - np.r_[0, running[starts[1:]]], running[rows]
                fits = np.isclose([since, in_all], values[rows], rtol=1e-9, atol=0.005).any(axis=0) & (
                    values[rows] != 0
                )
            adds_up |= fits
            several += fits & (terms[rows] - np.r_[0, terms[starts[1:]]] > 1)
        numbers += ~np.isnan(values[rows]) & (values[rows] != 0)
        sums += adds_up
    proved = sums > 0 if len(rows) > 2 else (sums > 0) & (sums == numbers)
    found: list[int] = rows[proved].tolist() if proved.mean() >= 0.8 and several.any() else []
    return found


def _labelled(grid: Grid) -> set[int]:
    rows: set[int] = set()
    for column in grid.columns[:_LABEL_COLUMNS]:
        cells = column.cells
        if isinstance(cells, list):
            if not _HAS_LABEL(" ".join([cell for cell in cells if type(cell) is str]).lower()):
                continue
            rows.update(row for row, cell in enumerate(cells) if type(cell) is str and _HAS_LABEL(cell.lower()))
        elif any(
            pc.any(pc.match_substring_regex(end, _LABEL)).as_py() for end in (cells[:_END_ROWS], cells[-_END_ROWS:])
        ):
            rows.update(np.flatnonzero(pc.match_substring_regex(cells, _LABEL).fill_null(False).to_numpy()).tolist())
    return rows
