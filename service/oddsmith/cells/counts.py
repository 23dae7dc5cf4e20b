"""What a column's cells are, counted so that blocks add up, and the format that follows from the counts."""

import re
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pyarrow.compute as pc

from oddsmith.cells import arrow
from oddsmith.cells.batches import Batch, Positions, any_of, batches_of
from oddsmith.cells.column import FEW, NESTED_TYPES, Column, floats
from oddsmith.cells.conventions import ambiguity, convention
from oddsmith.cells.dates import compact_dates, date_shape, dates_of, fields_of, numbered_dates, order_proofs
from oddsmith.cells.numbers import is_fraction, number_shape, plain_proofs, read_numbers
from oddsmith.cells.text import BLANKS, INFINITIES, SOFT_BLANKS, Mark, fold, level_key
from oddsmith.cells.units import KNOWN_UNITS, fits_unlabelled
from oddsmith.errors import Fault, InvalidValue
from oddsmith.messages import excerpt
from oddsmith.schemas.formats import DateFormat, NumberFormat
from oddsmith.schemas.options import ReadingOptions

MAX_WORDS = 1000

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NAMES_A_DATE = re.compile(r"(?<!to )\b(?:date|datetime|timestamp|fecha)\b|datum\b|ed (?:at|on)$")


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
    units: Counter[str] = field(default_factory=Counter)
    word_keys: set[str] = field(default_factory=set)
    short_starts: set[int] = field(default_factory=set)
    short_ends: set[int] = field(default_factory=set)
    """The first and the last numbers of dates such as 24-03-04."""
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
            merged[name] = ours + theirs if isinstance(ours, int | Counter) else theirs | ours
        found = CellCounts(**merged)
        found.word_keys = set(sorted(found.word_keys)[:MAX_WORDS])
        if found.undated:
            found.numerals += found.numbered_dates
            found.dates, found.numbered_dates = found.dates - found.numbered_dates, 0
        return found

    @property
    def numbers(self) -> int:
        return self.numerals - sum(self._stray_units().values())

    @property
    def words(self) -> int:
        return self.others + sum(self._stray_units().values())

    @property
    def distinct_words(self) -> int:
        return min(len(self.word_keys) + len(self._stray_units()), MAX_WORDS)

    @property
    def decimal(self) -> Mark | None:
        """The mark that the cells prove, if they agree on one."""
        return next(iter(self.mark_proofs)) if len(self.mark_proofs) == 1 else None

    def _stray_units(self) -> dict[str, int]:
        """A word that we do not know is a unit only if most numbers carry it: "5 pallets", but not "12 Main"."""
        return {unit: n for unit, n in self.units.items() if unit not in KNOWN_UNITS and n < 0.9 * self.numerals}


def count_cells(column: Column, options: ReadingOptions) -> CellCounts:
    column = column.without(options.missing)
    if column.holds(arrow.is_date):
        blanks = column.cells.null_count  # type: ignore[union-attr]
        return CellCounts(blanks=blanks, dates=len(column) - blanks)
    numbers = column.derive(floats) if len(column) > FEW or not column.holds(arrow.is_text) else None
    if numbers is not None and (proofs := column.derive(plain_proofs)) is not None:
        blanks = int(np.count_nonzero(np.isnan(numbers)))
        found = CellCounts(
            blanks=blanks, numerals=len(column) - blanks, padded=_padded(column), mark_proofs=dict(proofs)
        )
        found.fractions = int(np.count_nonzero(np.modf(numbers[:FEW])[0] ** 2 > 0))
    else:
        found = _count_batches(column)
    if _numbers_are_dates(column, found):
        found.dates, found.numbered_dates, found.numerals = found.dates + found.numerals, found.numerals, 0
    elif found.numerals >= 3:
        found.undated = found.numerals
    return found


def _padded(column: Column) -> int:
    count = 0
    for chunk in column.cells.chunks if column.holds(arrow.is_text) else ():  # type: ignore[union-attr]
        offsets, data = arrow.text_bytes(chunk)
        if len(data):
            suspects = (data.take(offsets[:-1], mode="clip") == ord("0")) & (np.diff(offsets) > 1)
            count += pc.ascii_is_decimal(chunk.filter(suspects)).true_count if suspects.any() else 0
    return count


