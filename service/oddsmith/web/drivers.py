"""What each feature does to the outcome, in words. A direction is stated only where the model and the rows agree."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oddsmith.messages import in_words
from oddsmith.schemas.model import Bin, Feature, Model, WordEffect
from oddsmith.web.effects import curve, date_parts, gaps, middle, position
from oddsmith.web.wording import label, percent, quoted

FEW_ROWS = 30
MAX_DRIVERS = 5
NAMED_WORDS = 8
FLAT = 0.005
"""A difference in probability too small to describe."""
PLATEAU = 0.08
"""Points this close to an effect's extreme, as a share of its range, are level with it."""
NOTABLE = 0.15
"""A difference in probability that needs saying."""
AGREEMENT, RELATED = 0.4, 0.3
"""The least correlation: of the model's chances with the observed rates, and of two columns that move together."""


class Story(NamedTuple):
    text: str
    readable: bool
    """Whether the model's chances for its values mean what they seem to."""


def drivers(model: Model, ranked: list[Feature]) -> list[Feature]:
    """Importances add up to 1 even where a penalty has removed every effect."""
    moves = model.interactions or any(point.contribution for feature in ranked for point in feature.effect or [])
    return [feature for feature in ranked[:MAX_DRIVERS] if moves and feature.importance > 0]


def story_of(model: Model, feature: Feature, averaged: bool) -> Story:
    """`averaged` says that the effects are average predictions. Where they are not, only the rows are quoted."""
    bars = _common_bars(feature)
    if feature.words is not None:
        return _story_of_words(model, feature.words, _may_be_chance(model, feature) or _tells_nothing(feature))
    if feature.twins:
        doubt = f"It moves together with {in_words(list(map(quoted, feature.twins)))}, so read their effects as one."
    elif _is_flat(feature, bars):
        doubt = None
    elif _may_be_chance(model, feature):
        doubt = "With the other columns allowed for, the model finds no clear effect."
    elif not _agrees(feature, bars):
        related = [quoted(each.feature) for each in feature.correlations or [] if abs(each.value) >= RELATED][:3]
        doubt = "The model and the rows do not agree on its direction"
        doubt += f": it moves together with {in_words(related)}." if related else "."
    else:
        doubt = None
    readable = averaged and doubt is None
    describe = _predicted if readable else _observed
    if feature.kind == "date":
        told = {part: describe(feature, own) for part, own in date_parts(bars).items()}
        sentences = [f"By {part}: {text[0].lower()}{text[1:]}" for part, text in told.items() if text]
    else:
        sentences = list(filter(None, [describe(feature, bars), _effect_of_gaps(feature)]))
    return Story(" ".join(filter(None, [doubt, *sentences])), readable)


def _tells_nothing(feature: Feature) -> bool:
    """Of a text, whose scores here are those of rows that its words had not met."""
    summary = feature.summary
    return (summary.test.p_value or 0) > 0.01 or (summary.positive.mean or 0) <= (summary.negative.mean or 0)


def _story_of_words(model: Model, words: list[WordEffect], doubtful: bool) -> Story:
    if doubtful or not words:
        return Story("The model finds no word with a clear effect.", False)
    sides = (
        (model.positive, [each for each in words if each.weight > 0]),
        (model.negative, [each for each in words[::-1] if each.weight < 0]),
    )
    sentences = [
        f"Towards {quoted(label)}: {in_words([quoted(each.phrase) for each in own[:NAMED_WORDS]], NAMED_WORDS)}."
        for label, own in sides
        if own
    ]
    return Story(" ".join(sentences), True)


def _common_bars(feature: Feature) -> list[Bin]:
    """A handful of rows has an extreme rate by luck, so it speaks only where no others can."""
    bars = [
        bar for bar in feature.bins or [] if bar.rate is not None and (feature.kind != "numeric" or bar.low is not None)
    ]
    common = [bar for bar in bars if bar.positives + bar.negatives >= FEW_ROWS]
    return common if len(common) > 1 else bars


