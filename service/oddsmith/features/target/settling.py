"""Which target a request means: at training, and later for a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

import numpy as np

from oddsmith.cells import level_key
from oddsmith.core.parts import Parts
from oddsmith.core.products import sum_by
from oddsmith.errors import Fault, InvalidInput, InvalidOption, PositiveRequired, TargetNotBinary
from oddsmith.features.categorical import LevelCounts
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.kinds import MISSING
from oddsmith.features.target.comparison import Comparison, compared_names, settle_rule
from oddsmith.features.target.labelling import Target
from oddsmith.features.target.labels import (
    EVERY_OTHER,
    Sides,
    as_labels,
    default_positive,
    label_named,
    listed,
    target_levels,
)
from oddsmith.features.target.weights import Weight, read_weights
from oddsmith.messages import count_of_rows, excerpt, in_words, quoted
from oddsmith.schemas.base import Label
from oddsmith.schemas.model import Model
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions, TrainOptions
from oddsmith.tables import Table

MAX_LABELS = 1000
"""A part on a cluster with more is refused at once, so that they need not be sent on and counted."""
LISTED_VALUES, MANY_ROWS = 12, 100

Side = Label | Sequence[Label] | None


def outcome_columns(options: TrainOptions, name: str | None = None) -> list[str]:
    """The columns that may hold the outcome, where a request has given it no other `name`."""
    if name is not None:
        return [name]
    return [*(compared_names(options.target_when) if options.target_when else ()), *filter(None, [options.target])]


def settle_target(tables: Parts[Table], head: Table, options: TrainOptions, weight: Weight | None) -> Target:
    """`options` are resolved."""
    name = options.target or ""
    if options.target_when and _needs_deriving(head, name, options.target_when):
        rule = settle_rule(options.target_when, tables, head, options)
        return Target(name, True, False, weight, options, Comparison(rule).as_of(tables, options))
    return _of_column(tables, name, options, weight)


def target_of(
    model: Model,
    tables: Parts[Table],
    head: Table,
    reading: ReadingOptions,
    weight: Weight | None = None,
    name: str | None = None,
    sides: tuple[Side, Side] = (None, None),
) -> Target:
    """The model's target in another table, which may give it another `name`, or spell its `sides` otherwise."""
    options, column = model.options, name or model.target
    target = Target(column, model.positive, model.negative, weight, reading)
    if name is None and options.target_when and _needs_deriving(head, column, options.target_when):
        rule = model.target_rule or settle_rule(options.target_when, tables, head, reading)
        return replace(target, derivation=Comparison(rule).as_of(tables, reading))
    own = (model.positive, model.negative) if options.negative is None else (options.positive, options.negative)
    positive, negative = (listed(usual if given is None else given) for given, usual in zip(sides, own, strict=True))
    _check_apart(positive, negative)
    complete = options.negative is None and len(positive) == len(negative) == 1 and negative != [EVERY_OTHER]
    derivation, notices = Sides(column, positive, negative, complete), []
    if EVERY_OTHER in negative and not complete:
        notices = _absence_notices(derivation, _label_counts(tables, column, weight, reading))
    return replace(target, derivation=derivation, notices=notices)


def _absence_notices(sides: Sides, counts: dict[str, float]) -> list[Notice]:
    """Beside `*`, a positive value that has been renamed would pass for a negative one."""
    labels = as_labels(list(counts))
    absent = [each for each in sides.positive if each != MISSING and label_named(labels, each) is None]
    derived = all(isinstance(each, bool) for each in labels)
    if not absent or derived or EVERY_OTHER not in sides.negative or sum(counts.values()) < MANY_ROWS:
        return []
    message = (
        f"No row of {excerpt(sides.column)} has {quoted(absent)}, and any value not named counts as negative. "
        "If it is now spelled otherwise, name that in positive, and send the table again."
    )
    return [Notice(code="value_absent", message=message, column=sides.column)]


def _label_counts(tables: Parts[Table], name: str, weight: Weight | None, options: ReadingOptions) -> dict[str, float]:
    spellings, found, _ = tables.total(partial(_count_labels, name, weight, options, tables.distributed)).settled()
    return {spelling: rows for spelling, rows in zip(spellings, found[0], strict=True) if rows}


def _needs_deriving(head: Table, name: str, target_when: str) -> bool:
    """A table may have the outcome itself in place of what was measured, as the ledger does."""
    return head.find(compared_names(target_when)[0]) is not None or head.find(name) is None


def _check_apart(positive: list[Label], negative: list[Label]) -> None:
    keys = set(map(level_key, negative))
    if both := [each for each in positive if level_key(each) in keys]:
        problem = f"Both classes would be {excerpt(both[0])}: name both positive and negative, with no value in common."
        raise InvalidOption.about(problem, option="negative")


