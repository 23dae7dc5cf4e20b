"""Small corrections to given log-odds, each one Newton step on what those leave unexplained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.products import sum_by

MAX_STEP = 2.5
"""In log-odds."""


@dataclass(frozen=True)
class Residuals:
    log_odds: Floats
    targets: Floats
    """Outcomes, or probabilities."""
    weights: Floats

    @cached_property
    def losses(self) -> Floats:
        """By row, weighted."""
        softplus = np.maximum(self.log_odds, 0) + np.log1p(np.exp(-np.abs(self.log_odds)))
        losses: Floats = self.weights * (softplus - self.targets * self.log_odds)
        return losses

    @cached_property
    def _derivatives(self) -> tuple[Floats, Floats]:
        """Each row's score and information."""
        chances = expit(self.log_odds)
        return self.weights * (self.targets - chances), self.weights * chances * (1 - chances)

    def shifted(self, change: Floats) -> "Residuals":
        return replace(self, log_odds=self.log_odds + change)

    def linear_step(self, columns: Floats) -> Floats:
        """A weight for each row of `columns`, halved until it helps."""
        scores, information = self._derivatives
        curvature = (columns * information) @ columns.T
        curvature += np.diag(1e-4 * curvature.diagonal() + 1e-9)
        step = np.asarray(np.linalg.solve(curvature, columns @ scores), np.float64)
        for _ in range(8):
            if self.shifted(step @ columns).losses.sum() < self.losses.sum():
                return step
            step *= 0.5
        return 0 * step

    def table(self, codes: Ints, size: int) -> tuple[float, Floats]:
        """An effect for each code, shrunk; and first the loss that it saves, less twice what it would on noise."""
        scores, information = self._derivatives
        sums, firmness = sum_by(codes, scores, size), sum_by(codes, information, size) + 2 * self._mean_weight
        noise = self._dispersion * float((1 - 2 * self._mean_weight / firmness).sum())
        return float(sums @ (sums / firmness)) / 2 - noise, np.clip(sums / firmness, -MAX_STEP, MAX_STEP)

    def best_table(self, candidates: Sequence[tuple[Ints, int]]) -> tuple[float, int, Floats]:
        """Of codes with their sizes: the saving, the position and the effects of the one that saves the most."""
        tables = [self.table(*candidate) for candidate in candidates] or [(0, np.zeros(0))]
        best = int(np.argmax([saving for saving, _ in tables]))
        return tables[best][0], best, tables[best][1]

    @cached_property
    def _mean_weight(self) -> float:
        return float(self.weights.mean())

    @cached_property
    def _dispersion(self) -> float:
        scores, information = self._derivatives
        return float(scores @ scores / max(information.sum(), 1e-300))
