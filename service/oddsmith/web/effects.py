"""Each feature's histogram and effect, cut to what a chart can show."""

import math
from typing import Any

from oddsmith.features.dates import LABELS
from oddsmith.schemas.model import Bin, Feature, Model
from oddsmith.web.wording import label, number, shortened

MAX_LEVELS = 15
MAX_LABEL = 14
MAX_LEVEL_LABEL = 20
PARTS = {"weekday": "weekday", "time_of_day": "time of day", "month": "month"}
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


def gaps(feature: Feature) -> Bin | None:
    """The rows in which a number is missing. They have no place on its axis."""
    unplaced = (bar for bar in feature.bins or [] if bar.low is None and bar.high is None)
    return next(unplaced, None) if feature.kind in ("numeric", "text") else None


def date_parts(bars: list[Bin]) -> dict[str, list[Bin]]:
    """A date's bars by what they divide it into: each part counts every row again. Its gaps go with the first."""
    parts = {PARTS[part]: [bar for bar in bars if bar.label in labels] for part, labels in LABELS.items()}
    parts = {name: own for name, own in parts.items() if own}
    for own in list(parts.values())[:1]:
        own += [bar for bar in bars if not any(bar.label in labels for labels in LABELS.values())]
    return parts


def feature_charts(model: Model, feature: Feature, readable: bool) -> list[dict[str, Any]]:
    """A pair of charts, or one for each part of a date. The model's chances are drawn only where `readable`."""
    bins = feature.bins or []
    if feature.kind in ("numeric", "text"):
        return [_of_number(model, feature, [bar for bar in bins if bar is not gaps(feature)], readable)]
    if feature.kind == "date":
        return [_of_levels(feature, own, readable) | {"part": part} for part, own in date_parts(bins).items()]
    return [_of_levels(feature, sorted(bins, key=lambda bar: -(bar.positives + bar.negatives))[:MAX_LEVELS], readable)]


def _histogram(feature: Feature, bins: list[Bin]) -> dict[str, Any]:
    return {
        "part": None,
        "labels": [_bin_label(feature, bar) for bar in bins],
        "positives": [bar.positives for bar in bins],
        "negatives": [bar.negatives for bar in bins],
    }


def _of_number(model: Model, feature: Feature, bins: list[Bin], readable: bool) -> dict[str, Any]:
    enough = min(MIN_OBSERVED, model.row_count / 50)
    cutoff = None
    if model.cutoff is not None:
        text = f"cutoff {position(feature, model.cutoff, 4)}"
        cutoff = {"at": model.cutoff, "text": text, "side": model.positive_when}
    return _histogram(feature, bins) | {
        "name": f"word score of {feature.name}" if feature.kind == "text" else feature.name,
        "curve": curve(feature) if readable else [],
        "observed": [(middle(bar), bar.rate) for bar in bins if bar.positives + bar.negatives >= enough],
        "cutoff": cutoff,
    }


def _of_levels(feature: Feature, bins: list[Bin], readable: bool) -> dict[str, Any]:
    chances = {label(point.value): point.probability for point in feature.effect or [] if readable}
    return _histogram(feature, bins) | {
        "ticks": shortened([bar.label for bar in bins], MAX_LEVEL_LABEL),
        "chances": [chances.get(bar.label) for bar in bins],
        "observed": [bar.rate for bar in bins],
    }
