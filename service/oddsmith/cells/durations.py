"""Times of day and durations: 14:35, 0:12:31.5, 3 days 04:30:00, 1h 30m, PT1H30M."""

import re
from typing import NamedTuple

from oddsmith.cells.units import unit_key
from oddsmith.schemas.formats import Rules

_SECONDS = {"week": 604_800, "w": 604_800, "day": 86_400, "h": 3600, "min": 60, "m": 60, "s": 1}
_AMOUNT = r"1++(?:\.1++)?"
_TIME = r"(?P<h>1++):(?P<m>11)(?::(?P<s>11(?:[.,]1++)?))?"
_STORED = re.compile(rf"(?P<sign>-)?PT(?P<s>{_AMOUNT}(?:e[-+]?11?)?)S")
_FIRST_CLOCK = re.compile(r"(?P<h>1{1,3}):(?P<m>11)(?::(?P<s>11))?")
_LAYOUTS = [
    _STORED,
    re.compile(rf"(?P<sign>-)?{_TIME}"),
    re.compile(r"(?P<sign>-)?(?P<m>1++):(?P<s>11\.1++)"),
    re.compile(r"(?P<h>1++)\s?h\s?(?P<m>11)"),
    # As pandas, Python and PostgreSQL write them, the days and the time each have their own sign.
    re.compile(rf"(?P<day_sign>-)?(?P<day>1++)\s?(?:days?|d),?\s(?:\+|(?P<time_sign>-))?{_TIME}"),
    # As .NET, Oracle and Spark do, one sign serves both.
    re.compile(rf"(?:\+|(?P<sign>-))?(?P<day>1++)[.: ](?=11:11:){_TIME}"),
    re.compile(
        rf"(?P<sign>-)?P(?=T?1)(?:(?P<w>{_AMOUNT})W)?(?:(?P<day>{_AMOUNT})D)?"
        rf"(?:T(?:(?P<h>{_AMOUNT})H)?(?:(?P<m>{_AMOUNT})M)?(?:(?P<s>{_AMOUNT})S)?)?"
    ),
]
_TERM = re.compile(rf"({_AMOUNT})\s?([a-zA-Z]++)(?:,?\s|\.\s?)?")


class DurationShape(NamedTuple):
    """How the texts of one shape spell a length of time."""

    fields: tuple[tuple[int, int, int], ...]
    """Where each amount starts and ends, and how many seconds its unit has, with the sign."""
    is_pair: bool = False
    """Whether it is like 59:30, which may be hours and minutes or minutes and seconds."""
    is_stored: bool = False
    """Whether it is like PT5400S, which is how a file's or a program's own type for durations reaches the rules."""


def stored_duration(seconds: float) -> str:
    return f"{'-' * (seconds < 0)}PT{repr(abs(seconds)).removesuffix('.0')}S"


def seconds_per(unit: str | None) -> int | None:
    """For a unit of time that has a fixed length."""
    return _SECONDS.get(unit or "")


def duration_shape(shape: str, rules: Rules) -> DurationShape | None:
    masked = shape.replace("0", "1")
    start, end = len(masked) - len(masked.lstrip()), len(masked.rstrip())
    for layout in _LAYOUTS if rules > 1 else (_STORED, _FIRST_CLOCK):
        if found := layout.fullmatch(masked, start, end):
            parts = {name for name, text in found.groupdict().items() if text}
            fields = tuple(
                (*found.span(unit), -size if parts & {"sign", "day_sign" if unit == "day" else "time_sign"} else size)
                for unit, size in _SECONDS.items()
                if unit in parts
            )
            return DurationShape(fields, parts - {"sign"} == {"h", "m"} and ":" in shape, layout is _STORED)
    return _in_words(masked, start, end) if rules > 1 else None


def _in_words(masked: str, start: int, end: int) -> DurationShape | None:
    """Two or more amounts, in falling units. One alone is a number with its unit."""
    sign = -1 if masked.startswith("-", start) else 1
    at, fields = start + (sign < 0), list[tuple[int, int, int]]()
    while term := _TERM.match(masked, at, end):
        size = seconds_per(unit_key(term[2]))
        if size is None or (len(term[2]) == 1 and term[2].isupper()) or (fields and size >= abs(fields[-1][2])):
            return None
        fields.append((*term.span(1), sign * size))
        at = term.end()
    return DurationShape(tuple(fields)) if at == end and len(fields) > 1 else None