def _numbers_are_dates(column: Column, found: CellCounts) -> bool:
    """Whether every number is a date such as 20240403 or, where the name or other cells suggest it, such as 45385."""
    if found.units or not found.numerals:
        return False
    dated = (
        10 * found.dates >= found.numerals
        or _NAMES_A_DATE.search(_WORD_BREAK.sub(" ", column.name).lower()) is not None
    )
    if not dated and found.numerals < 3:
        return False
    for part in (*(Column(column.name, column.cells[:few]) for few in (2, FEW)), column):  # a few rule out most
        numbers = np.asarray(read_numbers(part, NumberFormat(), ReadingOptions(decimal=".")).values, np.float64)
        if (np.isnan((numbered_dates if dated else compact_dates)(numbers)) & ~np.isnan(numbers)).any():
            return False
    return not found.two_way_numbers and not np.isnan(numbers).all()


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
            found.numerals += count
            found.padded += count * number.padded
            found.zeros += count * (batch.shape.strip() == "0")
            if number.unit:
                found.units[number.unit] += count
                found.unit_cells.setdefault(number.unit, batch.example())
            if number.proves:
                found.mark_proofs.setdefault(number.proves, batch.example())
            if number.two_way:
                found.two_way_numbers.setdefault(number.two_way, batch.example())
        elif shape := date_shape(batch.shape):
            dates = dates_of(column, batch, shape)
            real = rows_in(batch.only(exist)) if any_of(exist := dates.exist()) else 0
            found.dates += real
            if real < count:
                _count_words(found, batch, count - real, exist ^ True)
            if shape.two_way:
                found.order_proofs |= order_proofs(batch, dates)
                if shape.short_year:
                    end, _, start, *_ = fields_of(batch, shape)
                    found.short_starts.update(np.unique(start).tolist())
                    found.short_ends.update(np.unique(end).tolist())
                if any_of(two_way := dates.two_way()):
                    found.two_way_dates.setdefault(None, batch.example(two_way))
        elif (key := fold(batch.shape)) in BLANKS:
            found.blanks += count
        elif key in INFINITIES:
            found.numerals += count
        elif key not in SOFT_BLANKS:
            _count_words(found, batch, count)
    return found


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


def settle_numbers(name: str, counts: CellCounts, options: ReadingOptions, hint: Mark | None) -> NumberFormat:
    """The format of a column of numbers. Raises AmbiguousFormat, or InvalidValue for mixed units.

    The hint is the mark that the rest of the file shows. It can confirm that 1.234 is the plain decimal that it looks
    like, and never makes thousands of it.
    """
    units = sorted(counts.units.keys() - counts._stray_units().keys())
    if units == ["%"] and "" in counts.unit_cells:  # 0.12 beside 12%
        units.append("")
    if len(units) > 1:
        cells = [counts.unit_cells[unit] for unit in units]
        raise InvalidValue(
            f"Column {excerpt(name)} mixes units, as in {excerpt(cells[0])} and {excerpt(cells[1])}. "
            "Convert it to one unit, or name it in categorical or exclude.",
            (Fault(detail=f"In {unit or 'no unit'}.", column=name, value=counts.unit_cells[unit]) for unit in units),
        )
    mark = convention(options.decimal, None, counts.mark_proofs)
    if mark is None and counts.two_way_numbers:
        unsettled = [cell for way, cell in counts.two_way_numbers.items() if way != hint or counts.mark_proofs]
        if unsettled:
            raise ambiguity("decimal", name, unsettled[0], None, None, counts.mark_proofs)
        mark = hint
    unit = units[0] if units else None
    if unit and 2 * counts.units[unit] < counts.numbers - counts.zeros and not fits_unlabelled(unit, name):
        unit = None  # a few "5 lb" among plain numbers are the exceptions, and reading refuses them
    return NumberFormat(decimal=mark, unit=unit)


def settle_dates(name: str, counts: CellCounts, options: ReadingOptions) -> DateFormat:
    """The format of a column of dates. Raises AmbiguousFormat, or InvalidValue for a short year that comes first."""
    if len(counts.short_starts) <= 8 and len(counts.short_ends) >= 25 and counts.short_ends <= set(range(1, 32)):
        problem = f"Column {excerpt(name)} seems to have dates with a two-digit year first, such as 24-03-31."
        raise InvalidValue.about(
            problem, "Write the year with four digits, or name the column in exclude.", column=name, option="exclude"
        )
    day_first = convention(options.day_first, None, counts.order_proofs)
    if day_first is None and counts.two_way_dates:
        raise ambiguity("day_first", name, counts.two_way_dates[None], None, None, counts.order_proofs)
    return DateFormat(day_first=day_first)
