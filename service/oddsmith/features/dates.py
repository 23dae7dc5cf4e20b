"""A column of dates or timestamps. Only what comes round again is used, so that a future date scores sensibly."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from oddsmith.cells import Column, read_dates, read_levels
from oddsmith.cells.clocks import DAY, plausible_span
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.features.checked_table import CheckedTable, NoticeTallies, RowNotice, notices_of
from oddsmith.features.kinds import MISSING, CodeProfile, CodeSignal, FeatureProfile, LabelledPart
from oddsmith.features.numeric import WordTally, training_values
from oddsmith.features.times import Times, TimesReader, note_ignored_zones, times_from
from oddsmith.schemas.encodings import DateEncoding, DatePart
from oddsmith.schemas.formats import DateFormat
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.schemas.scoring import Axis

MONTH = re.compile(r"((?:19|20)[0-9]{2})[-/m](0[1-9]|1[0-2])")
YEAR_OF_DAYS = 355
"""A span this long covers every month, though the first and last working days of a year are under 365 apart."""

LABELS: dict[DatePart, list[str]] = {
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "time_of_day": [f"{hour:02}:00-{hour + 2:02}:59" for hour in range(0, 24, 3)],
    "month": "January February March April May June July August September October November December".split(),  # noqa: SIM905
}


def date_codes(seconds: Sequence[float] | Floats, parts: Sequence[DatePart]) -> list[Ints]:
    """Each part's code, from seconds since 1970. The code after the last label means missing."""
    values = np.floor(seconds)
    missing = np.isnan(values)
    values[missing] = 0
    whole = values.astype(np.int64)
    days = whole // DAY
    found: list[Ints] = []
    for part in parts:
        if part == "weekday":
            codes = (days + 3) % 7  # 1970 began on a Thursday
        elif part == "time_of_day":
            codes = (whole - days * DAY) // (3 * 3600)
        else:
            codes = days.view("datetime64[D]").astype("datetime64[M]").view(np.int64) % 12
        codes[missing] = len(LABELS[part])
        found.append(codes)
    return found


def _at_midnight(seconds: Floats) -> Flags:
    days = seconds / DAY
    whole: Flags = days == np.floor(days)
    return whole


class DateSummary(NamedTuple):
    counts: dict[DatePart, Floats]
    extremes: list[float]
    words: WordTally
    midnights: int
    notices: NoticeTallies


@dataclass(frozen=True)
class DateLearner:
    name: str
    format: DateFormat
    options: ReadingOptions
    notices: tuple[Notice, ...] = ()

    def times(self, checked: CheckedTable) -> tuple[Times, WordTally]:
        reading = read_dates(checked.table.column(self.name), self.format, self.options)
        _, words = training_values(checked, self.name, reading, "date")
        return times_from(checked, self.name, reading, self.format, plausible_span(self.format)), words

    def values(self, checked: CheckedTable) -> tuple[Floats, WordTally]:
        times, words = self.times(checked)
        return np.asarray(times.clock, float), words

    def notices_from(self, tallies: NoticeTallies) -> list[Notice]:
        """Text among the dates is told by its `WordTally`."""
        own = {key: tally for key, tally in tallies.items() if key[0] != "unreadable_value" and key[1] == self.name}
        return [*self.notices, *notices_of(own, stored=True)]

    def summarise(self, labelled: LabelledPart) -> DateSummary:
        checked = CheckedTable(labelled.table, self.options)
        seconds, words = self.values(checked)
        codes = zip(LABELS, date_codes(seconds, list(LABELS)), strict=True)
        counts = {part: labelled.tally(each, len(LABELS[part]) + 1) for part, each in codes}
        used = seconds[np.concatenate(labelled.classes)]
        used = used[~np.isnan(used)]
        extremes, midnights = [used.min(), used.max()] if len(used) else [], int(np.count_nonzero(_at_midnight(used)))
        return DateSummary(counts, extremes, words, midnights, checked.notice_tallies())

    def settle(self, summary: DateSummary) -> FeatureProfile | None:
        """Uses the parts that vary. The first of them also carries the effect of a missing date."""
        missing = summary.counts["weekday"][:, -1]
        parts = [part for part, counts in summary.counts.items() if np.count_nonzero(counts[:, :-1].any(axis=0)) > 1]
        if "month" in parts and max(summary.extremes) - min(summary.extremes) < YEAR_OF_DAYS * DAY:
            parts.remove("month")
        if not summary.extremes or not (parts or missing.any()):
            return None
        encoding = DateEncoding(
            name=self.name,
            gaps=bool(missing.any()),
            format=self.format,
            words=bool(summary.words.count),
            parts=parts or ["weekday"],
            midnights=bool(summary.midnights) or "time_of_day" not in parts,
        )
        profiles = [
            CodeProfile(
                Axis(feature=self.name, part=part, size=len(LABELS[part]) + 1),
                [*LABELS[part], MISSING],
                summary.counts[part],
                reference=int(summary.counts[part][:, :-1].sum(axis=0).astype(np.float32).argmax()),
            )
            for part in encoding.parts
        ]
        notices = self.notices_from(summary.notices) + summary.words.notices(self.name)
        return FeatureProfile(encoding, missing, codes=profiles, notices=notices)


class MonthLearner(DateLearner):
    """Puts rows in order by a column such as 2026-03, which as a feature is a category."""

    def values(self, checked: CheckedTable) -> tuple[Floats, WordTally]:
        levels = read_levels(checked.table.column(self.name), self.options)
        months = [f"{found[1]}-{found[2]}" if (found := MONTH.fullmatch(key)) else "NaT" for key in [*levels.keys, ""]]
        starts = np.array(months, "datetime64[M]") - np.datetime64(0, "s")
        return (starts / np.timedelta64(1, "s"))[levels.codes], WordTally()


class DateReader:
    kind: ClassVar[FeatureKind] = "date"
    usual_range = None

    def __init__(self, encoding: DateEncoding) -> None:
        self._encoding, self._times = encoding, TimesReader(encoding)
        self.columns = [encoding.name]
        self.codes = [CodeSignal(part, len(LABELS[part]) + 1, {}) for part in encoding.parts]
        if not encoding.gaps:
            self.codes[0].notice_codes[self.codes[0].size - 1] = "missing_value"

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        encoding = self._encoding
        times = self._times.read(checked)
        if times.offsets is not None:
            note_ignored_zones(checked, encoding, times)
        seconds = times.clock
        codes += date_codes(seconds, encoding.parts)
        if not encoding.midnights and len(rows := _at_midnight(np.asarray(seconds)).nonzero()[0]):
            checked.row_notices.append(RowNotice("missing_time", encoding.name, rows))

    def as_read(self, checked: CheckedTable) -> list[Column]:
        return [self._times.as_read(checked)]
