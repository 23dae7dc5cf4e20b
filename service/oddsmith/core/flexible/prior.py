"""One term's prior, and how the data adapt it.

A term's effects are `basis @ a + u`: shapes that run across its slots, and a bump for each slot. The coefficients
(a, u) are independent Gaussians. Each one's variance is a product of three sizes: that of its kind in this term, that
of its place in the basis, and a boost of its own, which lets one real jump or spike stand out from a quiet curve.

The sizes climb the marginal likelihood by MacKay's rule: a variance should grow where the squared estimate, over the
variance, exceeds the share of the coefficient that the data determine.
"""

from dataclasses import dataclass
from enum import IntEnum
from math import log
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.products import sum_by


class PriorKind(IntEnum):
    TREND = 0  # a number's straight line
    WAVE = 1  # a smooth bend
    STEP = 2  # a jump between two bins
    SPIKE = 3  # one bin alone
    LEVEL = 4  # a level, or a number's gaps
    SURFACE = 5  # a shape across a table
    CELL = 6  # one cell of a table alone
    RARE = 7  # a level among many
    CROSS = 8  # a cell among those of all pairs of codes
    DEEP = 9  # the same for triples
    CROWD = 10  # a slope on how common a cross's cell is
    PRODUCT = 11  # a slope on the product of a cross's own effects
    RULE = 12  # the rows that meet a rule


KINDS = len(PriorKind)
_HABITS = {
    PriorKind.TREND: (0.2, 6, 1e6),
    PriorKind.WAVE: (0.1, 1, 4),
    PriorKind.STEP: (0.1, 1, 1),
    PriorKind.SPIKE: (0.01, 1, 2),
    PriorKind.LEVEL: (0.1, 2, 8),
    PriorKind.SURFACE: (0.05, 0.5, 4),
    PriorKind.CELL: (0.01, 0.5, 4),
    PriorKind.RARE: (0.05, 0.5, 8),
    PriorKind.CROSS: (0.02, 6, 1e6),
    PriorKind.DEEP: (0.01, 6, 1e6),
    PriorKind.CROWD: (0.002, 6, 1e6),
    PriorKind.PRODUCT: (0.01, 6, 1e6),
    PriorKind.RULE: (4, 0.5, 1e6),
}
FIRST_SIZES, TERM_FIRMNESS, BOOST_FIRMNESS = np.array([_HABITS[kind] for kind in PriorKind]).T
"""A size is a variance, in squared log-odds. A firmness is the degrees of freedom of a Student's t prior: how many
well-determined coefficients it takes to pull a term halfway from its kind, or a coefficient from its term."""
SMALLEST, LARGEST = 1e-8, 100.0


@dataclass(frozen=True)
class Prior:
    basis: Floats
    """(slots, shapes)"""
    kinds: Ints
    """Of each coefficient: the shapes, then the slots. So are `shares` and `boosts`."""
    shares: Floats
    boosts: Floats
    sizes: Floats
    """By kind."""

    @property
    def variances(self) -> Floats:
        variances: Floats = np.minimum(self.sizes[self.kinds] * self.shares * self.boosts, LARGEST)
        return variances

    def resized(self, kind: PriorKind, size: float) -> "Prior":
        sizes = self.sizes.copy()
        sizes[kind] = size
        return Prior(self.basis, self.kinds, self.shares, self.boosts, sizes)

    def effects(self, coefficients: Floats) -> Floats:
        shapes = self.basis.shape[1]
        return self.basis @ coefficients[:shapes] + coefficients[shapes:]

    def by_coefficient(self, by_slot: Floats) -> Floats:
        """The transpose of `effects`."""
        return np.concatenate([by_slot @ self.basis, by_slot])


