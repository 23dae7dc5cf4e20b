"""Columns of ids under validation: what a split may know of them, and what to expect of new ones and of their pairs."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.metrics import Auc, auc_within
from oddsmith.core.parts import LocalParts
from oddsmith.core.products import sum_by
from oddsmith.core.residuals import Residuals
from oddsmith.core.splits import Split
from oddsmith.core.weights import weighed_by_class
from oddsmith.features.categorical import MANY_LEVELS, as_in_split
from oddsmith.features.terms import Terms
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.model import Feature
from oddsmith.schemas.notices import Notice
from oddsmith.training.blocks import EncodedBlock, Fits, score
from oddsmith.training.fitting import FitInput
from oddsmith.training.linear.misfit import MIN_GAIN
from oddsmith.training.sampling import RowSample

MIN_IMPORTANCE, MIN_DROP = 0.2, 0.05
PAIRED_IDS = 4


def without_rare_levels(terms: Terms, fit_input: FitInput, split: Split) -> Terms:
    """A split's terms, in which the levels that it has too few rows of are unknown, as if it had pooled them itself."""
    floors = {each.axis.feature: each.least for feature in fit_input.features for each in feature.codes if each.least}
    if not floors:
        return terms
    encoder = fit_input.encoder
    signals = [(row, encoder.code_sizes[row]) for name in floors for row in [encoder.code_rows[name, "level"]]]
    found = fit_input.blocks.total(partial(_level_counts, split, signals, fit_input.weights.inflation))
    counts = dict(zip(floors, found, strict=True))
    lookups = list(terms.lookups)
    for at, lookup in enumerate(lookups):
        name = lookup.axes[0].feature
        if len(lookup.axes) == 1 and name in floors and counts[name][-3]:
            least = as_in_split(floors[name], counts[name].sum() / fit_input.weights.effective_rows.sum())
            rare = np.flatnonzero(counts[name][:-3] < least - 1e-6).tolist()
            lookups[at] = lookup.model_copy(update={"unknown": sorted({*lookup.unknown, *rare})})
    return Terms(terms.encoder, terms.intercept, terms.slopes, lookups)


def _level_counts(
    split: Split, signals: list[tuple[int, int]], inflation: Floats, block: EncodedBlock
) -> tuple[Floats, ...]:
    weights = weighed_by_class(split.training_weights(block.folds, block.weights), block.outcome, 1 / inflation)
    return tuple(sum_by(block.signals.codes[row], weights, size) for row, size in signals)


def new_level_notices(features: Sequence[Feature], fits: Fits, sample: RowSample) -> list[Notice]:
    ids = sorted(
        (each for each in features if (each.level_count or 0) > MANY_LEVELS), key=lambda each: -each.importance
    )
    if not ids or not fits:
        return []
    leaning = _leaning_notices(ids[0].name, fits, sample) if ids[0].importance >= MIN_IMPORTANCE else []
    return leaning + _pair_notices([each.name for each in ids[:PAIRED_IDS]], *fits[-1], sample)


def _leaning_notices(name: str, fits: Fits, sample: RowSample) -> list[Notice]:
    """Scores the held-out rows again, as if each had a level that training never saw."""
    encoder = fits[0][0].encoder
    rows, signal = sample.rows._replace(weights=sample.weights), encoder.code_rows[name, "level"]
    codes = list(rows.signals.codes)
    codes[signal] = np.full_like(codes[signal], encoder.code_sizes[signal] - 1)
    known, new = _auc(rows, fits), _auc(rows._replace(signals=rows.signals._replace(codes=codes)), fits)
    if known is None or new is None or not known.value - new.value > max(MIN_DROP, 2 * new.std_error):
        return []
    message = (
        f"The model leans on knowing each {excerpt(name)}. For one that it has never seen, expect an AUC of "
        f"{new.value:.2f}, against {known.value:.2f} for the others. If most rows will be new ones, name it in group."
    )
    return [Notice(code="new_levels", message=message, column=name)]


def _auc(rows: EncodedBlock, fits: Fits) -> Auc | None:
    return auc_within([score(LocalParts([rows]), [fit], None) for fit in fits])


def _pair_notices(names: list[str], terms: Terms, split: Split | None, sample: RowSample) -> list[Notice]:
    """For linear terms: the split's training rows give each pair of ids an effect, and its held-out rows judge that."""
    if len(names) < 2 or split is None or any(lookup.axes[1:] for lookup in terms.lookups):
        return []
    block, encoder, sides = (
        sample.block,
        terms.encoder,
        (split.trains(sample.rows.folds), split.held_out(sample.rows.folds)),
    )
    if not all(rows.any() for rows in sides):
        return []
    log_odds, outcome = terms.log_odds(terms.parts(block)), sample.rows.outcome.astype(np.float64)
    fit, judged = (Residuals(log_odds[rows], outcome[rows], sample.weights[rows]) for rows in sides)
    savings = {}
    for pair in combinations(names, 2):
        one, other = (encoder.code_rows[name, "level"] for name in pair)
        cells, slots = np.unique(block.codes[one] * encoder.code_sizes[other] + block.codes[other], return_inverse=True)
        gains = judged.losses - judged.shifted(fit.table(slots[sides[0]], len(cells))[1][slots[sides[1]]]).losses
        if gains.sum() > max(MIN_GAIN * judged.losses.sum(), 3 * gains.std() * len(gains) ** 0.5):
            savings[pair] = gains.sum() / judged.losses.sum()
    if not savings:
        return []
    pair = max(savings, key=savings.__getitem__)
    message = (
        f"{quoted(list(pair))} matter in combination: an effect for each pair of them cuts the log loss by "
        f"{savings[pair]:.0%} on rows held out. Unless you need p-values, train with terms=flexible."
    )
    return [Notice(code="flexible_better", message=message, columns=list(pair))]
