"""What every method of fitting starts from and ends with, and the plain one: maximum likelihood."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log, sqrt

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.cholesky import Factor, factorise
from oddsmith.core.design import Block, Design, Rows
from oddsmith.core.likelihood import Likelihood, gram_matrix
from oddsmith.core.newton import NoOptimum, Stopping, minimise
from oddsmith.core.parts import LocalParts, block_slices
from oddsmith.core.products import sum_by

ROUGH = 1e-4
"""The error in log-odds at which a fit that only scores held-out rows may stop."""
THINNING = 8
PLENTY = 5000
"""With this many rows a coefficient, one in THINNING of them steers nearly as well as all."""


@dataclass(frozen=True)
class Problem:
    likelihood: Likelihood
    """Its first free coefficient is the intercept."""
    gram: Floats
    """XᵀWX of the free coefficients. A fold may use the whole table's."""
    positives: float
    negatives: float
    max_iter: int = 100
    bulk: Floats | float = 1
    """For each free coefficient, the size of a typical value in its column: 1, unless outliers set the scale."""
    rough: bool = False
    """Whether the fit only scores held-out rows, and so needs neither the last digits nor a covariance."""

    @property
    def null_log_likelihood(self) -> float:
        total = self.positives + self.negatives
        return self.positives * log(self.positives / total) + self.negatives * log(self.negatives / total)

    @property
    def mean_weight(self) -> float:
        return float(self.gram[0, 0]) / self.likelihood.rows.count

    def null_estimates(self) -> Floats:
        estimates = np.zeros(len(self.gram))
        estimates[0] = log(self.positives / self.negatives)
        return estimates

    def null_curvature(self) -> Floats:
        return self.gram * (self.positives * self.negatives / (self.positives + self.negatives) ** 2)

    def stopping(self, error: float) -> Stopping:
        """Stops once the log-odds of even the rarest level are within `error`."""
        gram = self.gram if self.mean_weight == 1 else self.gram / self.mean_weight
        rarest = min(max(float(gram.diagonal().min()), 1), 1e5)
        tolerance = (ROUGH if self.rough else error) * sqrt(rarest)
        return Stopping(gram, tolerance, self.max_iter, bulk=self.bulk, certify=not self.rough)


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


def fit_mle(problem: Problem, near: Solution | None = None) -> Solution:
    """Raises Diverged under separation. `near` solves a similar problem, and only saves time.

    The last step is an exact Newton step, which squares the error: the estimates are good to about 1e-13.
    """
    flat = problem.mean_weight * max(1e-12, 1e-14 * problem.likelihood.rows.count)
    stopping = replace(problem.stopping(3e-7), flat=flat)
    start, steering = _start(problem, stopping) if near is None else (near.estimates, near.factor)
    optimum = minimise(problem.likelihood, start, stopping, steering)
    return Solution(optimum.estimates, -optimum.value, optimum.iterations, optimum.factor)


def _start(problem: Problem, stopping: Stopping) -> tuple[Floats, Factor | None]:
    """The null model or, where rows are plentiful, the fit and the Hessian of a sample of them."""
    rows, estimates = problem.likelihood.rows, problem.null_estimates()
    steering = factorise(problem.null_curvature())
    if rows.count >= max(PLENTY * len(estimates), 200_000) and not rows.blocks.distributed:
        sample = Likelihood(rows.thinned(THINNING), problem.likelihood.free)
        with suppress(NoOptimum):
            found = minimise(
                sample, estimates, replace(stopping, tolerance=0.4 * sqrt(len(estimates)), max_iter=12), steering
            )
            return found.estimates, found.factor
    return estimates, steering


@dataclass(frozen=True)
class ArrayFit:
    coefficients: Floats
    """In the design's order and scale. The commonest code of each category is its reference."""
    std_errors: Floats
    centres: Floats


def fit_arrays(numbers: Sequence[Floats], codes: Sequence[Ints], outcome: Floats) -> tuple[Design, ArrayFit]:
    """Maximum likelihood, with standard errors, on complete columns: the core alone, for benchmarks and tests."""
    positive = np.asarray(outcome, bool)
    sample = np.array([column[:: max(len(positive) // 1000, 1)] for column in numbers], float, ndmin=2)[: len(numbers)]
    centres, scales = (np.median(sample, axis=1), sample.std(axis=1)) if numbers else (np.zeros(0), np.ones(0))
    counts = [sum_by(column, None, 0) for column in codes]
    design = Design(np.where(scales > 0, scales, 1), [each > 0 for each in counts])

    def block(rows: slice) -> Block:
        centred = np.empty((len(numbers), rows.stop - rows.start))
        for target, column, centre in zip(centred, numbers, centres, strict=True):
            np.subtract(column[rows], centre, out=target)
        slots = np.array(
            [column[rows] + start - design.dense for column, start in zip(codes, design.starts, strict=False)]
        )
        return design.block(centred, slots, positive[rows], None, np.zeros((0, 0), np.uint8))

    rows = Rows(design, LocalParts(block_slices(len(positive), len(numbers))).map(block), len(positive))
    estimable = [(each > 0) & (np.arange(len(each)) != each.argmax()) for each in counts]
    levels = [start + np.flatnonzero(each) for start, each in zip(design.starts, estimable, strict=False)]
    free = np.concatenate([np.arange(design.dense), *sorted(levels, key=len)])
    likelihood, positives = Likelihood(rows, free), float(positive.sum())
    solution = fit_mle(Problem(likelihood, gram_matrix(rows, free), positives, len(positive) - positives))
    assert solution.factor is not None
    errors = np.sqrt(solution.factor.inverse_diagonal())
    return design, ArrayFit(likelihood.expand(solution.estimates), likelihood.expand(errors), centres)
