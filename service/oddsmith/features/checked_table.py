"""Taking a model's columns from a table, and keeping track of the rows that are at fault or deserve a notice."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from oddsmith.cells import Column, ParsedCells
from oddsmith.cells.dates import ParsedDates
from oddsmith.core.arrays import Floats, Ints
from oddsmith.errors import MAX_LISTED, Fault, InvalidValue, MissingColumn, OddsmithError
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.encodings import Omissible
from oddsmith.schemas.notices import Notice, RowNoticeCode, in_order
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table

RowList = Sequence[int] | Ints
CellNoticeCode = RowNoticeCode | Literal["reading_chosen"]
ROW_MESSAGES: dict[CellNoticeCode, str] = {
    "missing_value": "{column} has no value in {rows}, unlike in training, so its effect was estimated.",
    "missing_time": (
        "{column} has no time of day, or is at midnight sharp, in {rows}{example}. Training had no such value."
    ),
    "unseen_level": (
        "{column} has a value that training saw seldom or never in {rows}{example}. It was scored like the rare "
        "values, or from the other columns."
    ),
    "unseen_pair": (
        "{column} is in a pair with another column's value that training saw seldom or never in {rows}{example}. "
        "The model leans on knowing the pair, so expect less of these rows than the validation shows."
    ),
    "unreadable_value": "{column} holds text in {rows}{example}. As in training, that counts as a missing value.",
    "out_of_range": "{column} is far outside its training range in {rows}{example}. Check the unit.",
    "placeholder": "{column} has a placeholder in {rows}{example}. That counts as a missing value.",
    "unit_assumed": (
        "{column} has a plain number that may be in another unit in {rows}{example}. A plain number is read as percent "
        "or hours, as in training: send 35 for 35%, not 0.35, and 48 for two days."
    ),
    "zone_ignored": (
        "{column} has an offset from UTC that the model has no clock for in {rows}{example}. It was read as written. "
        "Set timezone to the zone of the training data."
    ),
    "reading_chosen": (
        "{column} has dates whose day and month a spreadsheet seems to have swapped in {rows}{example}: all are on "
        "days up to 12, and the later days were left as text. They were swapped back."
    ),
}


class RowNotice(NamedTuple):
    code: CellNoticeCode
    column: str
    rows: RowList


class RowError(NamedTuple):
    error: type[OddsmithError]
    column: str
    rows: RowList
    reason: str
    """Follows the cell: "is infinite"."""


@dataclass(frozen=True)
class RowTally:
    """Rows that deserve a notice, in a form that adds up over the parts of a table."""

    count: int = 0
    rows: tuple[int, ...] = ()
    """The first few, by their place in the whole table."""
    example: str = ""
    """The first one's cell, which is for a reply and never for a model."""
    place: str = ""
    """The first one's line or row."""

    @classmethod
    def of(cls, table: Table, name: str | None, rows: RowList, origin: int = 0) -> Self:
        """The example is from the named column. Rows are counted from the one at `origin`."""
        column = table.get(name) if name is not None and len(rows) else None
        example = "" if column is None else excerpt(column.value(int(rows[0])))
        place = _place(table, int(rows[0])) if len(rows) else ""
        first = table.first_row - origin
        return cls(len(rows), tuple([first + int(row) for row in rows[:MAX_LISTED]]), example, place)

    def __add__(self, other: Self) -> Self:
        first = self if self.count else other
        return type(self)(self.count + other.count, (self.rows + other.rows)[:MAX_LISTED], first.example, first.place)


def _place(table: Table, row: int) -> str:
    line = table.line(row)
    return f"line {line}" if line else f"row {table.first_row + row}"


NoticeTallies = dict[tuple[CellNoticeCode, str], RowTally]


def notices_of(notice_tallies: NoticeTallies, *, stored: bool = False) -> list[Notice]:
    """Notices that will be `stored` cite a line in place of a cell."""
    notices = []
    for (code, name), seen in notice_tallies.items():
        example = f", such as {seen.place if stored else seen.example}" if seen.example else ""
        message = ROW_MESSAGES[code].format(column=excerpt(name), rows=count_of_rows(seen.count), example=example)
        notices.append(Notice.about_rows(code, message, name, seen.count, seen.rows))
    return in_order(notices)


