"""Which kind a column is, or why it is no feature. Settled once, at training, from all its cells."""

from dataclasses import dataclass
from typing import Any, Literal

from oddsmith.cells import CellCounts, Mark, settle_dates, settle_numbers
from oddsmith.cells.units import CLOCK
from oddsmith.core.parts import Parts
from oddsmith.errors import InvalidOption, InvalidValue
from oddsmith.features import names
from oddsmith.features.cardinality import Cardinality, cardinality, whole_numbers
from oddsmith.features.categorical import MANY_LEVELS, CategoryLearner
from oddsmith.features.dates import DateLearner
from oddsmith.features.kinds import LabelledPart, Learner
from oddsmith.features.numeric import NumericLearner
from oddsmith.messages import excerpt
from oddsmith.schemas.model import ExclusionReason
from oddsmith.schemas.options import ReadingOptions

HOURS = 24
FEW_WORDS = 5
"""So many distinct texts, such as "pending" or "not measured", may fill most of a column of numbers or dates."""


@dataclass(frozen=True)
class Candidate:
    """A column, with what the caller said about it and what its cells show."""

    name: str
    counts: CellCounts
    parts: Parts[LabelledPart]
    options: ReadingOptions
    decimal_hint: Mark | None
    forced: Literal["numeric", "categorical"] | None = None
    trusted: bool = False
    """Whether to use it even if it looks like an identifier."""

    def numeric(self) -> NumericLearner:
        return NumericLearner(
            self.name, settle_numbers(self.name, self.counts, self.options, self.decimal_hint), self.options
        )

    def date(self) -> DateLearner:
        return DateLearner(self.name, settle_dates(self.name, self.counts, self.options), self.options)

    def category(self) -> CategoryLearner:
        decimal = None if self.counts.words else self.options.decimal or self.counts.decimal
        return CategoryLearner(self.name, decimal, self.options)

    def cardinality(self) -> Cardinality:
        return cardinality(self.name, self.options, self.parts)


def detect(column: Candidate) -> Learner[Any] | ExclusionReason:
    counts = column.counts
    if not (counts.numbers or counts.dates or counts.words):
        return "empty"
    if counts.nested:
        problem = f"Column {excerpt(column.name)} holds lists or objects."
        raise InvalidValue.about(
            problem, "Send one value a cell, or name the column in exclude.", column=column.name, option="exclude"
        )
    if column.forced == "numeric":
        if not counts.numbers and (counts.dates or counts.word_keys - {"true", "false"}):
            detail = f"Column {excerpt(column.name)} is named in numeric, but holds no numbers."
            raise InvalidOption.about(detail, column=column.name, option="numeric")
        return column.numeric()
    if column.forced == "categorical":
        return column.category()
    if holds_dates(counts):
        return column.date()
    if _holds_numbers(column) and not _holds_codes(column):
        learner = column.numeric()
        return "identifier" if not column.trusted and _numbers_the_rows(column, learner) else learner
    return (None if column.trusted else _too_varied(column)) or column.category()


def holds_dates(counts: CellCounts) -> bool:
    others = counts.numbers + counts.words
    return counts.dates > others or (
        counts.dates > max(MANY_LEVELS, counts.numbers) and counts.distinct_words <= FEW_WORDS
    )


def _holds_numbers(column: Candidate) -> bool:
    """Among numbers, words mean no value. But "1", "2" and "3+" are levels, and so are "7" and "B"."""
    counts = column.counts
    others = counts.words + counts.dates
    if CLOCK in counts.units and column.cardinality().distinct <= HOURS:  # time slots
        return False
    if not counts.numbers or others <= 0.05 * counts.numbers:
        return counts.numbers > 0
    if names.may_name_a_serial(column.name) or (counts.numbers < others and counts.distinct_words > FEW_WORDS):
        return False
    distinct_numbers = column.cardinality().distinct - counts.distinct_words
    mostly_distinct = counts.numbers > others and distinct_numbers > counts.numbers / 2
    return distinct_numbers > MANY_LEVELS or mostly_distinct


def _holds_codes(column: Candidate) -> bool:
    """Digits that stand for something, where a larger number does not mean more."""
    key = (names.names_a_key(column.name) or names.names_a_code(column.name)) and not (
        column.trusted and _too_varied(column)
    )
    named = key or names.names_a_postal_code(column.name)
    if not (named or column.counts.padded) or column.counts.units or column.counts.fractions:
        return False
    return not whole_numbers(column.numeric(), column.parts).fractions


def _numbers_the_rows(column: Candidate, learner: NumericLearner) -> bool:
    """Distinct whole numbers are a measurement, unless the name says otherwise or they count up with few gaps."""
    if learner.format.unit or column.counts.fractions:
        return False
    found = whole_numbers(learner, column.parts)
    if found.fractions or found.rows <= MANY_LEVELS or found.distinct_whole < 0.9 * found.rows:
        return False
    first, last = min(found.extremes), max(found.extremes)
    counts_up = found.distinct_whole == found.rows >= 0.9 * (last - first + 1) and (
        found.rows >= 100 or first in (0, 1)
    )
    return counts_up or names.may_name_a_serial(column.name)


def _too_varied(column: Candidate) -> ExclusionReason | None:
    """Text that hardly ever repeats can teach nothing about new rows."""
    found = column.cardinality()
    never_repeats = found.distinct >= 0.95 * found.rows and found.rows >= (4 if not column.counts.blanks else 10)
    scattered = found.distinct > MANY_LEVELS and found.rare_weight > 0.9 * found.weight
    seldom_repeats = found.distinct > max(found.weight, found.rows) / 4 or names.names_a_key(column.name)
    if not (never_repeats or (scattered and seldom_repeats)):
        return None
    return "free_text" if found.spaces >= 2 * found.distinct else "identifier"
