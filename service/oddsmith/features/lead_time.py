"""The days from one date column to another."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from oddsmith.cells import Column
from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Floats
from oddsmith.features.checked_table import CheckedTable, NoticeTallies
from oddsmith.features.dates import DateLearner
from oddsmith.features.distribution import ByClass, learn_number
from oddsmith.features.kinds import FeatureProfile, LabelledPart
from oddsmith.features.numeric import usual_range
from oddsmith.features.times import Times, TimesReader, note_ignored_zones
from oddsmith.schemas.encodings import DateColumn, LeadTimeEncoding
from oddsmith.schemas.model import FeatureKind

Flaws = tuple[int, int]
"""A date column's cells without a date, and those of them that hold text."""


def lead_time_name(start: str, end: str) -> str:
    return f"days from {start} to {end}"


def days_between(start: Times, end: Times, zoned: bool = True) -> Floats:
    """Between instants. Where either has neither an offset nor a zone, the two are taken to be on one clock."""
    seconds: Floats = np.subtract(end.clock, start.clock)
    if zoned and (start.zone or start.offsets is not None) and (end.zone or end.offsets is not None):
        seconds -= np.nan_to_num(end.all_offsets() - start.all_offsets())
    return seconds / DAY


class LeadTimeSummary(NamedTuple):
    days: ByClass
    flaws: tuple[Flaws, ...]
    notices: NoticeTallies


@dataclass(frozen=True)
class LeadTimeLearner:
    start: DateLearner
    end: DateLearner

    @property
    def name(self) -> str:
        return lead_time_name(self.start.name, self.end.name)

    def summarise(self, part: LabelledPart) -> LeadTimeSummary:
        checked = CheckedTable(part.table, self.start.options)
        read = [date.times(checked) for date in (self.start, self.end)]
        flaws = tuple((int(np.isnan(times.clock).sum()), words.count) for times, words in read)
        return LeadTimeSummary(ByClass.of(days_between(read[0][0], read[1][0]), part), flaws, checked.notice_tallies())

    def settle(self, summary: LeadTimeSummary) -> FeatureProfile | None:
        found, flaws, tallies = summary
        start, end = (
            DateColumn(name=date.name, format=date.format, gaps=bool(gaps), words=bool(words))
            for date, (gaps, words) in zip((self.start, self.end), flaws, strict=True)
        )
        minimum, maximum = found.extremes
        encoding = LeadTimeEncoding(
            name=self.name, gaps=bool(found.missing.any()), start=start, end=end, minimum=minimum, maximum=maximum
        )
        return learn_number(encoding, found, self.start.notices_from(tallies) + self.end.notices_from(tallies))


class LeadTimeReader:
    kind: ClassVar[FeatureKind] = "numeric"
    codes = ()

    def __init__(self, encoding: LeadTimeEncoding) -> None:
        self._encoding = encoding
        self._start, self._end = TimesReader(encoding.start), TimesReader(encoding.end)
        self.columns = [encoding.start.name, encoding.end.name]
        self.usual_range = usual_range(encoding)

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        first, last = self._encoding.start, self._encoding.end
        start, end = self._start.read(checked), self._end.read(checked)
        zoned = first.format.rules > 1
        numbers.append(days_between(start, end, zoned))
        for column, own, other in ((first, start, end), (last, end, start)):
            if own.offsets is not None and not own.zone:
                note_ignored_zones(checked, column, own, np.isnan(other.all_offsets()) if zoned else True)

    def as_read(self, checked: CheckedTable) -> list[Column]:
        return [self._start.as_read(checked), self._end.as_read(checked)]
