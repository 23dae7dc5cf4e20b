"""Numbers as people write them: 1.234,50 €, (12), 7%, 3 kg."""

import math
import re
import struct
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, Batches, ParsedCells, Positions, any_of, batches_of, shape_of, where
from oddsmith.cells.column import FEW, NESTED_FAULT, NESTED_TYPES, NUMBER_TYPES, Column, floats, packed
from oddsmith.cells.conventions import ambiguity, convention
from oddsmith.cells.text import BLANKS, INFINITIES, MAX_VALUE_LENGTH, SOFT_BLANKS, TRUTHS, Mark, fold
from oddsmith.cells.units import CLOCK, CURRENCY, KNOWN_UNITS, fits_unlabelled, unit_key
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions

_DOUBLE = np.dtype(np.float64)
_INFINITE = "is infinite"
_STORED_PERCENTAGE = "may be a worksheet's 0.12 for 12%, which training read as 12: save the sheet as CSV"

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
_CLOCK = re.compile(r"[01]{1,3}(?::[01]{2}){1,2}")
_FRACTION = re.compile(r"\s*+-?0[.,]1++\s*+")
_ZERO = re.compile(r"[-0.,\s]*+")
_OTHER: dict[str, Mark] = {".": ",", ",": "."}
_TO_PLAIN = {mark: str.maketrans(mark, ".", _SPACERS + other + ":") for mark, other in _OTHER.items()}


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


def number_shape(shape: str) -> NumberShape | None:
    return _number_shape(shape) if len(shape) <= MAX_VALUE_LENGTH else _number_shape.__wrapped__(shape)


@lru_cache(maxsize=4096)
def _number_shape(shape: str) -> NumberShape | None:
    trimmed, lead = shape.strip(), len(shape) - len(shape.lstrip())
    if _CLOCK.fullmatch(trimmed):
        return NumberShape(lead, lead + len(trimmed), False, CLOCK, None, None, False)
    found = _NUMBER.fullmatch(trimmed) if len(trimmed) <= MAX_VALUE_LENGTH else None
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


def values_of(batch: Batch, shape: NumberShape, mark: Mark) -> Any:
    """The batch's numbers. Python and Arrow both round digits to the nearest double, so the two agree to the bit."""
    to_plain = _TO_PLAIN[mark]
    if isinstance(batch.positions, int):
        values = float(batch.cells[shape.start : shape.end].translate(to_plain))
    else:
        text = str(batch.shape)
        kept = [len(text[:at].encode()) for at in range(shape.start, shape.end) if text[at].translate(to_plain)]
        digits = np.ascontiguousarray(batch.matrix()[:, kept]).ravel()
        digits[digits == ord(",")] = ord(".")
        values = arrow.texts_from(np.arange(0, len(digits) + 1, len(kept)), digits).cast(pa.float64()).to_numpy()
    if shape.unit == CLOCK:
        values = values if str(batch.shape).count(":") == 2 else values * 100
        return (values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100) / 3600
    return -values if shape.negative else values


def plain_proofs(column: Column) -> dict[Mark, str] | None:
    """What a column of plain numbers proves about its mark; None if that takes a closer look."""
    if not column.holds(arrow.is_text):
        return {}
    for cell in Column(column.name, column.cells[:FEW]).listed():
        if cell and "." in cell and (shape := number_shape(shape_of(cell))) and shape.proves:
            return {".": cell}
    return None if arrow.holds_byte(column.cells, ".") else {}


def read_numbers(column: Column, format: NumberFormat, options: ReadingOptions) -> ParsedCells:
    """The column's numbers. Booleans are 1 and 0. Raises AmbiguousFormat."""
    if options.missing:
        column = column.without(options.missing)
    cells = column.cells
    if column.from_sheet and format.unit == "%":
        return _read_batches(column, batches_of(column), format, options)
    if type(cells) is list:  # JSON has no infinity
        if len(cells) > FEW:
            with suppress(struct.error):
                return ParsedCells(packed(cells, _DOUBLE), (), ())
        elif NUMBER_TYPES.issuperset(map(type, cells)):
            return tuple.__new__(ParsedCells, (cells, (), ()))  # the quick constructor
    if len(cells) > FEW and (values := column.derive(floats)) is not None:
        if not column.holds(arrow.is_text):
            return column.derive(_without_infinities)
        proofs = column.derive(plain_proofs)
        if proofs == {} or (options.decimal or format.decimal or (proofs and ".")) == ".":
            return ParsedCells(values, (), ())
    return _read_batches(column, batches_of(column), format, options)


