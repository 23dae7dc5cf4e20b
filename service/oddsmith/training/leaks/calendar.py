"""Columns that were worked out from the measured date, such as the weekday of a delivery.

Alone they say little. Beside the deadline's own weekday they give the outcome away.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from oddsmith.cells import read_levels
from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.parts import Parts
from oddsmith.core.weights import WeightSums
from oddsmith.features.distinct_sketch import hashes_of
from oddsmith.features.kinds import LabelledPart
from oddsmith.messages import excerpt
from oddsmith.schemas.encodings import CategoryEncoding
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.training.columns import ColumnSelection
from oddsmith.training.timeline import sample_columns

MAX_VALUES = 400
MIN_ERRORS, LEFT = 10, 0.02
"""A part of the date must put right so many rows that other dates leave wrong, and leave only this share of those."""


def worked_out_from(
    measured: str,
    values: dict[str, Floats],
    selection: ColumnSelection,
    parts: Parts[LabelledPart],
    options: ReadingOptions,
    sums: WeightSums,
) -> tuple[set[str], set[str]]:
    """The columns that follow from its calendar, and those that follow from the days up to it.

    `values` has the sampled dates and numbers.
    """
    dates = {measured, *(each.name for each in selection.dates)}
    names = [each.name for each in selection.features if isinstance(each.encoding, CategoryEncoding)]
    levels = sample_columns(parts, [partial(_levels, name, options) for name in names], sums.rows)
    columns = {name: own for name, own in values.items() if name not in dates} | dict(zip(names, levels, strict=False))
    known = ~np.isnan(values[measured])
    calendars = {name: [_numbered(part) for part in _calendar(values[name][known])] for name in dates}
    own, days = calendars.pop(measured), {name: values[name][known] // DAY for name in dates}
    others = [part for each in calendars.values() for part in each]
    spans = [_numbered(days[measured] - days[name]) for name in calendars]
    spans += [_numbered((values[measured] - values[name])[known] // DAY) for name in calendars]
    others += [_numbered(days[one] - days[other]) for one, other in combinations(calendars, 2)]
    coded = {name: _numbered(column[known]) for name, column in columns.items()}
    coded = {name: codes for name, codes in coded.items() if len(codes) and codes.max() < MAX_VALUES}
    sure, doubtful = ({name for name in coded if _follows(coded[name], each, others)} for each in (own, spans))
    return sure, doubtful


def span_notice(name: str, measured: str) -> Notice:
    """It is no proof: the way of shipping, air or sea, can follow from the days in transit too."""
    message = (
        f"{excerpt(name)} follows from the days up to {excerpt(measured)}. If it was worked out from them, it is not "
        "known in time, and the model will fail in use: name it in exclude. Otherwise name it in allow."
    )
    return Notice(code="known_in_time", message=message, column=name)


def _follows(codes: Ints, own: list[Ints], others: list[Ints]) -> bool:
    """Whether one of the `own` parts tells the codes, and none of the others does."""
    best, rival = min((_errors(codes, part) for part in own), default=len(codes)), _errors(codes, np.zeros_like(codes))
    if best <= LEFT * rival:
        rival = min(_errors(codes, part) for part in [np.zeros_like(codes), *others])
    return rival >= MIN_ERRORS and best <= LEFT * rival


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


def _numbered(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _errors(codes: Ints, part: Ints) -> int:
    """The rows that differ from the commonest code of their part. A row alone in its part proves nothing."""
    width = int(codes.max(initial=0)) + 1
    cells, counts = np.unique(part * width + codes, return_counts=True)
    starts = np.flatnonzero(np.diff(cells // width, prepend=-1))
    most = np.maximum.reduceat(counts, starts)
    return len(codes) - int(most[most > 1].sum())
