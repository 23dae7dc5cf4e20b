"""Whether a column's tie to the outcome has vanished, turned round or grown too good to be true."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.deployment.evidence import Tally, class_counts, follows_the_calendar, level_bars
from oddsmith.errors import Fault
from oddsmith.features.kinds import MISSING
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Bin, Feature, Model

OUTCOME_TIE, COLUMN_TIE = 0.15, 0.5
"""The correlations, with the outcome or with another column, that do not vanish in the ordinary way."""
LEFT = 1 / 3
"""A tie has vanished when less than this share of it is left."""
SURE = 7.0
"""Standard errors by which the tie must have stood out in a table of the new one's size."""
CLEAR = 3.5
"""Standard errors by which a tie must stand out, the one way before and the other way now."""
TURNED = 0.12
"""The least correlation, with the classes weighted equally, whose turning round is no matter of weather."""
LEAK_GAIN, LEAK_FACTOR = 0.15, 2.5
"""A leak adds this much to the share of the outcome that a column explains, and multiplies it by this much."""
MANY_IDS = 150
"""Fewer levels, such as destinations, may share a week's weather."""
LEANED_ON = 0.1
"""A feature's importance."""
MAX_SWAPPED = 30
"""The commonest levels, among which a swap is looked for."""


def tie_faults(serving: Model, new: Model) -> Iterator[Fault]:
    """A column that was sorted apart from its rows is tied to nothing. Ties to the calendar come and go."""
    passing = {each.name for each in serving.features if each.kind == "date" or follows_the_calendar(each)}
    now = {each.name: each for each in new.features}
    steady = {each.name for each in serving.features if each.name in now} - passing
    noise = SURE / sqrt(min(serving.row_count, new.row_count))
    if all(_outcome_tie(each, new) < noise / 2 for each in new.features):
        return  # It is the outcome that is out of step, and no one column.
    for before in serving.features:
        if (after := now.get(before.name)) is None:
            continue
        outcome, column = _outcome_tie(before, serving), _column_tie(before, steady)
        was_tied = outcome > max(OUTCOME_TIE, noise) or (before.name in steady and column > max(COLUMN_TIE, noise))
        to_outcome = _outcome_tie(after, new) > max(LEFT * outcome / 2, 3 / sqrt(new.row_count))
        to_columns = _column_tie(after, steady) > max(LEFT * column, noise)
        if was_tied and not (to_outcome or to_columns):
            detail = (
                f"{excerpt(before.name)} seems to be out of step with its rows: "
                f"it no longer goes with {excerpt(new.target)}, or with any other column."
            )
            yield Fault(detail=detail, column=before.name)


def _outcome_tie(feature: Feature, model: Model) -> float:
    """A correlation, from the test of the feature against the classes, less what chance adds."""
    test, size = feature.summary.test, model.row_count - feature.missing
    if test.statistic is None:
        return 0
    if test.name == "chi_square":
        return sqrt(max(test.statistic - (test.degrees_of_freedom or 0), 0) / size)
    return abs(test.statistic) / sqrt(test.statistic**2 + size)


def _column_tie(feature: Feature, among: set[str]) -> float:
    return max((abs(each.value) for each in feature.correlations or () if each.feature in among), default=0)


def leak(before: Feature, after: Feature, *, gaps_only: bool = False) -> str | None:
    """A column that is filled in or changed once the outcome is known. The new model's own figures reward that."""
    if gaps_only and not after.missing:
        return None
    counts = (_gap_counts(each) if gaps_only else class_counts(each.bins or []) for each in (before, after))
    (old, old_chance), (new, new_chance) = map(_explained, counts)
    if new - old < max(LEAK_GAIN, 3 * (old_chance + new_chance)) or new < LEAK_FACTOR * old:
        return None
    return (
        f"seems to give the outcome away: {'its gaps explain' if gaps_only else 'it explains'} {new:.0%} of it, "
        f"against {old:.0%} before, weighing both outcomes alike. Check that it was not changed afterwards"
    )


