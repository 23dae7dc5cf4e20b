"""What a column's cells are, counted so that blocks add up."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pyarrow.compute as pc

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, Positions, any_of, batches_of
from oddsmith.cells.clocks import may_be_placeholders, plausible_span
from oddsmith.cells.column import FEW, NESTED_TYPES, Column, all_finite, floats
from oddsmith.cells.conventions import PointEvidence
from oddsmith.cells.date_shapes import (
    ANY_DATES,
    Dates,
    DateShape,
    are_zero_dates,
    compact_dates,
    date_shape,
    dates_of,
    fields_of,
    numbered_dates,
    offsets_of,
    order_proofs,
    stands_for_no_date,
)
from oddsmith.cells.missing import without_markers
from oddsmith.cells.number_shapes import NumberShape, number_shape, values_of
from oddsmith.cells.numbers import is_fraction, plain_proofs, point_evidence, read_numbers
from oddsmith.cells.text import BLANKS, INFINITIES, SOFT_BLANKS, Mark, fold, level_key
from oddsmith.cells.units import KNOWN_UNITS
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions

MAX_WORDS = 1000

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NAMES_A_DATE = re.compile(r"(?<!to )\b(?:date|datetime|timestamp|fecha)\b|datum\b|ed (?:at|on)$")


@dataclass(frozen=True)
class Span:
    """The least and the greatest of some numbers. It is false if there were none."""

    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, values: Any) -> "Span":
        """NaN does not count."""
        return cls(
            float(np.fmin.reduce(values, None, initial=math.inf)),
            float(np.fmax.reduce(values, None, initial=-math.inf)),
        )

    def __add__(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high))

    def __bool__(self) -> bool:
        return self.low <= self.high


@dataclass
class CellCounts:
    blanks: int = 0
    """Missing in any column. NA and such, which are missing only among numbers and dates, are not counted at all."""
    dates: int = 0
    padded: int = 0
    """Numbers that are zero-padded digit strings."""
    fractions: int = 0
    """Numbers seen not to be whole. Only the first few of a plain column are looked at, so 0 proves nothing."""
    nested: int = 0
    """Lists and objects, which count as words too."""
    numerals: int = 0
    """Cells that start as numbers, whatever word follows."""
    zeros: int = 0
    """Numerals that are a bare 0, which is the same in any unit. They are counted only beside units."""
    numbered_dates: int = field(default=0, compare=False)
    undated: int = field(default=0, compare=False)
    """Numerals that count as dates, and numerals among which one is no date. Any of the second undoes the first."""
    others: int = 0
    declared_levels: int = 0
    """Cells of a column that its file calls a category."""
    units: Counter[str] = field(default_factory=Counter)
    word_keys: set[str] = field(default_factory=set)
    short_starts: set[int] = field(default_factory=set)
    short_ends: set[int] = field(default_factory=set)
    """The first and the last numbers of dates such as 24-03-04."""
    short_years: set[int] = field(default_factory=set)
    short_codes: int = 0
    """Dates that are three short numbers and nothing else, as codes also are."""
    seconds: Span = Span()
    """Of the dates that have a whole year and cannot be placeholders."""
    far_off: Span = Span()
    """Of those that can, and are in this century."""
    offsets: set[int] = field(default_factory=set)
    """From UTC, in minutes."""
    zones: set[str] = field(default_factory=set)
    """Of typed timestamps."""
    pairs: Span = Span()
    triples: Span = Span()
    """The hours of durations such as 59:30, and of the others."""
    sides: Counter[str] = field(default_factory=Counter)
    """Amounts marked CR, and DR."""
    points: PointEvidence = field(default_factory=PointEvidence)
    # A cell as an example of each unit, of each convention that is proved, and of each kind of two-way cell.
    # The unit "" stands for plain numbers under one.
    unit_cells: dict[str, str] = field(default_factory=dict)
    mark_proofs: dict[Mark, str] = field(default_factory=dict)
    two_way_numbers: dict[Mark, str] = field(default_factory=dict)
    order_proofs: dict[bool, str] = field(default_factory=dict)
    two_way_dates: dict[None, str] = field(default_factory=dict)

    def __add__(self, other: "CellCounts") -> "CellCounts":
        merged = {}
        for name in (entry.name for entry in fields(self)):
            ours, theirs = getattr(self, name), getattr(other, name)
            merged[name] = theirs | ours if type(ours) in (set, dict) else ours + theirs
        found = CellCounts(**merged)
        found.word_keys = set(sorted(found.word_keys)[:MAX_WORDS])
        if found.undated:
            found.numerals += found.numbered_dates
            found.dates, found.numbered_dates = found.dates - found.numbered_dates, 0
        return found

    @property
    def numbers(self) -> int:
        return self.numerals - sum(self.stray_units().values())

    @property
    def words(self) -> int:
        return self.others + sum(self.stray_units().values())

    @property
    def distinct_words(self) -> int:
        return min(len(self.word_keys) + len(self.stray_units()), MAX_WORDS)

    @property
    def decimal(self) -> Mark | None:
        """The mark that the cells prove, if they agree on one."""
        return next(iter(self.mark_proofs)) if len(self.mark_proofs) == 1 else None

    def stray_units(self) -> dict[str, int]:
        """A word that we do not know is a unit only if most numbers carry it: "5 pallets", but not "12 Main"."""
        return {unit: n for unit, n in self.units.items() if unit not in KNOWN_UNITS and n < 0.9 * self.numerals}


def count_cells(column: Column, options: ReadingOptions) -> CellCounts:
    declared, column = (column.declared == "category") * len(column), without_markers(column, options.missing)
    if column.holds(arrow.is_date):
        cells: Any = column.cells
        found = CellCounts(blanks=cells.null_count, dates=len(column) - cells.null_count)
        _count_seconds(found, arrow.clock_seconds(cells))
        found.zones = {cells.type.tz} if getattr(cells.type, "tz", None) else set()
        return found
    numbers = column.derive(floats) if len(column) > FEW or not column.holds(arrow.is_text) else None
    if numbers is not None and (proofs := column.derive(plain_proofs)) is not None:
        blanks = 0 if column.derive(all_finite) else int(np.count_nonzero(np.isnan(numbers)))
        found = CellCounts(
            blanks=blanks, numerals=len(column) - blanks, padded=_padded(column), mark_proofs=dict(proofs)
        )
        found.fractions = int(np.count_nonzero(np.modf(numbers[:FEW])[0] ** 2 > 0))
    else:
        found = _count_batches(column)
    if (seconds := _numbers_as_dates(column, found)) is not None:
        _count_seconds(found, seconds)
        found.dates, found.numbered_dates, found.numerals = found.dates + found.numerals, found.numerals, 0
    elif found.numerals >= 3:
        found.undated = found.numerals
    found.declared_levels = declared
    return found


def _count_seconds(found: CellCounts, seconds: Any) -> None:
    span = Span.of(seconds)
    if span and (may_be_placeholders(span.low) or may_be_placeholders(span.high)):
        doubtful = may_be_placeholders(seconds)
        span = Span.of(np.where(doubtful, np.nan, seconds))
        found.far_off += Span.of(np.where(doubtful & (seconds < plausible_span(ANY_DATES)[1]), seconds, np.nan))
    found.seconds += span


def _padded(column: Column) -> int:
    count = 0
    for chunk in column.cells.chunks if column.holds(arrow.is_text) else ():  # type: ignore[union-attr]
        offsets, data = arrow.text_bytes(chunk)
        if len(data):
            suspects = (data.take(offsets[:-1], mode="clip") == ord("0")) & (np.diff(offsets) > 1)
            count += pc.ascii_is_decimal(chunk.filter(suspects)).true_count if suspects.any() else 0
    return count


def names_a_date(name: str) -> bool:
    return _NAMES_A_DATE.search(_WORD_BREAK.sub(" ", name).lower()) is not None


def _numbers_as_dates(column: Column, found: CellCounts) -> np.ndarray | None:
    """Their seconds, if every number is a date such as 20240403 or, where the name or other cells suggest it, 45385."""
    if found.units or found.sides or found.two_way_numbers or not found.numerals:
        return None
    dated = 10 * found.dates >= found.numerals or names_a_date(column.name)
    if not dated and found.numerals < 3:
        return None
    as_seconds = numbered_dates if dated else compact_dates

    def numbers_in(part: Column) -> np.ndarray:
        return np.asarray(read_numbers(part, NumberFormat(), ReadingOptions(decimal=".")).values, np.float64)

    # The first number rules out most columns, and a few most others.
    plain = len(column) > FEW and column.derive(floats) is not None
    heads = [column] if plain else (Column(column.name, column.cells[:few]) for few in (2, FEW))
    for head in heads:
        numbers = (each for each in numbers_in(head)[:FEW].tolist() if abs(each) > 0 and not stands_for_no_date(each))
        if any(math.isnan(as_seconds(each)) for each in numbers):
            return None
    values = numbers_in(column)
    seconds: np.ndarray = as_seconds(values[(np.abs(values) > 0) & ~stands_for_no_date(values)])
    if np.isnan(seconds).any():
        return None
    return seconds if len(seconds) >= (1 if dated else 3) or found.dates >= found.numerals else None


def _count_batches(column: Column) -> CellCounts:
    batches = batches_of(column)
    counts = np.ones(batches.size, np.intp) if batches.codes is None else np.bincount(batches.codes)
    found = CellCounts()

    def rows_in(positions: Positions) -> int:
        return int(counts[positions] if isinstance(positions, int) else counts[positions].sum())

    for batch in batches.batches:
        count = rows_in(batch.positions)
        if "" not in found.unit_cells and is_fraction(batch):
            found.unit_cells[""] = str(batch.example())
        if batch.shape is None:
            _count_value(found, batch.cells, count)
        elif number := number_shape(batch.shape):
            _count_numbers(found, batch, number, count)
        elif shape := date_shape(batch.shape):
            dates = dates_of(column, batch, shape)
            if any_of((exist := dates.exist()) ^ True):
                exist = exist | are_zero_dates(batch, shape)
            real = rows_in(batch.only(exist)) if any_of(exist) else 0
            found.dates += real
            if real < count:
                _count_words(found, batch, count - real, exist ^ True)
            if real:
                _count_dates(found, batch, shape, dates, real)
        elif (key := fold(batch.shape)) in BLANKS:
            found.blanks += count
        elif key in INFINITIES:
            found.numerals += count
        elif key not in SOFT_BLANKS:
            _count_words(found, batch, count)
    if "." in found.two_way_numbers and not found.mark_proofs:
        found.points = point_evidence(batches)
    return found


def _count_numbers(found: CellCounts, batch: Batch, number: NumberShape, count: int) -> None:
    found.numerals += count
    found.padded += count * number.padded
    found.zeros += count * (str(batch.shape).strip() == "0" or not (number.end or number.unit))
    if number.unit:
        found.units[number.unit] += count
        found.unit_cells.setdefault(number.unit, batch.example())
    if number.proves:
        found.mark_proofs.setdefault(number.proves, batch.example())
    if number.two_way:
        found.two_way_numbers.setdefault(number.two_way, batch.example())
    if number.side:
        found.sides[number.side] += count
    if number.duration and number.duration.is_pair:
        found.pairs += Span.of(values_of(batch, number, "."))
    elif number.duration:
        found.triples += Span.of(values_of(batch, number, "."))


def _count_dates(found: CellCounts, batch: Batch, shape: DateShape, dates: Dates, count: int) -> None:
    if shape.offset is not None:
        found.offsets.update(np.unique(offsets_of(batch, shape) // 60).tolist())
    if shape.short_year:
        year, _, start, *_ = fields_of(batch, shape)
        years = np.unique(year).tolist()
        found.short_years.update(years)
        if shape.two_way:
            found.short_starts.update(np.unique(start).tolist())
            found.short_ends.update(years)
            found.short_codes += 0 if shape.spans[3] else count
    else:
        _count_seconds(found, dates.seconds(True))
    if shape.two_way:
        found.order_proofs |= order_proofs(batch, dates)
        if any_of(two_way := dates.two_way()):
            found.two_way_dates.setdefault(None, batch.example(two_way))


def _count_value(found: CellCounts, cell: Any, count: int) -> None:
    if cell is None or cell != cell:
        found.blanks += count
    elif isinstance(cell, NESTED_TYPES):
        found.nested += count
        found.others += count
        found.word_keys.add("[]")
    elif isinstance(cell, bool):
        found.others += count
        found.word_keys.add(level_key(cell))
    else:
        found.numerals += count
        found.zeros += count * (cell == 0)


def _count_words(found: CellCounts, batch: Batch, count: int, which: Any = None) -> None:
    found.others += count
    if len(found.word_keys) >= MAX_WORDS:
        return
    if isinstance(batch.positions, int):
        found.word_keys.add(fold(batch.cells))
    else:
        words = batch.cells if which is None else batch.cells.filter(which)
        found.word_keys.update(map(fold, words[:MAX_WORDS].to_pylist()))
