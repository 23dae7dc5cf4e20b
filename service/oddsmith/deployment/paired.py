"""Differences between two models on the same rows, with standard errors. A weight of k counts as k copies."""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from oddsmith.core.arrays import Floats
from oddsmith.core.metrics import EPSILON
from oddsmith.core.scores import ScoreCounts, ScoredRows


class Estimate(NamedTuple):
    value: float
    std_error: float
    freedom: float

    def interval(self, confidence: float) -> tuple[float, float]:
        half = float(stdtrit(self.freedom, 0.5 + confidence / 2)) * self.std_error
        return self.value - half, self.value + half


def weights_of(rows: ScoredRows) -> Floats:
    return np.ones(len(rows.outcome)) if rows.weights is None else rows.weights


def mean_of(values: Floats, weights: Floats) -> Estimate:
    total = float(weights.sum())
    mean = float(values @ weights) / total if total else nan
    if total <= 1:
        return Estimate(mean, nan, nan)
    return Estimate(mean, sqrt(float((values - mean) ** 2 @ weights) / (total * (total - 1))), total - 1)


def placements(rows: ScoredRows) -> Floats:
    """For each row, the share of the other class that is ranked rightly against it. Either class's mean is the AUC."""
    counts = ScoreCounts.of([rows])
    if not (counts.total_positives and counts.total_negatives):
        return np.full(len(rows.outcome), nan)
    at = counts.cuts_at(rows.probabilities)
    beaten = (counts.negatives_below[at] + counts.negatives_below[at + 1]) / (2 * counts.total_negatives)
    beating = 1 - (counts.positives_below[at] + counts.positives_below[at + 1]) / (2 * counts.total_positives)
    return np.where(rows.outcome, beaten, beating)


def auc_of(placed: Floats, rows: ScoredRows) -> Estimate:
    """DeLong's estimate from placements. The difference of two models' placements gives that of their AUCs."""
    weights = weights_of(rows)
    first, second = (mean_of(placed[side], weights[side]) for side in (rows.outcome, ~rows.outcome))
    return Estimate(first.value, float(np.hypot(first.std_error, second.std_error)), min(first.freedom, second.freedom))


def auc(rows: ScoredRows) -> Estimate:
    return auc_of(placements(rows), rows)


def log_losses(rows: ScoredRows) -> Floats:
    held = np.clip(rows.probabilities, EPSILON, 1 - EPSILON)
    losses: Floats = -np.log(np.where(rows.outcome, held, 1 - held))
    return losses


def costs(rows: ScoredRows, threshold: float, fp_cost: float, fn_cost: float) -> Floats:
    wrong = (rows.probabilities >= threshold) != rows.outcome
    found: Floats = wrong * np.where(rows.outcome, float(fn_cost), float(fp_cost))
    return found