def _of_column(tables: Parts[Table], name: str, options: TrainOptions, weight: Weight | None) -> Target:
    counts = _label_counts(tables, name, weight, options)
    labels, positive, negative = as_labels(list(counts)), listed(options.positive), listed(options.negative)
    if negative:
        sides = Sides(name, positive, negative, complete=False)
        return replace(_of_sides(sides, labels, weight, options), notices=_absence_notices(sides, counts))
    if len(counts) != 2 or len(positive) > 1:
        raise _not_binary(name, counts, tables.total(partial(_count_blanks, name, options)), positive)
    faults = [Fault(detail="One of the two classes.", column=name, value=each, option="positive") for each in labels]
    chosen = label_named(labels, positive[0]) if positive else default_positive(labels)
    if chosen is None and positive:
        raise InvalidOption(f"positive is {excerpt(positive[0])}, but {excerpt(name)} holds {quoted(labels)}.", faults)
    if chosen is None:
        raise PositiveRequired(
            f"{excerpt(name)} holds {quoted(labels)}. "
            f"Say which to predict: positive={labels[0]} or positive={labels[1]}.",
            faults,
        )
    if options.target_when:
        return Target(name, True, False, weight, options, Sides(name, [chosen], [labels[1 - labels.index(chosen)]]))
    return Target(name, chosen, labels[1 - labels.index(chosen)], weight, options)


def _of_sides(sides: Sides, labels: list[Label], weight: Weight | None, options: TrainOptions) -> Target:
    """A value that the column lacks is a slip, except in a retrain, whose table need not have every one."""
    _check_apart(list(sides.positive), list(sides.negative))
    for option, side in (("positive", sides.positive), ("negative", sides.negative)):
        for value in side:
            if value not in (MISSING, EVERY_OTHER) and label_named(labels, value) is None and not options.like:
                held = quoted(labels, LISTED_VALUES)
                problem = f"{option} names {excerpt(value)}, but {excerpt(sides.column)} holds {held}."
                raise InvalidOption.about(problem, option=option, column=sides.column)
    if not sides.are_labels:
        return Target(sides.column, True, False, weight, options, sides)
    found = (label_named(labels, side[0]) or side[0] for side in (sides.positive, sides.negative))
    positive, negative = as_labels([each if isinstance(each, str) else level_key(each) for each in found])
    return Target(sides.column, positive, negative, weight, options, sides)


def _count_labels(
    name: str, weight: Weight | None, options: ReadingOptions, bounded: bool, table: Table
) -> LevelCounts:
    levels, weights = target_levels(table, name, options), read_weights(CheckedTable(table, options), weight)
    if weights is None:
        rows = np.array([sum(tally.values()) for tally in levels.tallies], np.float64)
    else:
        rows = sum_by(levels.codes + 1, np.sign(weights), len(levels.keys) + 1)[1:]
    if bounded and np.count_nonzero(rows) > MAX_LABELS:
        raise TargetNotBinary(f"The target must have two values, and {excerpt(name)} has over {MAX_LABELS:,}.")
    return LevelCounts(name, dict(zip(levels.keys, levels.tallies, strict=True)), np.array([rows, rows]))


def _count_blanks(name: str, options: ReadingOptions, table: Table) -> int:
    return int(np.count_nonzero(target_levels(table, name, options).codes < 0))


def _not_binary(name: str, counts: dict[str, float], blanks: int, positive: list[Label]) -> InvalidInput:
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    values = in_words([f"{excerpt(each)} ({counts[each]:,.0f})" for each in commonest], LISTED_VALUES)

    def call(usual: str, negative: str) -> str:
        return urlencode([*(("positive", each) for each in positive or [usual]), ("negative", negative)], safe="*()")

    if len(counts) > 1:
        problem = f"{len(counts):,} values: {values}"
        remedy = (
            f"Say which make each class, as in {call(commonest[1], EVERY_OTHER)}, where * is every other value. Both "
            "may repeat, and rows of neither are left out. For dates or numbers, use target_when."
        )
    elif counts and blanks:
        problem = f"only the value {values}, and is blank in {count_of_rows(blanks)}"
        remedy = f"A blank is an unknown outcome. If it is the other outcome, send {call(commonest[0], MISSING)}."
    else:
        problem = f"only the value {values}" if counts else "none, or the table has no rows"
        remedy = "Send rows of both outcomes."
    return TargetNotBinary(
        f"The target must have two values, and {excerpt(name)} has {problem}. {remedy}",
        (Fault(detail=f"In {count_of_rows(counts[each])}.", column=name, value=each[:200]) for each in commonest),
    )
