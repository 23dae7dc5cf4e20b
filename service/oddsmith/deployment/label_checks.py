"""Whether some of the rows have lost their outcomes, or one class's rows have been multiplied."""

from collections.abc import Collection, Iterator, Sequence
from math import sqrt

import numpy as np
from scipy.special import betainc

from oddsmith.core.arrays import Flags, Floats
from oddsmith.core.copies import fingerprints
from oddsmith.core.metrics import EPSILON
from oddsmith.core.scores import ScoredRows
from oddsmith.deployment import paired
from oddsmith.deployment.evidence import (
    SURE,
    Cells,
    class_counts,
    classes_of,
    counterpart,
    follows_the_calendar,
    has_steady_values,
    rose,
)
from oddsmith.deployment.orders import Order
from oddsmith.errors import Fault
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Feature, Model

CHANCE = 1e-6
"""Every level of every column is tested, every week."""
TRACE = 0.03
"""A class is gone from some rows when they have less than this share of what was expected."""
LEVEL_SHARE, RUN_SHARE = 0.02, 0.07
"""The share of a class that must be gone. The weather brings short runs of one class."""
MIN_RUN = 20
"""The rows of the other class that a run must have been expected to hold."""
THINNED = 1.3
"""The fall in a class's odds, from those that were expected, for which blank labels may be blamed."""
MULTIPLIED, MIN_REPEATS = 1.5, 20
"""The rise in a class's odds that repeats must come with, and how many of them the sample must have."""


def label_faults(
    serving: Model,
    new: Model,
    columns: dict[str, Cells],
    rows: ScoredRows,
    orders: Sequence[Order],
    blamed: Collection[str | None],
) -> Iterator[Fault]:
    """`rows` are the sample's as the serving model scores them, and `columns` are that model's features.

    The bars of a number that is `blamed` already hold other rows than they did, and say nothing of the labels.
    """
    steady = [each for each in serving.features if each.kind == "categorical" or each.name not in blamed]
    findings = [
        _repeats(serving, new, columns, rows),
        *(_one_sided_level(each, new) for each in steady if has_steady_values(each)),
        *(_one_sided_run(rows, order, new) for order in orders),
    ]
    if found := next(filter(None, findings), None):
        yield Fault(detail=f"{excerpt(new.target)} {found}.", column=new.target)


def blank_faults(serving: Model, new: Model, rows: ScoredRows, blanks: Floats) -> Iterator[Fault]:
    """Whether one class's labels have gone blank. `blanks` are the serving model's probabilities for those rows.

    The labelled rows must lack the class, and the blank ones must look like it and be enough to make up for that.
    """
    before, after = _left_out_share(serving), _left_out_share(new)
    if len(blanks) < MIN_RUN or after <= 2 * before or rows.outcome.all() or not rows.outcome.any():
        return
    weights, ratio = paired.weights_of(rows), len(blanks) / len(rows.outcome)
    for label, own, chances, theirs in (
        (new.positive, rows.outcome, rows.probabilities, blanks),
        (new.negative, ~rows.outcome, 1 - rows.probabilities, 1 - blanks),
    ):
        found, expected = float(np.average(own, weights=weights)), float(np.average(chances, weights=weights))
        lacking = expected / (1 - expected + EPSILON) >= THINNED * found / (1 - found) and expected - found < ratio
        typical = (expected + np.average(chances[own], weights=weights[own])) / 2
        chance = SURE * chances.std() * sqrt(1 / len(blanks) + 1 / len(chances))
        if lacking and theirs.mean() > max(typical, expected + chance):
            detail = (
                f"{excerpt(new.target)} seems to have gone blank where it was {excerpt(label)}: {after:.0%} of the "
                f"rows have no outcome, and they look like that class. It has {found:.0%} of the others, where the "
                f"serving model expects {expected:.0%}."
            )
            yield Fault(detail=detail, column=new.target)


def _left_out_share(model: Model) -> float:
    left_out = sum(each.count or 0 for each in model.notices if each.code == "rows_dropped")
    return left_out / (left_out + model.row_count)


