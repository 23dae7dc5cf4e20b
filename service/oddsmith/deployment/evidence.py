"""What the checks go by: a column's values in the new table, and what a model remembers of the old one.

A finding must be both beyond chance and large: on many rows every season differs significantly from the last.
"""

import re
from collections.abc import Iterator
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from oddsmith.core.arrays import Flags, Floats
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.times import TimesReader
from oddsmith.schemas.encodings import CategoryEncoding, DateEncoding, Encoding
from oddsmith.schemas.model import Bin, Feature, Model
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import name_key

SURE = 4.0
"""Standard errors. Many columns are tested every week, so chance must very seldom reach it."""
MIN_END_ROWS = 30

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
CALENDAR = {"quarter": 4, "season": 4, "month": 12, "week": 53, "day": 366, "period": 366, "year": 2200, "date": 366}
CALENDAR |= {"holiday": 1, "weekday": 7}
"""Words for a place in the calendar, and the highest number that each may have."""


class Cells(NamedTuple):
    """A column's values in the sample. NaN is missing, a level is its code, and a date is in seconds."""

    values: Floats
    weights: Floats
    outcome: Flags

    def rows(self, chosen: slice | np.ndarray) -> "Cells":
        return Cells(self.values[chosen], self.weights[chosen], self.outcome[chosen])

    @property
    def present(self) -> "Cells":
        gaps = np.isnan(self.values)
        return self.rows(~gaps) if gaps.any() else self

    @property
    def size(self) -> float:
        """As so many rows of equal weight."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights)) if len(self.weights) else 0

    def share(self, chosen: np.ndarray) -> float:
        return float(self.weights @ chosen / self.weights.sum())


class Tally(NamedTuple):
    """A column's distinct values in the sample, in order. Sorting is most of what a check costs, so it is done once."""

    values: Floats
    counts: Floats
    """(2, values): positives and negatives."""
    size: float

    @classmethod
    def of(cls, cells: Cells, codes: bool = False) -> "Tally":
        """The cells have no gaps. `codes` need no sorting."""
        if codes:
            values, places = np.arange(cells.values.max() + 1), cells.values.astype(np.intp)
        else:
            values, places = np.unique(cells.values, return_inverse=True)
        counts = np.bincount(2 * places + ~cells.outcome, cells.weights, 2 * len(values))
        return cls(values, np.array([counts[::2], counts[1::2]], float), cells.size)

    @property
    def shares(self) -> Floats:
        shares: Floats = (self.counts[0] + self.counts[1]) / self.counts.sum()
        return shares

    def below(self, edges: Floats) -> Floats:
        return np.concatenate([np.zeros(1), np.cumsum(self.shares)])[self.values.searchsorted(edges)]


class Spread(NamedTuple):
    """How a number's training values were spread: the share below each of some edges."""

    edges: Floats
    below: Floats
    size: float


def ends(count: int) -> Iterator[tuple[str, slice]]:
    """Ever shorter runs of the last rows and of the first, where a table that grows has its newest."""
    for halvings in range(1, 7):
        if (size := count >> halvings) >= MIN_END_ROWS:
            yield "in its last rows", slice(count - size, count)
            yield "in its first rows", slice(size)


def values_of(model: Predictor, name: str, checked: CheckedTable) -> Floats:
    encoding = encoding_of(model, name)
    if isinstance(encoding, DateEncoding):
        return np.asarray(TimesReader(encoding).read(checked).clock, float)
    signals: list[Any] = []
    model.encoder.readers[name].read(checked, signals, signals)
    values = np.asarray(signals[0], float)
    if isinstance(encoding, CategoryEncoding):
        return np.where(values == len(encoding.levels) + 1, np.nan, values)
    return values


def encoding_of(model: Predictor, name: str) -> Encoding:
    return next(each for each in model.encoder.encodings if each.name == name)


def counterpart(feature: Feature, model: Model) -> Feature | None:
    alike = (each for each in model.features if name_key(each.name) == name_key(feature.name))
    return next((each for each in model.features if each.name == feature.name), None) or next(alike, None)


def classes_of(model: Model) -> tuple[float, float]:
    """Its positive rows and its negative ones."""
    matrix = model.training.confusion_matrix
    return matrix.true_positives + matrix.false_negatives, matrix.true_negatives + matrix.false_positives


def scarcity(model: Model) -> float:
    """The variance that chance gives to log-odds learned from its rows."""
    return sum(1 / count for count in classes_of(model))


def class_counts(bars: list[Bin]) -> Floats:
    """(2, bars): positives and negatives."""
    return np.array([[each.positives for each in bars], [each.negatives for each in bars]], float)


def level_bars(feature: Feature) -> list[Bin]:
    """A category's, in the order of its codes. The pooled levels and the gaps follow them among the bins."""
    return (feature.bins or [])[: feature.level_count or 0]


def rows_in(bar: Bin) -> float:
    return bar.positives + bar.negatives


def has_steady_values(feature: Feature) -> bool:
    """Dates move on, and each model scores a text by its own words."""
    return feature.kind in ("numeric", "categorical")


def follows_the_calendar(feature: Feature, *values: float) -> bool:
    """A month or a week's number moves on, and a short table has only one. `values` must bear the name out too."""
    words = CALENDAR.keys() & {word.lower() for word in _WORD.findall(feature.name)}
    if not words or feature.minimum is None or feature.maximum is None:
        return bool(words) and feature.kind == "categorical"
    highest = max(map(CALENDAR.__getitem__, words))
    known = (feature.minimum, feature.maximum, *(each.low or 0 for each in feature.bins or ()))
    return all(0 <= value <= highest and not value % 1 for value in (*known, *values))


def rose(before: float, before_size: float, after: float, after_size: float, errors: float = SURE) -> bool:
    """Whether a share has risen beyond chance."""
    return bool(angle(after) - angle(before) > errors * sqrt(1 / before_size + 1 / after_size))


def angle(shares: Floats | float) -> Floats:
    """On this scale, the variance of a share is one over the number of rows."""
    angles: Floats = 2 * np.arcsin(np.sqrt(np.minimum(np.maximum(shares, 0), 1)))
    return angles


def spread_of(serving: Predictor, feature: Feature) -> Spread:
    """From the histogram, which shows the tails, and the deciles, which show the bulk."""
    bars = [each for each in feature.bins or () if each.low is not None]
    total = sum(map(rows_in, bars))
    below = dict(zip((each.low or 0 for each in bars), np.cumsum([0, *map(rows_in, bars)]) / total, strict=False))
    for baseline in serving.file.scoring.baselines:
        if baseline.axis.feature == feature.name and baseline.axis.edges:
            running = np.cumsum(baseline.counts[:-1])  # the last is for gaps
            below |= dict(zip(baseline.axis.edges, running / running[-1], strict=False))
    below[float(np.nextafter(feature.maximum or 0, np.inf))] = 1
    edges = sorted(below)
    return Spread(np.array(edges), np.clip([below[edge] for edge in edges], 0, 1), total)
