"""The orders in which damage to a table comes in one piece: that of its rows, and that of each of its times."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import LocalParts
from oddsmith.deployment.evidence import Cells
from oddsmith.errors import InvalidInput
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.dates import DateLearner
from oddsmith.features.detection import Candidate, holds_dates
from oddsmith.features.kinds import LabelledPart, count_column
from oddsmith.features.numeric import NumericLearner
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import TrainOptions


class Order(NamedTuple):
    name: str
    """It follows "the order"."""
    rows: Ints
    """Of the sample. Those without a time are left out."""
    seconds: Floats | None = None
    """For an order of dates, each of those rows' time."""

    @classmethod
    def by(cls, column: str, values: Floats, dated: bool = True) -> Self:
        rows = values.argsort(kind="stable")[: np.count_nonzero(~np.isnan(values))]
        return cls(f"by {excerpt(column)}", rows, values[rows] if dated else None)

    def span(self, start: int, end: int) -> str:
        shares = f"{start / len(self.rows):.0%} to {end / len(self.rows):.0%}"
        span = f"from {shares} of the way through the order {self.name}"
        if self.seconds is None:
            return span
        first, last = self.seconds[[start, end - 1]].astype("datetime64[s]").astype("datetime64[D]")
        return f"{span} ({first} to {last})"

    def place(self, start: int, end: int) -> str:
        which = "its last" if end == len(self.rows) else "the" if start else "its first"
        return f"in {which} rows {self.span(start, end)}"


def orders_of(
    serving: Model, new: Model, columns: dict[str, Cells], sample: list[LabelledPart], used: Flags
) -> list[Order]:
    """`columns` are the serving model's features, in the sample's `used` rows."""
    orders = [Order("of the file", np.arange(np.count_nonzero(used)))]
    orders += [Order.by(each.name, columns[each.name].values) for each in serving.features if each.kind == "date"]
    if (name := new.options.order_by) and (clock := _clock(name, new.options, sample)):
        values = np.concatenate([clock.values(CheckedTable(each.table, new.options))[0] for each in sample])
        orders.append(Order.by(name, values[used], isinstance(clock, DateLearner)))
    return list({each.name: each for each in orders}.values())


def _clock(name: str, options: TrainOptions, sample: list[LabelledPart]) -> DateLearner | NumericLearner | None:
    """The model keeps no reading of a column that only ordered its rows."""
    parts = LocalParts(sample)
    counts = parts.total(partial(count_column, name, options))
    column = Candidate(name, counts, parts, options, sample[0].table.decimal_hint)
    with suppress(InvalidInput):  # The sample may lack the cells that settled how the whole column is written.
        return column.date() if holds_dates(counts) else column.numeric() if counts.numbers > counts.words else None
    return None
