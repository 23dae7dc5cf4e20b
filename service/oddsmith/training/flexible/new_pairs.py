"""Pairs of known ids that training never saw together: which earn a notice, and what they score."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Floats
from oddsmith.core.residuals import Residuals
from oddsmith.features.terms import Terms
from oddsmith.training.flexible.rules import is_rule
from oddsmith.training.flexible.terms import DIGITS, STRONG, spread
from oddsmith.training.sampling import SUMMARY_ROWS, RowSample

MAX_WATCHED = 3
MAX_NEW = 0.25
"""With this share of the rows in rare pairs, training has learned their effect and the validation shows their cost."""


def with_watched_pairs(terms: Terms, counts: Sequence[Floats], sample: RowSample) -> Terms:
    """Marks the strongest crosses of two levels that have few rare pairs, and sets their effect for a new one.

    The average effect would not do: it makes a rare outcome rarer still. So a new pair gets the effect that keeps the
    average probability, the more so the fewer rows there were to learn from.
    """
    spreads = {
        at: spread(np.array(lookup.effects), rows)
        for at, (lookup, rows) in enumerate(zip(terms.lookups, counts, strict=True))
        if lookup.cells and [axis.part for axis in lookup.axes] == ["level"] * 2 and rows[-2] < MAX_NEW * rows.sum()
        if not is_rule(lookup)
    }
    strong = [at for at in sorted(spreads, key=lambda at: -spreads[at])[:MAX_WATCHED] if spreads[at] >= STRONG]
    if not strong:
        return terms
    sample, lookups = sample.thinned(SUMMARY_ROWS), list(terms.lookups)
    parts = terms.parts(sample.block)
    log_odds = terms.log_odds(parts)
    for at in strong:
        effects, rare = list(lookups[at].effects), float(counts[at][-2] / counts[at].sum())
        even = _even_effect(log_odds, parts.values[len(terms.slopes) + at], sample.weights)
        effects[-2] += (change := round((1 - rare / MAX_NEW) * (even - effects[-2]), DIGITS))
        mean = lookups[at].mean + rare * change
        lookups[at] = lookups[at].model_copy(update={"effects": effects, "mean": mean, "watched": True})
    return Terms(terms.encoder, terms.intercept, terms.slopes, lookups)


def _even_effect(log_odds: Floats, part: Floats, weights: Floats) -> float:
    """The one effect that can stand for a part of the log-odds, and leave the average probability as it is."""
    effect, ones = float(np.average(part, weights=weights)), np.ones((1, len(part)))
    for _ in range(4):
        effect += float(Residuals(log_odds - part + effect, expit(log_odds), weights).linear_step(ones)[0])
    return effect
