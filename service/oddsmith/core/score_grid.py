"""Scores counted on a fine grid of odds: a summary whose size does not depend on the number of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.products import sum_by
from oddsmith.core.scores import ScoreCounts, ScoredRows

FINE, COARSE = 10, 6
"""Each doubling of the odds is cut into 2 to this power cells: at FINE, none is 0.001 wide in log-odds."""
MAX_ODDS = 2.0**40


@dataclass(frozen=True)
class ScoreGrid:
    """The cells that have rows. Each knows its lowest and highest score, so any cut between two cells is exact."""

    cells: Ints
    sums: Floats
    """(3, cells): the positives, the negatives, and the sum of their scores."""
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, scored: ScoredRows, threshold: float | None, fineness: int = FINE) -> Self:
        """The cell that holds the threshold is cut in two there."""
        scores = scored.probabilities
        weights = np.ones(len(scores)) if scored.weights is None else scored.weights
        odds = np.clip(scores / np.maximum(1 - scores, 1 / MAX_ODDS), 1 / MAX_ODDS, MAX_ODDS)
        # Positive doubles sort as their bits do, so the leading bits are a logarithmic scale that rounding cannot bend.
        cells = odds.view(np.int64) >> (52 - fineness)
        if threshold is not None:
            cells += scores >= threshold
        positives = weights * scored.outcome
        return cls._gathered(cells, (positives, weights - positives, weights * scores), scores, scores)

    def __add__(self, other: "ScoreGrid") -> "ScoreGrid":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return self._gathered(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def counts(self) -> ScoreCounts:
        """The rows of a cell count as tied, at their mean score."""
        positives, negatives, total = self.sums
        means = np.clip(total / (positives + negatives), self.lows, self.highs)
        return ScoreCounts(means, positives, negatives, (self.lows, self.highs))

    @classmethod
    def _gathered(cls, cells: Ints, sums: Floats | tuple[Floats, ...], lows: Floats, highs: Floats) -> Self:
        first = cells.min() if len(cells) else 0
        places = cells - first
        totals = np.array([sum_by(places, each, 0) for each in sums])
        lowest, highest = np.ones(totals.shape[1]), np.zeros(totals.shape[1])
        np.minimum.at(lowest, places, lows)
        np.maximum.at(highest, places, highs)
        used = np.flatnonzero(totals[0] + totals[1])
        return cls(used + first, totals[:, used], lowest[used], highest[used])


Tally = list[ScoredRows] | ScoreGrid
"""Scores on their way to being counted. Two of a kind are joined by `+`."""


def tally(scored: ScoredRows, bounded: bool, threshold: float | None, fineness: int = FINE) -> Tally:
    return ScoreGrid.of(scored, threshold, fineness) if bounded else [scored]


def counted(found: Tally) -> ScoreCounts:
    return found.counts() if isinstance(found, ScoreGrid) else ScoreCounts.of(found)
