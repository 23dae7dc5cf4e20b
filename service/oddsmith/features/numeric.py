"""A column of numbers."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oddsmith.cells import Reading, read_numbers
from oddsmith.cells.text import excerpt
from oddsmith.core.arrays import Floats
from oddsmith.features.distribution import ByClass, learn_number
from oddsmith.features.intake import Intake, Sighting, count_of_rows
from oddsmith.features.kinds import LARGEST, Learned, Sample
from oddsmith.schemas.base import Notice
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.model import Kind
from oddsmith.schemas.options import ReadingOptions
from oddsmith.schemas.scoring import LeadTimeEncoding, NumericEncoding

TOO_LARGE = f"is beyond ±{LARGEST:g}"


class Words(Sighting):
    """The cells of text in a column of numbers or dates."""

    def notices(self, name: str) -> list[Notice]:
        if not self.count:
            return []
        message = (
            f"{excerpt(name)} holds text in {count_of_rows(self.count)}, such as {self.example}. "
            "That counts as a missing value; name the column in categorical to keep such texts apart."
        )
        return [Notice.about_rows("unreadable_value", message, name, self.count, self.rows)]


def training_values(intake: Intake, name: str, reading: Reading, kind: str) -> tuple[Floats, Words]:
    """A training column's values, where text is missing and anything else that cannot be read is refused."""
    values = np.asarray(intake.values(name, reading, True, kind), float)
    with np.errstate(over="ignore"):
        surely_small = values @ values < LARGEST**2  # one quick pass clears most columns
    if not surely_small and len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        intake.refuse(name, huge, TOO_LARGE)
    intake.raise_refusals("Correct or clear such cells, or name the column in exclude.")
    return values, Words.of(intake.table, name, reading.words)


@dataclass(frozen=True)
class NumericLearner:
    name: str
    format: NumberFormat
    options: ReadingOptions

    def values(self, intake: Intake) -> tuple[Floats, Words]:
        column = intake.table.column(self.name)
        return training_values(intake, self.name, read_numbers(column, self.format, self.options), "number")

    def summarise(self, sample: Sample) -> tuple[ByClass, Words]:
        values, words = self.values(Intake(sample.table, self.options))
        return ByClass.of(values, sample), words

    def settle(self, summary: tuple[ByClass, Words]) -> Learned | None:
        found, words = summary
        minimum, maximum = found.extremes
        encoding = NumericEncoding(
            name=self.name,
            gaps=bool(found.missing.any()),
            format=self.format,
            words=bool(words.count),
            minimum=minimum,
            maximum=maximum,
        )
        return learn_number(encoding, found, words.notices(self.name))


def usual_range(encoding: NumericEncoding | LeadTimeEncoding) -> tuple[float, float]:
    """The training range, widened on each side by half its length."""
    margin = (encoding.maximum - encoding.minimum) / 2
    return max(encoding.minimum - margin, -LARGEST), min(encoding.maximum + margin, LARGEST)


class NumericReader:
    kind: ClassVar[Kind] = "numeric"
    codes = ()

    def __init__(self, encoding: NumericEncoding) -> None:
        self.columns = [encoding.name]
        self.usual_range = usual_range(encoding)
        self._settings = encoding.name, encoding.gaps, encoding.format, encoding.words

    def read(self, intake: Intake, numbers: list[Any], codes: list[Any]) -> None:
        name, gaps, format, words = self._settings
        reading = read_numbers(intake.column(name, gaps), format, intake.options)
        numbers.append(intake.values(name, reading, words, "number"))
