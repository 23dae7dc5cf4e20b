"""What every method of fitting starts from and ends with, and the plain one: maximum likelihood."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import log, sqrt

import numpy as np

from oddsmith.core import products
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.design import Block, Design
from oddsmith.core.gram import Gram
from oddsmith.core.likelihood import Likelihood
from oddsmith.core.parts import Result
from oddsmith.core.solvers.cholesky import Factor, factorise
from oddsmith.core.solvers.newton import NoOptimum, Stopping, minimise

ROUGH = 1e-4
"""The error in log-odds at which a fit that only scores held-out rows may stop."""
THINNING = 8
PLENTY = 5000
"""With this many rows a coefficient, one in THINNING of them steers nearly as well as all."""
FETCHED_ROWS = 60_000
"""The most that are brought from a cluster to steer by."""


@dataclass(frozen=True)
class FitProblem:
    likelihood: Likelihood
    """Its first free coefficient is the intercept."""
    gram: Gram
    """XᵀWX of the free coefficients. A fold may use the whole table's."""
    positives: float
    negatives: float
    max_iter: int = 100
    bulk: Floats | float = 1
    """For each free coefficient, the size of a typical value in its column: 1, unless outliers set the scale."""
    rough: bool = False
    """Whether the fit only scores held-out rows, and so needs neither the last digits nor a covariance."""
    rows_per_case: float = 1
    """So many rows tell no more than one, and a tuned penalty is that much stronger."""

    @property
    def size(self) -> int:
        return len(self.likelihood.free)

    @property
    def mean_weight(self) -> float:
        return float(self.gram.sums()[0]) / self.likelihood.rows.count

    def among(self, kept: Ints, gram: Gram) -> "FitProblem":
        """With only these of the free coefficients, whose XᵀWX is `gram`."""
        likelihood = replace(self.likelihood, free=self.likelihood.free[kept])
        return replace(self, likelihood=likelihood, gram=gram, bulk=np.broadcast_to(self.bulk, self.size)[kept])

    def null_estimates(self) -> Floats:
        estimates = np.zeros(self.size)
        estimates[0] = log(self.positives / self.negatives)
        return estimates

    def null_curvature(self) -> Floats:
        return self.gram.matrix() * (self.positives * self.negatives / (self.positives + self.negatives) ** 2)

    def stopping(self, error: float) -> Stopping:
        """Stops once the log-odds of even the rarest level are within `error`."""
        rarest = min(max(float(self.gram.diagonal().min()) / self.mean_weight, 1), 1e5)
        tolerance = (ROUGH if self.rough else error) * sqrt(rarest)
        return Stopping(
            self.gram, tolerance, self.max_iter, bulk=self.bulk, certify=not self.rough, mean_weight=self.mean_weight
        )


@dataclass(frozen=True)
class Solution:
    estimates: Floats
    """Of the free coefficients."""
    log_likelihood: float
    iterations: int
    factor: Factor | None
    """Of the curvature at the estimates: without a penalty, the Fisher information."""
    l1: float = 0
    l2: float = 0

    def covariance(self) -> Floats:
        assert self.factor is not None
        return self.factor.inverse()


def total_with_inverse(
    likelihood: Likelihood,
    job: Callable[[Design, Floats, products.Cross, Block], Result],
    estimates: Floats,
    factor: Factor,
) -> Result:
    """Sums a job that needs each row's leverage. It gets the coefficients, and the inverse of the curvature."""
    rows = likelihood.rows
    inverse = products.disassemble(rows.design, factor.inverse_for_rows(likelihood.free, rows.design.size))
    return rows.blocks.total(partial(job, rows.design, likelihood.expand(estimates), inverse))


def fit_mle(problem: FitProblem, near: Solution | None = None) -> Solution:
    """Raises Diverged under separation. `near` solves a similar problem, and only saves time.

    The last step is an exact Newton step, which squares the error: the estimates are good to about 1e-13.
    """
    flat = problem.mean_weight * max(1e-12, 1e-14 * problem.likelihood.rows.count)
    stopping = replace(problem.stopping(3e-7), flat=flat)
    start, steering = _start(problem, stopping) if near is None else (near.estimates, near.factor)
    optimum = minimise(problem.likelihood, start, stopping, steering)
    return Solution(optimum.estimates, -optimum.value, optimum.iterations, optimum.factor)


def _start(problem: FitProblem, stopping: Stopping) -> tuple[Floats, Factor | None]:
    """The null model or, where rows are plentiful, the fit and the Hessian of a sample of them."""
    rows, estimates = problem.likelihood.rows, problem.null_estimates()
    steering = factorise(problem.null_curvature())
    factor = max(2 * THINNING, -(-rows.count // FETCHED_ROWS)) if rows.blocks.distributed else THINNING
    if rows.count >= max(PLENTY * len(estimates) * factor / THINNING, 200_000):
        sample = Likelihood(rows.thinned(factor), problem.likelihood.free)
        with suppress(NoOptimum):
            found = minimise(
                sample, estimates, replace(stopping, tolerance=0.4 * sqrt(len(estimates)), max_iter=12), steering
            )
            return found.estimates, found.factor
    return estimates, steering