class Curvature:
    """The Hessian of one term and a free constant, with the bumps eliminated so that only the shapes are factorised.

    `information` is each slot's Σ w·p(1 - p). Coefficients are in units of their prior deviations.
    """

    def __init__(self, prior: Prior, information: Floats) -> None:
        shapes, variances = prior.basis.shape[1], prior.variances
        self.deviations = np.sqrt(variances)
        self._bumps, self._information = self.deviations[shapes:], information
        self._left = 1 / (1 + variances[shapes:] * information)  # the share of a slot that its bump leaves
        self._weights = information * self._left
        self._total = float(self._weights.sum())
        basis = prior.basis * self.deviations[:shapes]
        self._centres = self._weights @ basis / self._total
        self._basis = basis - self._centres
        rooted = self._basis * np.sqrt(self._weights)[:, None]
        matrix = rooted.T @ rooted
        matrix.flat[:: shapes + 1] += 1
        self._root: Floats = lapack.dtrtri(lapack.dpotrf(matrix.T, lower=1)[0], lower=1)[0] if shapes else matrix

    def solve(self, constant: float, values: Floats) -> tuple[float, Floats]:
        """The inverse Hessian, times a vector that is given in the same two parts as the result."""
        shapes = len(self._root)
        bumps = values[shapes:] * self._left
        taken = bumps * self._bumps * self._information
        pull = values[:shapes] - self._centres * constant - taken @ self._basis
        level = (constant - float(taken.sum())) / self._total
        smooth = (self._root @ pull) @ self._root
        bumps -= self._bumps * self._weights * (self._basis @ smooth + level)
        return level - float(self._centres @ smooth), np.concatenate([smooth, bumps])

    def determined(self) -> Floats:
        """For each coefficient, 1 less its posterior variance: the share of it that the data determine."""
        spread = self._basis @ self._root.T
        leverage = self._weights * (np.einsum("ij,ij->i", spread, spread) + 1 / self._total)
        shares = [1 - np.einsum("ij,ij->j", self._root, self._root), (1 - self._left) * (1 - leverage)]
        determined: Floats = np.maximum(np.concatenate(shares), 0)
        return determined

    def log_determinant(self) -> float:
        """Less that of the constant alone."""
        shapes = -2 * np.log(self._root.diagonal()).sum()
        return float(shapes - np.log(self._left).sum()) + log(self._total / self._information.sum())


class Posterior(NamedTuple):
    constant: float
    coefficients: Floats
    squares: Floats
    """Each coefficient's square, over its prior variance."""
    determined: Floats
    information: Floats
    evidence: float
    """The log marginal likelihood, less that of the model without this term, and less the price of the boosts."""
    cost: float
    """What the marginal likelihood takes from the log-likelihood at these coefficients."""


def posterior(prior: Prior, scores: Floats, information: Floats) -> Posterior:
    """Under the quadratic log-likelihood `scores·f - ½·information·f²` of the effects f."""
    curvature, total = Curvature(prior, information), float(scores.sum())
    pulls = prior.by_coefficient(scores) * curvature.deviations
    constant, standard = curvature.solve(total, pulls)
    gain = constant * total + float(standard @ pulls) - total**2 / float(information.sum())
    surprise = float(BOOST_FIRMNESS[prior.kinds] @ (np.log(prior.boosts) + 1 / prior.boosts - 1))
    price, squares = curvature.log_determinant() + surprise, standard**2
    evidence, cost = (gain - price) / 2, (float(squares.sum()) + price) / 2
    coefficients = standard * curvature.deviations
    return Posterior(constant, coefficients, squares, curvature.determined(), information, evidence, cost)


def tally(prior: Prior, found: Posterior) -> Floats:
    """(2, kinds): the squares and the determined shares. A boosted coefficient says less about the rest."""
    firmness = BOOST_FIRMNESS[prior.kinds]
    say = firmness / (firmness + found.determined)
    return np.array([sum_by(prior.kinds, say * each, KINDS) for each in (found.squares, found.determined)])


def next_sizes(sizes: Floats, usual: Floats, tallies: Floats, firmness: Floats) -> Floats:
    """MacKay's rule, drawn towards the usual sizes."""
    drawn: Floats = (firmness * usual + sizes * tallies[0]) / (firmness + tallies[1])
    return drawn.clip(SMALLEST, LARGEST)


def settled(prior: Prior, scores: Floats, information: Floats, usual: Floats, steps: int) -> tuple[Prior, Posterior]:
    """The prior after so many steps up the marginal likelihood, and its posterior."""
    found, firmness = posterior(prior, scores, information), BOOST_FIRMNESS[prior.kinds]
    for _ in range(steps):
        sizes = next_sizes(prior.sizes, usual, tally(prior, found), TERM_FIRMNESS)
        sizes[PriorKind.TREND] = prior.sizes[PriorKind.TREND]  # trends are sized together, since numbers go together
        boosts = (firmness + prior.boosts * found.squares) / (firmness + found.determined)
        prior = Prior(prior.basis, prior.kinds, prior.shares, boosts, sizes)
        found = posterior(prior, scores, information)
    return prior, found


def hurdle_among(candidates: int, kept: int) -> float:
    """The evidence that a term needs: the log-odds against a candidate, going by the share that has proved real."""
    return 0.5 + log(max(candidates / (1 + kept), 1))