def _chances(feature: Feature, bars: list[Bin]) -> list[float]:
    if feature.kind == "numeric":
        values, chances = np.reshape(curve(feature), (-1, 2)).T
        return [float(np.interp(middle(bar), values, chances)) for bar in bars if len(values)]
    by_level = {label(point.value): point.probability for point in feature.effect or []}
    return [by_level[bar.label] for bar in bars if bar.label in by_level]


def _is_flat(feature: Feature, bars: list[Bin]) -> bool:
    chances = [chance for _, chance in _points(feature, bars)] or [0]
    return max(chances) - min(chances) <= FLAT * min(1, 10 * max(chances))  # a rare outcome's small chances still count


def _may_be_chance(model: Model, feature: Feature) -> bool:
    p_values = [
        each.p_value for each in model.coefficients if each.feature == feature.name and each.p_value is not None
    ]
    return bool(p_values) and min(p_values) > 1 - model.options.confidence


def _agrees(feature: Feature, bars: list[Bin]) -> bool:
    chances = _chances(feature, bars)
    if len(chances) != len(bars) or len(bars) < 2:
        return True
    rows = np.array([bar.positives + bar.negatives for bar in bars])
    (of_model, joint), (_, of_rows) = np.cov([chances, [bar.rate or 0 for bar in bars]], aweights=rows, bias=True)
    return bool(joint > AGREEMENT * np.sqrt(of_model * of_rows))


def _points(feature: Feature, bars: list[Bin]) -> list[tuple[str, float]]:
    if feature.kind == "numeric":
        return [(position(feature, x), chance) for x, chance in curve(feature)]
    return list(zip((quoted(bar.label) for bar in bars), _chances(feature, bars), strict=False))


def _observed(feature: Feature, bars: list[Bin]) -> str | None:
    if len(bars) < 2:
        return None
    low, *_, high = sorted(bars, key=lambda bar: bar.rate or 0)

    def where(bar: Bin) -> str:
        return f"near {position(feature, middle(bar))}" if feature.kind == "numeric" else f"for {quoted(bar.label)}"

    return f"In the rows, the rate runs from {percent(low.rate)} {where(low)} to {percent(high.rate)} {where(high)}."


def _effect_of_gaps(feature: Feature) -> str | None:
    """A number's curve leaves out its missing cells, which may be all that makes it matter."""
    blank = gaps(feature)
    positives, negatives = feature.summary.positive.count, feature.summary.negative.count
    if feature.kind != "numeric" or blank is None or blank.rate is None or feature.missing < FEW_ROWS:
        return None
    filled = positives / (positives + negatives)
    if abs(blank.rate - filled) <= NOTABLE:
        return None
    return f"The observed rate is {percent(blank.rate)} where it is missing, against {percent(filled)} elsewhere."


def _predicted(feature: Feature, bars: list[Bin]) -> str | None:
    """How the average prediction moves as every row is given each of a feature's values."""
    numeric, points = feature.kind == "numeric", _points(feature, bars)
    if not points:
        return None
    names, chances = zip(*points, strict=True)
    low, high = min(chances), max(chances)
    if _is_flat(feature, bars):
        return f"The chance stays near {percent(high)} across its {'range' if numeric else 'common values'}."
    steps = [after - before for before, after in pairwise(chances)]
    if numeric and (min(steps) >= 0 or max(steps) <= 0) and np.count_nonzero(steps) > len(steps) / 2:
        way = "rises" if chances[-1] > chances[0] else "falls"
        change = f"from {percent(chances[0])} to {percent(chances[-1])}"
        return f"As it goes from {names[0]} to {names[-1]}, the chance {way} {change}."

    def where(extreme: float) -> str:
        """A stepped effect is highest along a whole stretch, not at the point that happens to top it."""
        start = end = chances.index(extreme)
        if not numeric:
            return f"for {names[start]}"
        level = [abs(chance - extreme) <= PLATEAU * (high - low) for chance in chances]
        while start > 0 and level[start - 1]:
            start -= 1
        while end + 1 < len(level) and level[end + 1]:
            end += 1
        return f"near {names[start]}" if names[start] == names[end] else f"from {names[start]} to {names[end]}"

    return f"The chance is highest {where(high)} ({percent(high)}) and lowest {where(low)} ({percent(low)})."
