"""Whole weights are copies of a row. Others, and those that undo the thinning of a class, say what it stands for."""

from typing import NamedTuple, Self

import numpy as np

from oddsmith.core.arrays import Flags, Floats

THINNED, MIN_THINNED_ROWS = 5, 10
"""A class was thinned if each class has one weight, and its own is so many times the other's."""


def weighed_by_class(weights: Floats | None, outcome: Flags, factors: Floats) -> Floats:
    """`factors` are for the positives and the negatives."""
    own: Floats = np.where(outcome, factors[0], factors[1])
    return own if weights is None else own * weights


class WeightSums(NamedTuple):
    """Each array has the positives and the negatives. They add up over parts."""

    rows: Floats
    sums: Floats
    squares: Floats
    fractions: int

    @classmethod
    def of(cls, outcome: Flags, weights: Floats | None) -> Self:
        if weights is None:
            rows = np.array([positives := np.count_nonzero(outcome), len(outcome) - positives], float)
            return cls(rows, rows, rows, 0)
        classes = [weights[outcome], weights[~outcome]]
        rows, sums, squares = np.array([[np.count_nonzero(each), each.sum(), each @ each] for each in classes]).T
        return cls(rows, sums, squares, int(np.count_nonzero(weights % 1)))

    def weighed(self, factors: Floats) -> "WeightSums":
        """With each class's weights multiplied, which leaves them no counts."""
        return WeightSums(self.rows, factors * self.sums, factors**2 * self.squares, int(self.rows.sum()))

    @property
    def thinned(self) -> bool:
        if self.rows.min() < MIN_THINNED_ROWS:
            return False
        each = self.sums / self.rows
        return bool(each.max() >= THINNED * each.min() and np.allclose(self.squares, each * self.sums, 1e-9, 0))

    @property
    def are_counts(self) -> bool:
        return not (self.fractions or self.thinned)

    @property
    def scale(self) -> float:
        """Gives fractional weights a mean of 1."""
        return float(self.rows.sum() / self.sums.sum()) if self.fractions else 1

    @property
    def inflation(self) -> Floats:
        """For each class, the variance of a count of scaled weights over that of so many rows."""
        return np.ones(2) if self.are_counts else self.scale * self.squares / np.maximum(self.sums, 1e-300)

    @property
    def effective_share(self) -> float:
        """Of both classes together: how many equal rows would tell as much, for each unit of scaled weight."""
        return float(self.sums.sum() / (self.sums @ self.inflation))

    @property
    def effective_rows(self) -> Floats:
        """For each class, how many equal rows would tell as much (Kish)."""
        return self.scale * self.sums / np.maximum(self.inflation, 1e-300)
