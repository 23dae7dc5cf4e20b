"""Probabilities with their outcomes, counted by distinct value. Every metric and threshold is read from this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.products import sum_by

STRETCH = 1 << 14


class ScoredRows(NamedTuple):
    """Some rows' probabilities. With weights, a row may stand for several."""

    probabilities: Floats
    outcome: Flags
    weights: Floats | None


class Confusion(NamedTuple):
    """Each field has one entry for each cut."""

    true_positives: Floats
    false_positives: Floats
    false_negatives: Floats
    true_negatives: Floats


@dataclass(frozen=True)
class ScoreCounts:
    """A cut at i flags the rows with `scores[i:]`."""

    scores: Floats
    """Distinct, rising."""
    positives: Floats
    negatives: Floats
    spans: tuple[Floats, Floats] | None = None
    """Where each score stands for several close ones: the lowest and the highest of those."""

    @classmethod
    def of(cls, pieces: Sequence[ScoredRows]) -> Self:
        # Doubles from 0 to 1 sort as their bits do and leave the top bit free, so one plain sort carries the outcome.
        keys = np.concatenate([piece.probabilities for piece in pieces]).view(np.uint64)
        keys <<= 1
        keys |= np.concatenate([piece.outcome for piece in pieces])
        weights: Floats | float = 1.0
        if given := [piece.weights for piece in pieces if piece.weights is not None]:
            order = keys.argsort()
            weights = np.concatenate(given)[order]
            keys, weights = keys[order][weights > 0], weights[weights > 0]
        else:
            keys.sort()
        outcome = (keys.astype(np.uint8) & 1).view(bool)
        keys >>= 1
        scores, firsts = keys.view(np.float64), np.ones(len(keys), bool)
        np.not_equal(keys[1:], keys[:-1], out=firsts[1:])
        if firsts.all():
            return cls(scores, outcome * weights, ~outcome * weights)
        if given:
            groups = np.cumsum(firsts)
            positives, negatives = (sum_by(groups, side * weights, 1)[1:] for side in (outcome, ~outcome))
            return cls(scores[firsts], positives, negatives)
        # Most scores have one row, so only the repeats are added.
        repeats, first = np.flatnonzero(~firsts), outcome[firsts]
        groups, counts = repeats - np.arange(1, len(repeats) + 1), (first * 1.0, ~first * 1.0)
        for own, side in zip(counts, (outcome[repeats], ~outcome[repeats]), strict=True):
            np.add.at(own, groups, side * 1.0)
        return cls(scores[firsts], *counts)

    @cached_property
    def positives_below(self) -> Floats:
        return _running_total(self.positives, self.total_positives)

    @cached_property
    def negatives_below(self) -> Floats:
        return _running_total(self.negatives, self.total_negatives)

    @cached_property
    def rows_below(self) -> Floats:
        return self.positives_below + self.negatives_below

    @cached_property
    def total_positives(self) -> float:
        return float(self.positives.sum())

    @cached_property
    def total_negatives(self) -> float:
        return float(self.negatives.sum())

    @property
    def total(self) -> float:
        return self.total_positives + self.total_negatives

    def release(self) -> None:
        """Lets go of the running totals, which are half of its memory."""
        for name in ("positives_below", "negatives_below", "rows_below"):
            vars(self).pop(name, None)

    def sum_over(self, term: Callable[[slice], Any]) -> float:
        """Adds what the term gives for each stretch of the scores, so that its arrays stay in the cache."""
        size = len(self.scores)
        return float(sum(term(slice(start, min(start + STRETCH, size))) for start in range(0, size, STRETCH)))

    def cuts_at(self, thresholds: Floats | Sequence[float]) -> Ints:
        return self.scores.searchsorted(thresholds)

    def confusion(self, cuts: Ints | slice) -> Confusion:
        missed, cleared = self.positives_below[cuts], self.negatives_below[cuts]
        return Confusion(self.total_positives - missed, self.total_negatives - cleared, missed, cleared)


def _running_total(counts: Floats, total: float) -> Floats:
    """It ends on the total, whose last bits may differ."""
    totals = np.zeros(len(counts) + 1)
    np.cumsum(counts, out=totals[1:])
    totals[totals.searchsorted(min(total, totals[-1])) :] = total
    return totals
