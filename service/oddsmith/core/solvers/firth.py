"""Firth's method: the likelihood times Jeffreys' prior, whose maximum is finite even under separation.

objective(β) = loss(β) - ½·log det H(β)        gradient = Xᵀ[w(p - y) + h(p - ½)],  h = wp(1 - p)·xᵀH⁻¹x
"""

from dataclasses import replace
from math import inf

import numpy as np

from oddsmith.core import products
from oddsmith.core.arrays import Floats
from oddsmith.core.design import Block, Design
from oddsmith.core.likelihood import Point, odds_of_error, weighted
from oddsmith.core.solvers.cholesky import factorise
from oddsmith.core.solvers.fitting import FitProblem, Solution, total_with_inverse
from oddsmith.core.solvers.newton import Unconverged, minimise
from oddsmith.core.solvers.ridge import Ridge

CROWDED = 0.25
"""In coefficients a row."""


class FirthObjective:
    exact_curvature = False

    def __init__(self, problem: FitProblem) -> None:
        self.likelihood = problem.likelihood
        self.curvature_cost = 0.0 if problem.size < 500 else 1.5
        self._counts = problem.gram.diagonal()
        self._latest: tuple[Floats, Floats] | None = None

    def information(self, estimates: Floats) -> Floats:
        if self._latest is None or not np.array_equal(self._latest[0], estimates):
            self._latest = estimates, self.likelihood.curvature(estimates)
        return self._latest[1]

    def at(self, estimates: Floats) -> Point:
        factor = factorise(self.information(estimates))
        if factor is None:
            return Point(inf, np.zeros_like(estimates))
        loss, gradient = total_with_inverse(self.likelihood, _block_point, estimates, factor)
        return Point(loss - factor.log_determinant() / 2, gradient[self.likelihood.free])

    def curvature(self, estimates: Floats) -> Floats:
        """The prior adds each row's leverage to its weight. Among many rows, that is about one more in each level."""
        information, rows, free = self.information(estimates), self.likelihood.rows, self.likelihood.free
        if len(free) > CROWDED * rows.count and (factor := factorise(information)):
            return products.assemble(
                rows.design, total_with_inverse(self.likelihood, _block_curvature, estimates, factor), free
            )
        curvature = information.copy()
        np.fill_diagonal(curvature, information.diagonal() + information.diagonal() / self._counts)
        return curvature


def fit_firth(problem: FitProblem, near: Solution | None = None) -> Solution:
    objective = FirthObjective(problem)
    start = _start(problem) if near is None else near.estimates
    optimum = minimise(objective, start, replace(problem.stopping(2e-11), certify=False))
    factor = optimum.factor if problem.rough else factorise(objective.information(optimum.estimates))
    if factor is None:
        raise Unconverged(optimum.estimates)
    return Solution(optimum.estimates, -problem.likelihood.at(optimum.estimates).value, optimum.iterations, factor)


def _start(problem: FitProblem) -> Floats:
    """A lightly penalised fit.

    Firth's objective is not convex. From the null model, an outlier holds its column's slope near 0, in a local
    optimum where that one row carries nearly all the information.
    """
    ridge = Ridge(problem.likelihood, np.broadcast_to(problem.bulk, problem.size)[1:] ** 2)
    stopping = replace(problem.stopping(1e-3), max_iter=max(problem.max_iter, 100), certify=False)
    return minimise(ridge, problem.null_estimates(), stopping).estimates


def _block_point(design: Design, coefficients: Floats, inverse: products.Cross, block: Block) -> Point:
    odds = odds_of_error(design, block, coefficients)
    error = odds / (1 + odds)
    leverage = error / (1 + odds) * products.quadratic_form(design, block, inverse)
    residuals = weighted(block, (error + leverage * (error - 0.5)) * block.signs)
    return Point(float(weighted(block, np.log1p(odds)).sum()), products.transposed_times(design, block, residuals))


def _block_curvature(design: Design, coefficients: Floats, inverse: products.Cross, block: Block) -> products.Cross:
    odds = odds_of_error(design, block, coefficients)
    variance = odds / (1 + odds) / (1 + odds)
    leverage = variance * products.quadratic_form(design, block, inverse)
    return products.cross(design, block, weighted(block, variance * (1 + leverage)))
