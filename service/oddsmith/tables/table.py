"""Named columns, whatever they were read from."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from oddsmith.cells import Column, Mark
from oddsmith.cells.arrow import release_unused
from oddsmith.errors import MAX_LISTED, Fault, MissingColumn, UnreadableTable
from oddsmith.messages import excerpt
from oddsmith.schemas.notices import Notice
from oddsmith.tables.names import Lookalikes, name_key

MAX_NESTING = 8
"""How many keys deep an object in a row is opened into columns."""
NO_HEADER = Fault(
    detail="The header row seems to be missing: name the file's columns in column_names.", option="column_names"
)
ONE_COLUMN = Fault(
    detail="The file was read as one column. If it has more, set delimiter to the character between them.",
    option="delimiter",
)

_NAMES_LISTED = 30
_MANY_ROWS = 50_000


def unnamed(position: int) -> str:
    """The name of a column that has none, from its position from 0."""
    return f"unnamed_{position + 1}"


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(excerpt, names[:_NAMES_LISTED])) + more


def check_distinct(names: Sequence[str], only: Iterable[str] | None = None, line: int | None = None) -> None:
    """Refuses two columns of one name, unless neither will be read."""
    needed = None if only is None else set(map(name_key, only))
    seen: dict[str, int] = {}
    for position, name in enumerate(names):
        key = name_key(name)
        if seen.setdefault(key, position) != position and (needed is None or key in needed):
            place = f" on line {line}" if line else ""
            problem = f"Columns {seen[key] + 1} and {position + 1}{place} are both named {excerpt(name)}."
            raise UnreadableTable.about(
                problem, "Rename one: letter case and spaces do not tell names apart.", column=name, line=line
            )


class DoubtfulRows(NamedTuple):
    """Rows that were left out because they look like a header, a total or a note, though nothing proves it."""

    table: "Table"
    labels: dict[int, str]
    """For the rows that add up like a total: the column that calls them so."""
    restore: Callable[[list[int]], "Table"]
    """The whole table, with those at these positions put back."""


class Table:
    keyed = False
    """Whether the rows are JSON objects, where a key may be absent."""
    first_row = 0
    """For a part of a larger table: where in that table it starts."""
    doubtful: DoubtfulRows | None = None
    """Kept only for predict, where the model can tell whether they are data."""
    after_skips: Sequence[int] = ()
    """The rows that have skipped lines between themselves and the row before."""
    long_integers: Collection[str] = ()
    """JSON's whole numbers beyond 64 bits. A cell holds one as its digits, as in any other file."""
    _lookalikes: tuple[tuple[str, ...], Lookalikes] | None = None

    def __init__(
        self,
        columns: Iterable[Column],
        row_count: int,
        decimal_hint: Mark | None = ".",
        names: list[str] | None = None,
        lines: Sequence[int] | np.ndarray | None = None,
        notices: Iterable[Notice] = (),
        advice: Fault | None = None,
    ) -> None:
        self._columns = {column.name: column for column in columns}
        self._names = list(self._columns) if names is None else names
        self._by_key: dict[str, str] | None = None
        self._lines = lines
        self.advice = advice
        """The likely cause, should a column be missing."""
        self.row_count = row_count
        self.decimal_hint = decimal_hint
        """The decimal mark that the format suggests."""
        self.notices = list(notices)
        """What reading left out."""

    @property
    def names(self) -> list[str]:
        """Every column's name, whether or not it was loaded."""
        return self._names

    def find(self, name: str) -> str | None:
        """The table's own spelling of a name."""
        if name in self._columns:
            return name
        if self._by_key is None:
            self._by_key = {name_key(own): own for own in reversed(self.names)}
        return self._by_key.get(name_key(name))

    def get(self, name: str) -> Column | None:
        own = self.find(name)
        return None if own is None else self._columns.get(own)

    def column(self, name: str) -> Column:
        column = self.get(name)
        if column is None:
            raise self.missing([name])
        return column

    def echo(self, name: str) -> list[Any]:
        """A column's cells for a JSON reply, as they were sent."""
        cells: list[Any] = self.column(name).values()
        if self.long_integers:
            return [orjson.Fragment(cell) if cell in self.long_integers else cell for cell in cells]
        return cells

    def missing(self, names: Sequence[str], besides: Iterable[str] = ()) -> MissingColumn:
        """The error for columns that the table lacks. `besides` are names that are no misspelling of them."""
        others = list(besides)
        faults = []
        for name in names[: MAX_LISTED - 1]:
            near = self.nearest(name, others)
            hint = f" The nearest to {excerpt(name)} is {excerpt(near)}." if near else ""
            faults.append(Fault(detail=f"No such column.{hint}", column=name, value=near))
        hints = "".join(fault["detail"].removeprefix("No such column.") for fault in faults[:3])
        detail = f"The table has no column {listing(names)}.{hints} It has {listing(self.names) or 'no columns'}."
        if self.advice:
            return MissingColumn(f"{detail} {self.advice['detail']}", [*faults, self.advice])
        return MissingColumn(detail, faults)

    def nearest(self, name: str, besides: Iterable[str] = ()) -> str | None:
        """A name sent that looks like a misspelling of this one."""
        besides = tuple(besides)
        if self._lookalikes is None or self._lookalikes[0] != besides:
            taken = set(map(name_key, besides))
            self._lookalikes = besides, Lookalikes([own for own in self.names if name_key(own) not in taken])
        return self._lookalikes[1].nearest(name)

    def line(self, row: int) -> int | None:
        """The row's line in the file, from 1."""
        return None if self._lines is None else int(self._lines[row])

    def release(self, *names: str) -> None:
        """Forgets these columns' cells. Arrow would keep their memory from numpy, so it is told to let go."""
        for name in names:
            self._columns.pop(self.find(name) or name, None)
        if self.row_count > _MANY_ROWS:
            release_unused()