def strangers(feature: Feature, serving: Model, new: Model, tally: Tally) -> str | None:
    """Many ids, each too rare to be judged alone, that together no longer tell what they told."""
    bars, tie, size = level_bars(feature), _outcome_tie(feature, serving), serving.row_count - feature.missing
    if len(bars) < MANY_IDS or feature.importance < LEANED_ON:
        return None
    if all(_outcome_tie(each, new) < SURE / 2 / sqrt(new.row_count) for each in new.features):
        return None  # It is the outcome that is out of step.
    old, rate = class_counts(bars), serving.training.metrics.prevalence or 0
    evidence = tie**2 * old.sum() / len(bars)
    expected = tie * sqrt(evidence / (1 + evidence) * min(old.sum() / size, 1))
    if expected < max(OUTCOME_TIE, SURE / sqrt(tally.size)):
        return None
    codes = np.minimum(tally.values.astype(int), len(bars))
    leaning = np.append((old[0] - rate * old.sum(axis=0)) / (old.sum(axis=0) + 1 / tie**2), 0)[codes]
    leaning -= leaning @ tally.shares
    hits = tally.counts[0] / tally.counts.sum()
    spread = sqrt(leaning**2 @ tally.shares * hits.sum() * (1 - hits.sum()))
    if abs(leaning @ hits) > LEFT * expected * spread:
        return None
    return "seems to be spelled anew, or out of step with its rows: its old values no longer tell what they told"


def reversal(feature: Feature, tally: Tally) -> str | None:
    """Each value is scored by how it leaned in the old table, and the score is tried on the new one."""
    old, new = _in_old_bars(feature, tally)
    if not (old.any(axis=1).all() and new.any(axis=1).all()):
        return None
    (explained, chance), leaning = _explained(old), _leaning(old)
    shares = new / new.sum(axis=1, keepdims=True)
    centred = leaning - leaning @ shares.mean(axis=0)
    tie = centred @ (shares[0] - shares[1]) / 2 / max(sqrt(centred**2 @ shares.mean(axis=0)), 1e-9)
    was_tied = explained > max(TURNED**2, CLEAR**2 * _variance(old), chance)
    if was_tied and -tie > max(TURNED, LEFT * sqrt(explained), CLEAR * sqrt(_variance(new))):
        return "seems to be reversed: the values that went with one outcome now go with the other"
    return None


def swapped_levels(feature: Feature, tally: Tally) -> str | None:
    """Two levels, each of which now has the share of both classes that the other had."""
    old, new = _in_old_bars(feature, tally)
    if not (old.any(axis=1).all() and new.any(axis=1).all()):
        return None
    # The root of a share has a variance of a quarter over the number of rows.
    before, after = (np.sqrt(each / each.sum(axis=1, keepdims=True))[:, :MAX_SWAPPED] for each in (old, new))
    precision = 4 / (1 / old.sum(axis=1) + 1 / new.sum(axis=1))
    misfits = np.tensordot(precision, (before[:, :, None] - after[:, None, :]) ** 2, 1)
    as_named, as_swapped = misfits.diagonal() + misfits.diagonal()[:, None], misfits + misfits.T
    gains = as_named - 10 * as_swapped
    if gains.max() < SURE**2:
        return None
    first, second = (level_bars(feature)[at].label for at in divmod(int(gains.argmax()), len(gains)))
    return f"seems to have {excerpt(first)} and {excerpt(second)} swapped: each has the rows that the other had"


def _in_old_bars(feature: Feature, tally: Tally) -> tuple[Floats, Floats]:
    """(2, bars) each: the old rows and the new by class, in the old bars."""
    bars: list[Bin] = level_bars(feature) or [each for each in feature.bins or () if each.low is not None]
    if feature.kind == "categorical":
        edges = np.arange(len(bars) + 1.0)
    else:
        edges = np.array([-np.inf, *(each.low for each in bars[1:]), np.inf])
    running = np.concatenate([np.zeros((2, 1)), np.cumsum(tally.counts, axis=1)], axis=1)
    return class_counts(bars), np.diff(running[:, tally.values.searchsorted(edges)])


def _gap_counts(feature: Feature) -> Floats:
    """(2, 2): the rows with a value and those without, by class."""
    gaps = class_counts([each for each in feature.bins or () if each.label == MISSING]).sum(axis=1)
    return np.column_stack([[feature.summary.positive.count, feature.summary.negative.count], gaps])


def _leaning(counts: Floats) -> Floats:
    """For each bar, from -1 if only negatives have it to 1 if only positives do."""
    positives, negatives = counts / counts.sum(axis=1, keepdims=True)
    leaning: Floats = (positives - negatives) / np.maximum(positives + negatives, 1e-300)
    return leaning


def _variance(counts: Floats) -> float:
    """Of a correlation with the outcome, by chance."""
    return float((1 / counts.sum(axis=1)).sum() / 4)


def _explained(counts: Floats) -> tuple[float, float]:
    """The share of the outcome's variance that the bars explain beyond chance, and the share that chance would.

    The classes are weighted equally, so that it does not change with how common they are.
    """
    if not counts.size:
        return 0, 1
    shares = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0)
    chance = (int(np.count_nonzero(shares)) - 1) * _variance(counts)
    return max(float(_leaning(counts) ** 2 @ shares) - chance, 0), chance
