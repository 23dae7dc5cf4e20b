"""Numbers as people write them: 1.234,50 €, (12), 7%, 3 kg, 300.50 DR."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, shape_of
from oddsmith.cells.durations import DurationShape, duration_shape
from oddsmith.cells.text import MAX_VALUE_LENGTH, Mark
from oddsmith.cells.units import CLOCK, CURRENCY, KNOWN_UNITS, unit_key
from oddsmith.schemas.formats import Rules

_SPACERS = " \u00a0\u2009\u202f'’"
_NUMBER = re.compile(
    rf"""(?P<sign>[-−–+])? \s*+ (?P<open>\()? \s*+ (?P<before>{CURRENCY}|%)? \s*+ (?P<open2>\()? (?P<sign2>[-−–+])?
    (?P<digits> (?:[01]|[.,](?=[01])) (?:[01.,]|[{_SPACERS}](?=[01]))*+ ) (?P<exponent>[eE][-+]?[01]++)?
    (?P<sign3>-)? (?P<close>\))? (?P<gap>\s*+) (?P<after>{CURRENCY}|[%‰]|°[CF]?|[^\W\d_]{{1,12}}+(?:/[a-z]{{1,3}}|\.)?)?
    \s*+ (?P<close2>\))?""",
    re.VERBOSE,
)
# Thousands come in threes, or in the Indian manner: 1,23,456.
_GROUPED = re.compile(rf"1{{1,3}}([.,{_SPACERS}])111(?:(?:\1)111)*|11?(?:,11)+,111")
_TWO_WAY = re.compile(r"1{1,3}[.,]111")
_SIDE = re.compile(
    r"(?P<amount>.*[^\sa-zA-Z]|.*[A-Z]{3})\s*+(?P<side>[CD][Rr]|[cd]r)\.?|(?P<first>[CD][Rr])\s++(?P<rest>.+)"
)
# How a spreadsheet's accounting formats show zero. Without a currency, only their padding tells it from a gap.
_DASH = re.compile(rf"\s*+(?P<before>{CURRENCY})\s*+[-–]\s*+|\s*+[-–]\s*+(?P<after>{CURRENCY})\s*+| -  ++")
_OTHER: dict[str, Mark] = {".": ",", ",": "."}
_TO_PLAIN = {mark: str.maketrans(mark, ".", _SPACERS + other) for mark, other in _OTHER.items()}
_EITHER_MARK = str.maketrans(",", ".", "")


class NumberShape(NamedTuple):
    """How the texts of one shape spell a number."""

    start: int
    end: int
    """The digits, with their marks and exponent, are `text[start:end]`."""
    negative: bool
    unit: str | None
    proves: Mark | None
    """The decimal mark, where the digits can be read with only one."""
    two_way: Mark | None
    """The mark in a number such as 1,234, which may set off decimals or thousands."""
    padded: bool
    side: str | None = None
    """CR or DR, for an amount on one side of an account."""
    duration: DurationShape | None = None


def number_shape(shape: str, rules: Rules = 2) -> NumberShape | None:
    return (_number_shape if len(shape) <= MAX_VALUE_LENGTH else _number_shape.__wrapped__)(shape, rules)


@lru_cache(maxsize=4096)
def _number_shape(shape: str, rules: Rules) -> NumberShape | None:
    if len(shape.strip()) > MAX_VALUE_LENGTH:
        return None
    if rules > 1 and (amount := _accounting_shape(shape)):
        return amount
    if number := _plain_shape(shape):
        return number
    duration = duration_shape(shape, rules)
    return duration and NumberShape(0, 0, False, CLOCK, None, None, False, duration=duration)


def _accounting_shape(shape: str) -> NumberShape | None:
    if dash := _DASH.fullmatch(shape):
        currency = dash["before"] or dash["after"]
        return NumberShape(0, 0, False, currency and unit_key(currency), None, None, False)
    if not (found := _SIDE.fullmatch(shape.strip())):
        return None
    part = "amount" if found["amount"] else "rest"
    amount = _plain_shape(" " * (len(shape) - len(shape.lstrip()) + found.start(part)) + found[part])
    if amount is None or amount.negative:
        return None
    return amount._replace(side=(found["side"] or found["first"]).upper(), padded=False)


def _plain_shape(shape: str) -> NumberShape | None:
    trimmed, lead = shape.strip(), len(shape) - len(shape.lstrip())
    found = _NUMBER.fullmatch(trimmed)
    if found is None:
        return None
    sign, opening, before, opening2, sign2, digits, exponent, sign3, closing, gap, after, closing2 = found.groups("")
    signs = sign + sign2 + sign3 + opening + opening2
    if len(signs) > 1 or len(opening + opening2) != len(closing + closing2):
        return None
    unit = unit_key(before or after) if before or after else None
    if before and after and unit_key(after) != unit:
        return None
    # 4A, 11th and 3D are codes. Letters that touch the digits must be a unit that we know.
    if after and not gap and (unit not in KNOWN_UNITS or (len(after) == 1 and after.isupper())):
        return None
    marks = _marks(digits, bool(exponent))
    if marks is None:
        return None
    start = lead + found.start("digits")
    padded = len(trimmed) > 1 and trimmed[0] == "0" and trimmed.isdigit()
    return NumberShape(start, start + len(digits + exponent), signs not in ("", "+"), unit, *marks, padded)


def _marks(digits: str, scientific: bool) -> tuple[Mark | None, Mark | None] | None:
    """The decimal mark that the digits prove, and the mark that leaves them two-way; None if they are no number."""
    if _TWO_WAY.fullmatch(digits) and not scientific:
        return None, "." if "." in digits else ","
    fitting = []
    for mark in _OTHER.values():
        whole, _, fraction = digits.partition(mark)
        if not fraction.strip("01") and (not whole.strip("01") or (not scientific and _GROUPED.fullmatch(whole))):
            fitting.append(mark)
    if not fitting or digits.endswith(","):
        return None
    return fitting[0] if len(fitting) == 1 else None, None


def values_of(batch: Batch, shape: NumberShape, mark: Mark, minutes_first: bool = False) -> Any:
    """The batch's numbers. A duration's are hours, by way of microseconds so that all its spellings agree."""
    if shape.duration:
        return (seconds_of(batch, shape.duration, minutes_first) * 1e6 + 0.5) // 1 / 1e6 / 3600
    values = _digits(batch, shape.start, shape.end, mark) if shape.end else 0.0
    return -values if shape.negative else values


def seconds_of(batch: Batch, shape: DurationShape, minutes_first: bool = False) -> Any:
    seconds = sum(size * _digits(batch, start, end, None) for start, end, size in shape.fields)
    return seconds / 60 if minutes_first and shape.is_pair else seconds


def _digits(batch: Batch, start: int, end: int, mark: Mark | None) -> Any:
    """Python and Arrow both round digits to the nearest double, so the two agree to the bit."""
    to_plain = _TO_PLAIN[mark] if mark else _EITHER_MARK
    if isinstance(batch.positions, int):
        return float(batch.cells[start:end].translate(to_plain))
    text = str(batch.shape)
    kept = [len(text[:at].encode()) for at in range(start, end) if text[at].translate(to_plain)]
    digits = np.ascontiguousarray(batch.matrix()[:, kept]).ravel()
    digits[digits == ord(",")] = ord(".")
    return arrow.texts_from(np.arange(0, len(digits) + 1, len(kept)), digits).cast(pa.float64()).to_numpy()


def seconds_in(text: str) -> float | None:
    """The length of a time of day or a duration; None for any other text."""
    shape = number_shape(shape_of(text))
    return seconds_of(Batch(None, text, 0), shape.duration) if shape and shape.duration else None
