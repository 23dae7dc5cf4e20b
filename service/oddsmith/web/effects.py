"""Each feature's histogram and effect, cut to what a chart can show."""

import math
from typing import Any

from oddsmith.schemas.model import Bin, Feature, Model
from oddsmith.web.wording import label, number

MAX_LEVELS = 15
MAX_LABEL = 14
MIN_OBSERVED = 5
"""The rate in a bin of fewer rows is noise, and gets no dot."""


def curve(feature: Feature) -> list[tuple[float, float]]:
    """A numeric feature's probability along its range."""
    return [(p.value, p.probability) for p in feature.effect or [] if isinstance(p.value, int | float)]


def position(feature: Feature, value: float, digits: int = 3) -> str:
    """A number in a feature's range, with the digits that it takes to tell the range's parts apart."""
    spread = (feature.maximum or 0) - (feature.minimum or 0)
    shared = math.floor(math.log10(max(abs(value) / spread, 1))) if spread else 0
    return number(value, digits + shared)


def _bin_label(feature: Feature, bar: Bin) -> str:
    if bar.low is None or bar.high is None or len(bar.label) <= MAX_LABEL:
        return bar.label
    return " to ".join(dict.fromkeys(position(feature, end) for end in (bar.low, bar.high)))


def middle(bar: Bin) -> float:
    """Of a number's bar, which may be one whole number."""
    return (bar.low or 0) / 2 + (bar.high or 0) / 2 if " to " in bar.label else bar.low or 0


def feature_charts(model: Model, feature: Feature, readable: bool) -> dict[str, Any]:
    """The model's chances are drawn only where they are `readable`."""
    bins = feature.bins or []
    if feature.kind == "categorical":
        bins = sorted(bins, key=lambda bar: -(bar.positives + bar.negatives))[:MAX_LEVELS]
    histogram = {
        "labels": [_bin_label(feature, bar) for bar in bins],
        "positives": [bar.positives for bar in bins],
        "negatives": [bar.negatives for bar in bins],
    }
    if feature.kind in ("numeric", "text"):
        enough = min(MIN_OBSERVED, model.row_count / 50)
        seen = [
            (middle(bar), bar.rate)
            for bar in bins
            if bar.low is not None and bar.high is not None and bar.positives + bar.negatives >= enough
        ]
        cutoff = None
        if model.cutoff is not None:
            cutoff = {
                "at": model.cutoff,
                "text": f"cutoff {position(feature, model.cutoff, 4)}",
                "side": model.positive_when,
            }
        return histogram | {
            "name": f"word score of {feature.name}" if feature.kind == "text" else feature.name,
            "curve": curve(feature) if readable else [],
            "observed": seen,
            "cutoff": cutoff,
        }
    chances = {label(point.value): point.probability for point in feature.effect or [] if readable}
    return histogram | {"chances": [chances.get(bar.label) for bar in bins], "observed": [bar.rate for bar in bins]}
