"""Numbers cut into bins, without a look at the outcome."""

from dataclasses import dataclass
from math import floor, log10, sqrt

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.products import sum_by

NO_SPREAD = 1e-100
EVEN_SHARE = 0.2
"""The share of the cuts that is spread evenly over the range, so that thin tails are resolved too."""


@dataclass(frozen=True)
class Bins:
    edges: Floats
    counts: Floats
    purities: Floats
    """The share of each bin's rows that has its commonest value: 1 for a spike."""
    low: float
    high: float
    """A straight line holds the number between these: its extremes, unless they are wild enough to flatten the rest."""
    line: Floats
    """The mean in each bin of the number so held. `centre` and `scale` standardise it."""
    centre: float
    scale: float


@dataclass(frozen=True)
class CodedSignal:
    """A signal as codes. A number's last code, after its bins, means missing."""

    codes: Ints
    size: int
    bins: Bins | None = None
    may_bend: bool = True


def cut_number(numbers: Floats, weights: Floats | None, most: int) -> CodedSignal:
    """About `most` bins at most. A value with a bin's worth of rows gets a bin to itself."""
    values, places = np.unique(numbers, return_inverse=True)
    known = int(values.searchsorted(np.nan))
    values, counts = values[:known], sum_by(places, weights, known)[:known]
    if not known:
        values, counts, places, known = np.zeros(1), np.ones(1), places + 1, 1
    starts = np.arange(known) if known <= most else _starts(values, counts, most)
    totals = np.add.reduceat(counts, starts)
    low, high = _fences(values, counts)
    held = values.clip(low, high) - low
    centre = float(counts @ held / counts.sum())
    bins = Bins(
        edges=np.array([roundest(float(values[start - 1]), float(values[start])) for start in starts[1:]]),
        counts=totals,
        purities=np.maximum.reduceat(counts, starts) / totals,
        low=low,
        high=high,
        line=low + np.add.reduceat(counts * held, starts) / totals,
        centre=low + centre,
        scale=scale if (scale := sqrt(counts @ (held - centre) ** 2 / counts.sum())) > NO_SPREAD else 1,
    )
    return CodedSignal(
        np.append(starts, known).searchsorted(np.arange(known + 1), "right").take(places) - 1, len(starts) + 1, bins
    )


def roundest(below: float, above: float) -> float:
    """An edge that parts two neighbouring values: the shortest decimal in the middle half of their gap."""
    middle, reach = below / 2 + above / 2, above / 4 - below / 4
    if reach > 0:
        coarsest = -floor(log10(reach)) - 1
        for digits in range(coarsest, coarsest + 3):
            if abs((edge := round(middle, digits)) - middle) <= reach and below < edge <= above:
                return edge + 0.0
    return above


def _fences(values: Floats, counts: Floats) -> tuple[float, float]:
    low, high = values[(np.cumsum(counts) / counts.sum()).searchsorted([0.020001, 0.979999])]
    reach = 2 * (high - low) if low < high else np.inf
    return float(max(low - reach, values[0])), float(min(high + reach, values[-1]))


def _even_groups(sizes: Floats, count: int) -> Ints:
    """Joins neighbours into at most `count` groups of about one size, and gives each group's first member."""
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.flatnonzero(np.diff(np.floor(middles * count + 1e-7), prepend=-1))


def _starts(values: Floats, counts: Floats, most: int) -> Ints:
    """The first value of each bin."""
    by_rank = max(int(most * (1 - EVEN_SHARE)), 2)
    # Spikes count as one bin's worth each, so that they leave the other bins to the remaining rows.
    ceiling = counts.sum() / by_rank
    for _ in range(8):
        ceiling = np.minimum(counts, ceiling).sum() / by_rank
    spikes = np.flatnonzero(counts >= ceiling * (1 - 1e-9))
    even = values.searchsorted(np.linspace(values[0], values[-1], most - by_rank + 1)[1:-1])
    starts = np.unique(np.concatenate([_even_groups(np.minimum(counts, ceiling), by_rank), spikes, spikes + 1, even]))
    return starts[starts < len(values)]
