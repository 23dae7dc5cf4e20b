"""Whether the labels of one long stretch of the table are swapped, or out of step with its rows.

Rows are ranked only against their neighbours, so that a sorted table is judged by what its order leaves to tell.
"""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.metrics import EPSILON
from oddsmith.core.scores import ScoredRows
from oddsmith.deployment import paired
from oddsmith.deployment.evidence import MIN_END_ROWS, SURE
from oddsmith.deployment.orders import Order
from oddsmith.deployment.outcome_checks import CLEAR, INVERTED, POOR_SPELL, auc_in_words, validated_auc
from oddsmith.errors import Fault
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Model

BLOCKS, RANKS = 64, 64
"""A stretch is a run of blocks, and in each block the scores are counted by their rank in the whole sample."""
BALANCED = 0.1
"""Where the classes' shares are this near a half, a swap leaves them much as they were."""
UNRANKED_SHARE = 0.2
"""The least share of the rows that counts for not being ranked at all, and the least that must be left."""
LEFT, KEPT = 0.25, 0.75
"""Shares of the AUC's margin above chance: the most that such a stretch has, and the least that the other rows have."""
UNRANKED_MARGIN = 0.2
"""The margin that the serving model must have had. A poor spell can take all of a smaller one."""


class _Runs(NamedTuple):
    """Each field has an entry for every run of blocks."""

    start: Ints
    end: Ints
    margin: Floats
    """The AUC within its blocks, less 0.5."""
    expected: Floats
    """That margin, were the probabilities true."""
    error: Floats

    @classmethod
    def of(cls, rows: ScoredRows, ranks: Ints) -> Self:
        count, weights, outcome = len(ranks), paired.weights_of(rows), rows.outcome
        blocks = min(BLOCKS, count // MIN_END_ROWS)
        block = np.arange(count) * blocks // count

        def margins(positive: Flags | Floats) -> Floats:
            ones, zeros = (
                np.bincount(block * RANKS + ranks, weights * side, blocks * RANKS).reshape(blocks, RANKS)
                for side in (positive, 1 - positive)
            )
            pairs = np.maximum(ones.sum(axis=1) * zeros.sum(axis=1), EPSILON)
            margins: Floats = (ones * (zeros.cumsum(axis=1) - zeros / 2)).sum(axis=1) / pairs - 0.5
            return margins

        first, second = (
            np.bincount(block, weights * side) ** 2 / np.maximum(np.bincount(block, weights**2 * side), EPSILON)
            for side in (outcome, ~outcome)
        )
        # One over the variance of a block's AUC. Outcomes that are sorted or repeated change less often, and tell less.
        changes = np.bincount(block[1:], (outcome[1:] != outcome[:-1]) & (block[1:] == block[:-1]))
        information = 6 * np.minimum(changes, 2 * first * second / np.maximum(first + second, EPSILON))
        sums = np.cumsum(information * [np.ones(blocks), margins(outcome), margins(rows.probabilities)], axis=1)
        sums, (start, end) = np.pad(sums, ((0, 0), (1, 0))), np.triu_indices(blocks + 1, 1)
        total, found, expected = sums[:, end] - sums[:, start]
        total, edges = np.maximum(total, EPSILON), block.searchsorted(np.arange(blocks + 1))
        return cls(edges[start], edges[end], found / total, expected / total, total**-0.5)

    def clearest(self, evidence: Floats) -> slice | None:
        at = evidence.argmax()
        return slice(self.start[at], self.end[at]) if evidence[at] > 0 else None


def stretch_fault(
    serving: Model, new: Model, by_serving: ScoredRows, by_new: ScoredRows, orders: Sequence[Order], whole: bool
) -> Fault | None:
    """The rows are the same for both models. `whole` is whether the table is known to suit the serving model."""
    promised, target, scores = validated_auc(serving), excerpt(new.target), by_serving.probabilities
    ranks = np.quantile(scores, np.arange(1, RANKS) / RANKS).searchsorted(scores)
    for order in (each for each in orders if len(each.rows) >= 2 * MIN_END_ROWS):
        runs = _Runs.of(_taken(by_serving, order.rows), ranks[order.rows])
        if (run := _inverted(runs)) and _is_swapped(by_serving, order.rows[run], promised[0]):
            finding = f"The labels of {target} seem to be swapped"
        elif whole and (run := _unranked(runs)) and _is_out_of_step(by_serving, by_new, order.rows[run], *promised):
            finding = f"{target} no longer follows from the other columns"
        else:
            continue
        figures = auc_in_words(paired.auc(_taken(by_serving, order.rows[run])), promised[0], "there")
        return Fault(detail=f"{finding} {order.place(run.start, run.stop)}: {figures}.", column=new.target)
    return None


def _inverted(runs: _Runs) -> slice | None:
    """A run is allowed a poor spell, so it must be further below chance than the whole table."""
    least = np.maximum(np.maximum(1.5 * INVERTED * runs.expected, 2 * POOR_SPELL), SURE * runs.error)
    return runs.clearest((-runs.margin > least) * -runs.margin / runs.error)


def _is_swapped(rows: ScoredRows, stretch: Ints, promised: float) -> bool:
    """A table that is sorted by a level on which the model was always wrong has such a stretch too."""
    weights, chances = paired.weights_of(rows)[stretch], np.clip(rows.probabilities[stretch], EPSILON, 1 - EPSILON)
    fits_swapped = weights @ (logit(chances) * (1 - 2 * rows.outcome[stretch])) > 0
    shares_turned = abs(np.average(chances, weights=weights) - 0.5) > BALANCED
    as_ever = promised < (paired.auc(rows).value + paired.auc(_without(rows, stretch)).value) / 2
    return bool(fits_swapped and (shares_turned or not as_ever))


def _unranked(runs: _Runs) -> slice | None:
    """The run that is likeliest to be at chance, and not as its probabilities expect."""
    share = (runs.end - runs.start) / runs.end.max()
    long = np.minimum(share, 1 - share) >= UNRANKED_SHARE
    lost = runs.expected - runs.margin > SURE * runs.error
    return runs.clearest((long & lost) * (runs.expected / 2 - runs.margin) * runs.expected / runs.error**2)


def _is_out_of_step(rows: ScoredRows, by_new: ScoredRows, stretch: Ints, promised: float, error: float) -> bool:
    """A poor spell sinks the serving model alone, and no sorting makes it rank the whole table worse."""
    inside = max(paired.auc(_taken(each, stretch)).value for each in (rows, by_new))
    outside, overall, margin = paired.auc(_without(rows, stretch)).value, paired.auc(rows), promised - 0.5
    fallen = promised - overall.value > max((outside - overall.value) / 2, CLEAR * hypot(overall.std_error, error))
    return margin >= UNRANKED_MARGIN and inside - 0.5 < LEFT * margin and outside - 0.5 > KEPT * margin and fallen


def _without(rows: ScoredRows, stretch: Ints) -> ScoredRows:
    return _taken(rows, np.delete(np.arange(len(rows.outcome)), stretch))


def _taken(rows: ScoredRows, chosen: Ints) -> ScoredRows:
    return ScoredRows(rows.probabilities[chosen], rows.outcome[chosen], paired.weights_of(rows)[chosen])