def _without_infinities(column: Column) -> ParsedCells:
    values = column.derive(floats)
    assert values is not None
    infinite = np.isinf(values)
    if not infinite.any():
        return ParsedCells(values, (), ())
    return ParsedCells(
        np.where(infinite, np.nan, values), (), [(row, _INFINITE) for row in infinite.nonzero()[0].tolist()]
    )


def _read_batches(column: Column, found: Batches, format: NumberFormat, options: ReadingOptions) -> ParsedCells:
    values = found.blank()
    words: list[Positions] = []
    invalid: dict[str, list[Positions]] = defaultdict(list)
    spelled: list[tuple[Batch, NumberShape]] = []

    def store(batch: Batch, numbers: Any) -> None:
        infinite = abs(numbers) == math.inf
        if any_of(infinite):
            invalid[_INFINITE].append(batch.only(infinite))
            numbers = where(infinite, math.nan, numbers)
        values[batch.positions] = numbers

    for batch in found.batches:
        if batch.shape is None:
            if isinstance(batch.cells, NESTED_TYPES):
                invalid[NESTED_FAULT].append(batch.positions)
            elif column.from_sheet and format.unit == "%" and is_fraction(batch):
                invalid[_STORED_PERCENTAGE].append(batch.positions)
            elif batch.cells is not None:
                store(batch, float(batch.cells))
        elif shape := number_shape(batch.shape):
            spelled.append((batch, shape))
        elif (key := fold(batch.shape)) in TRUTHS or key in INFINITIES:
            store(batch, TRUTHS.get(key, math.inf))
        elif not means_no_number(key):
            words.append(batch.positions)

    unit = format.unit or _sole_fitting_unit(column.name, spelled)
    proofs = {shape.proves: batch.example() for batch, shape in spelled if shape.proves and shape.unit in (None, unit)}
    mark = convention(options.decimal, format.decimal, proofs)
    hint = None if proofs or format.decimal else column.decimal_hint
    for batch, shape in spelled:
        if shape.unit not in (None, unit):
            if shape.unit in KNOWN_UNITS:
                expected = f"is in {format.unit}" if format.unit else "holds plain numbers"
                invalid[f"is in {shape.unit}, and the column {expected}"].append(batch.positions)
            else:
                words.append(batch.positions)
        elif shape.two_way is None:
            store(batch, values_of(batch, shape, shape.proves or "."))
        elif mark or hint == shape.two_way:
            store(batch, values_of(batch, shape, mark or shape.two_way))
        else:
            row = found.rows([batch.positions])[0]
            raise ambiguity("decimal", column.name, str(column.value(row)), row, format.decimal, proofs)
    return found.reading(values, words, invalid)


def is_fraction(batch: Batch) -> bool:
    """Whether the cells are plain numbers under one, as a percentage is before it is formatted."""
    if batch.shape is None:
        return type(batch.cells) is float and 0 < abs(batch.cells) < 1
    return _FRACTION.fullmatch(batch.shape) is not None and _ZERO.fullmatch(batch.example()) is None


def means_no_number(key: str) -> bool:
    """Whether this folded text is missing among numbers and dates."""
    return key in BLANKS or key in SOFT_BLANKS


def _sole_fitting_unit(name: str, spelled: list[tuple[Batch, NumberShape]]) -> str | None:
    units = [unit for unit in {shape.unit for _, shape in spelled} if unit and fits_unlabelled(unit, name)]
    return units[0] if len(units) == 1 else None
