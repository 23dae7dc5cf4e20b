"""A number's distribution in each class, and all that is learned from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10, sqrt
from typing import NamedTuple, Self

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count
from oddsmith.core.statistics import Moments
from oddsmith.features.kinds import (
    LARGEST,
    MISSING,
    CodeProfile,
    Deciles,
    FeatureProfile,
    LabelledPart,
    NumberProfile,
    Ordinary,
)
from oddsmith.schemas.encodings import Encoding
from oddsmith.schemas.model import Bin
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.scoring import Axis, Slope

QUANTILES = (np.arange(256) + 0.5) / 256
SKETCH = (np.arange(4096) + 0.5) / 4096
"""The quantiles that stand for a part on another machine."""
BARS = 16
MIN_PLACEHOLDERS = 3
WILD_REACH = 25
WILD_GAP, WILD_SHARE, MIN_ORDINARY = 5, 0.05, 7
"""Values are wild beyond a gap of so many times the range of the rest, if they are so few and the rest so varied."""


@dataclass(frozen=True)
class Distribution:
    values: Floats
    """Rising."""
    weights: Floats | None
    moments: Moments
    missing: float

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> Self:
        """Takes over `values`, in which NaN is missing."""
        values, weights = _in_order(values, weights)
        known = int(values.searchsorted(np.nan))
        missing = float(len(values) - known if weights is None else weights[known:].sum())
        values, weights = values[:known], None if weights is None else weights[:known]
        median = float(values[known // 2]) if known else 0
        return cls(values, weights, Moments.of(values - median, weights, median), missing)

    def __add__(self, other: "Distribution") -> "Distribution":
        weights = [np.ones(len(each.values)) if each.weights is None else each.weights for each in (self, other)]
        values, weight = _in_order(np.concatenate([self.values, other.values]), np.concatenate(weights))
        merged = Distribution(values, weight, self.moments + other.moments, self.missing + other.missing)
        return merged.sketch()

    def sketch(self) -> "Distribution":
        """A stand-in of bounded size. It keeps the moments and the extremes, and is exact for few distinct values."""
        if len(self.values) <= 4 * len(SKETCH):
            return self
        rises = self.values[1:] != self.values[:-1]
        if np.count_nonzero(rises) < 4 * len(SKETCH):
            values = np.r_[self.values[0], self.values[1:][rises]]
        else:
            values = np.unique(np.r_[self.values[0], self.quantiles(SKETCH), self.values[-1]])
        return Distribution(values, np.diff(self.below(values), append=self.moments.count), self.moments, self.missing)

    def below(self, edges: Floats) -> Floats:
        rows = self.values.searchsorted(edges)
        return rows.astype(float) if self.weights is None else self._running[rows]

    def quantiles(self, shares: Floats) -> Floats:
        ranks = shares * self.moments.count
        rows = ranks.astype(np.intp) if self.weights is None else self._running.searchsorted(ranks, "right") - 1
        return self.values.take(rows, mode="clip") if len(self.values) else self.values

    @cached_property
    def _running(self) -> Floats:
        assert self.weights is not None
        return np.concatenate([[0], np.cumsum(self.weights)])


class ByClass(NamedTuple):
    positives: Distribution
    negatives: Distribution

    @classmethod
    def of(cls, values: Floats, part: LabelledPart) -> Self:
        return cls(*(Distribution.of(values.take(rows, mode="clip"), part.weights_of(rows)) for rows in part.classes))

    @property
    def extremes(self) -> tuple[float, float]:
        ends = [float(each.values[end]) for each in self if len(each.values) for end in (0, -1)]
        return min(ends, default=0), max(ends, default=0)

    @property
    def missing(self) -> Floats:
        return np.array([each.missing for each in self])

    def counts(self, edges: Floats) -> Floats:
        """(2, edges + 1): each class's rows under the first edge, between edges, and from the last."""
        below = np.zeros((2, len(edges) + 2))
        for row, each in zip(below, self, strict=True):
            row[1:-1], row[-1] = each.below(edges), each.moments.count
        return below[:, 1:] - below[:, :-1]


def bin_of(label: str, counts: Iterable[float], low: float | None = None, high: float | None = None) -> Bin:
    positives, negatives = counts
    rate = positives / (positives + negatives) if positives + negatives else None
    return Bin(label=label, low=low, high=high, positives=as_count(positives), negatives=as_count(negatives), rate=rate)


