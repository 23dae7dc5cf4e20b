"""The one solver: Newton's method, which steers by an old Hessian for as long as that is the cheaper way."""

from dataclasses import dataclass
from math import inf, log, sqrt
from typing import NamedTuple, Protocol

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.gram import Gram
from oddsmith.core.likelihood import Point
from oddsmith.core.solvers.cholesky import Factor, factorise

MAX_HALVINGS = 60
ROUNDING = 1e-11
"""A change in the objective smaller than this share of it is noise."""


class Objective(Protocol):
    def at(self, estimates: Floats) -> Point: ...

    def curvature(self, estimates: Floats) -> Floats:
        """The Hessian, or a positive definite stand-in for it."""

    @property
    def exact_curvature(self) -> bool: ...

    @property
    def curvature_cost(self) -> float:
        """In calls of `at`."""


class NoOptimum(Exception):
    """`direction` is where the estimates were still heading."""

    def __init__(self, direction: Floats) -> None:
        super().__init__(direction)
        self.direction = direction


class Diverged(NoOptimum):
    """The objective has gone flat while the estimates still move: it has no finite minimum."""


class Unconverged(NoOptimum):
    """The steps ran out, or stopped helping."""


@dataclass(frozen=True)
class Stopping:
    """A step's size is the root of its summed squared changes to the rows' log-odds, which bounds each change.

    An exact Newton step that changes no row's log-odds by 1 proves that the likelihood has a finite maximum: the
    residuals that it predicts keep their signs and are orthogonal to X, which Stiemke's lemma rules out under
    separation. A small decrement alone proves nothing.
    """

    gram: Floats | Gram
    """XᵀWX"""
    tolerance: float
    max_iter: int
    flat: float = 0
    """A decrement below this, with a step that is still large, is divergence."""
    bulk: Floats | float = 1
    """Scales a step to what it does to the typical row, where a wild outlier makes the sum a poor guide."""
    certify: bool = True
    """Whether the last step must come from a Hessian taken at the last point."""
    mean_weight: float = 1

    def size(self, step: Floats) -> float:
        return sqrt(max(float(step @ (self.gram @ step)) / self.mean_weight, 0))


class Optimum(NamedTuple):
    estimates: Floats
    value: float
    factor: Factor
    """Of the latest curvature."""
    iterations: int


def minimise(objective: Objective, start: Floats, stopping: Stopping, steering: Factor | None = None) -> Optimum:
    """`steering` factorises a matrix that is roughly proportional to the Hessian; without it, the Hessian is taken."""
    estimates, point = start, objective.at(start)
    step = np.zeros_like(start)
    secants: list[tuple[Floats, Floats]] = []
    age, iterations, last_size = 1, 0, inf  # age: steps since the steering was taken
    while True:
        if steering is None:
            steering, age = factorise(objective.curvature(estimates)), 0
            if steering is None:
                raise Diverged(step)
            if objective.exact_curvature:
                secants.clear()
        step = _quasi_newton_step(steering, secants, point.gradient)
        size, decrement = stopping.size(step), -float(point.gradient @ step)

        is_flat = age == 0 and decrement < max(stopping.flat, 1e-22 * abs(point.value))
        typical_size = stopping.size(step * stopping.bulk) if is_flat else inf
        if size < stopping.tolerance or typical_size < 1e-4:
            if age == 0 or not stopping.certify:
                return Optimum(estimates + step, point.value - decrement / 2, steering, max(iterations, 1))
            steering = None
            continue
        if is_flat and typical_size > 0.5 and stopping.flat:
            raise Diverged(step)
        if age > 2 and _steps_left(size, last_size, stopping.tolerance) > objective.curvature_cost + 3:
            steering = None
            continue
        if iterations == stopping.max_iter:
            raise Unconverged(step)

        step, reached = halve_until_better(objective, estimates, point, step, decrement)
        if float(step @ (change := reached.gradient - point.gradient)) > 0:
            secants.append((step, change))
        estimates, point, last_size = estimates + step, reached, size
        age, iterations = age + 1, iterations + 1
        if objective.curvature_cost < 1.1:  # as on a small table, where neither costs more than the call
            steering = None


def halve_until_better(
    objective: Objective, estimates: Floats, point: Point, step: Floats, decrement: float
) -> tuple[Floats, Point]:
    for _ in range(MAX_HALVINGS):
        reached = objective.at(estimates + step)
        if reached.value <= point.value - 1e-4 * decrement + ROUNDING * abs(point.value):
            return step, reached
        step, decrement = step / 2, decrement / 2
    raise Unconverged(step)


def _quasi_newton_step(steering: Factor, secants: list[tuple[Floats, Floats]], gradient: Floats) -> Floats:
    """The two-loop recursion of L-BFGS, which corrects the steering by what the latest steps showed."""
    if not secants:
        return -steering.solve(gradient)
    recent = secants[-12:]
    direction, shares = -gradient, []
    for step, change in reversed(recent):
        shares.append(float(step @ direction) / float(step @ change))
        direction = direction - shares[-1] * change
    step, change = recent[-1]
    solved = steering.solve(np.column_stack([direction, change]))
    direction = solved[:, 0] * (float(step @ change) / float(change @ solved[:, 1]))
    for (step, change), share in zip(recent, reversed(shares), strict=True):
        direction += step * (share - float(change @ direction) / float(step @ change))
    return direction


def _steps_left(size: float, last_size: float, tolerance: float) -> float:
    """At the present rate of progress."""
    return log(tolerance / size) / log(size / last_size) if size < last_size else inf
