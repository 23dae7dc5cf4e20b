"""The column of weights."""

from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.cells import read_numbers, settle_numbers
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import Parts
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.kinds import count_column
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table

MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e15


class Weight(NamedTuple):
    name: str
    format: NumberFormat


def settle_weight(tables: Parts[Table], head: Table, name: str | None, options: ReadingOptions) -> Weight | None:
    if name is None:
        return None
    return Weight(
        name, settle_numbers(name, tables.total(partial(count_column, name, options)), options, head.decimal_hint)
    )


def read_weights(checked: CheckedTable, weight: Weight | None) -> Floats | None:
    if weight is None:
        return None
    name, format = weight
    weights = np.asarray(read_numbers(checked.table.column(name), format, checked.options).values, float)
    if len(bad := np.flatnonzero(~((weights == 0) | ((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))))):
        checked.refuse(name, bad, f"is not a weight: a number from 0 to {MAX_WEIGHT:g}")
        checked.raise_errors("Give every row a weight; 0 leaves a row out.")
    return weights
