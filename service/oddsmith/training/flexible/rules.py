"""Rules as a model stores them: dense, so that a row with a blank is still judged by the conditions that it has."""

import numpy as np
from scipy.special import expit, logit

from oddsmith.core.arrays import Floats
from oddsmith.core.products import sum_by
from oddsmith.features.encoder import Encoder
from oddsmith.features.slots import Slots
from oddsmith.features.terms import Terms
from oddsmith.schemas.scoring import Lookup
from oddsmith.training.flexible.terms import DIGITS
from oddsmith.training.sampling import RowSample

SURE = 1e-6
MAX_POSITIONS = 4
"""On a rule's axis: under its range, inside, over, and a gap."""


def with_dense_rules(terms: Terms, sample: RowSample) -> Terms:
    """The same scores for rows like those of training."""
    if not any(map(is_rule, terms.lookups)):
        return terms
    log_odds = terms.log_odds(terms.parts(sample.block))
    lookups = [dense_rule(each, terms.encoder, sample, log_odds) if is_rule(each) else each for each in terms.lookups]
    return Terms(terms.encoder, terms.intercept, terms.slopes, lookups)


def is_rule(lookup: Lookup) -> bool:
    """It has one cell. A cross that was pruned to one has longer axes."""
    return len(lookup.cells or ()) == 1 and all(axis.size <= MAX_POSITIONS for axis in lookup.axes)


def dense_rule(rule: Lookup, encoder: Encoder, sample: RowSample, log_odds: Floats) -> Lookup:
    """`log_odds` are the sample's, with the rule.

    A gap that the sample never has stands for all positions of its axis, and gets the effect that keeps their average.
    """
    *inside, outside, gap = rule.effects
    effects = np.full([axis.size for axis in rule.axes], outside)
    effects.flat[rule.cells or []] = inside
    for axis in range(effects.ndim):
        np.moveaxis(effects, axis, 0)[-1] = gap
    places, unlearned = Slots(encoder, [rule.axes])(sample.block)[0], np.zeros(effects.shape, bool)
    by_row = 1, expit(log_odds), expit(log_odds - effects.take(places) + outside)
    sums = np.array([sum_by(places, sample.weights * each, effects.size).reshape(effects.shape) for each in by_row])
    for axis in range(effects.ndim):
        if not (along := np.moveaxis(sums, axis + 1, 0))[-1].any():
            along[-1] = along.sum(axis=0)
            np.moveaxis(unlearned, axis, 0)[-1] = True
    having, lacking = logit((sums[1:, unlearned] / np.maximum(sums[0, unlearned], 1e-300)).clip(SURE, 1 - SURE))
    kept = (outside + having - lacking).clip(min(rule.effects), max(rule.effects))
    effects[unlearned] = np.where(sums[0, unlearned] > 0, kept.round(DIGITS), outside)
    return rule.model_copy(update={"cells": None, "effects": effects.ravel().tolist()})
