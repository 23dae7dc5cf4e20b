"""The caller's own markers for no value, matched by value however a cell spells them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, batches_of, shape_of
from oddsmith.cells.clocks import DAY
from oddsmith.cells.column import FEW, NUMBER_TYPES, Column, floats
from oddsmith.cells.date_shapes import compact_dates, date_shape, dates_of
from oddsmith.cells.number_shapes import number_shape, values_of
from oddsmith.schemas.formats import Rules


class Markers(NamedTuple):
    numbers: list[tuple[float, str | None]]
    """Each with its unit, if it names one."""
    periods: list[tuple[float, float]]
    """From the first second to the one after the last: a date stands for its whole day."""


def markers_of(missing: Sequence[str]) -> Markers:
    return _markers_of(tuple(missing))


@lru_cache(maxsize=32)
def _markers_of(missing: tuple[str, ...]) -> Markers:
    found = Markers([], [])
    for text in missing:
        batch = Batch(shape_of(text), text, 0)
        if (number := number_shape(shape_of(text))) and not (number.padded or number.side):
            value = values_of(batch, number, number.proves or ".")
            found.numbers.append((value, number.unit))
            start, length = compact_dates(value), DAY
        elif shape := date_shape(shape_of(text)):
            dates = dates_of(Column("", []), batch, shape)
            start, length = np.nan if dates.two_way() else dates.seconds(True), 1 if shape.spans[3] else DAY
        else:
            continue
        if start == start:
            found.periods.append((start, start + length))
    return found


def without_markers(column: Column, missing: Sequence[str] | None, rules: Rules = 2) -> Column:
    """The column with null in place of the markers."""
    if not missing:
        return column
    column = column.without(missing)
    blanked = column.derive(_blanked_by_value, tuple(missing)) if rules > 1 and any(markers_of(missing)) else None
    return column if blanked is None else blanked


def _blanked_by_value(column: Column, missing: tuple[str, ...]) -> Column | None:
    markers = markers_of(missing)
    if column.holds(arrow.is_date):
        hits = _in_periods(arrow.clock_seconds(column.cells), markers)
    elif (
        len(column) > FEW
        and (numbers := column.derive(floats)) is not None
        and not _marked(numbers, None, markers).any()
    ):
        return None  # a quick look spares most columns
    else:
        found = batches_of(column)
        hits = np.zeros(found.size, np.bool_)
        for batch in found.batches:
            hits[batch.positions] = _matches(column, batch, markers)
        hits = hits if found.codes is None else hits[found.codes]
    return column.blanked(hits) if hits.any() else None


def _matches(column: Column, batch: Batch, markers: Markers) -> Any:
    """A cell that can be read two ways matches only if both do."""
    if batch.shape is None:
        return type(batch.cells) in NUMBER_TYPES and _marked(float(batch.cells), None, markers)
    if number := number_shape(batch.shape):
        if number.two_way or number.padded or number.side:
            return False
        return _marked(values_of(batch, number, number.proves or "."), number.unit, markers)
    if markers.periods and (shape := date_shape(batch.shape)):
        dates = dates_of(column, batch, shape)
        return _in_periods(dates.seconds(True), markers) & _in_periods(dates.seconds(False), markers)
    return False


def _marked(numbers: Any, unit: str | None, markers: Markers) -> np.ndarray:
    hits = np.isin(numbers, [value for value, own in markers.numbers if own in (None, unit) or unit is None])
    return hits | _in_periods(compact_dates(numbers), markers) if markers.periods else hits


def _in_periods(seconds: Any, markers: Markers) -> np.ndarray:
    """A moment is in a period if more of them have begun than ended."""
    starts, ends = np.sort(np.reshape(markers.periods, (-1, 2)), axis=0).T
    return np.asarray(starts.searchsorted(seconds, "right") > ends.searchsorted(seconds, "right"))
