"""Ridge logistic regression on a sparse matrix with too many columns for a Hessian, by Newton's method with CG."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from oddsmith.core.arrays import Flags, Floats

MAX_STEPS, MAX_CG_STEPS, TOLERANCE = 30, 50, 1e-3
"""The tolerance is on the gradient, as a share of the first."""
FIRST_PENALTY, PENALTY_STEP, MAX_TRIES = 0.3, 3, 4


class SparseRows(NamedTuple):
    matrix: csr_array
    outcome: Flags
    weights: Floats

    def chosen(self, rows: Flags) -> "SparseRows":
        return SparseRows(self.matrix[np.flatnonzero(rows)], self.outcome[rows], self.weights[rows])

    @property
    def base(self) -> float:
        """The log-odds of any row, with half a row added to each class."""
        return float(np.log((self.weights @ self.outcome + 0.5) / (self.weights @ ~self.outcome + 0.5)))

    def loss(self, log_odds: Floats) -> float:
        return float(self.weights @ (np.logaddexp(0, log_odds) - self.outcome * log_odds))


def scores(matrix: csr_array, coefficients: Floats) -> Floats:
    """The last coefficient is a constant."""
    found: Floats = matrix @ coefficients[:-1] + coefficients[-1]
    return found


def fit_ridge(rows: SparseRows, penalty: float, start: Floats | None = None) -> Floats:
    """Minimises the loss of `base + scores` plus half the penalty times the sum of the squared coefficients."""
    matrix, base, size = rows.matrix, rows.base, rows.matrix.shape[1] + 1

    def gathered(by_row: Floats) -> Floats:
        return np.append(matrix.T @ by_row, by_row.sum())

    def objective(at: Floats) -> float:
        return rows.loss(base + scores(matrix, at)) + penalty / 2 * float(at @ at)

    def newton_step(gradient: Floats, curvature: Floats) -> Floats:
        def product(vector: Floats) -> Floats:
            return gathered(curvature * scores(matrix, vector)) + penalty * vector

        hessian = LinearOperator((size, size), product, dtype=np.float64)  # type: ignore[call-overload]
        step: Floats = cg(hessian, -gradient, rtol=0.2, maxiter=MAX_CG_STEPS)[0]
        return step

    coefficients = np.zeros(size) if start is None else start
    enough = TOLERANCE * np.linalg.norm(gathered(rows.weights * (expit(base) - rows.outcome)))
    value = objective(coefficients)
    for _ in range(MAX_STEPS):
        chances = expit(base + scores(matrix, coefficients))
        gradient = gathered(rows.weights * (chances - rows.outcome)) + penalty * coefficients
        if np.linalg.norm(gradient) <= enough:
            break
        step = newton_step(gradient, rows.weights * chances * (1 - chances))
        while (lower := objective(coefficients + step)) > value and np.abs(step).max() > 1e-12:
            step /= 2
        coefficients, value = coefficients + step, lower
    return coefficients


def tuned_penalty(training: SparseRows, held_out: SparseRows) -> float:
    """Walks from a usual penalty, down or else up, while the held-out loss falls."""

    def attempt(penalty: float, start: Floats | None) -> tuple[float, Floats]:
        coefficients = fit_ridge(training, penalty, start)
        return held_out.loss(training.base + scores(held_out.matrix, coefficients)), coefficients

    penalty = FIRST_PENALTY
    best = attempt(penalty, None)
    for factor in (1 / PENALTY_STEP, PENALTY_STEP):
        for _ in range(MAX_TRIES):
            if (tried := attempt(penalty * factor, best[1]))[0] >= best[0]:
                break
            penalty, best = penalty * factor, tried
        if penalty != FIRST_PENALTY:
            break
    return penalty
