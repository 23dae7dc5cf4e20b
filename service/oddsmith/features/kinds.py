"""What every kind of column does. It learns by summarise, merge and settle, and then reads cells for ever."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from oddsmith.cells import CellCounts, Column, count_cells
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.products import sum_by
from oddsmith.core.statistics import Moments
from oddsmith.core.weights import weighed_by_class
from oddsmith.features.checked_table import CheckedTable
from oddsmith.schemas.encodings import Encoding, SignalName
from oddsmith.schemas.model import Bin, FeatureKind
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.schemas.scoring import Axis, Slope
from oddsmith.tables import Table

MISSING = "(missing)"
LARGEST = 1e100
"""Numbers beyond this are refused, so that their squares and products stay finite."""

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class LabelledPart:
    """Part of the training table, with its outcomes."""

    table: Table
    outcome: Flags
    weights: Floats | None
    classes: tuple[Ints, Ints]
    """The positive rows and the negative rows. A row that is left out is in neither."""
    set_aside: Ints | None = None
    """The rows that are left out although they have a value, such as those not yet due."""

    @property
    def used(self) -> Ints | slice:
        """The rows of both classes, in order."""
        return (
            slice(None) if sum(map(len, self.classes)) == len(self.outcome) else np.sort(np.concatenate(self.classes))
        )

    def weighed(self, factors: Floats) -> "LabelledPart":
        return replace(self, weights=weighed_by_class(self.weights, self.outcome, factors))

    def weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def tally(self, codes: Ints, size: int) -> Floats:
        """(2, size): the positives and the negatives that have each code."""
        return np.array([sum_by(codes.take(rows), self.weights_of(rows), size) for rows in self.classes])


def count_column(name: str, options: ReadingOptions, part: LabelledPart | Table) -> CellCounts:
    return count_cells((part if isinstance(part, Table) else part.table).column(name), options)


@dataclass(frozen=True)
class CodeProfile:
    """A signal that becomes a lookup."""

    axis: Axis
    labels: list[str]
    counts: Floats
    """(2, positions): positives and negatives."""
    reference: int
    """The position that the others are compared with."""
    least: float = 0
    """The rows that a level needed for an effect of its own, if some were pooled."""


class Ordinary(NamedTuple):
    """A number without its wild values, which lie far from all the rest."""

    low: float
    high: float
    moments: tuple[Moments, Moments]
    """Of the positives and the negatives."""
    wild_rows: Floats
    """(2, 2): each class's rows below and above."""


@dataclass(frozen=True)
class Deciles:
    axis: Axis
    counts: Floats
    """(2, positions): positives and negatives."""


@dataclass(frozen=True)
class NumberProfile:
    """A signal that becomes a slope."""

    slope: Slope
    scale: float
    """The standard deviation, with missing values filled. 0 if only the gaps tell rows apart."""
    bulk: float
    """A typical value's distance from the centre, over the scale, where outliers make that tiny. Otherwise 1."""
    minimum: float
    maximum: float
    moments: tuple[Moments, Moments]
    """Of the positives and the negatives that have a value."""
    quantiles: Floats
    """Distinct values that span the distribution, rising."""
    bins: list[Bin]
    deciles: Deciles
    cut_errors: float
    """How many rows with a value the best single cut gets wrong."""
    beyond: Floats
    """The positives outside the negatives' range, and the negatives outside the positives'."""
    separates: bool
    """Whether the classes' ranges meet in one point at most."""
    ordinary: Ordinary | None
    """None if no value is wild."""


@dataclass(frozen=True)
class FeatureProfile:
    """What training found out about one feature."""

    encoding: Encoding
    missing: Floats
    """The positives and the negatives without a value."""
    number: NumberProfile | None = None
    codes: list[CodeProfile] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    inflation: Floats | float = 1
    """By how much the counts of the positives and of the negatives exceed their effective rows."""

    @property
    def name(self) -> str:
        return self.encoding.name

    @cached_property
    def classes(self) -> Floats:
        """All the positives and the negatives."""
        if self.number:
            return np.add(self.missing, [each.count for each in self.number.moments], dtype=np.float64)
        totals: Floats = self.codes[0].counts.sum(axis=1)
        return totals

    @property
    def axes(self) -> list[Axis]:
        """Its signals as positions: a number by its deciles."""
        return [self.number.deciles.axis] if self.number else [profile.axis for profile in self.codes]


class Learner(Protocol[Summary]):
    """Summaries are joined by `oddsmith.core.parts.add`."""

    def summarise(self, part: LabelledPart) -> Summary: ...

    def settle(self, summary: Summary) -> FeatureProfile | None:
        """None if the rows to fit all have the same value."""


class CodeSignal(NamedTuple):
    part: SignalName
    size: int
    notice_codes: dict[int, str]
    """The codes that earn a notice, with its code; "invalid" is a fault."""


class Reader(Protocol):
    """Turns one feature's cells into signals."""

    kind: ClassVar[FeatureKind]

    @property
    def columns(self) -> list[str]: ...

    @property
    def usual_range(self) -> tuple[float, float] | None:
        """For a feature that gives a number: outside this, the number earns a notice."""

    @property
    def codes(self) -> Sequence[CodeSignal]: ...

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        """Appends its number, if it has one, and its codes: each a list or an array with an entry for every row."""

    def as_read(self, checked: CheckedTable) -> list[Column]:
        """Its columns, in a form that has only one reading."""
