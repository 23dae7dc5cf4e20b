"""Each feature's histogram and effect, cut to what a chart can show."""

from typing import Any

from oddsmith.schemas.model import Feature, Model
from oddsmith.web.wording import label

MAX_LEVELS = 15


def curve(feature: Feature) -> list[tuple[float, float]]:
    """A numeric feature's probability along its range."""
    return [(p.value, p.probability) for p in feature.effect or [] if isinstance(p.value, int | float)]


def rows_by_level(feature: Feature) -> dict[str, float]:
    return {bar.label: bar.positives + bar.negatives for bar in feature.bins or []}


def feature_charts(model: Model, feature: Feature) -> dict[str, Any]:
    bins = feature.bins or []
    if feature.kind == "categorical":
        bins = sorted(bins, key=lambda bar: -(bar.positives + bar.negatives))[:MAX_LEVELS]
    histogram = {
        "labels": [bar.label for bar in bins],
        "positives": [bar.positives for bar in bins],
        "negatives": [bar.negatives for bar in bins],
    }
    if feature.kind == "numeric":
        seen = [(bar.low / 2 + bar.high / 2, bar.rate) for bar in bins if bar.low is not None and bar.high is not None]
        return histogram | {"name": feature.name, "curve": curve(feature), "observed": seen, "cutoff": model.cutoff}
    chances = {label(point.value): point.probability for point in feature.effect or []}
    return histogram | {"chances": [chances.get(bar.label) for bar in bins], "observed": [bar.rate for bar in bins]}
