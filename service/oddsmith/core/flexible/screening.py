"""A quick score for every pair of signals, from what the model so far leaves unexplained."""

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.shapes import Side
from oddsmith.core.products import sum_by

SIZES = 4.0 ** np.arange(-5, 1)[:, None]
"""The prior variances that are tried."""


def promise(first: Side, second: Side, codes: Ints, residuals: Floats, information: Floats) -> float:
    """Roughly the evidence for the pair, as a smooth surface or as separate cells."""
    shape = first.size, second.size
    scores, weights = (sum_by(codes, each, shape[0] * shape[1]).reshape(shape) for each in (residuals, information))
    surface = _evidence(first.shapes.T @ scores @ second.shapes, first.shapes.T**2 @ weights @ second.shapes**2)
    return max(surface, _evidence(scores, weights))


def _evidence(scores: Floats, information: Floats) -> float:
    """The log marginal likelihood of coefficients that are taken to be independent, at the best of the sizes."""
    spread = SIZES * information.ravel()
    return float((SIZES * scores.ravel() ** 2 / (1 + spread) - np.log1p(spread)).sum(axis=1).max()) / 2
