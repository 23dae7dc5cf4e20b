"""A fit on the evidence, moved to the population.

In a true model, the classes' weights change only the intercept. But straight lines can give a few negatives odds so
high that, weighed up, they swamp the base rate. The log-odds are then tempered by the population's rows.
"""

import base64
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import figure, interval
from oddsmith.core.scores import ScoreCounts
from oddsmith.core.splits import Split
from oddsmith.core.weights import weighed_by_class
from oddsmith.features.terms import Terms
from oddsmith.schemas.model import Coefficient
from oddsmith.schemas.notices import Notice
from oddsmith.scoring.intervals import unpack_triangle
from oddsmith.training.blocks import EncodedBlock, score
from oddsmith.training.fitting import FitInput, FitResult

OVERSHOOT = 1.2
"""A model that expects so many times the rarer class's rows, among its own, is tempered."""
MIN_FACTOR = 0.05


class _Change(NamedTuple):
    """Of the log-odds."""

    shift: float
    factor: float = 1

    def of_terms(self, terms: Terms, means: list[float]) -> Terms:
        factor, own = self.factor, iter(means)
        slopes = [
            each.model_copy(update={"slope": factor * each.slope, "mean": factor * next(own)}) for each in terms.slopes
        ]
        lookups = [
            each.model_copy(update={"effects": [factor * one for one in each.effects], "mean": factor * next(own)})
            for each in terms.lookups
        ]
        return Terms(terms.encoder, self.shift + factor * terms.intercept, slopes, lookups)

    def of_row(self, row: Coefficient) -> Coefficient:
        figures = self.factor * np.array([row.estimate, *(row.ci or [None, None]), row.std_error], float)
        figures[:3] += self.shift * (row.feature is None)
        with np.errstate(all="ignore"):
            (estimate, low, high, error), (odds, *ends), z = figures, np.exp(figures[:3]), figures[0] / figures[3]
        update = {"estimate": float(estimate), "std_error": figure(error), "ci": interval(low, high), "z": figure(z)}
        update |= {"p_value": figure(2 * ndtr(-abs(z))), "odds_ratio": figure(odds), "odds_ratio_ci": interval(*ends)}
        return row.model_copy(update=update)

    def of_covariance(self, packed: str) -> str:
        return base64.b64encode((self.factor**2 * unpack_triangle(packed)).astype("<f8").data).decode()


def weighed_block(factors: Floats, block: EncodedBlock) -> EncodedBlock:
    return block._replace(weights=weighed_by_class(block.weights, block.outcome, factors))


def learn_from_evidence(learn: Callable[[FitInput], FitResult], evidence: FitInput, population: FitInput) -> FitResult:
    result = learn(evidence)
    if evidence is population:
        return result
    positives, negatives = population.weights.inflation

    def moved(terms: Terms, split: Split | None) -> tuple[Terms, _Change]:
        total, sums = population.blocks.total(partial(_part_sums, terms, split))
        counts = score(population.blocks, [(terms, split)], None, trained=True)
        change = _change(counts, log(positives / negatives))
        return change.of_terms(terms, (sums / total).tolist()), change

    terms, change = moved(result.terms, None)
    message = (
        f"Weighed to the population, the fit gave a few rows far too extreme odds, so every effect was multiplied by "
        f"{change.factor:.2f}."
    )
    return replace(
        result,
        terms=terms,
        coefficients=list(map(change.of_row, result.coefficients)),
        covariance=result.covariance and change.of_covariance(result.covariance),
        interactions=[
            each.model_copy(update={"strength": change.factor * each.strength}) for each in result.interactions
        ],
        refit=lambda split: (found := result.refit(split)) and moved(found, split)[0],
        notices=[*result.notices, *[Notice(code="penalized", message=message)] * (change.factor < 0.95)],
    )


def _change(counts: ScoreCounts, shift: float) -> _Change:
    """`counts` has the fit's own probabilities, under the population's weights."""
    log_odds, rows = logit(counts.scores.clip(1e-15, 1 - 1e-15)), counts.positives + counts.negatives
    expected = float(rows @ expit(log_odds + shift))
    if expected <= OVERSHOOT * counts.total_positives and counts.total - expected <= OVERSHOOT * counts.total_negatives:
        return _Change(shift)
    from scipy.optimize import minimize  # slow to import, and predict has no use for it

    matrix, rarer = np.array([np.ones(len(rows)), log_odds]), min(counts.total_positives, counts.total_negatives)

    def loss(change: Floats) -> tuple[float, Floats]:
        moved = change @ matrix
        value = rows @ np.logaddexp(0, moved) - counts.positives @ moved
        return float(value / rarer), matrix @ (rows * expit(moved) - counts.positives) / rarer

    bounds = [(None, None), (MIN_FACTOR, 1)]
    return _Change(*minimize(loss, np.array([shift, 1]), jac=True, bounds=bounds, tol=1e-12).x.tolist())


def _part_sums(terms: Terms, split: Split | None, block: EncodedBlock) -> tuple[float, Floats]:
    weights = block.weights if split is None else split.training_weights(block.folds, block.weights)
    assert weights is not None
    return float(weights.sum()), terms.parts(block.signals.stack()).values @ weights
