"""What a model tells about each of its features, and what it remembers of them for measuring drift."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count, figure
from oddsmith.core.statistics import Moments, chi_square_test, welch_test
from oddsmith.features.distribution import bin_of
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.kinds import MISSING, CodeProfile, FeatureProfile
from oddsmith.features.terms import Terms
from oddsmith.schemas.base import Cell
from oddsmith.schemas.encodings import CategoryEncoding, DateEncoding, NumericEncoding
from oddsmith.schemas.model import Bin, ClassSummary, ClassTest, Correlation, EffectPoint, Feature, FeatureSummary
from oddsmith.schemas.scoring import Baseline
from oddsmith.training.fitting import FitResult

CURVE_POINTS = 41
DRIFT_LEVELS = 15
"""The commonest levels are watched one by one, and the rest together."""


def describe_features(
    features: Sequence[FeatureProfile], result: FitResult, correlations: dict[str, list[Correlation]]
) -> list[Feature]:
    effects, total = _effects(features, result.terms), sum(result.spreads.values())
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
                importance=result.spreads[name] / total if total else 1 / len(features),
                summary=_summary(feature),
                levels=levels,
                bins=number.bins if number else _level_bins(feature.codes),
                effect=effects[name],
                correlations=correlations[name],
            )
        )
    return described


def baseline_of(feature: FeatureProfile) -> list[Baseline]:
    """The month is left out: a recent batch is bound to differ from a whole year."""
    if feature.number:
        return [feature.number.baseline]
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


def _summary(feature: FeatureProfile) -> FeatureSummary:
    if feature.number:
        positive, negative = map(_class_summary, feature.number.moments)
        test = welch_test(*feature.number.moments)
    else:
        counts = feature.codes[0].counts
        positive, negative = (ClassSummary(count=as_count(each)) for each in counts.sum(axis=1) - feature.missing)
        test = chi_square_test(counts)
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


def _shown(code_profiles: Sequence[CodeProfile]) -> list[tuple[CodeProfile, int]]:
    """The positions that have rows. A missing date shows once, not for each part."""
    return [
        (profile, position)
        for profile in code_profiles
        for position in np.flatnonzero(profile.counts.any(axis=0)).tolist()
        if profile is code_profiles[0] or profile.labels[position] != MISSING
    ]


def _level_bins(code_profiles: Sequence[CodeProfile]) -> list[Bin]:
    return [
        bin_of(profile.labels[position], profile.counts[:, position]) for profile, position in _shown(code_profiles)
    ]


def _curve(feature: FeatureProfile) -> Floats:
    """Where to draw a number's effect: evenly over its range and where its rows are, or at each of a few values."""
    assert feature.number
    values = feature.number.quantiles
    if len(values) <= CURVE_POINTS and len(values) > 1 and not (values % 1).any() and np.ptp(values) <= CURVE_POINTS:
        return values
    dense = values[np.linspace(0, len(values) - 1, CURVE_POINTS // 2).astype(int)]
    return np.unique(np.concatenate([np.linspace(values[0], values[-1], CURVE_POINTS - len(dense)), dense]))


def _effects(features: Sequence[FeatureProfile], terms: Terms) -> dict[str, list[EffectPoint]]:
    """Scores every feature's values at once, each signal on its own row, and reads off each one's own terms."""
    encoder = terms.encoder
    curves = {feature.name: _curve(feature) for feature in features if feature.number}
    width = max([CURVE_POINTS, *encoder.code_sizes])
    numbers = np.full((len(encoder.number_rows), width), np.nan)
    for name, curve in curves.items():
        numbers[encoder.number_rows[name], : len(curve)] = curve
    codes = np.minimum(np.arange(width), np.array(encoder.code_sizes, np.intp)[:, None] - 1)
    parts = terms.parts(SignalBlock(numbers, codes)) - terms.means[:, None]

    signals = [(slope.feature, "number") for slope in terms.slopes]
    signals += [(each.axes[0].feature, each.axes[0].part if len(each.axes) == 1 else "pair") for each in terms.lookups]
    own: dict[tuple[str, str], Floats] = {}
    for signal, part in zip(signals, parts, strict=True):
        own[signal] = own.get(signal, 0) + part

    flat, base, effects = np.zeros(width), terms.base_log_odds, {}
    for feature in features:
        values: list[Cell]
        if feature.number:
            values = curves[feature.name].tolist()
            contributions = own.get((feature.name, "number"), flat)[: len(values)]
        else:
            shown = _shown(feature.codes)
            values = [profile.labels[position] for profile, position in shown]
            rows = {profile.axis.part: own.get((feature.name, profile.axis.part), flat) for profile in feature.codes}
            contributions = np.array([rows[profile.axis.part][position] for profile, position in shown])
            if len(rows) > 1 and MISSING in values:
                contributions[values.index(MISSING)] = sum(row[-1] for row in rows.values())
        points = zip(values, contributions.tolist(), expit(base + contributions).tolist(), strict=True)
        effects[feature.name] = [EffectPoint(value=x, contribution=y, probability=p) for x, y, p in points]
    return effects
