"""A column's cells as numbers."""

import math
import re
import struct
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, Batches, ParsedCells, Positions, any_of, batches_of, shape_of, where
from oddsmith.cells.column import FEW, NESTED_FAULT, NESTED_TYPES, NUMBER_TYPES, Column, all_finite, floats, packed
from oddsmith.cells.conventions import PointEvidence, ambiguity, convention
from oddsmith.cells.durations import seconds_per
from oddsmith.cells.missing import markers_of, without_markers
from oddsmith.cells.number_shapes import NumberShape, number_shape, seconds_of, values_of
from oddsmith.cells.text import BLANKS, INFINITIES, SOFT_BLANKS, TRUTHS, Mark, fold
from oddsmith.cells.truths import TRUTH_WORDS
from oddsmith.cells.units import CLOCK, KNOWN_UNITS, fits_unlabelled
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions

_DOUBLE = np.dtype(np.float64)
_INFINITE = "is infinite"
_STORED_PERCENTAGE = "may be a worksheet's 0.12 for 12%, which training read as 12: save the sheet as CSV"
_FRACTION = re.compile(r"\s*+-?0[.,]1++\s*+")
_ZERO = re.compile(r"[-0.,\s]*+")


def plain_proofs(column: Column) -> dict[Mark, str] | None:
    """What a column of plain numbers proves about its mark; None if that takes a closer look."""
    if not column.holds(arrow.is_text):
        return {}
    for cell in Column(column.name, column.cells[:FEW]).listed():
        if cell and "." in cell and (shape := number_shape(shape_of(cell))) and shape.proves:
            return {".": cell}
    return None if arrow.holds_byte(column.cells, ".") else {}


def read_numbers(column: Column, format: NumberFormat, options: ReadingOptions, flag: bool = False) -> ParsedCells:
    """The column's numbers. Booleans are 1 and 0, and in a `flag` so are yes and no. Raises AmbiguousFormat."""
    if options.missing:
        column = without_markers(column, options.missing, format.rules)
    cells = column.cells
    if column.from_sheet and format.unit == "%":
        return _read_batches(column, batches_of(column), format, options, flag)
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
    return _read_batches(column, batches_of(column), format, options, flag)


def _without_infinities(column: Column) -> ParsedCells:
    values = column.derive(floats)
    assert values is not None
    if column.derive(all_finite) or not (infinite := np.isinf(values)).any():
        return ParsedCells(values, (), ())
    return ParsedCells(
        np.where(infinite, np.nan, values), (), [(row, _INFINITE) for row in infinite.nonzero()[0].tolist()]
    )


def _read_batches(
    column: Column, found: Batches, format: NumberFormat, options: ReadingOptions, flag: bool
) -> ParsedCells:
    values, truths = found.blank(), TRUTH_WORDS if flag else TRUTHS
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
        elif shape := number_shape(batch.shape, format.rules):
            spelled.append((batch, shape))
        elif (key := fold(batch.shape)) in truths or key in INFINITIES:
            store(batch, float(truths.get(key, math.inf)))
        elif not means_no_number(key):
            words.append(batch.positions)

    unit = format.unit or _sole_fitting_unit(column.name, spelled)
    proofs = {shape.proves: batch.example() for batch, shape in spelled if shape.proves and shape.unit in (None, unit)}
    mark = convention(options.decimal, format.decimal, proofs)
    hint = None if proofs or format.decimal else column.decimal_hint
    if hint and not mark and any(shape.two_way for _, shape in spelled) and point_evidence(found).suggests_thousands:
        hint = None
    markers = markers_of(options.missing).numbers if options.missing and format.rules > 1 else ()
    for batch, shape in spelled:
        if shape.two_way and shape.unit in (None, unit) and not mark and hint != shape.two_way:
            row = found.rows([batch.positions])[0]
            raise ambiguity("decimal", column.name, str(column.value(row)), row, format.decimal, proofs)
        numbers = _in_unit(batch, shape, shape.proves or mark or shape.two_way or ".", format, unit)
        if numbers is None:
            if shape.unit in KNOWN_UNITS:
                expected = f"is in {format.unit}" if format.unit else "holds plain numbers"
                invalid[f"is in {shape.unit}, and the column {expected}"].append(batch.positions)
            else:
                words.append(batch.positions)
        elif shape.side and not format.minus:
            invalid[f"is marked {shape.side}, and the column holds signed amounts"].append(batch.positions)
        else:
            numbers = -numbers if shape.side and shape.side == format.minus else numbers
            for marker, _ in markers if shape.two_way else ():  # only now is it known what such a cell is worth
                numbers = where(numbers == marker, math.nan, numbers)
            store(batch, numbers)
    return found.reading(values, words, invalid)


def _in_unit(batch: Batch, shape: NumberShape, mark: Mark, format: NumberFormat, unit: str | None) -> Any:
    """The batch's numbers in the column's unit; None if they are in another."""
    if shape.duration and format.rules == 1 and shape.duration.is_stored and format.unit is None:
        return seconds_of(batch, shape.duration)
    if shape.unit in (None, unit):
        return values_of(batch, shape, mark, format.minutes_first)
    if unit == CLOCK and format.rules > 1 and (size := seconds_per(shape.unit)):  # "45m" beside "1h 30m"
        return values_of(batch, shape, mark) * size / 3600
    if shape.duration and unit != "m" and format.rules > 1 and (size := seconds_per(unit)):
        return None if shape.duration.is_pair else seconds_of(batch, shape.duration) / size
    return None


def point_evidence(found: Batches) -> PointEvidence:
    """How the numbers such as 1.234 compare with the whole numbers beside them."""
    evidence = PointEvidence()
    for batch in found.batches:
        if batch.shape is not None and (shape := number_shape(batch.shape)) and not (shape.proves or shape.duration):
            largest = float(np.max(np.abs(values_of(batch, shape, "."))))
            if shape.two_way == ".":
                evidence += PointEvidence(np.size(batch.positions), largest, 0)
            elif shape.two_way is None:
                evidence += PointEvidence(0, 0, largest)
    return evidence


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
