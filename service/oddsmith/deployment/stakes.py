"""Whether a change in a column would reach callers, who go on sending the values that they always have."""

from math import sqrt

import numpy as np

from oddsmith.cells import Column
from oddsmith.core.arrays import Floats
from oddsmith.deployment.evidence import counterpart, level_bars, rows_in, scarcity, spread_of, values_of
from oddsmith.features.encoder import SignalBlock
from oddsmith.schemas.model import Feature
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table

MATTERS = 0.1
"""The average change in the log-odds that counts: at most two and a half points of probability."""
WEATHER, SEASONAL_REACH = 0.6, 2.0
"""How far all the answers may move together unexplained, while the values stay within so many standard deviations."""
CLEAR = 3.0
"""Standard errors by which two fits of one effect seldom differ."""
MAX_REACH = 3.0
"""Standard deviations. An effect that is only chance does real harm when it is carried further than this."""


def changes_answers(old: Predictor, new: Predictor, feature: Feature) -> bool:
    """Compares what the two models make of the feature's old values.

    Each effect is against its own model's average row. When values really move, the outcomes follow and the average
    makes up the difference. When they are only written otherwise, it does not.
    """
    now = counterpart(feature, new.file.model)
    values, shares = _old_values(old, feature)
    if not len(shares):
        return False
    change = (_effects(new, now, values) if now else 0) - _effects(old, feature, values)

    # By chance, a level's effect is off by more the rarer it is, and a slope's by more the further it is carried.
    if isinstance(values, list):
        weather = WEATHER
        reach = then = float(np.sqrt(shares * (1 - shares)).sum())
        clear = 1 + (CLEAR - 1) / sqrt(max(len(shares) - 1, 1))
    else:
        reach, then, clear = _reach(now, values, shares) if now else 0, _reach(feature, values, shares), CLEAR
        weather = WEATHER if reach < SEASONAL_REACH else 0
    followed = old.terms.base_log_odds - new.terms.base_log_odds
    excused = np.clip(change @ shares, min(followed, 0) - weather, max(followed, 0) + weather)
    chance = sqrt(then**2 * scarcity(old.file.model) + bool(now) * reach**2 * scarcity(new.file.model))
    return bool(np.abs(change - excused) @ shares > max(MATTERS, clear * chance))


def _old_values(old: Predictor, feature: Feature) -> tuple[list[str] | Floats, Floats]:
    """With the share of the rows that each stands for."""
    if feature.kind == "categorical":
        rows = np.array([rows_in(each) for each in level_bars(feature)])
        return [each.label for each in level_bars(feature)], rows / rows.sum()
    spread = spread_of(old, feature)
    return spread.edges[:-1], np.diff(spread.below)


def _effects(model: Predictor, feature: Feature, values: list[str] | Floats) -> Floats:
    """Of the feature's own terms. A level that the model never saw has the average effect."""
    encoder, name, count = model.encoder, feature.name, len(values)
    block = SignalBlock(np.zeros((len(encoder.number_rows), count)), np.zeros((len(encoder.code_rows), count), np.intp))
    if isinstance(values, list):
        checked = model.checked_table(Table([Column(name, values)], count), model.file.model.options)
        codes = np.nan_to_num(values_of(model, name, checked), nan=(feature.level_count or 0) + 1)
        block.codes[encoder.code_rows[name, "level"]] = codes
    else:
        block.numbers[encoder.number_rows[name]] = values
    own, _ = model.terms.contributions(model.terms.parts(block).values)
    effects: Floats = np.nan_to_num(own[list(encoder.readers).index(name)])
    return effects


def _reach(feature: Feature, values: Floats, shares: Floats) -> float:
    """How far the values lie from the feature's mean on average, in its standard deviations."""
    spread = max(each.std or 0 for each in (feature.summary.positive, feature.summary.negative))
    return min(float(np.abs(values - (feature.fill or 0)) @ shares) / spread, MAX_REACH) if spread else 0
