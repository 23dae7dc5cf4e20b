"""The target's two labels, and each row's outcome and weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.cells import Levels, Mark, level_key, read_levels, read_numbers, settle_numbers
from oddsmith.cells.levels import missing_keys
from oddsmith.cells.text import is_number_key
from oddsmith.cells.truths import affirmative, synonyms
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import Parts
from oddsmith.core.products import sum_by
from oddsmith.errors import Fault, InvalidInput, InvalidOption, PositiveRequired, TargetNotBinary
from oddsmith.features.categorical import LevelCounts
from oddsmith.features.checked_table import CheckedTable, RowTally
from oddsmith.features.kinds import LabelledPart, count_column
from oddsmith.messages import count_of_rows, excerpt, quoted
from oddsmith.schemas.base import Label
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table

MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e15
MAX_LABELS = 1000
"""A part on a cluster with more is refused at once, so that they need not be sent on and counted."""


class Weight(NamedTuple):
    """The column of weights."""

    name: str
    format: NumberFormat


@dataclass(frozen=True)
class Target:
    name: str
    positive: Label
    negative: Label
    weight: Weight | None
    options: ReadingOptions

    def label(self, table: Table) -> LabelledPart:
        """Rows without an outcome or without weight are in neither class. Any other label is refused."""
        checked = CheckedTable(table, self.options)
        levels, weights = target_levels(table, self.name, self.options), read_weights(checked, self.weight)
        known = {level_key(self.positive): 1, level_key(self.negative): 0}
        alike = {word: known[key] for word, key in synonyms(known).items()}
        known = dict.fromkeys(missing_keys(known), -1) | alike | known
        outcome = np.array([*(known.get(key, 2) for key in levels.keys), -1], np.int8).take(levels.codes)
        if weights is not None:
            outcome[weights == 0] = -1
        if len(strays := np.flatnonzero(outcome == 2)):
            checked.refuse(self.name, strays, f"is neither {excerpt(self.positive)} nor {excerpt(self.negative)}")
            checked.raise_errors("If this table spells the classes otherwise, name them in positive and negative.")
        positive = outcome == 1
        return LabelledPart(table, positive, weights, (np.flatnonzero(positive), np.flatnonzero(outcome == 0)))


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


def settle_weight(tables: Parts[Table], head: Table, name: str | None, options: ReadingOptions) -> Weight | None:
    if name is None:
        return None
    return Weight(
        name, settle_numbers(name, tables.total(partial(count_column, name, options)), options, head.decimal_hint)
    )


def read_weights(checked: CheckedTable, weight: Weight | None) -> Floats | None:
    if weight is None:
        return None
    name, format = weight
    weights = np.asarray(read_numbers(checked.table.column(name), format, checked.options).values, float)
    if len(bad := np.flatnonzero(~((weights == 0) | ((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))))):
        checked.refuse(name, bad, f"is not a weight: a number from 0 to {MAX_WEIGHT:g}")
        checked.raise_errors("Give every row a weight; 0 leaves a row out.")
    return weights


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


def _named(labels: Sequence[Label], name: Label) -> Label | None:
    by_key, key = {level_key(label): label for label in labels}, level_key(name)
    return by_key.get(synonyms(by_key).get(key, key))


def settle_target(
    tables: Parts[Table], name: str, positive: Label | None, weight: Weight | None, options: ReadingOptions
) -> Target:
    spellings, found, _ = tables.total(partial(_count_labels, name, weight, options, tables.distributed)).settled()
    counts = {spelling: rows for spelling, rows in zip(spellings, found[0], strict=True) if rows}
    if len(counts) != 2:
        raise _not_binary(name, counts, tables.total(partial(_count_blanks, name, options)))
    labels = as_labels(list(counts))
    faults = [Fault(detail="One of the two classes.", column=name, value=each, option="positive") for each in labels]
    if positive is None:
        chosen = default_positive(labels)
        if chosen is None:
            raise PositiveRequired(
                f"{excerpt(name)} holds {quoted(labels)}. "
                f"Say which to predict: positive={labels[0]} or positive={labels[1]}.",
                faults,
            )
    else:
        chosen = _named(labels, positive)
        if chosen is None:
            raise InvalidOption(f"positive is {excerpt(positive)}, but {excerpt(name)} holds {quoted(labels)}.", faults)
    return Target(name, chosen, labels[1 - labels.index(chosen)], weight, options)


def unlabelled_rows(part: LabelledPart) -> RowTally:
    """Rows of weight 0 do not count: the caller left those out."""
    left_out = np.ones(len(part.outcome), bool) if part.weights is None else part.weights > 0
    for rows in part.classes:
        left_out[rows] = False
    return RowTally.of(part.table, None, np.flatnonzero(left_out))


def left_out_notices(target: Target, dropped: RowTally) -> list[Notice]:
    if not dropped.count:
        return []
    message = f"Left out {count_of_rows(dropped.count)} where {excerpt(target.name)} is empty."
    return [Notice.about_rows("rows_dropped", message, target.name, dropped.count, dropped.rows)]


def _count_labels(
    name: str, weight: Weight | None, options: ReadingOptions, bounded: bool, table: Table
) -> LevelCounts:
    levels, weights = target_levels(table, name, options), read_weights(CheckedTable(table, options), weight)
    rows = sum_by(levels.codes + 1, None if weights is None else np.sign(weights), len(levels.keys) + 1)[1:]
    if bounded and np.count_nonzero(rows) > MAX_LABELS:
        raise TargetNotBinary(f"The target must have two values, and {excerpt(name)} has over {MAX_LABELS:,}.")
    return LevelCounts(name, dict(zip(levels.keys, levels.tallies, strict=True)), np.array([rows, rows]))


def _count_blanks(name: str, options: ReadingOptions, table: Table) -> int:
    return int(np.count_nonzero(target_levels(table, name, options).codes < 0))


def _not_binary(name: str, counts: dict[str, float], blanks: int) -> InvalidInput:
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    if len(counts) > 2:
        problem = f"{len(counts):,} values: {quoted(commonest)}"
        remedy = "Recode it to two. If some mean that the outcome is unknown, name them in missing."
    elif counts and blanks:
        problem = f"only the value {quoted(commonest)}, and is blank in {count_of_rows(blanks)}"
        remedy = "A blank is an unknown outcome. If it is the other outcome, fill those cells with a value such as no."
    else:
        problem = f"only the value {quoted(commonest)}" if counts else "none, or the table has no rows"
        remedy = "Send rows of both outcomes."
    return TargetNotBinary(
        f"The target must have two values, and {excerpt(name)} has {problem}. {remedy}",
        (Fault(detail=f"In {count_of_rows(counts[each])}.", column=name, value=each[:200]) for each in commonest),
    )
