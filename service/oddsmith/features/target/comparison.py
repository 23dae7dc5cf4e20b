"""An outcome that is a comparison, such as delivered_at>promised_on."""

import operator
import re
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.cells import CellCounts, Column, Mark, read_numbers, settle_dates, settle_numbers
from oddsmith.cells.batches import shape_of
from oddsmith.cells.clocks import DAY
from oddsmith.cells.number_shapes import number_shape
from oddsmith.cells.units import KNOWN_UNITS
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import Parts
from oddsmith.errors import InvalidOption
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.dates import DateLearner
from oddsmith.features.kinds import count_column
from oddsmith.features.lead_time import days_between
from oddsmith.features.names import hints_at_a_result
from oddsmith.features.numeric import NumericLearner
from oddsmith.features.target.labels import NEGATIVE, POSITIVE, SET_ASIDE, UNKNOWN
from oddsmith.features.times import Times
from oddsmith.messages import excerpt
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions
from oddsmith.schemas.targets import Operand, Operator, TargetRule
from oddsmith.tables import Table, name_key

OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
MIRRORED: dict[str, Operator] = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
WHOLE_DAYS = 0.75
"""A column with this share of its times at midnight holds days."""
_COMPARISON = re.compile(r"([^<>]+)([<>]=?)([^<>=][^<>]*)")


class Parsed(NamedTuple):
    measured: str
    operator: Operator
    bound: str


def parse(text: str) -> Parsed:
    """The measured side comes first, whichever way round it was written, where the names tell."""
    found = _COMPARISON.fullmatch(text.strip())
    if not found or name_key(found[1]) == name_key(found[3]):
        problem = f"target_when is {excerpt(text)}, which is not one comparison of a column with another or a number."
        raise InvalidOption.about(problem, "Write it as delivered_at>promised_on or delay>=15.", option="target_when")
    left, mirrored, right = found[1].strip(), MIRRORED[found[2]], found[3].strip()
    if _is_number(left) or (hints_at_a_result(right) > hints_at_a_result(left) and not _is_number(right)):
        return Parsed(right, mirrored, left)
    return Parsed(left, MIRRORED[mirrored], right)


def compared_names(text: str) -> list[str]:
    """The measured column, and then the bound unless it is a number."""
    measured, _, bound = parse(text)
    return [measured] if _is_number(bound) else [measured, bound]


def _is_number(text: str) -> bool:
    shape = number_shape(shape_of(text))
    return shape is not None and (shape.unit is None or shape.unit in KNOWN_UNITS)


def reader_of(operand: Operand, options: ReadingOptions) -> DateLearner | NumericLearner:
    if operand.date_format:
        return DateLearner(operand.name, operand.date_format, options)
    return NumericLearner(operand.name, operand.number_format or NumberFormat(), options)


@dataclass(frozen=True)
class Comparison:
    """Derives the outcome by a rule."""

    rule: TargetRule
    present: float = np.inf
    """When the table was exported. Of the rows that are due later it has only the quick ones."""

    def outcomes(self, checked: CheckedTable) -> Ints:
        measured, bound = self.rule.measured, self.rule.bound
        early: Flags | bool = False
        if isinstance(bound, Operand) and bound.date_format:
            (results, days), (deadlines, whole) = (_times(each, checked) for each in (measured, bound))
            by_day = np.floor_divide(results.clock, DAY) - np.floor_divide(deadlines.clock, DAY)
            excess = np.where(days | whole, by_day, days_between(deadlines, results))
            early = np.floor_divide(deadlines.clock, DAY) > self.present / DAY
        else:
            excess = _values(measured, checked) - (_values(bound, checked) if isinstance(bound, Operand) else bound)
        _refuse_rough_values(checked)
        sides = np.where(OPERATORS[self.rule.operator](excess, 0), POSITIVE, NEGATIVE)
        return np.where(early, SET_ASIDE, np.where(np.isnan(excess), UNKNOWN, sides))

    def refuse_strays(self, checked: CheckedTable, rows: Ints) -> None:
        """It has none."""

    def reasons(self) -> tuple[str, str]:
        """Why rows are unknown, and why they are set aside."""
        names = [excerpt(each.name) for each in (self.rule.measured, self.rule.bound) if isinstance(each, Operand)]
        early = f"{names[-1]} is not yet due, being after the last {names[0]}: the slow ones among them cannot show yet"
        return f"{' or '.join(names)} has no value, so the outcome is not known", early

    def as_of(self, tables: Parts[Table], options: ReadingOptions) -> "Comparison":
        """For a whole export, whose latest result tells when it was made. A result in the future is a slip."""
        if not self.rule.measured.date_format:
            return self
        latest = tables.total(partial(_latest, self.rule.measured, options, time.time() + DAY))
        return replace(self, present=max(latest, default=np.inf))


