"""What each `by` makes of a column: its values, or bands of its numbers."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil, floor, isfinite

import numpy as np

from oddsmith.cells import Levels, read_levels, settle_numbers
from oddsmith.core.parts import Parts
from oddsmith.errors import InvalidOption
from oddsmith.features import names
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.distribution import Distribution, round_width
from oddsmith.features.kinds import count_column
from oddsmith.features.numeric import NumericLearner
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table, name_key

MAX_VALUES, MAX_BANDS, MAX_CUTS = 31, 8, 100
"""A number with more values than the first is banded unasked."""


@dataclass(frozen=True)
class Grouping:
    name: str
    options: ReadingOptions
    numbers: NumericLearner | None = None
    cuts: tuple[float, ...] = ()

    def read(self, table: Table) -> Levels:
        if self.numbers is None:
            return read_levels(table.column(self.name), self.options, whole=False)
        values, _ = self.numbers.values(CheckedTable(table, self.options))
        shown = [f"{cut:.15g}" for cut in self.cuts]
        labels = [
            f"under {shown[0]}",
            *(f"{low} to under {high}" for low, high in pairwise(shown)),
            f"{shown[-1]} or more",
        ]
        codes = np.where(np.isnan(values), -1, np.searchsorted(self.cuts, values, "right"))
        return Levels(labels, labels, codes, [{label: 1} for label in labels])


def grouping_of(text: str, model: Model, tables: Parts[Table], head: Table, options: ReadingOptions) -> Grouping:
    """For `age`, `age:25,65` or `age:each`."""
    column, _, how = (text, "", "") if head.find(text) or ":" not in text else text.rpartition(":")
    name = head.column(column).name
    kind = next((each.kind for each in model.features if name_key(each.name) == name_key(name)), None)
    coded = names.names_a_key(name) or names.names_a_code(name) or names.names_a_postal_code(name)
    if how == "each" or (not how and kind != "numeric" and (kind or coded)):
        return Grouping(name, options)
    counts = tables.total(partial(count_column, name, options))
    if counts.numbers <= counts.words + counts.dates or (counts.padded and not how):
        if how:
            raise InvalidOption.about(f"{excerpt(name)} holds no numbers to cut.", option="by", column=name)
        return Grouping(name, options)
    numbers = NumericLearner(name, settle_numbers(name, counts, options, head.decimal_hint), options)
    cuts = _given_cuts(text, how) if how else _round_cuts(tables.total(partial(_distribution, numbers)))
    return Grouping(name, options, numbers if cuts else None, cuts)


def _given_cuts(text: str, how: str) -> tuple[float, ...]:
    try:
        cuts = sorted(set(map(float, how.split(","))))
    except ValueError:
        cuts = []
    if not 0 < len(cuts) <= MAX_CUTS or not all(map(isfinite, cuts)):
        problem = f"by is {excerpt(text)}. After a colon come up to {MAX_CUTS} numbers to cut at, or the word each."
        raise InvalidOption.about(problem, "Write it as age:25,65.", option="by")
    return tuple(cuts)


def _distribution(numbers: NumericLearner, table: Table) -> Distribution:
    return Distribution.of(np.array(numbers.values(CheckedTable(table, numbers.options))[0]), None)


def _round_cuts(found: Distribution) -> tuple[float, ...]:
    """Of one round width, across the bulk of the rows."""
    distinct = np.unique(found.values)
    if len(distinct) <= MAX_VALUES:
        return ()
    low, high = found.quantiles(np.array([0.02, 0.98])).tolist()
    low, high = (low, high) if low < high else (float(distinct[0]), float(distinct[-1]))
    width = round_width(high - low, MAX_BANDS)
    return tuple(float(f"{step * width:.15g}") for step in range(floor(low / width) + 1, ceil(high / width)))
