"""The logistic likelihood, as sums over blocks.

With log-odds η = Xβ, probabilities p, outcomes y and row weights w:

    loss(β) = Σ w·log(1 + exp(±η)), with - for a positive row      gradient = Xᵀ w(p - y)      Hessian = Xᵀ wp(1 - p) X
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.core import products
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.design import Block, Design, Rows

MAX_LOG_ODDS = 700.0
"""exp overflows a little above this."""
MAX_WRITTEN_CELLS = 8_000_000


class Point(NamedTuple):
    value: float
    gradient: Floats


@dataclass(frozen=True)
class Likelihood:
    """The negative log-likelihood as a function of the `free` coefficients. The others are 0."""

    rows: Rows
    free: Ints

    exact_curvature = True

    def at(self, estimates: Floats) -> Point:
        value, gradient = self.rows.blocks.total(partial(_block_point, self.rows.design, self.expand(estimates)))
        return Point(value, gradient[self.free])

    def curvature(self, estimates: Floats) -> Floats:
        pieces = self.rows.blocks.total(partial(_block_curvature, self.rows.design, self.expand(estimates)))
        return products.assemble(self.rows.design, pieces, self.free)

    def gram(self) -> Floats:
        """XᵀWX, with the row weights alone."""
        pieces = self.rows.blocks.total(partial(_block_gram, self.rows.design))
        return products.assemble(self.rows.design, pieces, self.free)

    @property
    def curvature_cost(self) -> float:
        """Roughly how many gradients one factorised Hessian costs."""
        gradient, curvature = _nanoseconds(self.rows.count, self.rows.design.dense - 1, len(self.rows.design.packs))
        return (curvature + len(self.free) ** 3 / 50) / gradient

    def quickest(self) -> "Likelihood":
        """The same function of the estimates, on levels written out as 0 and 1 if that is quicker.

        It is on a short table of many categories, where each pair of packs costs a call and a table of its own.
        """
        rows, design, size = self.rows, self.rows.design, len(self.free)
        coded = np.dot((3, 1), _nanoseconds(rows.count, design.dense - 1, len(design.packs)))
        written = np.dot((3, 1), _nanoseconds(rows.count, size - 1, 0)) + rows.count * size
        if written >= coded or rows.count * size > max(MAX_WRITTEN_CELLS, design.size**2) or rows.blocks.distributed:
            return self
        blocks = rows.blocks.map(partial(_written_out, design, self.free[1:]))
        return Likelihood(Rows(Design(np.ones(size - 1), []), blocks, rows.count), np.arange(size))

    def expand(self, estimates: Floats) -> Floats:
        coefficients = np.zeros(self.rows.design.size)
        coefficients[self.free] = estimates
        return coefficients


def _nanoseconds(rows: int, numbers: int, packs: int) -> tuple[float, float]:
    """Roughly what a gradient takes, and a Hessian."""
    gradient = 50_000 + 8000 * packs + rows * (6 + 0.6 * numbers + 2.5 * packs)
    row = 6 + numbers + 0.02 * numbers**2 + 1.5 * packs * numbers + 1.5 * packs**2
    return gradient, 50_000 + 40_000 * packs + 8000 * packs**2 + rows * row


def _written_out(design: Design, chosen: Ints, block: Block) -> Block:
    return block._replace(numbers=products.transposed(design, block, chosen), codes=block.codes[:0])


def class_sums(rows: Rows) -> Floats:
    """(2, coefficients): Xᵀw over the positives and over the negatives. For a slot, that is its count."""
    return rows.blocks.total(partial(_block_class_sums, rows.design))


def odds_of_error(design: Design, block: Block, coefficients: Floats) -> Floats:
    """The model's odds on the outcome that each row did not have. All else follows from it without cancellation."""
    odds = products.times(design, block, coefficients)
    odds *= block.signs
    return np.exp(np.minimum(odds, MAX_LOG_ODDS, out=odds), out=odds)


def weighted(block: Block, values: Floats) -> Floats:
    """Multiplies by the row weights, in place."""
    if block.weights is not None:
        values *= block.weights
    return values


def _block_point(design: Design, coefficients: Floats, block: Block) -> Point:
    odds = odds_of_error(design, block, coefficients)
    loss = float(weighted(block, np.log1p(odds)).sum())
    odds /= 1 + odds
    odds *= block.signs
    return Point(loss, products.transposed_times(design, block, weighted(block, odds)))


def _block_curvature(design: Design, coefficients: Floats, block: Block) -> products.Cross:
    odds = odds_of_error(design, block, coefficients)
    total = 1 + odds
    odds /= total
    odds /= total
    return products.cross(design, block, weighted(block, odds))


def _block_gram(design: Design, block: Block) -> products.Cross:
    return products.cross(design, block, block.weights)


def _block_class_sums(design: Design, block: Block) -> Floats:
    members = (weighted(block, (block.signs == sign).astype(np.float64)) for sign in (-1, 1))
    return np.array([products.transposed_times(design, block, each) for each in members])
