"""The levels of a category."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells.column import FEW, NESTED_FAULT, NESTED_TYPES, Column, distinct, packed
from oddsmith.cells.missing import without_markers
from oddsmith.cells.number_shapes import seconds_in
from oddsmith.cells.text import BLANKS, SOFT_BLANKS, TRUTHS, Mark, fold, is_number_key, level_key, misreadings
from oddsmith.cells.truths import are_truths, synonyms
from oddsmith.errors import MAX_LISTED, Fault, InvalidValue
from oddsmith.messages import excerpt
from oddsmith.schemas.formats import Rules
from oddsmith.schemas.options import ReadingOptions

_MAX_REMEMBERED = 1000
_MAX_REMEMBERED_LENGTH = 100


class Levels(NamedTuple):
    keys: list[str]
    """The keys of the levels present, sorted."""
    spellings: list[str]
    """Each level's commonest spelling."""
    codes: np.ndarray
    """For each row, an index into the keys, or -1 for missing."""
    tallies: list[dict[str, int]]
    """For each level, the rows that have each of its spellings."""


def missing_keys(keys: Iterable[str]) -> frozenset[str]:
    """What is missing among these levels: NA is too, if the others are all numbers or booleans."""
    others = [key for key in keys if key not in BLANKS and key not in SOFT_BLANKS]
    coded = others and all(key.isdigit() or key in TRUTHS or is_number_key(key) for key in others)
    return BLANKS | SOFT_BLANKS if coded or are_truths(others) else BLANKS


def version_key(cell: Any) -> str | None:
    """The key that tells 3.10 from 3.1; None for a cell that needs none."""
    if type(cell) is not str or "." not in cell:
        return None
    key, text = level_key(cell), fold(cell)
    return text if "." in key and text != key and text.rstrip("0") == key else None


def commonest(tally: dict[str, int]) -> str:
    return max(sorted(tally), key=tally.__getitem__)


def read_levels(
    column: Column, options: ReadingOptions, decimal: Mark | None = None, *, whole: bool = True, versions: bool = False
) -> Levels:
    """The levels that the column has. Raises InvalidValue for a nested value.

    Only a `whole` column shows whether NA is missing. Otherwise it stays a level, until the parts are added up.
    With `versions`, 3.10 is not 3.1.
    """
    column = without_markers(column, options.missing)
    found = column.derive(distinct)
    cells = found.values()
    if any(isinstance(cell, NESTED_TYPES) for cell in found.others):
        raise _nested(column)
    cell_keys = [(versions and version_key(cell)) or level_key(cell, decimal) for cell in cells]
    tallies: dict[str, dict[str, int]] = {}
    for cell, key, count in zip(cells, cell_keys, found.counts().tolist(), strict=True):
        canonical = not isinstance(cell, str) or key in TRUTHS or is_number_key(key)
        spelling = key if canonical else cell.strip()
        tally = tallies.setdefault(key, {})
        tally[spelling] = tally.get(spelling, 0) + count
    keys = sorted(tallies.keys() - (missing_keys(tallies) if whole else BLANKS))
    position = {key: index for index, key in enumerate(keys)}
    codes = np.array([position.get(key, -1) for key in cell_keys], np.int32)[found.codes]
    return Levels(keys, [commonest(tallies[key]) for key in keys], codes, [tallies[key] for key in keys])


def _nested(column: Column) -> InvalidValue:
    found = column.derive(distinct)
    nested = np.array([isinstance(cell, NESTED_TYPES) for cell in found.values()])
    rows = np.flatnonzero(nested[found.codes]).tolist()
    return InvalidValue(
        f"Column {excerpt(column.name)} holds lists or objects. Send one value a cell, or name the column in exclude.",
        (Fault(detail=f"The cell {NESTED_FAULT}.", column=column.name, row_index=row) for row in rows[:MAX_LISTED]),
    )


class _Codes(dict[Any, int]):
    """Each cell's code, remembered so that a common cell costs one look-up."""

    def __init__(self, by_key: dict[str, int], unseen: int, decimal: Mark | None, rules: Rules) -> None:
        self.by_key, self.unseen, self.decimal, self.rules = by_key, unseen, decimal, rules
        self.by_seconds = _by_seconds(by_key, rules)
        self.room = 4 * len(by_key) + _MAX_REMEMBERED
        self.numbers = (self.work_out(0), self.work_out(1))
        self.truths = (self.work_out(False), self.work_out(True))

    def work_out(self, cell: Any) -> int:
        code = self.by_key.get(version_key(cell) or level_key(cell, self.decimal))
        if code is None and type(cell) is str:
            code = self.by_key.get(level_key(cell, self.decimal))
            code = self.by_seconds.get(seconds_in(cell)) if code is None and self.by_seconds else code
            if code is None and self.rules == 1:
                code = next((self.by_key[key] for key in map(fold, misreadings(cell)) if key in self.by_key), None)
        return self.unseen if code is None else code

    def __missing__(self, cell: Any) -> int:
        if cell == 1 or cell == 0:  # never remembered: a dict cannot tell True from 1
            return (self.truths if type(cell) is bool else self.numbers)[cell == 1]
        code = self.work_out(cell)
        if len(self) < self.room and (type(cell) is not str or len(cell) <= _MAX_REMEMBERED_LENGTH):
            self[cell] = code
        return code


def _by_seconds(by_key: dict[str, int], rules: Rules) -> dict[float | None, int]:
    """Time slots by their value, so that 9:00 is 09:00:00. In format 1, a typed duration's level is its seconds."""
    found: dict[float | None, int] = {}
    for key, code in by_key.items():
        if ":" in key or key.startswith("pt"):
            found[seconds_in(key if ":" in key else key.upper())] = code
        elif rules == 1 and is_number_key(key):
            found[float(key)] = code
    found.pop(None, None)
    return found


class LevelReader:
    """Turns cells into a model's codes. It is built once, and used on every predict."""

    def __init__(
        self,
        codes: dict[str, int],
        missing: int,
        unseen: int,
        invalid: int,
        decimal: Mark | None = None,
        rules: Rules = 2,
    ) -> None:
        by_key = dict.fromkeys(missing_keys(codes), missing)
        by_key |= {word: codes[key] for word, key in synonyms(codes).items()} | codes
        self._code = _Codes(by_key, unseen, decimal, rules).__getitem__
        self._invalid, self._rules = invalid, rules
        self._type = np.min_scalar_type(max(missing, unseen, invalid, *codes.values()))

    def read(self, column: Column, options: ReadingOptions) -> list[int] | np.ndarray:
        if options.missing:
            column = without_markers(column, options.missing, self._rules)
        cells = column.cells
        if type(cells) is not list:
            if len(cells) > FEW:
                found = column.derive(distinct)
                codes: np.ndarray = np.array(self._codes(found.values()), self._type)[found.codes]
                return codes
            cells = column.listed()
        return packed(self._codes(cells), self._type) if len(cells) > FEW else self._codes(cells)

    def _codes(self, cells: list[Any]) -> list[int]:
        try:
            return list(map(self._code, cells))
        except TypeError:  # a list or a dict has no hash
            return [self._invalid if isinstance(cell, NESTED_TYPES) else self._code(cell) for cell in cells]
