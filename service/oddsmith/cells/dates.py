"""Dates and timestamps, as whole seconds since 1970 on the clock as written.

The calendar is plain arithmetic, so the same lines serve one date's integers and a million dates' arrays.
"""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, ParsedCells, Positions, any_of, batches_of, where
from oddsmith.cells.column import FEW, NESTED_FAULT, NESTED_TYPES, Column, floats
from oddsmith.cells.conventions import ambiguity, convention
from oddsmith.cells.numbers import means_no_number, number_shape, values_of
from oddsmith.cells.text import MAX_VALUE_LENGTH, fold
from oddsmith.schemas.formats import DateFormat
from oddsmith.schemas.options import ReadingOptions

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january jan januar jän janvier janv enero ene gennaio gen janeiro januari",
    "february feb februar février févr fév febrero febbraio fevereiro fev februari",
    "march mar märz mär mrz mars marzo março maart mrt",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "june jun juni juin junio giugno giu junho",
    "july jul juli juillet juil julio luglio lug julho",
    "august aug août agosto ago augustus",
    "september sep sept septembre septiembre settembre set setembro",
    "october oct oktober okt octobre octubre ottobre ott outubro out",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre déc diciembre dic dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,?\s+)?"
_YEAR, _LONG_YEAR = r"(?P<year>1111|11)", r"(?P<year>1111)"
_DAY = r"(?P<day>11?)(?:st|nd|rd|th|er)?"
_NAME = r"(?P<name>[^\W\d_]{3,10}+)\.?"
_GAP = r"(?:\s(?:de|of)\s|[-/.,]?\s{0,2})"
_CLOCK = r"""(?P<hour>11?) (?: [:.h](?P<minute>11) (?: [:.](?P<second>11) (?:[.,:]1++)? )? | (?=\s?[ap]\.?\s?m) )
    (?: \s?(?P<half>[ap])\.?\s?m\.? )?"""
_ZONE = r"(?: \s?(?:z|utc|gmt|uhr|(?-i:[A-Z]{1,4}T)) )? (?: \s?[-+]11?(?::?11)? )? (?: \s?[\[(][\w/ +-]++[\])] )?"
_TIME = rf"(?: (?:,?\s++(?:at\s|-\s)?|[t:_]) {_CLOCK} )? {_ZONE}"
_LAYOUTS = [
    re.compile(rf"\s*+{_WEEKDAY}{layout}\s*+", re.VERBOSE | re.IGNORECASE)
    for layout in (
        rf"{_LONG_YEAR} (?P<mark>[-/.]) (?P<month>11?) (?P=mark) (?P<day>11?) {_TIME}",
        # 1.2.10 is a version, so a short year after points needs a full day and month.
        rf"(?!(?:1\.11?|11\.1)\.11(?!1)) (?P<day>11?) (?P<mark>[-/]|\.\s?) (?P<either>11?) (?P=mark) {_YEAR} {_TIME}",
        rf"{_DAY} {_GAP} {_NAME} {_GAP} {_YEAR} {_TIME}",
        rf"{_NAME} {_GAP} {_DAY} (?!1) {_GAP} {_YEAR} {_TIME}",
        rf"{_LONG_YEAR} {_GAP} {_NAME} {_GAP} {_DAY} {_TIME}",
        rf"{_NAME} \s++ {_DAY} \s {_CLOCK} {_ZONE} \s {_LONG_YEAR}",
        rf"{_LONG_YEAR} 年 (?P<month>11?) 月 (?P<day>11?) 日 {_TIME}",
        rf"{_LONG_YEAR} (?P<month>11) (?P<day>11) [t\s] (?P<hour>11):?(?P<minute>11):?(?P<second>11)? {_ZONE}",
    )
]
_FIELDS = ("year", "month", "day", "hour", "minute", "second")
_FIRST_SECOND, _LAST_SECOND = -62135596800, 253402300799
_SERIAL_OF_1970 = 25569
_SERIALS = (29221, 73051)
"""The years 1980 to 2099."""
_FIRST_SHORT_YEAR = 69
"""As in POSIX, 69 is 1969 and 68 is 2068."""


