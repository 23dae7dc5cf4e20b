"""Which columns of the design repeat earlier ones."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from oddsmith.core import products
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.design import Block, Design, Rows
from oddsmith.core.gram import Gram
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


def find_dependencies(gram: Gram, distinct: Flags | bool = False) -> Dependencies:
    """The `distinct` columns are kept wherever they can be fitted."""
    squares, sums = gram.diagonal(), gram.sums()
    floor = np.where(distinct, FINE * squares, EXACT * squares + 1e-13 * sums[0])
    spread = np.sqrt(np.maximum(squares - sums**2 / sums[0], 0))
    kept: Ints = np.arange(len(squares))
    lower = None
    if gram.max_rank == len(squares):
        # What all the other columns leave unexplained is at most what the earlier ones do, and is often found sooner.
        factor = factorise(matrix := gram.matrix())
        if factor is not None and (1 / factor.inverse_diagonal() > np.maximum(floor, NEAR * spread**2)).all():
            return Dependencies({}, {})
        lower = lower_factor(matrix)
    if lower is None or (lower.diagonal() ** 2 <= floor).any():
        lower, kept = _factorise_skipping(gram, floor)

    pivots = np.zeros(len(squares))
    pivots[kept] = lower[kept, np.arange(len(kept))]
    suspects = np.flatnonzero((pivots == 0) | (pivots**2 < NEAR * spread**2))
    if not len(suspects):
        return Dependencies({}, {})
    # A row of the factor, short of its diagonal, is the column's regression on the earlier ones, times the factor.
    rows = lower[suspects] * (kept < suspects[:, None])
    shares = np.abs(solve_triangular(lower[kept], rows.T, lower=True, trans="T", check_finite=False).T) * spread[kept]
    near = pivots[suspects] > 0
    repeats = shares > (np.where(near, 0.1, 1e-4) * spread[suspects] + 1e-6 * spread.max())[:, None]
    found = Dependencies({}, {})
    for column, is_near, repeated in zip(suspects.tolist(), near.tolist(), repeats, strict=True):
        (found.near if is_near else found.exact)[column] = kept[repeated]
    return found


def _factorise_skipping(gram: Gram, floor: Floats) -> tuple[Floats, Ints]:
    """Cholesky's method in the columns' own order, passing over each whose pivot is under its floor.

    Gives the factor, which has a column only for each that is kept, and those.
    """
    lower, kept = np.zeros((len(floor), gram.max_rank), order="F"), np.zeros(0, np.intp)
    unexplained, start = gram.diagonal().copy(), 0
    while len(kept) < gram.max_rank and len(waiting := start + np.flatnonzero((unexplained > floor)[start:])):
        panel, later, rank = waiting[:PANEL], slice(start, None), len(kept)
        known = lower[panel, :rank]
        corner = _factorise_panel(gram.block(panel, panel) - known @ known.T, floor[panel])
        chosen = np.flatnonzero(corner.diagonal())[: gram.max_rank - rank]
        corner, new = corner[np.ix_(chosen, chosen)], panel[chosen]
        rest = gram.block(new, later) - known[chosen] @ lower[later, :rank].T
        columns = lower[:, rank : rank + len(new)]
        columns[later] = solve_triangular(corner, rest, lower=True, check_finite=False).T
        columns[new] = corner
        unexplained -= np.einsum("ij,ij->i", columns, columns)
        kept, start = np.append(kept, new), panel[-1] + 1
    return lower[:, : len(kept)], kept


def _factorise_panel(matrix: Floats, floor: Floats) -> Floats:
    """A column that is passed over stays 0."""
    lower = np.zeros(matrix.shape, order="F")
    for j in range(len(matrix)):
        column = matrix[j, j:] - lower[j:, :j] @ lower[j, :j]
        if column[0] > floor[j]:
            lower[j:, j] = column / np.sqrt(column[0])
    return lower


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
