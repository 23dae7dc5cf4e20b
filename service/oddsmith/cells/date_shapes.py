"""Dates and timestamps, as whole seconds since 1970 on the clock as written.

The calendar is plain arithmetic, so the same lines serve one date's integers and a million dates' arrays.
"""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells.batches import Batch, any_of, where
from oddsmith.cells.column import Column
from oddsmith.cells.text import MAX_VALUE_LENGTH, fold
from oddsmith.schemas.formats import DateFormat, Rules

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
_CLOCK = r"""(?P<hour>11?) (?: (?:[:.h](?=11)|:)(?P<minute>11?)
    (?: (?:[:.](?=11)|:)(?P<second>11?) (?:[.,:]1++)? )? | (?=\s?[ap]\.?\s?m) )
    (?: \s?(?P<half>[ap])\.?\s?m\.? )?"""
_ZONE_NAME = r"z|utc|gmt|uhr|(?-i:[A-Z]{1,4}T)"
_ZONE = rf"""(?: \s?(?P<zone>{_ZONE_NAME}) )?
    (?: \s?(?P<sign>[-+])(?P<zone_hour>11?)(?::?(?P<zone_minute>11))? (?P<named>\s(?:{_ZONE_NAME}|[-+]11))? )?
    (?: \s?[\[(][\w/ +-]++[\])] )?"""
# The abbreviations that have one meaning, in hours. CST, IST and BST have several.
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "sast": 2, "hkt": 8,
    "sgt": 8, "awst": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "edt": -4,
    "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "akdt": -8, "akst": -9, "hst": -10,
}  # fmt: skip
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
        rf"{_LONG_YEAR} (?P<spaced>\.\s?) (?P<month>11?) \.\s? (?P<day>11?) \.? {_TIME}",  # in Korea and Hungary
        rf"{_LONG_YEAR} 年 (?P<month>11?) 月 (?P<day>11?) 日 {_TIME}",
        rf"{_LONG_YEAR} (?P<month>11) (?P<day>11) [t\s] (?P<hour>11):?(?P<minute>11):?(?P<second>11)? {_ZONE}",
    )
]
_FIELDS = ("year", "month", "day", "hour", "minute", "second")
FIRST_SECOND, LAST_SECOND = -62135596800, 253402300799
_SERIAL_OF_1970 = 25569
_SERIALS = (29221, 73051)
"""The years 1980 to 2099."""
_NO_DATES = (0, 10101, 2958465, 17530101, 18991230, 18991231, 29991231, 99991231, 99999999)
"""What stands for no date among dates that are numbers."""
ANY_DATES = DateFormat()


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
    offset_spans: tuple[tuple[int, int] | None, ...]
    """Where the hours and minutes of an offset from UTC are, if it has one."""
    offset: int | None
    """With those, its sign. Otherwise the seconds that a zone's name stands for, if it has such a name."""


def date_shape(shape: str, rules: Rules = 2) -> DateShape | None:
    return _date_shape(shape, rules) if 6 <= len(shape) <= 4 * MAX_VALUE_LENGTH and "11" in shape else None


@lru_cache(maxsize=4096)
def _date_shape(shape: str, rules: Rules) -> DateShape | None:
    masked = shape.replace("0", "1")
    for layout in _LAYOUTS:
        if found := layout.fullmatch(masked):
            parts = found.groupdict()
            month = _MONTHS.get(fold(parts["name"])) if "name" in parts else 0
            newer = parts["named"] or "spaced" in parts or "1" in (parts["minute"], parts["second"])
            if month is None or (rules == 1 and newer):
                return None
            names = ["either" if name == "month" and "either" in parts else name for name in _FIELDS]
            spans = tuple(found.span(name) if parts.get(name) else None for name in names)
            half = parts.get("half")
            short = len(parts["year"]) == 2
            return DateShape(spans, month, short, half and half.lower(), "either" in parts, *_offset_shape(found))
    return None


def _offset_shape(found: re.Match[str]) -> tuple[tuple[tuple[int, int] | None, ...], int | None]:
    """A date without a time is the same day everywhere."""
    if not found["hour"]:
        return (), None
    if found["sign"]:
        spans = tuple(found.span(name) if found[name] else None for name in ("zone_hour", "zone_minute"))
        return spans, int(f"{found['sign']}1")
    hours = _ZONE_HOURS.get((found["zone"] or "").lower())
    return (), None if hours is None else 3600 * hours


def offsets_of(batch: Batch, shape: DateShape) -> Any:
    """The seconds by which the batch's clocks are ahead of UTC; None if it does not say."""
    if not shape.offset_spans:
        return shape.offset
    hours, minutes = _integers(batch, shape.offset_spans)
    return shape.offset * (3600 * hours + 60 * minutes)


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
    return _integers(batch, shape.spans)


def _integers(batch: Batch, spans: tuple[tuple[int, int] | None, ...]) -> list[Any]:
    if isinstance(batch.positions, int):
        text = batch.cells
        return [int(text[span[0] : span[1]]) if span else 0 for span in spans]
    matrix = batch.matrix()
    fields = []
    for span in spans:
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


def dates_of(column: Column, batch: Batch, shape: DateShape, format: DateFormat = ANY_DATES) -> Dates:
    """An array's dates are kept on its column, so that counting and reading work them out once."""
    if isinstance(batch.positions, int):
        return _dates_of(batch, shape, format.last_short_year)
    known, key = (
        column.derive(_known_dates),
        (int(batch.positions[0]), shape.spans, shape.short_year * format.last_short_year),
    )
    if key not in known:
        known[key] = _dates_of(batch, shape, format.last_short_year)
    return known[key]


def _known_dates(column: Column) -> dict[object, Dates]:
    return {}


def _dates_of(batch: Batch, shape: DateShape, last_short_year: int) -> Dates:
    year, month, day, hour, minute, second = fields_of(batch, shape)
    if shape.short_year:
        year = last_short_year - (last_short_year - year) % 100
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


def stands_for_no_date(numbers: Any) -> Any:
    return np.isin(numbers, _NO_DATES) if isinstance(numbers, np.ndarray) else numbers in _NO_DATES


def are_zero_dates(batch: Batch, shape: DateShape) -> Any:
    """Such as 0000-00-00, 99/99/9999 and a spreadsheet's 1/0/1900."""
    _, month, day, *_ = fields_of(batch, shape)
    return (month + shape.month + day <= 1) | (month + day == 198)


def order_proofs(batch: Batch, dates: Dates) -> dict[bool, str]:
    """For each order, a cell that can be read only so."""
    return {way: batch.example(which) for way in (True, False) if any_of(which := dates.proving(way))}
