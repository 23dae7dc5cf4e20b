"""Measures of a classifier. One that is undefined for the rows at hand is NaN."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from oddsmith.core.arrays import Floats
from oddsmith.core.scores import Confusion, ScoreCounts

EPSILON = float(np.finfo(float).eps)
"""Log loss holds probabilities this far from 0 and 1, so that one sure mistake does not make it infinite."""


def normal_quantile(confidence: float) -> float:
    return float(ndtri(0.5 + confidence / 2))


def ratio(part: Floats, whole: Floats) -> Floats:
    result: Floats = np.divide(part, whole, out=np.full(np.shape(part), nan), where=whole > 0)
    return result


def proportions(matrix: Confusion) -> dict[str, tuple[Floats, Floats]]:
    """The metrics that are a share of some rows, each as (part, whole)."""
    hits, false_alarms, misses, cleared = matrix
    total = hits + false_alarms + misses + cleared
    return {
        "accuracy": (hits + cleared, total),
        "recall": (hits, hits + misses),
        "specificity": (cleared, cleared + false_alarms),
        "precision": (hits, hits + false_alarms),
        "prevalence": (hits + misses, total),
    }


def rates(matrix: Confusion) -> dict[str, Floats]:
    """Every metric that depends on the threshold."""
    hits, false_alarms, misses, cleared = matrix
    shares = {name: ratio(part, whole) for name, (part, whole) in proportions(matrix).items()}
    margins = np.sqrt((hits + false_alarms) * (hits + misses)) * np.sqrt((cleared + false_alarms) * (cleared + misses))
    return shares | {
        "baseline_accuracy": np.maximum(shares["prevalence"], 1 - shares["prevalence"]),
        "f1": ratio(2 * hits, 2 * hits + false_alarms + misses),
        "mcc": ratio(hits * cleared - false_alarms * misses, margins),
    }


def proportion_intervals(matrix: Confusion, inflation: Floats, z: float) -> dict[str, tuple[float, float]]:
    """Wilson's, at the first cut. `inflation` widens the variance of the positives' and the negatives' counts."""
    inflated = proportions(
        Confusion(*(cell * factor for cell, factor in zip(matrix, np.tile(inflation, 2), strict=True)))
    )
    intervals = {}
    for name, (part, whole) in proportions(matrix).items():
        share, (inside, total) = ratio(part, whole), inflated[name]
        variance = ratio(inside * (1 - share) ** 2 + (total - inside) * share**2, whole * share * (1 - share))
        factor = float(np.where(np.isnan(variance), ratio(total, whole), variance)[0])
        intervals[name] = wilson_interval(part[0] / factor, whole[0] / factor, z) if whole[0] else (nan, nan)
    if inflation[0] != inflation[1] and (flagged := matrix[0][0] / inflation[0] + matrix[1][0] / inflation[1]):
        # One more false alarm may stand for many, even where none was seen. So the rows are counted, then weighed.
        ends = np.array(wilson_interval(matrix[0][0] / inflation[0], flagged, z))
        low, high = ends * inflation[0] / (ends * inflation[0] + (1 - ends) * inflation[1])
        intervals["precision"] = float(low), float(high)
    return intervals


def wilson_interval(part: float, whole: float, z: float) -> tuple[float, float]:
    if whole <= 0:
        return nan, nan
    middle = (part + z**2 / 2) / (whole + z**2)
    half = z * sqrt(max(part * (whole - part), 0) / whole + z**2 / 4) / (whole + z**2)
    return max(middle - half, 0), min(middle + half, 1)


class Auc(NamedTuple):
    value: float
    std_error: float


def roc_auc(counts: ScoreCounts, inflation: Iterable[float] = (1, 1)) -> Auc:
    """The chance that a positive outranks a negative, ties counting half, with DeLong's standard error."""
    positives, negatives = counts.total_positives, counts.total_negatives
    if not positives or not negatives:
        return Auc(nan, nan)

    def share_below(below: Floats, at: slice) -> Floats:
        shares: Floats = (below[1:][at] + below[at]) / (2 * below[-1])
        return shares

    beaten, unbeaten = (partial(share_below, each) for each in (counts.negatives_below, counts.positives_below))
    area = min(counts.sum_over(lambda at: counts.positives[at] @ beaten(at)) / positives, 1)
    effective = [rows / factor for rows, factor in zip((positives, negatives), inflation, strict=True)]
    if min(effective) <= 1:
        return Auc(area, nan)
    of_positives = counts.sum_over(lambda at: counts.positives[at] @ (beaten(at) - area) ** 2) / positives
    of_negatives = counts.sum_over(lambda at: counts.negatives[at] @ (1 - area - unbeaten(at)) ** 2) / negatives
    return Auc(area, sqrt(of_positives / (effective[0] - 1) + of_negatives / (effective[1] - 1)))


def auc_within(folds: Sequence[ScoreCounts], inflation: Iterable[float] = (1, 1)) -> Auc | None:
    """Compares only rows of the same fold. None if no fold has both classes."""
    mixed = [each for each in folds if each.total_positives and each.total_negatives]
    if not mixed:
        return None
    pairs = np.array([each.total_positives * each.total_negatives for each in mixed])
    values, errors = np.array([roc_auc(each, inflation) for each in mixed]).T * pairs / pairs.sum()
    return Auc(min(float(values.sum()), 1), float(np.sqrt(errors @ errors)))


def average_precision(counts: ScoreCounts) -> float:
    if not counts.total_positives:
        return nan

    def precisions(at: slice) -> Floats:
        flagged = np.maximum(counts.total - counts.rows_below[at], np.finfo(float).tiny)
        return np.minimum((counts.total_positives - counts.positives_below[at]) / flagged, 1)

    return min(counts.sum_over(lambda at: counts.positives[at] @ precisions(at)) / counts.total_positives, 1)


def log_loss(counts: ScoreCounts) -> float:
    def log_likelihood(at: slice) -> float:
        held = np.clip(counts.scores[at], EPSILON, 1 - EPSILON)
        return float(counts.positives[at] @ np.log(held) + counts.negatives[at] @ np.log1p(-held))

    return -counts.sum_over(log_likelihood) / counts.total


def brier(counts: ScoreCounts) -> float:
    positives, negatives, scores = counts.positives, counts.negatives, counts.scores
    errors = counts.sum_over(lambda at: positives[at] @ (1 - scores[at]) ** 2 + negatives[at] @ scores[at] ** 2)
    return errors / counts.total


def positives_by_tenth(counts: ScoreCounts) -> Floats:
    """From the highest scores down. Rows tied across a boundary are shared in proportion."""
    below = np.interp(np.linspace(0, counts.total, 11), counts.rows_below, counts.positives_below)
    return np.diff(below)[::-1]


class Calibration(NamedTuple):
    low: Floats
    high: Floats
    rows: Floats
    predicted: Floats
    observed: Floats


def calibration(counts: ScoreCounts) -> Calibration:
    """Up to ten bins with about as many rows each. Equal scores share a bin."""
    cuts = np.unique(counts.rows_below.searchsorted(np.linspace(0, counts.total * (1 - 1e-12), 11)))
    cuts[-1] = len(counts.scores)
    weights = counts.positives + counts.negatives
    rows, found = (np.add.reduceat(each, cuts[:-1]) for each in (weights, counts.positives))
    expected = np.add.reduceat(np.multiply(weights, counts.scores, weights), cuts[:-1])
    return Calibration(counts.scores[cuts[:-1]], counts.scores[cuts[1:] - 1], rows, expected / rows, found / rows)
