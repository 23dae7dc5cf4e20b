"""Intervals and tests from the profile of Firth's penalised likelihood, which stay honest under separation."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import chdtrc

from oddsmith.core.arrays import Floats
from oddsmith.core.likelihood import Point
from oddsmith.core.solvers.firth import FirthObjective
from oddsmith.core.solvers.fitting import FitProblem, Solution
from oddsmith.core.solvers.newton import Stopping, Unconverged, minimise


class ProfileInference(NamedTuple):
    low: float
    high: float
    p_value: float


def affordable(problem: FitProblem) -> bool:
    """Each coefficient costs about a dozen fits."""
    rows, size = problem.likelihood.rows, problem.size
    return size <= 21 and rows.count * size**2 <= 1_000_000 and not rows.blocks.distributed


@dataclass(frozen=True)
class _OnPlane:
    """The objective where one combination of the coefficients is held fixed."""

    whole: FirthObjective
    origin: Floats
    basis: Floats

    exact_curvature = False
    curvature_cost = 0.0

    def at(self, estimates: Floats) -> Point:
        value, gradient = self.whole.at(self.origin + self.basis @ estimates)
        return Point(value, self.basis.T @ gradient)

    def curvature(self, estimates: Floats) -> Floats:
        return self.basis.T @ self.whole.curvature(self.origin + self.basis @ estimates) @ self.basis


class Profile:
    """The penalised likelihood, maximised over all but `contrast · β`."""

    def __init__(self, problem: FitProblem, solution: Solution, contrast: Floats) -> None:
        self._objective = FirthObjective(problem)
        self._contrast = contrast
        self._best = solution.estimates
        self._minimum = self._objective.at(self._best).value
        towards = solution.covariance() @ contrast
        self._error = sqrt(contrast @ towards)
        self._path = towards / self._error**2  # how the estimates follow the contrast, near the optimum
        self._basis = null_space(contrast[None])
        gram = self._basis.T @ problem.gram.matrix() @ self._basis / problem.mean_weight
        self._stopping = Stopping(gram, 1e-4, max_iter=100, certify=False)

    def infer(self, z: float) -> ProfileInference:
        estimate = float(self._contrast @ self._best)
        return ProfileInference(estimate - self._reach(-1, z), estimate + self._reach(1, z), self._p_value(estimate))

    def _p_value(self, estimate: float) -> float:
        """Walks to zero in a few strides, each started from the last, and stops where the answer would underflow."""
        estimates, rise = self._best, 0.0
        strides = int(min(abs(estimate) / self._error / 3, 12)) + 1
        for _ in range(strides):
            estimates, rise, _ = self._move(estimates, -estimate / strides)
            if rise > 750:
                break
        return float(chdtrc(1, 2 * rise))

    def _reach(self, side: int, z: float) -> float:
        """How far the contrast can move before the deviance rises by z²: Newton's method on the deviance's root."""
        estimates, distance, wanted = self._best, 0.0, z * self._error
        inside, outside = 0.0, inf
        for _ in range(60):
            estimates, rise, slope = self._move(estimates, side * (wanted - distance))
            distance, root = wanted, sqrt(2 * rise)
            inside, outside = (distance, outside) if root < z else (inside, distance)
            wanted = distance + (z - root) * root / (side * slope) if side * slope > 0 else inf
            if abs(root - z) < 1e-4 and wanted < inf:
                return wanted
            if outside - inside < 1e-6 * self._error:
                return distance
            if not inside < wanted < min(outside, 2 * distance):
                wanted = min((inside + outside) / 2, 2 * distance)
        raise Unconverged(self._contrast)

    def _move(self, estimates: Floats, change: float) -> tuple[Floats, float, float]:
        """The best estimates after the contrast has changed, the objective's rise there, and its slope."""
        plane = _OnPlane(self._objective, estimates + change * self._path, self._basis)
        found = plane.origin + self._basis @ minimise(plane, np.zeros(len(estimates) - 1), self._stopping).estimates
        value, gradient = self._objective.at(found)
        return found, max(value - self._minimum, 0), float(gradient @ self._path)