class DateShape(NamedTuple):
    """How the texts of one shape spell a date."""

    spans: tuple[tuple[int, int] | None, ...]
    """Where each of the fields is. In a two-way date, they are as if the day came first."""
    month: int
    """The month, if it is spelled by name."""
    short_year: bool
    half: str | None
    """`a` or `p`, on a twelve-hour clock."""
    two_way: bool


def date_shape(shape: str) -> DateShape | None:
    return _date_shape(shape) if 6 <= len(shape) <= 4 * MAX_VALUE_LENGTH and "11" in shape else None


@lru_cache(maxsize=4096)
def _date_shape(shape: str) -> DateShape | None:
    masked = shape.replace("0", "1")
    for layout in _LAYOUTS:
        if found := layout.fullmatch(masked):
            parts = found.groupdict()
            month = _MONTHS.get(fold(parts["name"])) if "name" in parts else 0
            if month is None:
                return None
            names = ["either" if name == "month" and "either" in parts else name for name in _FIELDS]
            spans = tuple(found.span(name) if parts.get(name) else None for name in names)
            half = parts.get("half")
            return DateShape(spans, month, len(parts["year"]) == 2, half and half.lower(), "either" in parts)
    return None


def _days(year: Any, month: Any, day: Any) -> Any:
    """Days since 1970, or NaN where the calendar has no such date."""
    century = year // 100
    leap = (year & 3 == 0) & ((year != 100 * century) | (century & 3 == 0))
    length = 30 + ((month + month // 8) & 1) - (month == 2) * (2 - leap)
    exists = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= length)
    # With years that start in March, the leap day comes last and the months' lengths follow a line.
    early = month <= 2
    year, month = year - early, month - 3 + 12 * early
    day_of_year = (153 * month + 2) // 5 + day - 1
    return where(exists, 365.0 * year + year // 4 - year // 100 + year // 400 + day_of_year - 719468, math.nan)


def fields_of(batch: Batch, shape: DateShape) -> list[Any]:
    if isinstance(batch.positions, int):
        text = batch.cells
        return [int(text[span[0] : span[1]]) if span else 0 for span in shape.spans]
    matrix = batch.matrix()
    fields = []
    for span in shape.spans:
        field = np.zeros(len(matrix), np.int32)
        for at in range(*span or (0, 0)):
            field = field * 10 + (matrix[:, len(str(batch.shape)[:at].encode())] - ord("0"))
        fields.append(field)
    return fields


class Dates(NamedTuple):
    """A batch's seconds, or NaN, read with the day first and with the month first. Most shapes have one reading."""

    day_first: Any
    month_first: Any

    def exist(self) -> Any:
        return (self.day_first == self.day_first) | (self.month_first == self.month_first)

    def two_way(self) -> Any:
        return abs(self.day_first - self.month_first) > 0

    def proving(self, day_first: bool) -> Any:
        own, other = self if day_first else self[::-1]
        return (own == own) & (other != other)

    def seconds(self, day_first: bool) -> Any:
        own, other = self if day_first else self[::-1]
        return own if own is other else where(own == own, own, other)


def dates_of(column: Column, batch: Batch, shape: DateShape) -> Dates:
    """An array's dates are kept on its column, so that surveying and reading work them out once."""
    if isinstance(batch.positions, int):
        return _dates_of(batch, shape)
    known, first = column.derive(_known_dates), int(batch.positions[0])
    if first not in known:
        known[first] = _dates_of(batch, shape)
    return known[first]


def _known_dates(column: Column) -> dict[int, Dates]:
    return {}


def _dates_of(batch: Batch, shape: DateShape) -> Dates:
    year, month, day, hour, minute, second = fields_of(batch, shape)
    if shape.short_year:
        year = year + 1900 + 100 * (year < _FIRST_SHORT_YEAR)
    if shape.half:
        hour = hour + 12 * (hour < 12) if shape.half == "p" else hour - 12 * (hour == 12)
    clock = hour * 3600 + minute * 60 + second
    clock = where((clock <= 86400) & (minute < 60) & (second <= 60), clock, math.nan)
    as_written = _days(year, month + shape.month, day) * 86400 + clock
    return Dates(as_written, _days(year, day, month) * 86400 + clock if shape.two_way else as_written)


def compact_dates(numbers: Any) -> Any:
    """The seconds of numbers such as 20240403; NaN for any others."""
    whole = where((numbers >= 19000101) & (numbers <= 21991231), numbers, 0)
    whole = whole.astype(np.int32) if isinstance(whole, np.ndarray) else int(whole)
    return where(whole == numbers, _days(whole // 10000, whole // 100 % 100, whole % 100) * 86400, math.nan)


def numbered_dates(numbers: Any) -> Any:
    """The same, and of a spreadsheet's serial numbers, which count days: 45385.5 is noon on the same date."""
    serial = (numbers >= _SERIALS[0]) & (numbers < _SERIALS[1])
    seconds = ((where(serial, numbers, 0) - _SERIAL_OF_1970) * 86400 + 0.5) // 1
    return where(serial, seconds, compact_dates(numbers))


def order_proofs(batch: Batch, dates: Dates) -> dict[bool, str]:
    """For each order, a cell that can be read only so."""
    return {way: batch.example(which) for way in (True, False) if any_of(which := dates.proving(way))}


def read_dates(column: Column, format: DateFormat, options: ReadingOptions) -> ParsedCells:
    """The column's dates. Raises AmbiguousFormat."""
    column = column.without(options.missing)
    if column.holds(arrow.is_date):
        seconds: Any = arrow.clock_seconds(column.cells)
        beyond = np.flatnonzero((seconds < _FIRST_SECOND) | (seconds > _LAST_SECOND))
        seconds[beyond] = np.nan
        return ParsedCells(seconds, (), [(row, "is not in the years 1 to 9999") for row in beyond.tolist()])
    if len(column) > FEW and (numbers := column.derive(floats)) is not None:
        seconds = numbered_dates(numbers)
        return ParsedCells(seconds, np.flatnonzero(np.isnan(seconds) & ~np.isnan(numbers)).tolist(), ())

    found = batches_of(column)
    values = found.blank()
    words: list[Positions] = []
    invalid: dict[str, list[Positions]] = {}
    undecided: list[tuple[Batch, Dates]] = []
    proofs: dict[bool, str] = {}
    for batch in found.batches:
        if batch.shape is None:
            if isinstance(batch.cells, NESTED_TYPES):
                invalid.setdefault(NESTED_FAULT, []).append(batch.positions)
                continue
            if batch.cells is None or batch.cells != batch.cells:
                continue
            seconds = numbered_dates(batch.cells)
        elif shape := date_shape(batch.shape):
            dates = dates_of(column, batch, shape)
            seconds = dates.seconds(True)
            if shape.two_way:
                proofs |= order_proofs(batch, dates)
                if any_of(dates.two_way()):
                    undecided.append((batch, dates))
        elif (number := number_shape(batch.shape)) and not (number.unit or number.two_way):
            seconds = numbered_dates(values_of(batch, number, number.proves or "."))
        else:
            if not means_no_number(fold(batch.shape)):
                words.append(batch.positions)
            continue
        values[batch.positions] = seconds
        if any_of(impossible := seconds != seconds):
            words.append(batch.only(impossible))

    if undecided:
        day_first = convention(options.day_first, format.day_first, proofs)
        if day_first is None:
            row = found.rows(batch.only(dates.two_way()) for batch, dates in undecided)[0]
            raise ambiguity("day_first", column.name, str(column.value(row)), row, format.day_first, proofs)
        for batch, dates in undecided:
            values[batch.positions] = dates.seconds(day_first)
    return found.reading(values, words, invalid)
