"""Which columns of the design repeat earlier ones."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from oddsmith.core import products
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.design import Block, Design, Rows
from oddsmith.core.solvers.cholesky import factorise, lower_factor

EXACT = 1e-9
NEAR = 1e-2
"""The share of a column that earlier ones leave unexplained, below which it repeats them, or nearly does."""
FINE = 3e-14
"""The same for a column that is known to differ from earlier ones: about the rounding of XᵀWX."""
PANEL = 128


class Dependencies(NamedTuple):
    """Each dict gives, for a column, the earlier columns that it repeats. The intercept is left out of those."""

    exact: dict[int, Ints]
    near: dict[int, Ints]


def find_dependencies(gram: Floats, distinct: Flags | bool = False) -> Dependencies:
    """`gram` is XᵀWX, with the intercept first. The `distinct` columns are kept wherever they can be fitted."""
    squares = gram.diagonal()
    floor = np.where(distinct, FINE * squares, EXACT * squares + 1e-13 * gram[0, 0])
    spread = np.sqrt(np.maximum(squares - gram[0] ** 2 / gram[0, 0], 0))
    # What all the other columns leave unexplained is at most what the earlier ones do, and is often cheaper to find.
    factor = factorise(gram)
    if factor is not None and (1 / factor.inverse_diagonal() > np.maximum(floor, NEAR * spread**2)).all():
        return Dependencies({}, {})
    lower, kept = lower_factor(gram), np.ones(len(gram), bool)
    if lower is None or (lower.diagonal() ** 2 <= floor).any():
        lower, kept = _factorise_skipping(gram, floor)

    close = kept & (lower.diagonal() ** 2 < NEAR * spread**2)
    suspects = np.flatnonzero(~kept | close)
    if not len(suspects):
        return Dependencies({}, {})
    # A row of the factor, short of its diagonal, is the column's regression on the earlier ones, times the factor.
    rows = lower[suspects] * (np.arange(len(gram)) < suspects[:, None])
    shares = np.abs(solve_triangular(lower, rows.T, lower=True, trans="T", check_finite=False).T) * spread
    found = Dependencies({}, {})
    for column, share in zip(suspects.tolist(), shares, strict=True):
        repeated = np.flatnonzero(share > (0.1 if kept[column] else 1e-4) * spread[column] + 1e-6 * spread.max())
        (found.near if kept[column] else found.exact)[column] = repeated
    return found


def _factorise_skipping(gram: Floats, floor: Floats) -> tuple[Floats, Flags]:
    """Cholesky's method in the columns' own order, passing over each whose pivot is under its floor."""
    size = len(gram)
    lower, kept = np.zeros((size, size), order="F"), np.ones(size, bool)
    for start in range(0, size, PANEL):
        stop = min(start + PANEL, size)
        panel = gram[start:stop, start:] - lower[start:stop, :start] @ lower[start:, :start].T
        for j in range(start, stop):
            column = panel[j - start, j - start :] - lower[j:, start:j] @ lower[j, start:j]
            kept[j] = column[0] > floor[j]
            if kept[j]:
                lower[j:, j] = column / np.sqrt(column[0])
            else:
                lower[j, j] = 1
    return lower, kept


def tells_apart(rows: Rows, coefficients: Floats) -> bool:
    """Whether this combination of columns, tiny as it is, is more than rounding and goes with the outcome.

    The rows give it to twice the digits that XᵀWX does.
    """
    (count, total, squares), (positives, among_positives, _) = rows.blocks.total(
        partial(_sums, rows.design, coefficients)
    )
    rate, spread = positives / count, squares - total**2 / count
    return bool(spread > 3 * FINE * count and (among_positives - rate * total) ** 2 > 9 * rate * (1 - rate) * spread)


def _sums(design: Design, coefficients: Floats, block: Block) -> Floats:
    """(2, 3): of 1, the combination and its square, over all rows and over the positives."""
    values = products.times(design, block, coefficients)
    powers = np.array([np.ones(len(values)), values, values**2]) * (1 if block.weights is None else block.weights)
    return np.array([powers.sum(axis=1), powers @ (block.signs < 0)])
