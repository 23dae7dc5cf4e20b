"""Small corrections to given log-odds, each one Newton step on what those leave unexplained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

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
        """The saving and the effects."""
        saving, _, effects = self.best_table([(codes, size)])
        return saving, effects

    def best_table(self, candidates: Sequence[tuple[Ints, int]]) -> tuple[float, int, Floats]:
        """Of codes with their sizes: the saving, the position and the shrunk effects of the one that saves the most."""
        if not candidates:
            return 0, 0, np.zeros(0)
        savings, effects, starts = self._tables(candidates)
        best = int(savings.argmax())
        own = effects[starts[best] : starts[best + 1]]
        return float(savings[best]), best, np.minimum(np.maximum(own, -MAX_STEP), MAX_STEP)

    def savings(self, candidates: Sequence[tuple[Ints, int]]) -> Floats:
        """The loss that an effect for each code would save, less twice what it would on noise."""
        return self._tables(candidates)[0] if candidates else np.zeros(0)

    def _tables(self, candidates: Sequence[tuple[Ints, int]]) -> tuple[Floats, Floats, list[int]]:
        """The savings, then the effects end to end, and where each table's start."""
        sums, firmness = (
            np.concatenate([sum_by(codes, each, size) for codes, size in candidates]) for each in self._derivatives
        )
        firmness += 2 * self._mean_weight
        effects, starts = sums / firmness, [0, *accumulate(size for _, size in candidates)]
        saved = sums * effects / 2 - self._dispersion * (1 - 2 * self._mean_weight / firmness)
        return np.add.reduceat(saved, starts[:-1]), effects, starts

    @cached_property
    def _mean_weight(self) -> float:
        return float(self.weights.mean())

    @cached_property
    def _dispersion(self) -> float:
        scores, information = self._derivatives
        return float(scores @ scores / max(information.sum(), 1e-300))
