"""A quadratic penalty, and the choice of its strength."""

from dataclasses import dataclass, replace
from math import exp, log, sqrt

import numpy as np
from scipy.special import expit

from oddsmith.core import products
from oddsmith.core.arrays import Floats
from oddsmith.core.design import Block, Design
from oddsmith.core.likelihood import Likelihood, Point, odds_of_error, weighted
from oddsmith.core.solvers.cholesky import factorise
from oddsmith.core.solvers.fitting import FitProblem, Solution, total_with_inverse
from oddsmith.core.solvers.newton import minimise

WEAKEST, STRONGEST = 1e-2, 1e4
EASING, MAX_EASINGS = 3, 4
TIMID = 1.0
"""In standard errors."""


@dataclass(frozen=True)
class Ridge:
    """loss(β) + ½·Σ l2·β², with the intercept free."""

    likelihood: Likelihood
    l2: Floats | float
    """One strength, or one for each coefficient after the intercept."""

    exact_curvature = True

    @property
    def curvature_cost(self) -> float:
        return self.likelihood.curvature_cost

    def penalty(self, estimates: Floats) -> float:
        return float(self.l2 * estimates[1:] @ estimates[1:]) / 2

    def at(self, estimates: Floats) -> Point:
        value, gradient = self.likelihood.at(estimates)
        gradient[1:] += self.l2 * estimates[1:]
        return Point(value + self.penalty(estimates), gradient)

    def curvature(self, estimates: Floats) -> Floats:
        return self.stiffen(self.likelihood.curvature(estimates))

    def stiffen(self, curvature: Floats) -> Floats:
        penalised = np.arange(1, len(curvature))
        curvature[penalised, penalised] += self.l2
        return curvature


def fit_ridge(problem: FitProblem, l2: float, near: Solution | None = None, *, certify: bool = False) -> Solution:
    """`certify` asks even a rough fit for the curvature at its estimates."""
    objective = Ridge(problem.likelihood, l2)
    start = problem.null_estimates() if near is None else near.estimates
    steering = factorise(objective.stiffen(problem.null_curvature())) if near is None else near.factor
    stopping = problem.stopping(3e-7)
    optimum = minimise(objective, start, replace(stopping, certify=certify or stopping.certify), steering)
    log_likelihood = objective.penalty(optimum.estimates) - optimum.value
    return Solution(optimum.estimates, log_likelihood, optimum.iterations, optimum.factor, l2=l2)


def fit_tuned_ridge(problem: FitProblem, near: Solution | None = None) -> Solution:
    """Chooses l2 to maximise the marginal likelihood of the rows, in Laplace's approximation.

    There l2 = edf / ‖β‖², where edf counts the coefficients that the data determine. Unlike a search over random
    splits, this does not depend on the order of the rows, and weight k acts exactly as k copies.

    With about as many coefficients as rows or more, that approximation shrinks too hard, so it is then eased.
    """
    rough = replace(problem, rough=True)
    strength, last = log(10 if near is None else near.l2), None
    for _ in range(30):
        near = fit_ridge(rough, exp(strength), near, certify=True)
        assert near.factor is not None
        determined = problem.rows_per_case * float((1 - near.l2 * near.factor.inverse_diagonal()[1:]).sum())
        gap = log(max(determined, 1e-12) / max(float(near.estimates[1:] @ near.estimates[1:]), 1e-300)) - strength
        slope = -1 if last is None else (gap - last[1]) / (strength - last[0])
        move = float(np.clip(gap / max(-slope, 0.1), -2.5, 2.5))
        last, strength = (strength, gap), float(np.clip(strength + move, log(WEAKEST), log(STRONGEST)))
        if abs(strength - last[0]) < 0.1:
            break
    if problem.rows_per_case == 1 and 2 * problem.size > problem.positives + problem.negatives:
        for _ in range(MAX_EASINGS):
            if near is None or not _is_timid(problem.likelihood, near):
                break
            strength = max(strength - log(EASING), log(WEAKEST))
            near = fit_ridge(rough, exp(strength), near, certify=True)
    return fit_ridge(problem, float(f"{exp(strength):.2g}"), near)


def _is_timid(likelihood: Likelihood, solution: Solution) -> bool:
    """Whether rows, each scored as if it had been left out, would clearly gain from bolder log-odds."""
    assert solution.factor is not None
    score, information = total_with_inverse(likelihood, _block_boldness, solution.estimates, solution.factor)
    return bool(score > TIMID * sqrt(information))


def _block_boldness(design: Design, coefficients: Floats, inverse: products.Cross, block: Block) -> Floats:
    """The score and the information of a factor on the log-odds. One Newton step takes each row out of the fit."""
    odds = odds_of_error(design, block, coefficients)
    error, spread = odds / (1 + odds), products.quadratic_form(design, block, inverse)
    margin = -np.log(odds.clip(1e-300)) - error * spread / np.maximum(1 - error * (1 - error) * spread, 1e-6)
    wrong = expit(-margin)
    return np.array([weighted(block, each).sum() for each in (wrong * margin, wrong * (1 - wrong) * margin**2)])
