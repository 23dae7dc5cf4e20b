"""A fit on the evidence, moved to the population: the classes' weights change only the intercept and the averages."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import log

import numpy as np
from scipy.special import ndtr

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import figure, interval
from oddsmith.core.splits import Split
from oddsmith.core.weights import weighed_by_class
from oddsmith.features.terms import Terms
from oddsmith.schemas.model import Coefficient
from oddsmith.training.blocks import EncodedBlock
from oddsmith.training.fitting import FitInput, FitResult


def weighed_block(factors: Floats, block: EncodedBlock) -> EncodedBlock:
    return block._replace(weights=weighed_by_class(block.weights, block.outcome, factors))


def learn_from_evidence(learn: Callable[[FitInput], FitResult], evidence: FitInput, population: FitInput) -> FitResult:
    result = learn(evidence)
    if evidence is population:
        return result
    positives, negatives = population.weights.inflation
    shift = log(positives / negatives)

    def moved(terms: Terms, split: Split | None) -> Terms:
        total, sums = population.blocks.total(partial(_part_sums, terms, split))
        means = iter((sums / total).tolist())
        slopes = [each.model_copy(update={"mean": next(means)}) for each in terms.slopes]
        lookups = [each.model_copy(update={"mean": next(means)}) for each in terms.lookups]
        return Terms(terms.encoder, terms.intercept + shift, slopes, lookups)

    return replace(
        result,
        terms=moved(result.terms, None),
        coefficients=[_shifted(each, shift) if each.feature is None else each for each in result.coefficients],
        refit=lambda split: (terms := result.refit(split)) and moved(terms, split),
    )


def _part_sums(terms: Terms, split: Split | None, block: EncodedBlock) -> tuple[float, Floats]:
    weights = block.weights if split is None else split.training_weights(block.folds, block.weights)
    assert weights is not None
    return float(weights.sum()), terms.parts(block.signals.stack()).values @ weights


def _shifted(row: Coefficient, shift: float) -> Coefficient:
    estimate, ends = row.estimate + shift, np.array(row.ci or [None, None], float) + shift
    z = estimate / row.std_error if row.std_error else np.nan
    with np.errstate(over="ignore"):
        odds = {"odds_ratio": figure(np.exp(estimate)), "odds_ratio_ci": interval(*np.exp(ends))}
    test = {"z": figure(z), "p_value": figure(2 * ndtr(-abs(z)))}
    return row.model_copy(update={"estimate": estimate, "ci": interval(*ends), **odds, **test})
