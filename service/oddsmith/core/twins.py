"""Which features' contributions offset each other, and least squares on their covariance."""

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.solvers.cholesky import factorise
from oddsmith.core.statistics import places_of_largest

SHRINKS = 0.85
"""Two groups are joined where the variance of their sum is under this share of the larger one's."""
CANCELS = 0.35
"""They are twins where the variance of their total is under this share of their summed variances."""
MIN_OFFSET = 0.25
"""Less variance than this, in squared log-odds, misleads nobody by cancelling."""
RIDGE = 0.02
"""On neighbours, which may be missing too and so must not be played off against each other."""
NEGLIGIBLE = 0.01
"""In log-odds."""


def twin_groups(covariance: Floats, max_size: int) -> list[list[int]]:
    """Every feature in one group. Joins first what cancels the most."""
    groups, joint = [[index] for index in range(len(covariance))], covariance.copy()
    while -2 * joint.min() >= MIN_OFFSET / 4:
        variances, sizes = joint.diagonal(), np.array([len(group) for group in groups])
        shrinks = np.add.outer(variances, variances) + 2 * joint < SHRINKS * np.maximum.outer(variances, variances)
        cancelled = np.where(shrinks & (np.add.outer(sizes, sizes) <= max_size), -2 * joint, 0)
        first, second = sorted(divmod(int(cancelled.argmax()), len(groups)))
        if cancelled[first, second] < MIN_OFFSET / 4:
            break
        groups[first], groups[second] = sorted(groups[first] + groups[second]), []
        for side in (joint, joint.T):
            side[first] += side[second]
            side[second] = 0
    found = []
    for index, group in enumerate(groups):
        apart, together = covariance.diagonal()[group].sum(), joint[index, index]
        found += [group] if together < CANCELS * apart and apart - together > MIN_OFFSET else [[each] for each in group]
    return found


def nearest_neighbours(covariance: Floats, count: int) -> list[list[int]]:
    """For each variable, the others that add the most to a regression for it."""
    spreads = _spreads(covariance)
    scales = np.outer(spreads, spreads)
    correlation = covariance / scales
    correlation.flat[:: len(spreads) + 1] += RIDGE
    factor = factorise(correlation)
    assert factor is not None
    precision = factor.inverse()
    worth = np.abs(precision) * (np.sqrt(covariance.diagonal()) / precision.diagonal())[:, None]
    worth += 0.05 * scales  # without a strong feature, the other strong ones count for less
    np.fill_diagonal(worth, 0)
    best = places_of_largest(worth.astype(np.float32), count)
    return [sorted(row[own[row] > NEGLIGIBLE].tolist()) for row, own in zip(best, worth, strict=True)]


class Regressions:
    """Of one variable on others, among variables with this covariance."""

    def __init__(self, covariance: Floats) -> None:
        self._covariance, self._spreads = covariance, _spreads(covariance)

    def weights(self, target: int, known: list[int], neighbours: list[int]) -> list[float]:
        """By least squares, with a ridge on the neighbours."""
        if not (known or neighbours):
            return []
        chosen = np.array([*known, *neighbours, target])
        spreads = self._spreads[chosen]
        rows = self._covariance[chosen[:-1, None], chosen] / (spreads[:-1, None] * spreads)
        rows.flat[:: len(chosen) + 1] += [1e-14] * len(known) + [RIDGE] * len(neighbours)
        weights = np.linalg.solve(rows[:, :-1], rows[:, -1]) * (spreads[-1] / spreads[:-1])
        return list(weights.tolist())


def _spreads(covariance: Floats) -> Floats:
    spreads: Floats = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    return spreads
