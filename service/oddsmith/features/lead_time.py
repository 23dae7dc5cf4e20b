"""The days from one date column to another."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.dates import DAY, DateLearner, seconds_of
from oddsmith.features.distribution import ByClass, learn_number
from oddsmith.features.kinds import FeatureProfile, LabelledPart
from oddsmith.features.numeric import usual_range
from oddsmith.schemas.encodings import DateColumn, LeadTimeEncoding
from oddsmith.schemas.model import FeatureKind

Flaws = tuple[int, int]
"""A date column's cells without a date, and those of them that hold text."""


def lead_time_name(start: str, end: str) -> str:
    return f"days from {start} to {end}"


@dataclass(frozen=True)
class LeadTimeLearner:
    start: DateLearner
    end: DateLearner

    @property
    def name(self) -> str:
        return lead_time_name(self.start.name, self.end.name)

    def summarise(self, part: LabelledPart) -> tuple[ByClass, tuple[Flaws, ...]]:
        read = [date.values(CheckedTable(part.table, date.options)) for date in (self.start, self.end)]
        flaws = tuple((int(np.isnan(seconds).sum()), words.count) for seconds, words in read)
        return ByClass.of((read[1][0] - read[0][0]) / DAY, part), flaws

    def settle(self, summary: tuple[ByClass, tuple[Flaws, ...]]) -> FeatureProfile | None:
        found, flaws = summary
        start, end = (
            DateColumn(name=date.name, format=date.format, gaps=bool(gaps), words=bool(words))
            for date, (gaps, words) in zip((self.start, self.end), flaws, strict=True)
        )
        minimum, maximum = found.extremes
        encoding = LeadTimeEncoding(
            name=self.name, gaps=bool(found.missing.any()), start=start, end=end, minimum=minimum, maximum=maximum
        )
        return learn_number(encoding, found, [])


class LeadTimeReader:
    kind: ClassVar[FeatureKind] = "numeric"
    codes = ()

    def __init__(self, encoding: LeadTimeEncoding) -> None:
        self._encoding = encoding
        self.columns = [encoding.start.name, encoding.end.name]
        self.usual_range = usual_range(encoding)

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        start, end = seconds_of(checked, self._encoding.start), seconds_of(checked, self._encoding.end)
        numbers.append(np.subtract(end, start) / DAY)
