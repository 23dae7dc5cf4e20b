"""How large a model may be. A matrix over all coefficients has a tight limit, and shrunken levels need none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.core.products import sum_by
from oddsmith.errors import Fault, TooLarge
from oddsmith.features.kinds import CodeProfile, FeatureProfile
from oddsmith.messages import excerpt, in_words
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.training.fitting import FitInput

COUNTED_LEVELS = 32
"""Shrunken, a column counts as at most so many coefficients."""
LEVELS_PER_COEFFICIENT = 50
"""All shrunken levels together may be so many times the limit."""
ABRIDGED_LEVELS = 1500


def coefficient_count(feature: FeatureProfile) -> int:
    levels = sum(int(np.count_nonzero(profile.counts.any(axis=0))) - 1 for profile in feature.codes)
    return levels + bool(feature.number and feature.number.scale)


def shrinks_levels(features: Sequence[FeatureProfile], options: TrainOptions, limits: Limits) -> bool:
    """Whether the levels are shrunk column by column, without a matrix. Refuses a model that is too large."""
    counts, limit = {feature.name: coefficient_count(feature) for feature in features}, limits.max_coefficients
    total = sum(counts.values())
    if total <= limit:
        return options.terms == "flexible"
    counted = sum(min(count, COUNTED_LEVELS) for count in counts.values())
    shrinkable = counted <= limit and total <= LEVELS_PER_COEFFICIENT * limit
    if shrinkable and options.method in ("auto", "penalized") and not (options.l1 or options.l2):
        return True
    allowed = f"{limit:,} (ODDSMITH_MAX_COEFFICIENTS)"
    if counted <= limit and not shrinkable:
        allowed = f"{LEVELS_PER_COEFFICIENT} times {allowed}"
    advice = "Leave out method, l1 and l2, or exclude" if shrinkable else "Exclude"
    largest = sorted(counts, key=counts.__getitem__, reverse=True)
    raise TooLarge(
        f"The model would have {total:,} coefficients, and the limit is {allowed}. {advice} or regroup the columns "
        f"with the most: {in_words([f'{excerpt(name)} has {counts[name]:,}' for name in largest[:3]])}.",
        (Fault(detail=f"{counts[name]:,} coefficients.", column=name, option="exclude") for name in largest),
    )


def abridged(fit_input: FitInput) -> FitInput:
    """With the rarer levels of the largest columns as one, so that the matrix for correlations stays small."""
    sizes = np.array([profile.axis.size for feature in fit_input.features for profile in feature.codes])
    fitting = (most for most in range(ABRIDGED_LEVELS, 0, -1) if np.minimum(sizes, most).sum() <= ABRIDGED_LEVELS)
    most = max(next(fitting, 0), COUNTED_LEVELS)

    def shortened(profile: CodeProfile) -> CodeProfile:
        if profile.axis.size <= most:
            return profile
        groups = np.minimum(np.arange(profile.axis.size), most - 1)  # the commonest levels come first
        axis = profile.axis.model_copy(update={"groups": groups.tolist(), "size": most})
        counts = np.array([sum_by(groups, each, most) for each in profile.counts])
        return CodeProfile(axis, profile.labels[:most], counts, profile.reference)

    features = [replace(feature, codes=list(map(shortened, feature.codes))) for feature in fit_input.features]
    return replace(fit_input, features=features)