class CheckedTable:
    """A table being read for a model, with the notices and errors that its rows have earned so far."""

    __slots__ = ("derived", "inputs", "optional", "options", "row_errors", "row_notices", "table")

    def __init__(
        self,
        table: Table,
        options: ReadingOptions,
        inputs: Collection[str] = (),
        optional: Mapping[str, Omissible] = {},
    ) -> None:
        """`inputs` are all the columns that the model reads: none of them is a misspelling of another."""
        self.table = table
        self.options = options
        self.inputs = inputs
        self.optional = optional
        self.derived: dict[str, Any] = {}
        """What one feature has read for the others."""
        self.row_notices: list[RowNotice] = []
        self.row_errors: list[RowError] = []

    def column(self, name: str, gaps: bool) -> Column:
        """What is absent is null, if it may be and no name sent looks like a misspelling. A key may, with `gaps`."""
        table = self.table
        column = table.get(name)
        if column is None:
            may_lack = (gaps or name in self.optional) if table.keyed else self.optional.get(name) == "column"
            if table.row_count and not (may_lack and table.nearest(name, self.inputs) is None):
                lacking = [each for each in self.inputs if each != name and not table.keyed and not table.find(each)]
                if not (table.keyed and getattr(self.options, "on_error", None) == "skip"):
                    raise table.missing([name, *lacking], self.inputs)
                self._check_absent(name, Column(name, [], range(table.row_count)), gaps=False)
            elif table.row_count and not table.keyed:
                self.row_notices.append(RowNotice("missing_value", name, np.arange(table.row_count)))
            return Column(name, [None] * table.row_count)
        if len(column.absent):
            self._check_absent(name, column, gaps or name in self.optional)
        return column

    def values(self, name: str, reading: ParsedCells | ParsedDates, words: bool, kind: str) -> Sequence[float] | Floats:
        """Text among numbers or dates is missing if training had such `words`, and a fault if not."""
        if len(reading.words):
            if words:
                self.row_notices.append(RowNotice("unreadable_value", name, reading.words))
            else:
                self.refuse(name, reading.words, f"is not a {kind}")
        if reading.invalid:
            by_reason: dict[str, list[int]] = {}
            for row, reason in reading.invalid:
                by_reason.setdefault(reason, []).append(row)
            for reason, rows in by_reason.items():
                self.refuse(name, rows, reason)
        return reading.values

    def refuse(self, column: str, rows: RowList, reason: str) -> None:
        self.row_errors.append(RowError(InvalidValue, column, rows, reason))

    def refused_rows(self) -> Ints:
        return np.unique(np.concatenate([np.asarray(each.rows, np.intp) for each in self.row_errors]))

    def faults(self) -> Iterator[Fault]:
        """In row order."""
        rows = np.concatenate([np.asarray(each.rows, np.intp) for each in self.row_errors])
        sources = np.repeat(np.arange(len(self.row_errors)), [len(each.rows) for each in self.row_errors])
        for index in rows.argsort(kind="stable"):
            row, refusal = int(rows[index]), self.row_errors[sources[index]]
            column = self.table.get(refusal.column)
            value = None if column is None else column.value(row)
            cell = "The value" if value is None else excerpt(value)
            yield Fault(
                detail=f"{cell} {refusal.reason}.",
                column=refusal.column,
                row_index=row,
                line=self.table.line(row),
                value=value[:200] if isinstance(value, str) else value,
            )

    def raise_errors(self, remedy: str) -> None:
        if not self.row_errors:
            return
        first = next(self.faults())
        place = _place(self.table, first["row_index"] or 0)
        count = len(self.refused_rows())
        others = f" At least {count_of_rows(count)} cannot be read." if count > 1 else ""
        error = next(each.error for each in self.row_errors if each.column == first["column"])
        raise error(f"Column {excerpt(first['column'])}, {place}: {first['detail']}{others} {remedy}", self.faults())

    def accepted_notices(self) -> list[RowNotice]:
        """The notices about rows that were not refused."""
        if not self.row_errors:
            return self.row_notices
        refused = self.refused_rows()
        kept = (each._replace(rows=np.setdiff1d(each.rows, refused)) for each in self.row_notices)
        return [each for each in kept if len(each.rows)]

    def notice_tallies(self) -> NoticeTallies:
        return {(code, name): RowTally.of(self.table, name, rows) for code, name, rows in self.accepted_notices()}

    def notices(self) -> list[Notice]:
        return notices_of(self.notice_tallies()) if self.row_notices else []

    def _check_absent(self, name: str, column: Column, gaps: bool) -> None:
        rows: RowList = column.absent
        near = self.table.nearest(name, self.inputs)
        if gaps:
            lookalike = None if near is None else self.table.get(near)
            rows = () if lookalike is None else np.setdiff1d(rows, lookalike.absent)
        if len(rows):
            hint = "" if near is None else f"; the nearest key sent is {excerpt(near)}"
            self.row_errors.append(RowError(MissingColumn, name, rows, f"is absent: the row has no such key{hint}"))
