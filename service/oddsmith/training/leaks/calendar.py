"""Columns that were worked out from the measured date, such as the weekday of a delivery.

Alone they say little. Beside the deadline's own weekday they give the outcome away.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oddsmith.cells import read_levels
from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import Parts
from oddsmith.core.weights import WeightSums
from oddsmith.features.distinct_sketch import hashes_of
from oddsmith.features.kinds import LabelledPart
from oddsmith.schemas.encodings import CategoryEncoding
from oddsmith.schemas.options import ReadingOptions
from oddsmith.training.columns import ColumnSelection
from oddsmith.training.timeline import sample_columns

MAX_VALUES = 400
MIN_ERRORS, LEFT = 10, 0.02
"""A part of the date must put right so many rows that other dates leave wrong, and leave only this share of those."""


def from_its_calendar(
    measured: str,
    values: dict[str, Floats],
    selection: ColumnSelection,
    parts: Parts[LabelledPart],
    options: ReadingOptions,
    sums: WeightSums,
) -> set[str]:
    """`values` has the sampled dates and numbers."""
    dates = {measured, *(each.name for each in selection.dates)}
    names = [each.name for each in selection.features if isinstance(each.encoding, CategoryEncoding)]
    levels = sample_columns(parts, [partial(_levels, name, options) for name in names], sums.rows)
    columns = {name: own for name, own in values.items() if name not in dates} | dict(zip(names, levels, strict=False))
    known = ~np.isnan(values[measured])
    calendars = {name: [_numbered(part) for part in _calendar(values[name][known])] for name in dates}
    own = calendars.pop(measured)

    def follows(column: Floats) -> bool:
        if (codes := _numbered(column[known])).max(initial=MAX_VALUES) > MAX_VALUES:
            return False
        rivals = [_errors(codes, np.zeros_like(codes))]
        best = min(_errors(codes, part) for part in own)
        if best <= LEFT * rivals[0]:
            rivals += [_errors(codes, part) for each in calendars.values() for part in each]
        return min(rivals) >= MIN_ERRORS and best <= LEFT * min(rivals)

    return {name for name, column in columns.items() if follows(column)}


def _levels(name: str, options: ReadingOptions, part: LabelledPart) -> Floats:
    levels = read_levels(part.table.column(name), options)
    keys: Floats = np.append(hashes_of(np.array(levels.keys, object)) >> 12, np.nan)[levels.codes]
    return keys


def _calendar(seconds: Floats) -> Iterator[Floats]:
    """The hour, the weekday, the week from Monday and from Sunday, the month and its day."""
    days = np.nan_to_num(seconds // DAY)
    months = days.astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    yield from (seconds % DAY // 3600, days % 7, (days + 3) // 7, (days + 4) // 7, months.astype(float))
    yield days - months.astype("datetime64[D]").astype(float)


def _numbered(values: Floats) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _errors(codes: np.ndarray, part: np.ndarray) -> int:
    """The rows that differ from the commonest code of their part. A row alone in its part proves nothing."""
    width = int(codes.max(initial=0)) + 1
    cells, counts = np.unique(part * width + codes, return_counts=True)
    starts = np.flatnonzero(np.diff(cells // width, prepend=-1))
    most = np.maximum.reduceat(counts, starts)
    return len(codes) - int(most[most > 1].sum())
