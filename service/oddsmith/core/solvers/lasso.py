"""The l1 penalty, by proximal Newton steps: each minimises a quadratic model of the loss plus the penalty itself."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.solvers.cholesky import factorise
from oddsmith.core.solvers.fitting import FitProblem, Solution
from oddsmith.core.solvers.newton import Unconverged, halve_until_better
from oddsmith.core.solvers.ridge import Ridge

DAMPING = 1e-9
"""Makes each quadratic model strictly convex. It shortens steps a little and does not move the optimum."""
MIN_ENTERING = 64
"""A step lets so many coefficients leave 0, or as many as have left it already. Its matrix covers only these."""


@dataclass(frozen=True)
class _ElasticNet(Ridge):
    """The value includes the l1 penalty; the gradient is that of the smooth part."""

    l1: float

    def penalty(self, estimates: Floats) -> float:
        return super().penalty(estimates) + self.l1 * float(np.abs(estimates[1:]).sum())


def fit_lasso(problem: FitProblem, l1: float, l2: float, near: Solution | None = None) -> Solution:
    objective = _ElasticNet(problem.likelihood, l2, l1)
    stopping = problem.stopping(1e-8)
    estimates = problem.null_estimates() if near is None else near.estimates
    limits = np.r_[0, np.full(len(estimates) - 1, l1)]
    point = objective.at(estimates)
    for iteration in range(1, problem.max_iter + 1):
        moving = (estimates != 0) | (limits == 0)
        pulls, room = np.where(moving, 0, np.abs(point.gradient) - limits), max(MIN_ENTERING, np.count_nonzero(moving))
        entering = (-pulls).argsort(kind="stable")[: min(room, np.count_nonzero(pulls > 0))]
        active = np.union1d(np.flatnonzero(moving), entering)
        narrowed = replace(problem.likelihood, free=problem.likelihood.free[active]).quickest()
        curvature = Ridge(narrowed, l2).curvature(estimates[active])
        np.fill_diagonal(curvature, curvature.diagonal() * (1 + DAMPING) + 1e-12 * problem.mean_weight)
        step = -estimates
        step[active] += _minimise_model(curvature, point.gradient[active], estimates[active], limits[active])
        if stopping.size(step) < stopping.tolerance:
            return Solution(estimates + step, objective.penalty(estimates) - point.value, iteration, None, l1, l2)
        decrement = -float(point.gradient @ step + limits @ (np.abs(estimates + step) - np.abs(estimates)))
        step, point = halve_until_better(objective, estimates, point, step, decrement)
        estimates = estimates + step
    raise Unconverged(step)


def _minimise_model(curvature: Floats, gradient: Floats, start: Floats, limits: Floats) -> Floats:
    """Coordinate descent finds which coefficients are zero, and a linear solve then gets the others exactly."""
    estimates, slope = start.copy(), gradient.copy()
    diagonal = curvature.diagonal()
    for _ in range(200):
        for j in np.flatnonzero((estimates != 0) | (np.abs(slope) > limits)):
            target = estimates[j] * diagonal[j] - slope[j]
            shrunk = np.sign(target) * max(abs(target) - limits[j], 0) / diagonal[j]
            slope += curvature[j] * (shrunk - estimates[j])
            estimates[j] = shrunk
        settled = _solve_on_support(curvature, slope, estimates, limits)
        if settled and (np.abs(slope) <= limits * (1 + 1e-9))[(estimates == 0) & (limits > 0)].all():
            break
    return estimates


def _solve_on_support(curvature: Floats, slope: Floats, estimates: Floats, limits: Floats) -> bool:
    """Moves `estimates` and `slope` towards the optimum for the present signs, dropping coefficients that reach zero.

    True if it got there.
    """
    for _ in range(20):
        support = np.flatnonzero((estimates != 0) | (limits == 0))
        factor = factorise(curvature[np.ix_(support, support)])
        if factor is None:
            return False
        present = estimates[support]
        step = -factor.solve(slope[support] + limits[support] * np.sign(present))
        crossing = (present * (present + step) < 0) & (limits[support] > 0)
        reach = np.where(crossing, -present / np.where(crossing, step, 1), 1)
        moved = np.where(crossing & (reach == reach.min()), 0, present + reach.min() * step)
        slope += (moved - present) @ curvature[support]
        estimates[support] = moved
        if not crossing.any():
            return True
    return False
