"""Counting distinct values over the parts of a table, in bounded space."""

from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddsmith.core.arrays import Floats
from oddsmith.core.products import sum_by

KEPT = 8192
"""Up to this many distinct values a census is exact. Beyond, it is a fair sample of them, good to about 1%."""


def hashes_of(values: NDArray[Any]) -> NDArray[np.uint64]:
    """Of numbers, or of texts as objects. They are the same in every process."""
    from pandas.util import hash_array  # slow to import, and seldom needed

    return hash_array(values, categorize=False)


@dataclass(frozen=True)
class DistinctSketch:
    """The values with the smallest hashes. Every part keeps the same ones, so their totals are exact."""

    hashes: NDArray[np.uint64]
    totals: Floats
    """(figures, values). The first figure is the number of rows."""

    @classmethod
    def of(cls, hashes: NDArray[np.uint64], totals: Floats) -> Self:
        if len(hashes) > 4 * KEPT:  # spares sorting those that cannot be kept
            near = hashes <= np.partition(hashes, 4 * KEPT)[4 * KEPT]
            hashes, totals = hashes[near], totals[:, near]
        distinct, places = np.unique(hashes, return_inverse=True)
        return cls(distinct[:KEPT], np.array([sum_by(places, each, 0)[:KEPT] for each in totals]))

    def __add__(self, other: "DistinctSketch") -> "DistinctSketch":
        return self.of(np.concatenate([self.hashes, other.hashes]), np.hstack([self.totals, other.totals]))

    def distinct(self, rows: int) -> int:
        """`rows` is how many were counted in all."""
        if len(self.hashes) < KEPT:
            return len(self.hashes)
        estimate = (KEPT - 1) * 2.0**64 / float(self.hashes[-1])
        never_repeats = self.totals[0].max() == 1 and estimate > rows * (1 - 5 / sqrt(KEPT))
        return rows if never_repeats else min(round(estimate), rows - 1)
