"""A column of numbers."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from oddsmith.cells import Column, ParsedCells, read_numbers
from oddsmith.cells.dates import ParsedDates
from oddsmith.cells.units import CLOCK
from oddsmith.core.arrays import Flags, Floats
from oddsmith.features.checked_table import CheckedTable, RowNotice, RowTally
from oddsmith.features.distribution import ByClass, learn_number, placeholders_in
from oddsmith.features.kinds import LARGEST, FeatureProfile, LabelledPart
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.encodings import LeadTimeEncoding, NumericEncoding
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions

TOO_LARGE = f"is beyond ±{LARGEST:g}"


class WordTally(RowTally):
    """The cells of text in a column of numbers or dates."""

    def notices(self, name: str) -> list[Notice]:
        if not self.count:
            return []
        message = (
            f"{excerpt(name)} holds text in {count_of_rows(self.count)}, such as {self.place}. "
            "That counts as a missing value; name the column in categorical to keep such texts apart."
        )
        return [Notice.about_rows("unreadable_value", message, name, self.count, self.rows)]


def training_values(
    checked: CheckedTable, name: str, reading: ParsedCells | ParsedDates, kind: str
) -> tuple[Floats, WordTally]:
    """A training column's values, where text is missing and anything else that cannot be read is refused."""
    values = np.asarray(checked.values(name, reading, True, kind), float)
    with np.errstate(over="ignore"):
        surely_small = values @ values < LARGEST**2  # one quick pass clears most columns
    if not surely_small and len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        checked.refuse(name, huge, TOO_LARGE)
    checked.raise_errors("Correct or clear such cells, or name the column in exclude.")
    return values, WordTally.of(checked.table, name, reading.words)


@dataclass(frozen=True)
class NumericLearner:
    name: str
    format: NumberFormat
    options: ReadingOptions
    flag: bool = False
    """Whether to read yes and no as 1 and 0."""
    notices: tuple[Notice, ...] = ()

    def values(self, checked: CheckedTable) -> tuple[Floats, WordTally]:
        reading = read_numbers(checked.table.column(self.name), self.format, self.options, self.flag)
        if self.format.placeholders:
            reading = _without_placeholders(checked, self.name, reading, self.format)
        return training_values(checked, self.name, reading, "number")

    def corrected(self, profile: FeatureProfile) -> "NumericLearner | None":
        """The learner to run again with, if the profile shows placeholders."""
        if not profile.number or not (found := placeholders_in(profile.number)):
            return None
        message = (
            f"In {excerpt(self.name)}, {' and '.join(f'{each:.15g}' for each in found)} is far from the other values "
            "and recurs, so it counts as a missing value. If it is a real one, name the column in allow."
        )
        notices = (*self.notices, Notice(code="placeholder", message=message, column=self.name))
        return replace(self, format=self.format.model_copy(update={"placeholders": found}), notices=notices)

    def summarise(self, part: LabelledPart) -> tuple[ByClass, WordTally]:
        values, words = self.values(CheckedTable(part.table, self.options))
        return ByClass.of(values, part), words

    def settle(self, summary: tuple[ByClass, WordTally]) -> FeatureProfile | None:
        found, words = summary
        minimum, maximum = found.extremes
        encoding = NumericEncoding(
            name=self.name,
            gaps=bool(found.missing.any()),
            format=self.format,
            words=bool(words.count),
            minimum=minimum,
            maximum=maximum,
            under_one=self.format.unit == "%" and any(_under_one(each.values).any() for each in found),
        )
        return learn_number(encoding, found, [*self.notices, *words.notices(self.name)])


def _without_placeholders(checked: CheckedTable, name: str, reading: ParsedCells, format: NumberFormat) -> ParsedCells:
    if not (found := np.isin(reading.values, format.placeholders)).any():
        return reading
    checked.row_notices.append(RowNotice("placeholder", name, np.flatnonzero(found)))
    values = np.where(found, np.nan, reading.values)
    return reading._replace(values=values.tolist() if isinstance(reading.values, list) else values)


def _under_one(values: Any) -> Flags:
    size = np.abs(values)
    found: Flags = (size > 0) & (size < 1)
    return found


def usual_range(encoding: NumericEncoding | LeadTimeEncoding) -> tuple[float, float]:
    """The training range, widened on each side by half its length."""
    margin = (encoding.maximum - encoding.minimum) / 2
    return max(encoding.minimum - margin, -LARGEST), min(encoding.maximum + margin, LARGEST)


class NumericReader:
    kind: ClassVar[FeatureKind] = "numeric"
    codes = ()

    def __init__(self, encoding: NumericEncoding) -> None:
        self.columns = [encoding.name]
        self.usual_range = usual_range(encoding)
        self._settings = encoding.name, encoding.gaps, encoding.format, encoding.words, encoding.is_flag
        small = encoding.under_one or encoding.maximum <= 1 or 0 < abs(encoding.minimum) < 1
        self._doubts_fractions = encoding.format.unit == "%" and not small

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        name, gaps, format, words, flag = self._settings
        column = checked.column(name, gaps)
        reading = read_numbers(column, format, checked.options, flag)
        if format.placeholders:
            reading = _without_placeholders(checked, name, reading, format)
        numbers.append(checked.values(name, reading, words, "number"))
        if self._doubts_fractions and len(small := np.flatnonzero(_under_one(reading.values))):
            plain = small[["%" not in str(cell) for cell in column.take(small).values()]]
        elif format.unit == CLOCK and column.from_sheet:  # where a duration that has lost its format is days
            plain = np.flatnonzero([isinstance(cell, int | float) and abs(cell) > 0 for cell in column.values()])
        else:
            return
        checked.row_notices += [RowNotice("unit_assumed", name, plain)] if len(plain) else []

    def as_read(self, checked: CheckedTable) -> list[Column]:
        name, _, format, words, flag = self._settings
        reading = read_numbers(checked.column(name, True), format, checked.options, flag)
        numbers = np.asarray(checked.values(name, reading, words, "number"), float)
        return [Column(name, pa.chunked_array([_plain(numbers)]))]


def _plain(numbers: np.ndarray) -> pa.Array:
    missing = np.isnan(numbers)
    known = np.where(missing, 0, numbers)
    whole = bool((np.abs(known) < 2**53).all() and (known == np.floor(known)).all())
    return pa.array(known.astype(np.int64) if whole else known, mask=missing)
