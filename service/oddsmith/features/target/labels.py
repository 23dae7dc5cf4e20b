"""The values of a target column, and which of them make each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.cells import Levels, Mark, level_key, read_levels
from oddsmith.cells.levels import missing_keys
from oddsmith.cells.text import is_number_key
from oddsmith.cells.truths import affirmative, synonyms
from oddsmith.core.arrays import Ints
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.kinds import MISSING
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.base import Label
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table

POSITIVE, NEGATIVE, UNKNOWN, SET_ASIDE = 1, 0, -1, -2
"""What a row's outcome can be."""
EVERY_OTHER = "*"


@dataclass(frozen=True)
class Sides:
    """Reads the outcome from a column's values."""

    column: str
    positive: Sequence[Label]
    negative: Sequence[Label]
    complete: bool = True
    """Whether any other value is refused. If not, its rows are set aside."""

    @property
    def are_labels(self) -> bool:
        """Whether each side is one value, which can name its class."""
        named = [*self.positive, *self.negative]
        return len(named) == 2 and MISSING not in named and (self.complete or EVERY_OTHER not in named)

    def outcomes(self, checked: CheckedTable) -> Ints:
        levels = target_levels(checked.table, self.column, checked.options)
        known = {level_key(each): side for side, own in enumerate([self.negative, self.positive]) for each in own}
        blank = known.pop(MISSING, UNKNOWN)
        other = SET_ASIDE if self.complete else known.pop(EVERY_OTHER, SET_ASIDE)
        alike = {word: known[key] for word, key in synonyms(known).items()}
        derived = {} if self.are_labels else {"true": POSITIVE, "false": NEGATIVE}  # as the ledger has them
        known = dict.fromkeys(missing_keys(known), blank) | derived | alike | known
        outcomes: Ints = np.array([*(known.get(key, other) for key in levels.keys), blank], np.int8).take(levels.codes)
        return outcomes

    def refuse_strays(self, checked: CheckedTable, rows: Ints) -> None:
        if self.complete:
            checked.refuse(self.column, rows, f"is neither {quoted(self.positive)} nor {quoted(self.negative)}")
            checked.raise_errors("If this table spells the classes otherwise, name them in positive and negative.")

    def reasons(self) -> tuple[str, str]:
        """Why rows are unknown, and why they are set aside."""
        return f"{excerpt(self.column)} is empty", f"{excerpt(self.column)} is in neither positive nor negative"


def listed(side: Label | Sequence[Label] | None) -> list[Label]:
    return [] if side is None else [side] if isinstance(side, Label) else list(side)


def target_levels(table: Table, name: str, options: ReadingOptions) -> Levels:
    """With a decimal comma, "1,0" and "0,0" are the numbers 1 and 0."""
    column = table.column(name)
    levels = read_levels(column, options)
    mark: Mark = ","
    numeric = any("," in key for key in levels.keys) and len(levels.keys) < 10
    numeric = numeric and all(
        is_number_key(level_key(key, mark)) and len(key.partition(",")[2]) != 3 for key in levels.keys
    )
    return read_levels(column, options, mark) if numeric else levels


def as_labels(spellings: Sequence[str]) -> list[Label]:
    """Numbers if all are numbers, booleans if all are true or false, and otherwise text."""
    keys = [level_key(spelling) for spelling in spellings]
    if all(is_number_key(key) and len(key) < 16 for key in keys):
        return [float(key) if "." in key else int(key) for key in keys]
    if set(keys) <= {"true", "false"}:
        return [key == "true" for key in keys]
    return list(spellings)


def default_positive(labels: Sequence[Label]) -> Label | None:
    by_key = {level_key(label): label for label in labels}
    return by_key.get(affirmative(by_key) or "")


def label_named(labels: Sequence[Label], name: Label) -> Label | None:
    by_key, key = {level_key(label): label for label in labels}, level_key(name)
    return by_key.get(synonyms(by_key).get(key, key))
