"""What a model tells about each of its features, and what it remembers of them for measuring drift."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count, figure
from oddsmith.core.statistics import Moments, chi_square_test, welch_test
from oddsmith.features.distribution import bin_of
from oddsmith.features.kinds import CodeProfile, FeatureProfile
from oddsmith.features.terms import Terms
from oddsmith.schemas.encodings import CategoryEncoding, DateEncoding, NumericEncoding
from oddsmith.schemas.model import Bin, ClassSummary, ClassTest, Correlation, Feature, FeatureSummary
from oddsmith.schemas.scoring import Baseline
from oddsmith.scoring.reasons import Reasons
from oddsmith.training.effects import effects_of, shown_positions
from oddsmith.training.fitting import FitResult
from oddsmith.training.sampling import RowSample

DRIFT_LEVELS = 15
"""The commonest levels are watched one by one, and the rest together."""


def describe_features(
    features: Sequence[FeatureProfile],
    result: FitResult,
    sample: RowSample,
    inflation: Floats,
    correlations: dict[str, list[Correlation]],
) -> list[Feature]:
    effects, spreads = effects_of(features, result.terms, sample), _spreads(result.terms, sample)
    total = sum(spreads.values())
    twins = {name: group.features for group in result.terms.groups for name in group.features}
    described = []
    for feature in features:
        name, encoding, number = feature.name, feature.encoding, feature.number
        reader = result.terms.encoder.readers[name]
        levels = encoding.levels if isinstance(encoding, CategoryEncoding) else None
        described.append(
            Feature(
                name=name,
                kind=reader.kind,
                columns=reader.columns,
                missing=as_count(feature.missing.sum()),
                number_format=encoding.format if isinstance(encoding, NumericEncoding) else None,
                date_format=encoding.format if isinstance(encoding, DateEncoding) else None,
                minimum=number and number.minimum,
                maximum=number and number.maximum,
                fill=number and number.slope.centre + number.slope.fill,
                level_count=None if levels is None else len(levels),
                reference_level=result.references.get(name),
                importance=spreads[name] / total if total else 1 / len(features),
                twins=[each for each in twins.get(name, ()) if each != name] or None,
                summary=_summary(feature, inflation),
                levels=levels,
                bins=number.bins if number else _level_bins(feature.codes),
                effect=effects[name],
                correlations=correlations[name],
            )
        )
    return described


def _spreads(terms: Terms, sample: RowSample) -> dict[str, float]:
    """The standard deviation of each feature's contribution, as `explain` gives it."""
    reasons, shares = Reasons(terms), sample.weights / sample.weights.sum()
    contributions = reasons.contributions(terms.parts(sample.block))
    contributions -= (contributions @ shares)[:, None]
    return dict(zip(reasons.names, np.sqrt(contributions**2 @ shares).tolist(), strict=True))


def baseline_of(feature: FeatureProfile) -> list[Baseline]:
    """The month is left out: a recent batch is bound to differ from a whole year."""
    if feature.number:
        return [Baseline(axis=feature.number.deciles.axis, counts=feature.number.deciles.counts.sum(axis=0).tolist())]
    baselines = []
    for profile in feature.codes:
        groups = np.arange(profile.axis.size)
        if isinstance(encoding := feature.encoding, CategoryEncoding):
            rest = min(len(encoding.levels), DRIFT_LEVELS)
            unseen = rest if encoding.pooled else rest + 2  # where levels are rare, new ones are to be expected
            groups = np.array([*np.minimum(groups[:-2], rest), rest + 1, unseen])
        elif profile.axis.part == "month":
            groups = groups // 12
        axis = profile.axis.model_copy(update={"groups": groups.tolist(), "size": int(groups.max()) + 1})
        baselines.append(Baseline(axis=axis, counts=np.bincount(groups, profile.counts.sum(axis=0)).tolist()))
    return baselines


def _summary(feature: FeatureProfile, inflation: Floats) -> FeatureSummary:
    if feature.number:
        positive, negative = map(_class_summary, feature.number.moments)
        test = welch_test(
            *(each.scaled(1 / factor) for each, factor in zip(feature.number.moments, inflation, strict=True))
        )
    else:
        counts = feature.codes[0].counts
        positive, negative = (ClassSummary(count=as_count(each)) for each in counts.sum(axis=1) - feature.missing)
        test = chi_square_test(counts / inflation[:, None])
    statistic, freedom, p_value = map(figure, test)
    return FeatureSummary(
        positive=positive,
        negative=negative,
        test=ClassTest(
            name="t" if feature.number else "chi_square",
            statistic=statistic,
            degrees_of_freedom=freedom,
            p_value=p_value,
        ),
    )


def _class_summary(moments: Moments) -> ClassSummary:
    return ClassSummary(count=as_count(moments.count), mean=figure(moments.mean), std=figure(sqrt(moments.variance)))


def _level_bins(code_profiles: Sequence[CodeProfile]) -> list[Bin]:
    return [
        bin_of(profile.labels[position], profile.counts[:, position].tolist())
        for profile, position in shown_positions(code_profiles)
    ]
