"""A column of numbers."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oddsmith.cells import ParsedCells, read_numbers
from oddsmith.core.arrays import Floats
from oddsmith.features.checked_table import CheckedTable, RowTally
from oddsmith.features.distribution import ByClass, learn_number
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
            f"{excerpt(name)} holds text in {count_of_rows(self.count)}, such as {self.example}. "
            "That counts as a missing value; name the column in categorical to keep such texts apart."
        )
        return [Notice.about_rows("unreadable_value", message, name, self.count, self.rows)]


def training_values(checked: CheckedTable, name: str, reading: ParsedCells, kind: str) -> tuple[Floats, WordTally]:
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

    def values(self, checked: CheckedTable) -> tuple[Floats, WordTally]:
        column = checked.table.column(self.name)
        return training_values(checked, self.name, read_numbers(column, self.format, self.options), "number")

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
        )
        return learn_number(encoding, found, words.notices(self.name))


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
        self._settings = encoding.name, encoding.gaps, encoding.format, encoding.words

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        name, gaps, format, words = self._settings
        reading = read_numbers(checked.column(name, gaps), format, checked.options)
        numbers.append(checked.values(name, reading, words, "number"))