def scale_of(moments: Moments, missing: Floats) -> float:
    """The standard deviation, with the mean in each gap."""
    return sqrt(moments.squares / (moments.count + missing.sum()))


def learn_number(encoding: Encoding, found: ByClass, notices: list[Notice]) -> FeatureProfile | None:
    """A slope, and a lookup for the gaps if there are any."""
    name, missing = encoding.name, found.missing
    moments = found.positives.moments + found.negatives.moments
    minimum, maximum = found.extremes
    scale = scale_of(moments, missing) if minimum < maximum else 0
    scale *= scale > 1 / LARGEST
    if not moments.count or not (scale or missing.any()):
        return None

    quantiles = np.unique(np.concatenate([[minimum, maximum], *(each.quantiles(QUANTILES) for each in found)]))
    below = [each.below(quantiles) for each in found]
    rows_below = below[0] + below[1]
    low, centre, high = quantiles[rows_below.searchsorted(np.array([0.005, 0.5, 0.995]) * moments.count, "right") - 1]
    distances = np.sort(np.abs(quantiles - centre))  # the first is the centre's own
    typical = float(distances[len(distances) // 2] + distances[(len(distances) + 1) // 2]) / 2 / scale if scale else 1
    number = NumberProfile(
        slope=Slope(feature=name, centre=centre, fill=moments.gap_from(Moments(origin=centre))),
        scale=scale,
        bulk=typical if typical < 0.05 else 1,
        minimum=minimum,
        maximum=maximum,
        moments=(found.positives.moments, found.negatives.moments),
        quantiles=quantiles,
        bins=_histogram(found, (low, high) if low < high else (minimum, maximum), whole=not (quantiles % 1).any()),
        deciles=_deciles(name, found, quantiles[1:], rows_below[1:] / moments.count),
        cut_errors=_cut_errors(found, below),
        beyond=np.array([_outside(*found), _outside(*found[::-1])]),
        ordinary=_ordinary(found, quantiles, rows_below),
        separates=bool(scale) and _apart(found.positives.values, found.negatives.values),
    )
    if not missing.any():
        return FeatureProfile(encoding, missing, number, notices=notices)
    counts = np.column_stack([[each.moments.count for each in found], missing])
    gaps = CodeProfile(Axis(feature=name, part="number", edges=[], size=2), ["(present)", MISSING], counts, reference=0)
    return FeatureProfile(encoding, missing, number, [gaps], notices)


def _in_order(values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
    if weights is None:
        values.sort()
        return values, None
    order = values.argsort()
    return values[order], weights[order]


def round_width(span: float, count: int, slack: float = 1) -> float:
    """1, 2 or 5 times a power of ten, of which about `count`, and at most `slack` times as many, cover the span."""
    power = 10.0 ** floor(log10(span / count))
    return next(step * power for step in (1, 2, 5, 10) if step * power * slack * count >= span)


def _histogram(found: ByClass, bulk: tuple[float, float], whole: bool) -> list[Bin]:
    """Bars of one round width across the bulk of the rows. The outer two reach to the extremes."""
    low, high = bulk
    width = 1.0
    if high - low > (1.5 * BARS if whole else 1 / LARGEST):
        width = round_width(high - low, BARS, slack=1.5)
    steps = range(floor(low / width) + 1, ceil(high / width) + (whole and width == 1)) if low < high else ()
    inner = sorted({float(f"{step * width:.15g}") for step in steps[: 2 * BARS]})
    minimum, maximum = found.extremes
    edges = [minimum, *(edge for edge in inner if minimum < edge <= maximum), maximum]
    bins: list[Bin] = []
    for start, end, counts in zip(edges, edges[1:], found.counts(np.array(edges[1:-1])).T.tolist(), strict=False):
        single = start == end or (whole and end - start == 1 and len(bins) < len(edges) - 2)
        bins.append(bin_of(f"{start:.15g}" if single else f"{start:.15g} to {end:.15g}", counts, start, end))
    return [*bins, bin_of(MISSING, found.missing.tolist())] if found.missing.any() else bins


def _deciles(name: str, found: ByClass, values: Floats, shares_below: Floats) -> Deciles:
    nearest = np.abs(shares_below - np.arange(1, 10)[:, None] / 10).argmin(axis=1) if len(values) else []
    edges = np.unique(values[nearest])
    axis = Axis(feature=name, part="number", edges=edges.tolist(), size=len(edges) + 2)
    return Deciles(axis, np.column_stack([np.maximum(found.counts(edges), 0), found.missing]))


def _cut_errors(found: ByClass, below_quantiles: list[Floats]) -> float:
    """Tries the quantiles and, only if one of them does well, every cut next to a row of the rarer class."""
    positives, negatives = found
    total = positives.moments.count + negatives.moments.count

    def fewest(below: list[Floats]) -> float:
        wrong = below[0] + negatives.moments.count - below[1]
        return max(float(np.minimum(wrong, total - wrong).min()), 0)

    rarer = min(found, key=lambda each: each.moments.count)
    errors = fewest(below_quantiles)
    if errors < rarer.moments.count / 2:
        for cuts in (rarer.values, np.nextafter(rarer.values, np.inf)):
            errors = min(errors, fewest([each.below(cuts) for each in found]))
    return errors


def _outside(own: Distribution, other: Distribution) -> float:
    if not len(other.values):
        return 0
    under, up_to = own.below(np.array([other.values[0], np.nextafter(other.values[-1], np.inf)]))
    return float(under + own.moments.count - up_to)


def _ordinary(found: ByClass, quantiles: Floats, rows_below: Floats) -> Ordinary | None:
    total = found.positives.moments.count + found.negatives.moments.count
    few = max(WILD_SHARE * total, min(1.5, total / 8))
    minimum, maximum = found.extremes
    under = over = few
    if _is_nines(minimum) or _is_nines(maximum):  # wild in however many rows
        lowest, _, highest = found.counts(np.array([np.nextafter(minimum, np.inf), maximum])).sum(axis=0)
        under, over = few + lowest * _is_nines(minimum), few + highest * _is_nines(maximum)
    first = max(int(rows_below.searchsorted(under, "right")) - 1, 0)
    last = int(rows_below.searchsorted(total - over)) - 1
    if last - first < MIN_ORDINARY - 3 or np.ptp(quantiles) <= WILD_GAP * (quantiles[last] - quantiles[first]):
        return None
    lower, upper = (
        np.unique(np.concatenate([each.values[test(each.values, quantiles[end])] for each in found]))
        for test, end in ((np.less_equal, first), (np.greater_equal, last))
    )
    low = -_last_before_gap(-lower[::-1], -upper[0])
    high = _last_before_gap(upper, low)
    if (low, high) == found.extremes or np.count_nonzero((quantiles >= low) & (quantiles <= high)) < MIN_ORDINARY:
        return None

    def inner(own: Distribution) -> Moments:
        rows = slice(own.values.searchsorted(low), own.values.searchsorted(high, "right"))
        return Moments.of(own.values[rows] - low, None if own.weights is None else own.weights[rows], low)

    wild_rows = found.counts(np.array([low, np.nextafter(high, np.inf)]))[:, ::2]
    return Ordinary(low, high, (inner(found.positives), inner(found.negatives)), wild_rows)


def placeholders_in(number: NumberProfile) -> tuple[float, ...]:
    """Wild extremes such as -999 that recur, and so stand for no value."""
    if not number.ordinary:
        return ()
    ends = zip((number.minimum, number.maximum), number.ordinary.wild_rows.sum(axis=0), strict=True)
    return tuple(end for end, rows in ends if rows >= MIN_PLACEHOLDERS and _is_nines(end))


def _is_nines(value: float) -> bool:
    return abs(value) >= 99 and set(f"{abs(value):.15g}") <= {"9", "."}


def _last_before_gap(rising: Floats, start: float) -> float:
    """Where the values stop, before the first gap that dwarfs their distance from `start`.

    A smaller gap will do where the values beyond it climb by steps to a height that swamps all the rest.
    """
    gaps, spans = np.diff(rising), rising[:-1] - start
    wild = np.flatnonzero(gaps > np.where(rising[-1] - start > WILD_REACH * spans, 1, WILD_GAP) * spans)
    return float(rising[wild[0] if len(wild) else -1])


def _apart(first: Floats, second: Floats) -> bool:
    return bool(len(first) and len(second) and (first[-1] <= second[0] or second[-1] <= first[0]))
