"""Comparing two samples: the classes of one feature, or new rows against the training rows."""

from dataclasses import dataclass
from math import nan, sqrt
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, chdtrc, stdtr

from oddsmith.core.arrays import Floats, Ints

LARGE_PSI = 0.1
"""The usual line between a stable population and one that has moved."""


@dataclass(frozen=True)
class Moments:
    """A weighted mean and spread that merge without cancellation. The mean is `origin + offset`."""

    count: float = 0
    origin: float = 0
    offset: float = 0
    squares: float = 0
    """Summed squared distances from the mean."""

    @classmethod
    def of(cls, distances: Floats, weights: Floats | None, origin: float) -> Self:
        """From the values' distances to an origin among them."""
        count = float(len(distances) if weights is None else weights.sum())
        if not count:
            return cls()
        weighted = distances if weights is None else distances * weights
        offset = float(weighted.sum()) / count
        return cls(count, origin, offset, max(float(weighted @ distances) - count * offset**2, 0))

    def __add__(self, other: "Moments") -> "Moments":
        if not self.count or not other.count:
            return self if self.count else other
        count, gap = self.count + other.count, other.gap_from(self)
        squares = self.squares + other.squares + gap**2 * self.count * other.count / count
        return Moments(count, self.origin, self.offset + gap * other.count / count, squares)

    def scaled(self, factor: float) -> "Moments":
        """With every weight multiplied."""
        return Moments(self.count * factor, self.origin, self.offset, self.squares * factor)

    def gap_from(self, other: "Moments") -> float:
        return (self.origin - other.origin) + (self.offset - other.offset)

    @property
    def mean(self) -> float:
        return self.origin + self.offset if self.count else nan

    @property
    def variance(self) -> float:
        return self.squares / (self.count - 1) if self.count > 1 else nan


def places_of_largest(matrix: NDArray[np.floating], count: int) -> Ints:
    """(rows, count): each row's columns, from its largest entry down. Of equals, the first. It uses up the matrix."""
    places = np.empty((len(matrix), min(count, matrix.shape[1])), np.intp)
    for best in places.T:
        best[:] = matrix.argmax(axis=1)
        matrix[np.arange(len(matrix)), best] = -np.inf
    return places


class Test(NamedTuple):
    statistic: float = nan
    degrees_of_freedom: float = nan
    p_value: float = nan


def welch_test(first: Moments, second: Moments) -> Test:
    if min(first.count, second.count) <= 1 or first.squares + second.squares == 0:
        return Test()
    one, other = first.variance / first.count, second.variance / second.count
    t, share = first.gap_from(second) / sqrt(one + other), one / (one + other)
    freedom = 1 / (share**2 / (first.count - 1) + (1 - share) ** 2 / (second.count - 1))
    return Test(t, freedom, 2 * float(stdtr(freedom, -abs(t))))


def chi_square_test(table: Floats) -> Test:
    """Pearson's test of independence, without a continuity correction. Empty rows and columns do not count."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    if min(table.shape) < 2:
        return Test()
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) / table.sum())
    statistic = float(((table - expected) ** 2 / expected).sum())
    return Test(statistic, freedom, float(chdtrc(freedom, statistic)))


class Stability(NamedTuple):
    psi: float
    drifted: bool


def stability(before: Floats, after: Floats, false_alarm_rate: float) -> Stability:
    """The population stability index of two sets of counts, and whether it is both large and beyond chance."""
    table = np.array([before, after])[:, (before + after) > 0]
    # Half a row in an empty bin keeps the index finite.
    expected, found = (np.where(each > 0, each, 0.5 * min(each[each > 0].min(), 1)) / each.sum() for each in table)
    psi = float((found - expected) @ np.log(found / expected))
    # Sampling alone adds about this much, which over many bins would make a slight change look large.
    by_chance = min((table.shape[1] - 1) * float((1 / table.sum(axis=1)).sum()), psi / 2)
    if psi - by_chance < LARGE_PSI:
        return Stability(psi, False)
    return Stability(psi, min(_broad_shift(table), _shift_in_one_bin(table)) < false_alarm_rate / 2)


def _broad_shift(table: Floats) -> float:
    """The chi-square test's p-value, once neighbouring bins are merged to expect five rows of the smaller sample."""
    expects = table.sum(axis=0) / table.sum() * table.sum(axis=1).min()
    merged, group, filled = [], 0, 0.0
    for rows in expects:
        merged.append(group)
        group, filled = (group + 1, 0.0) if filled + rows >= 5 else (group, filled + rows)
    groups = np.minimum(merged, max(group - 1, 0))
    return chi_square_test(np.array([np.bincount(groups, each) for each in table])).p_value


def _shift_in_one_bin(table: Floats) -> float:
    """The least binomial tail of any bin's new rows, times the number of bins. It holds for the smallest samples."""
    share = table[1].sum() / table.sum()
    tails = np.where(table[1] > 0, betainc(np.maximum(table[1], 1), table[0] + 1, share), 1)
    return float(tails.min()) * len(tails)
