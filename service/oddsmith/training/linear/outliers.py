"""Wild values, each of which alone could flatten a slope. They are held at a bound, in training and at predict."""

from dataclasses import replace
from math import sqrt

from oddsmith.core.statistics import Moments
from oddsmith.features.distribution import scale_of
from oddsmith.features.kinds import FeatureProfile, NumberProfile
from oddsmith.messages import excerpt
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions

EXACT_REACH = 1e8
"""For a method that is asked for by name, the bound is so many ranges out: far enough to change no estimate that the
outlier allows, and near enough to be computed with."""


def with_outliers_held(feature: FeatureProfile, options: TrainOptions) -> FeatureProfile:
    if not feature.number or not feature.number.ordinary:
        return feature
    exact = options.method in ("mle", "firth")
    number = feature.number if options.terms == "flexible" else _held(feature, feature.number, EXACT_REACH * exact)
    low, high, *_ = feature.number.ordinary
    wild = [f"{end:.15g}" for end in (number.minimum, number.maximum) if not low <= end <= high]
    effect = "That can decide its effect alone" if exact else "Such a value counts as no more than the nearest of those"
    message = (
        f"{excerpt(feature.name)} reaches {' and '.join(wild)}, far from its other values. {effect}. "
        "If it is a mistake, correct it. If it stands for no value, name it in missing."
    )
    notice = Notice(code="outlier", message=message, column=feature.name)
    return replace(feature, number=number, notices=[*feature.notices, notice])


def _held(feature: FeatureProfile, number: NumberProfile, reach: float) -> NumberProfile:
    assert number.ordinary
    low, high, (positives, negatives), wild_rows = number.ordinary
    inner, (below, above) = positives + negatives, wild_rows.sum(axis=0).tolist()
    low, high = low - reach * (high - low), high + reach * (high - low)
    if low <= number.minimum and number.maximum <= high:
        return number
    moments = inner + Moments(below, max(low, number.minimum)) + Moments(above, min(high, number.maximum))
    scale = scale_of(moments, feature.missing)
    bounds = {"low": low if number.minimum < low else None, "high": high if number.maximum > high else None}
    slope = number.slope.model_copy(update={**bounds, "fill": moments.gap_from(Moments(origin=number.slope.centre))})
    typical = sqrt(inner.squares / inner.count) / scale
    return replace(number, slope=slope, scale=scale, bulk=typical if typical < 0.05 else 1)
