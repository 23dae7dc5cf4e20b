"""Whether flexible terms would clearly beat a linear model, from a few curves and pairs tried on what it leaves."""

from collections.abc import Sequence
from itertools import combinations
from math import sqrt

import numpy as np

from oddsmith.core.copies import fingerprints
from oddsmith.core.residuals import Residuals
from oddsmith.features.kinds import FeatureProfile
from oddsmith.features.slots import Slots
from oddsmith.features.terms import Terms
from oddsmith.schemas.notices import Notice
from oddsmith.training.describe import baseline_of
from oddsmith.training.sampling import RowSample

MIN_ROWS, MAX_ROWS = 500, 6000
MAX_CURVES, PAIRED, SHORTLIST, TURNS = 60, 7, 6, 8
MIN_GAIN = 0.04
"""As a share of the log loss."""


def misfit_notices(
    terms: Terms, features: Sequence[FeatureProfile], importances: Sequence[float], sample: RowSample
) -> list[Notice]:
    """Half of the rows choose the corrections, and the other half judge them."""
    if len(sample.weights) < MIN_ROWS:
        return []
    sample = sample.thinned(MAX_ROWS)
    ranked = [features[at] for at in np.argsort(np.negative(importances), kind="stable")[:MAX_CURVES]]
    axes = [baseline.axis for feature in ranked for baseline in baseline_of(feature)]
    slots = Slots(terms.encoder, [[axis] for axis in axes])
    codes = slots(sample.block) - slots.starts[:-1, None]
    candidates = [(own, axis.size) for own, axis in zip(codes, axes, strict=True) if axis.part == "number"]
    candidates += [
        (codes[one] * axes[other].size + codes[other], axes[one].size * axes[other].size)
        for one, other in combinations(range(min(PAIRED, len(axes))), 2)
    ]
    log_odds, outcome = terms.log_odds(terms.parts(sample.block)), sample.rows.outcome.astype(np.float64)
    halves = fingerprints([log_odds], 0) >> 40 & 1 == 0  # copies of a row stay together
    rows, others = np.flatnonzero(halves), np.flatnonzero(~halves)
    fit, judged = (Residuals(log_odds[each], outcome[each], sample.weights[each]) for each in (rows, others))
    if min(len(fit.weights), len(judged.weights)) < MIN_ROWS / 4:
        return []
    savings = fit.savings([(own.take(rows), size) for own, size in candidates])
    chosen = [candidates[at] for at in np.argsort(np.negative(savings))[:SHORTLIST] if savings[at] > 0]
    trained, before = [(own.take(rows), size) for own, size in chosen], judged.losses
    for _ in range(TURNS):
        saving, best, effects = fit.best_table(trained)
        if saving <= 0:
            break
        fit, judged = fit.shifted(effects[trained[best][0]]), judged.shifted(effects[chosen[best][0][others]])
    gains = before - judged.losses
    if gains.sum() < max(MIN_GAIN * before.sum(), 3 * gains.std() * sqrt(len(gains))):
        return []
    message = (
        f"Straight lines miss patterns in this table: a few curves and pairs cut the log loss by "
        f"{gains.sum() / before.sum():.0%} on rows held out. Unless you need p-values, train with terms=flexible."
    )
    return [Notice(code="flexible_better", message=message)]
