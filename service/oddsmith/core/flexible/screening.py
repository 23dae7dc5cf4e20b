"""A quick score for a pair or triple of signals, from what the model so far leaves unexplained."""

from collections.abc import Sequence
from math import prod

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.shapes import Side
from oddsmith.core.products import sum_by

SIZES = 4.0 ** np.arange(-5, 1)[:, None]
"""The prior variances that are tried."""
SMALL_CELL = 5.0
"""The information below which a cell has less say in a test."""


def promise(sides: Sequence[Side], codes: Ints, residuals: Floats, information: Floats) -> float:
    """Roughly the evidence for a table on these sides, as a smooth surface or as separate cells."""
    size = prod(side.size for side in sides)
    scores, weights = (sum_by(codes, each, size) for each in (residuals, information))
    cells = _evidence(scores, weights)
    for side in sides:  # each turns the first axis into shapes, and makes it the last
        scores, weights = (
            scores.reshape(side.size, -1).T @ side.shapes,
            weights.reshape(side.size, -1).T @ side.shapes**2,
        )
    return max(_evidence(scores, weights), cells)


def excess(scores: Floats, information: Floats, positions: Sequence[Ints], shape: Sequence[int]) -> tuple[float, float]:
    """A score test of some cells of a table, beyond its margins.

    Gives how far their squared scores exceed what chance would leave, and the variance of that.
    """
    left = information * fit_margins(scores / np.maximum(information, 1e-300), information, positions, shape, 3)[1]
    expected = information.copy()
    for at in positions:
        expected *= 1 - information / np.maximum(sum_by(at, information, 0)[at], 1e-300)
    say = 1 / (information + SMALL_CELL)
    return float(say @ (left**2 - expected)), 2 * float(say**2 @ (expected * information))


def fit_margins(
    values: Floats, weights: Floats, positions: Sequence[Ints], shape: Sequence[int], sweeps: int
) -> tuple[list[Floats], Floats]:
    """An effect for each position of each axis, whose sums come closest to the cells' values, and what they leave."""
    margins = [np.zeros(size) for size in shape]
    totals = [np.maximum(sum_by(at, weights, size), 1e-300) for at, size in zip(positions, shape, strict=True)]
    for _ in range(sweeps):
        for margin, at, total in zip(margins, positions, totals, strict=True):
            step = sum_by(at, values * weights, len(margin)) / total
            margin += step
            values = values - step[at]
    return margins, values


def _evidence(scores: Floats, information: Floats) -> float:
    """The log marginal likelihood of coefficients that are taken to be independent, at the best of the sizes."""
    spread = SIZES * information.ravel()
    spread += 1
    return float((np.divide(SIZES, spread) @ scores.ravel() ** 2 - np.log(spread).sum(axis=1)).max()) / 2