def _refuse_rough_values(checked: CheckedTable) -> None:
    """A text such as "pending" is no result. But >30 is one, and leaving such rows out would lose one class's."""
    for code, name, rows in checked.row_notices:
        if code == "unreadable_value":
            cells = checked.table.column(name).take(np.asarray(rows)).values()
            if rough := [row for row, cell in zip(rows, cells, strict=True) if any(map(str.isdigit, str(cell)))]:
                checked.refuse(name, rough, "is no plain number or date, which target_when needs")
    checked.raise_errors("Rewrite such cells, or name them in missing if they mean that there is no result.")


def _values(operand: Operand, checked: CheckedTable) -> Floats:
    return reader_of(operand, checked.options).values(checked)[0]


def _times(operand: Operand, checked: CheckedTable) -> tuple[Times, Flags]:
    """With the cells that are a whole day."""
    assert operand.date_format
    times, _ = DateLearner(operand.name, operand.date_format, checked.options).times(checked)
    whole = np.mod(times.clock, DAY) == 0
    if not operand.whole_days and len(rows := np.flatnonzero(whole)):
        whole[rows] = [":" not in str(cell) for cell in checked.table.column(operand.name).take(rows).values()]
    return times, whole


def _latest(operand: Operand, options: ReadingOptions, now: float, table: Table) -> list[float]:
    seconds = _values(operand, CheckedTable(table, options))
    return [float(past.max())] if len(past := seconds[seconds <= now]) else []


def settle_rule(text: str, tables: Parts[Table], head: Table, options: ReadingOptions) -> TargetRule:
    parsed = parse(text)
    measured, *column = (
        _operand(head.column(name).name, tables, head.decimal_hint, options) for name in compared_names(text)
    )
    bound = column[0] if column else _limit(parsed.bound, measured)
    kinds = {_kind(measured), _kind(bound) if isinstance(bound, Operand) else "numbers"}
    units = {each.number_format.unit for each in (measured, *column) if each.number_format} - {None}
    if len(kinds) > 1 or len(units) > 1:
        one, other = sorted(kinds if len(kinds) > 1 else map(str, units))
        problem = f"target_when compares {one} with {other}, in {excerpt(text)}."
        raise InvalidOption.about(
            problem, "Compare two columns of dates, or numbers in one unit.", option="target_when"
        )
    return TargetRule(measured=measured, operator=parsed.operator, bound=bound)


def _kind(operand: Operand) -> str:
    return "dates" if operand.date_format else "numbers"


def _limit(text: str, measured: Operand) -> float:
    """It may carry the column's unit."""
    reading = read_numbers(
        Column(measured.name, [text]), measured.number_format or NumberFormat(), ReadingOptions(decimal=".")
    )
    if len(reading.invalid) or not np.isfinite(reading.values[0]):
        problem = f"In target_when, {excerpt(text)} is not in the unit of {excerpt(measured.name)}."
        raise InvalidOption.about(problem, "Give a plain number.", option="target_when")
    return float(reading.values[0])


def _operand(name: str, tables: Parts[Table], hint: Mark | None, options: ReadingOptions) -> Operand:
    counts: CellCounts = tables.total(partial(count_column, name, options))
    if counts.dates > counts.numbers:
        operand = Operand(name=name, date_format=settle_dates(name, counts, options))
        midnights, dates = tables.total(partial(_count_midnights, operand, options))
        return operand.model_copy(update={"whole_days": midnights >= WHOLE_DAYS * dates})
    if not counts.numbers:
        problem = f"target_when needs dates or numbers, and {excerpt(name)} has none."
        raise InvalidOption.about(
            problem, "For a status, use positive and negative.", option="target_when", column=name
        )
    return Operand(name=name, number_format=settle_numbers(name, counts, options, hint))


def _count_midnights(operand: Operand, options: ReadingOptions, table: Table) -> tuple[int, int]:
    seconds = _values(operand, CheckedTable(table, options))
    return int(np.count_nonzero(seconds % DAY == 0)), int(np.count_nonzero(~np.isnan(seconds)))
