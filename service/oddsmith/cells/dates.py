"""A column's cells as dates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, Batches, Positions, any_of, batches_of, where
from oddsmith.cells.column import FEW, NESTED_FAULT, NESTED_TYPES, Column, floats
from oddsmith.cells.conventions import ambiguity, convention
from oddsmith.cells.date_shapes import (
    FIRST_SECOND,
    LAST_SECOND,
    Dates,
    DateShape,
    are_zero_dates,
    date_shape,
    dates_of,
    fields_of,
    numbered_dates,
    offsets_of,
    order_proofs,
    stands_for_no_date,
)
from oddsmith.cells.missing import without_markers
from oddsmith.cells.number_shapes import number_shape, values_of
from oddsmith.cells.numbers import means_no_number
from oddsmith.cells.text import fold
from oddsmith.schemas.formats import DateFormat
from oddsmith.schemas.options import ReadingOptions

_ENOUGH_SWAPPED, _ENOUGH_SWAPPED_IN_A_SHEET = 10, 4


class ParsedDates(NamedTuple):
    """The first three fields are those of `ParsedCells`."""

    values: list[float] | np.ndarray
    """Seconds since 1970 on the clock as written. A zero date is the first second of the calendar."""
    words: Sequence[int]
    invalid: Sequence[tuple[int, str]]
    offsets: list[float] | np.ndarray | None = None
    """Each clock's seconds ahead of UTC, or NaN. None if no cell has an offset."""
    swapped: Sequence[int] = ()
    """The rows whose day and month were put back in their places."""


def read_dates(column: Column, format: DateFormat, options: ReadingOptions) -> ParsedDates:
    """The column's dates. Raises AmbiguousFormat."""
    if options.missing:
        column = without_markers(column, options.missing, format.rules)
    if column.holds(arrow.is_date):
        cells: Any = column.cells
        if format.rules == 1 and column.declared == "int96":  # read in nanoseconds, far dates wrapped round
            cells = cells.cast(pa.timestamp("ns"), safe=False)
        seconds = arrow.clock_seconds(cells)
        offsets = arrow.offset_seconds(cells, seconds)
        # A database's infinite date is a placeholder like any other.
        return ParsedDates(seconds.clip(FIRST_SECOND, LAST_SECOND, out=seconds), (), (), offsets)
    if len(column) > FEW and (numbers := column.derive(floats)) is not None:
        seconds = _numbered(numbers, format)
        return ParsedDates(seconds, np.flatnonzero(np.isnan(seconds) & ~np.isnan(numbers)).tolist(), ())
    return _read_batches(column, batches_of(column), format, options)


def _numbered(numbers: Any, format: DateFormat) -> Any:
    seconds = numbered_dates(numbers)
    return where(stands_for_no_date(numbers), FIRST_SECOND, seconds) if format.rules > 1 else seconds


def _read_batches(column: Column, found: Batches, format: DateFormat, options: ReadingOptions) -> ParsedDates:
    values, offsets = found.blank(), None
    words: list[Positions] = []
    invalid: dict[str, list[Positions]] = {}
    undecided: list[tuple[Batch, Dates]] = []
    dated: list[tuple[Batch, DateShape]] = []
    proofs: dict[bool, str] = {}
    for batch in found.batches:
        if batch.shape is None:
            if isinstance(batch.cells, NESTED_TYPES):
                invalid.setdefault(NESTED_FAULT, []).append(batch.positions)
                continue
            if batch.cells is None or batch.cells != batch.cells:
                continue
            seconds = numbered_dates(batch.cells) if type(batch.cells) is bool else _numbered(batch.cells, format)
        elif shape := date_shape(batch.shape, format.rules):
            dates = dates_of(column, batch, shape, format)
            seconds = dates.seconds(True)
            dated.append((batch, shape))
            if shape.offset is not None:
                offsets = found.blank() if offsets is None else offsets
                offsets[batch.positions] = offsets_of(batch, shape)
            if shape.two_way:
                proofs |= order_proofs(batch, dates)
                if any_of(dates.two_way()):
                    undecided.append((batch, dates))
        elif (number := number_shape(batch.shape, 1)) and not (number.unit or number.two_way):
            seconds = _numbered(values_of(batch, number, number.proves or "."), format)
        else:
            if not means_no_number(fold(batch.shape)):
                words.append(batch.positions)
            continue
        values[batch.positions] = seconds
        if any_of(impossible := seconds != seconds):
            if format.rules > 1 and dated and dated[-1][0] is batch:
                values[batch.positions] = seconds = where(are_zero_dates(*dated[-1]), FIRST_SECOND, seconds)
                impossible = seconds != seconds
            words += [batch.only(impossible)] if any_of(impossible) else []

    swapped: list[int] = []
    if undecided:
        day_first = convention(options.day_first, format.day_first, proofs)
        if day_first is None:
            row = found.rows(batch.only(dates.two_way()) for batch, dates in undecided)[0]
            raise ambiguity("day_first", column.name, str(column.value(row)), row, format.day_first, proofs)
        for batch, dates in undecided:
            values[batch.positions] = where(dates.two_way(), dates.seconds(day_first), values[batch.positions])
    elif len(proofs) == 1 and format.rules > 1 and (converted := _half_converted(column, dated)):
        for batch, shape in converted:
            year, month, day, *clock = shape.spans
            values[batch.positions] = dates_of(column, batch, shape._replace(spans=(year, day, month, *clock)))[0]
        swapped = found.rows(batch.positions for batch, _ in converted)
    by_row = offsets if offsets is None or found.codes is None else offsets[found.codes]
    return ParsedDates(*found.reading(values, words, invalid), by_row, swapped)


def _half_converted(column: Column, dated: list[tuple[Batch, DateShape]]) -> list[tuple[Batch, DateShape]]:
    """The dates that a spreadsheet made of text with day and month swapped, having left as text those it could not.

    Then every real date is on a day up to 12, every text has a day past 12, and the former's days are the latter's
    months. The firsts of the months, beside other dates as text, are not like that.
    """
    converted = [(batch, shape) for batch, shape in dated if not (shape.two_way or shape.month)]
    if not converted:
        return []
    fields = [fields_of(*each) for each in converted]
    months, days = (np.hstack([each[field] for each in fields]) for field in (1, 2))
    texts = np.hstack([np.minimum(*fields_of(batch, shape)[1:3]) for batch, shape in dated if shape.two_way])
    enough = _ENOUGH_SWAPPED_IN_A_SHEET if column.from_sheet else _ENOUGH_SWAPPED
    if not 1 <= days.min() <= days.max() <= 12 or len(set(zip(months, days, strict=True))) < enough:
        return []
    fit_as_written, fit_swapped = (len(set(each) ^ set(texts)) for each in (months, days))
    return converted if fit_swapped <= fit_as_written + 2 and 4 * len(texts) >= len(days) else []