def _one_sided_level(feature: Feature, new: Model) -> str | None:
    """A level, or a bar of a histogram, that had both classes. It is judged against the rest of its table."""
    now = counterpart(feature, new)
    if now is None or not now.bins or not feature.bins:
        return None
    after = class_counts(now.bins)
    if not (after * after.sum() < 10 * TRACE * np.outer(after.sum(axis=1), after.sum(axis=0))).any():
        return None  # as for most columns: no bar is anywhere near one class
    known = dict(zip((each.label for each in feature.bins), class_counts(feature.bins).T, strict=True))
    totals = class_counts(feature.bins).sum(axis=1)
    unseen = totals / len(known) * follows_the_calendar(feature)  # A new month should be like the others.
    before = np.array([known.get(each.label, unseen) for each in now.bins]).T
    rest_before, rest_after = totals[:, None] - before + 0.5, after.sum(axis=1, keepdims=True) - after + 0.5
    for lost, kept in ((0, 1), (1, 0)):
        calm = np.minimum(rest_after[lost] / rest_after.sum(axis=0) / (rest_before[lost] / rest_before.sum(axis=0)), 1)
        growth = calm * after.sum(axis=0) / np.maximum(before.sum(axis=0), 1e-9)
        expected = growth * before[lost]
        gone = (after[lost] < TRACE * expected) & (expected >= LEVEL_SHARE * after[lost].sum())
        for at in np.flatnonzero(gone):  # Of the class's rows in both tables, could so few be in the new one?
            if betainc(before[lost, at], after[lost, at] + 1, 1 / (1 + growth[at])) < CHANCE:
                return (
                    f"is {excerpt((new.positive, new.negative)[kept])} in {after[kept, at]:,.0f} of the "
                    f"{after[:, at].sum():,.0f} rows where {excerpt(feature.name)} is {excerpt(now.bins[at].label)}, "
                    f"against {before[kept, at] / before[:, at].sum():.0%} before"
                )
    return None


def _one_sided_run(rows: ScoredRows, order: Order, new: Model) -> str | None:
    """A table that is sorted by its outcome has runs too, but has the missing rows somewhere else."""
    outcome, chances = rows.outcome[order.rows], rows.probabilities[order.rows]
    if not len(outcome):
        return None
    starts = np.flatnonzero(np.r_[True, outcome[1:] != outcome[:-1]])
    missed = np.add.reduceat(np.where(outcome, 1 - chances, chances), starts)
    long = missed >= MIN_RUN
    if len(set(outcome[starts[long]])) != 1 or len(starts) < MIN_RUN:
        return None
    at = int(missed.argmax())
    start, end, kept = starts[at], np.r_[starts, len(outcome)][at + 1], bool(outcome[starts[at]])
    expected, found = (1 - chances if kept else chances).sum(), np.count_nonzero(outcome != kept)
    lost = missed[at] * min(found / max(expected - missed[at], 1e-9), 1)  # fewer, if the rest of the table is calm
    if lost < max(MIN_RUN, RUN_SHARE * (found + lost)) or expected - found < missed[at] / 2:
        return None
    return (
        f"is {excerpt(new.positive if kept else new.negative)} in every row checked {order.span(start, end)}, "
        f"where the serving model expects {1 - missed[at] / (end - start):.0%} of them to be"
    )


def _repeats(serving: Model, new: Model, columns: dict[str, Cells], rows: ScoredRows) -> str | None:
    """As a join makes them. Repeats that the table always had leave the classes' odds as they were."""
    before, after = (np.divide(*classes_of(each)) for each in (serving, new))
    if 1 / MULTIPLIED < after / before < MULTIPLIED:
        return None
    risen = rows.outcome == (after > before)
    repeated = _repeated([rows.outcome.astype(float), *(each.values for each in columns.values())])
    if np.count_nonzero(repeated & risen) < MIN_REPEATS or risen.all():
        return None
    own, other = float(repeated[risen].mean()), float(repeated[~risen].mean())
    sampled = min(paired.weights_of(rows).sum() / new.row_count, 1)  # the chance that a row's copy is in the sample
    if own < max(sampled / 2, 3 * other) or not rose(other, (~risen).sum(), own, risen.sum()):
        return None
    label, rise = (new.positive, after / before) if after > before else (new.negative, before / after)
    return f"has {rise:.1f} times the odds of {excerpt(label)} that it had, and those rows are repeated, as by a join"


def _repeated(columns: list[Floats]) -> Flags:
    _, positions, counts = np.unique(fingerprints(columns, 1), return_inverse=True, return_counts=True)
    repeated: Flags = counts[positions] > 1
    return repeated
