"""Gives each row of a table its outcome and its weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.parts import Parts
from oddsmith.features.checked_table import CheckedTable, RowTally
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.target.comparison import Comparison
from oddsmith.features.target.labels import NEGATIVE, POSITIVE, SET_ASIDE, UNKNOWN, Sides
from oddsmith.features.target.weights import Weight, read_weights
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.base import Label
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table

LeftOut = tuple[RowTally, RowTally]
"""The rows whose outcome is unknown, and those that are set aside."""


@dataclass(frozen=True)
class Target:
    name: str
    positive: Label
    negative: Label
    weight: Weight | None
    options: ReadingOptions
    derivation: Sides | Comparison | None = None
    """None where the column of this name holds the two labels."""
    rates: tuple[float, float] | None = None
    """For a table that was sampled by outcome: its share of positives, and the true one that it is weighed to."""
    notices: Sequence[Notice] = ()

    @property
    def source(self) -> Sides | Comparison:
        return self.derivation or Sides(self.name, [self.positive], [self.negative])

    def label(self, table: Table) -> LabelledPart:
        """Rows without an outcome or without weight are in neither class."""
        checked = CheckedTable(table, self.options)
        outcome, weights = self.source.outcomes(checked), read_weights(checked, self.weight)
        if weights is not None:
            outcome[weights == 0] = UNKNOWN
        if len(set_aside := np.flatnonzero(outcome == SET_ASIDE)):
            self.source.refuse_strays(checked, set_aside)
        positive = outcome == POSITIVE
        classes = np.flatnonzero(positive), np.flatnonzero(outcome == NEGATIVE)
        part = LabelledPart(table, positive, weights, classes, set_aside)
        return part.weighed(self.factors) if self.rates else part

    @property
    def factors(self) -> Floats:
        """What weighs the positives and the negatives to the base rate."""
        assert self.rates
        sampled, true = self.rates
        return np.array([true / sampled, (1 - true) / (1 - sampled)])

    def class_sizes(self, tables: Parts[Table]) -> Floats:
        """The weight of the positives, and of the negatives."""
        return tables.total(partial(_class_sizes, self))

    def weighed_to(self, base_rate: float, sizes: Floats) -> Self:
        return replace(self, rates=(float(sizes[0] / sizes.sum()), base_rate)) if sizes.all() else self


def _class_sizes(target: Target, table: Table) -> Floats:
    part = target.label(table)
    return np.array([len(rows) if part.weights is None else part.weights[rows].sum() for rows in part.classes], float)


def unlabelled_rows(part: LabelledPart) -> LeftOut:
    """Rows of weight 0 do not count: the caller left those out."""
    unknown = np.ones(len(part.outcome), bool) if part.weights is None else part.weights > 0
    set_aside = np.zeros(0, np.intp) if part.set_aside is None else part.set_aside
    for rows in (*part.classes, set_aside):
        unknown[rows] = False
    return RowTally.of(part.table, None, np.flatnonzero(unknown)), RowTally.of(part.table, None, set_aside)


def left_out_notices(target: Target, left_out: LeftOut) -> list[Notice]:
    """With all else that was done to the classes."""
    notices = [
        Notice.about_rows(
            "rows_dropped", f"Left out {count_of_rows(each.count)} where {reason}.", target.name, each.count, each.rows
        )
        for each, reason in zip(left_out, target.source.reasons(), strict=True)
        if each.count
    ]
    if target.rates:
        sampled, true = (f"{100 * each:.3g}%" for each in target.rates)
        message = (
            f"{sampled} of these rows are {excerpt(target.positive)}. They were weighed to the base rate of {true}, "
            "so every figure describes the real population, and counts need not be whole."
        )
        notices.append(Notice(code="reweighted", message=message, column=target.name))
    return [*target.notices, *notices]
