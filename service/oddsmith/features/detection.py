"""Which kind a column is, or why it is no feature. Settled once, at training, from all its cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from oddsmith.cells import CellCounts, Mark, level_key, settle_dates, settle_numbers
from oddsmith.cells.counts import names_a_date
from oddsmith.cells.levels import version_key
from oddsmith.cells.settling import lacks_one_unit
from oddsmith.cells.truths import are_truths
from oddsmith.cells.units import CLOCK
from oddsmith.core.parts import Parts
from oddsmith.errors import InvalidOption, InvalidValue
from oddsmith.features import names
from oddsmith.features.cardinality import Cardinality, WholeNumbers, cardinality, whole_numbers
from oddsmith.features.categorical import MANY_LEVELS, CategoryLearner
from oddsmith.features.contacts import holds_contacts
from oddsmith.features.dates import DateLearner
from oddsmith.features.kinds import LabelledPart, Learner
from oddsmith.features.numeric import NumericLearner
from oddsmith.messages import excerpt
from oddsmith.schemas.formats import DateFormat, NumberFormat
from oddsmith.schemas.model import ExclusionReason
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions

HOURS = 24
EPOCHS = (1e9, 1e12)
"""September 2001, in seconds and in milliseconds. Twice that is in 2033."""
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
    until: int | None = None
    """For dates from which days are counted: the last year of those that they are counted to."""

    def numeric(self) -> NumericLearner:
        format = settle_numbers(self.name, self.counts, self.options, self.decimal_hint)
        flag = not self.counts.numbers and are_truths(self.counts.word_keys)
        return NumericLearner(self.name, format, self.options, flag, tuple(_number_notices(self.name, format)))

    def date(self) -> DateLearner:
        format = settle_dates(self.name, self.counts, self.options, self.until)
        return DateLearner(self.name, format, self.options, tuple(_date_notices(self, format)))

    def category(self) -> CategoryLearner:
        decimal = None if self.counts.words else self.options.decimal or self.counts.decimal
        return CategoryLearner(
            self.name, decimal, self.options, versions=self.counts.words > 0 or self.forced == "categorical"
        )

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
        _check_numeric(column)
        return column.numeric()
    if column.forced == "categorical":
        return column.category()
    if counts.declared_levels and counts.numbers > counts.words:
        return (None if column.trusted else _personal(column)) or column.category()
    if holds_dates(counts):
        return column.date()
    if _holds_numbers(column) and not _holds_codes(column):
        return _measurement(column)
    return (None if column.trusted else _too_varied(column) or _personal(column)) or column.category()


def _personal(column: Candidate) -> ExclusionReason | None:
    return "personal" if holds_contacts(column.name, column.parts) else None


def _check_numeric(column: Candidate) -> None:
    """Text among numbers is missing, so a column that is mostly varied text would be named in vain."""
    counts = column.counts
    others = counts.words + counts.dates
    varied = counts.dates > counts.numbers or counts.distinct_words > FEW_WORDS
    if (counts.numbers < others and varied) or not (
        counts.numbers or (are_truths(counts.word_keys) and not counts.dates)
    ):
        example = f", such as {excerpt(min(counts.word_keys))}" if counts.word_keys else ""
        found = f"{others:,} of its cells are not numbers{example}" if counts.numbers else "holds no numbers"
        problem = f"Column {excerpt(column.name)} is named in numeric, but {found}."
        remedy = "Rewrite them as numbers, name them in missing, or take the column out of numeric."
        raise InvalidOption.about(problem, remedy, column=column.name, option="numeric")


def holds_dates(counts: CellCounts) -> bool:
    others = counts.numbers + counts.words
    return counts.dates > others or (
        counts.dates > max(MANY_LEVELS, counts.numbers) and counts.distinct_words <= FEW_WORDS
    )


def _holds_numbers(column: Candidate) -> bool:
    """Among numbers, words mean no value. But "1", "2" and "3+" are levels, and so are "7" and "B"."""
    counts = column.counts
    others = counts.words + counts.dates
    if CLOCK in counts.units and _holds_time_slots(column):
        return False
    if lacks_one_unit(column.name, counts) and (found := column.cardinality()).distinct <= min(
        MANY_LEVELS, found.rows / 3
    ):
        return False  # such as "1d" and "2h"
    if are_truths(counts.word_keys) and column.cardinality().distinct <= counts.distinct_words + 2:
        return False  # such as 0, 1 and "yes"
    if counts.words and counts.decimal and column.cardinality().distinct <= MANY_LEVELS and _holds_versions(column):
        return False
    if not counts.numbers or others <= 0.05 * counts.numbers:
        return counts.numbers > 0
    if names.may_name_a_serial(column.name) or (counts.numbers < others and counts.distinct_words > FEW_WORDS):
        return False
    distinct_numbers = column.cardinality().distinct - counts.distinct_words
    mostly_distinct = counts.numbers > others and distinct_numbers > counts.numbers / 2
    return distinct_numbers > MANY_LEVELS or mostly_distinct


def _holds_versions(column: Candidate) -> bool:
    """Whether it has both 3.1 and 3.10."""
    keys = column.parts.total(column.category().summarise).levels.tallies
    return any(version_key(key) and level_key(key) in keys for key in keys)


def _holds_time_slots(column: Candidate) -> bool:
    """A few times within one day, which recur."""
    hours = column.counts.pairs + column.counts.triples
    within_a_day = 0 <= hours.low <= hours.high <= HOURS and column.counts.units.keys() == {CLOCK}
    return within_a_day and (found := column.cardinality()).distinct <= min(HOURS, found.rows / 2)


def _holds_codes(column: Candidate) -> bool:
    """Digits that stand for something, where a larger number does not mean more."""
    name, counts = column.name, column.counts
    used_as_number = column.trusted and (names.names_a_key(name) or names.names_a_code(name)) and _too_varied(column)
    sure = counts.padded or names.names_a_postal_code(name) or (names.names_a_key(name) and not used_as_number)
    likely = names.names_a_code(name) and not used_as_number
    if not (sure or likely or names.names_a_phone(name)) or counts.units or counts.fractions:
        return False
    found = whole_numbers(column.numeric(), column.parts)
    if found.fractions or sure:
        return not found.fractions
    if likely:
        return not (found.look_counted and found.distinct_whole > MANY_LEVELS and not name.lower().endswith("code"))
    return found.share_with(7) >= 0.9 and not column.trusted


def _measurement(column: Candidate) -> NumericLearner | ExclusionReason:
    learner = column.numeric()
    if column.trusted or learner.format.unit or learner.format.minus or column.counts.fractions:
        return learner
    found = whole_numbers(learner, column.parts)
    if found.fractions or found.rows <= MANY_LEVELS:
        return learner
    if _may_name_a_date(column.name) and any(all(low < end < 2 * low for end in found.extremes) for low in EPOCHS):
        message = (
            f"{excerpt(column.name)} seems to count seconds or milliseconds since 1970, and was read as a quantity. "
            "For its weekday and time of day, and to be validated over time, write it as 2026-03-04T14:30:00Z."
        )
        return replace(learner, notices=(Notice(code="maybe_codes", message=message, column=column.name),))
    if _numbers_the_rows(column.name, found):
        return "identifier"
    if found.share_with(9) >= 0.9 and _personal(column):
        return "personal"
    repeated = found.distinct_whole <= found.rows / 4 and found.extremes[0] >= 0
    if not repeated or found.share_with(5) < 0.9 or found.tens > found.rows / 2 or names.names_a_quantity(column.name):
        return learner
    message = (
        f"{excerpt(column.name)} holds long whole numbers that repeat, as codes do, and was read as a quantity. "
        "If they are codes, name the column in categorical."
    )
    return replace(learner, notices=(Notice(code="maybe_codes", message=message, column=column.name),))


def _numbers_the_rows(name: str, found: WholeNumbers) -> bool:
    """Distinct whole numbers are a measurement, unless they count up with few gaps or look like an account's number.

    A name tips the doubt, where they do not look like sizes.
    """
    if found.distinct_whole < 0.9 * found.rows:
        return False
    first, last = min(found.extremes), max(found.extremes)
    counts_up = found.distinct_whole == found.rows >= 0.9 * (last - first + 1) and (
        found.rows >= 100 or first in (0, 1)
    )
    dialled = found.look_dialled and not (names.names_a_quantity(name) or _may_name_a_date(name))
    return counts_up or dialled or (names.may_name_a_serial(name) and not found.look_counted)


def _may_name_a_date(name: str) -> bool:
    return names_a_date(name) or names.hints_at_a_date(name)


def _too_varied(column: Candidate) -> ExclusionReason | None:
    """Text that hardly ever repeats can teach nothing about new rows."""
    found = column.cardinality()
    never_repeats = found.distinct >= 0.95 * found.rows and found.rows >= (4 if not column.counts.blanks else 10)
    scattered = found.distinct > MANY_LEVELS and found.rare_weight > 0.9 * found.weight
    seldom_repeats = found.distinct > max(found.weight, found.rows) / 4 or names.names_a_key(column.name)
    if not (never_repeats or (scattered and seldom_repeats)):
        return None
    return "free_text" if found.spaces >= 2 * found.distinct else "identifier"


def _number_notices(name: str, format: NumberFormat) -> Iterator[Notice]:
    if format.minutes_first:
        message = (
            f"In {excerpt(name)}, a duration such as 59:30 was read as minutes and seconds, to fit the longer ones."
        )
        yield Notice(code="reading_chosen", message=message, column=name)
    if format.minus:
        message = f"In {excerpt(name)}, amounts marked {format.minus} were read as negative."
        yield Notice(code="reading_chosen", message=message, column=name)


def _date_notices(column: Candidate, format: DateFormat) -> Iterator[Notice]:
    name, counts, last = column.name, column.counts, format.last_short_year
    if counts.short_years and last != DateFormat().last_short_year:
        message = (
            f"In {excerpt(name)}, two-digit years were read as {last - 99} to {last}, which keeps them in the past."
        )
        yield Notice(code="reading_chosen", message=message, column=name)
    if counts.short_codes == counts.dates and len(counts.short_starts) < 28 and not _may_name_a_date(name):
        message = (
            f"{excerpt(name)} holds three short numbers to a cell, which were read as dates. "
            "If they are codes, name the column in categorical."
        )
        yield Notice(code="maybe_codes", message=message, column=name)
