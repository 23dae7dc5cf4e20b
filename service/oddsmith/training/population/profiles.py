"""A feature's profile, with each class weighed up or down."""

from dataclasses import replace

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.statistics import Moments
from oddsmith.features.distribution import bin_of, scale_of
from oddsmith.features.kinds import FeatureProfile, NumberProfile
from oddsmith.schemas.model import WordEffect


def weighed_profile(feature: FeatureProfile, inflation: Floats) -> FeatureProfile:
    missing = inflation * feature.missing
    number = feature.number and _weighed_number(feature.number, inflation, missing)
    codes = [replace(each, counts=inflation[:, None] * each.counts) for each in feature.codes]
    return replace(feature, missing=missing, number=number, codes=codes, inflation=inflation)


def weighed_word(word: WordEffect, inflation: Floats) -> WordEffect:
    positives, negatives = inflation * np.array([word.rate, 1 - word.rate])
    return word.model_copy(update={"rate": float(positives / (positives + negatives))})


def _weighed_number(number: NumberProfile, inflation: Floats, missing: Floats) -> NumberProfile:
    def scaled(classes: tuple[Moments, Moments]) -> tuple[Moments, Moments]:
        return classes[0].scaled(float(inflation[0])), classes[1].scaled(float(inflation[1]))

    moments, ordinary = scaled(number.moments), number.ordinary
    whole = moments[0] + moments[1]
    return replace(
        number,
        slope=number.slope.model_copy(update={"fill": whole.gap_from(Moments(origin=number.slope.centre))}),
        scale=number.scale and scale_of(whole, missing),
        moments=moments,
        bins=[
            bin_of(each.label, (inflation * np.array([each.positives, each.negatives])).tolist(), each.low, each.high)
            for each in number.bins
        ],
        deciles=replace(number.deciles, counts=inflation[:, None] * number.deciles.counts),
        ordinary=ordinary
        and ordinary._replace(moments=scaled(ordinary.moments), wild_rows=inflation[:, None] * ordinary.wild_rows),
    )
