"""How much a row should count, where rows are not independent.

The marginal likelihood takes each row for a fresh observation. Rows of one group, copies of a row and rows of a
changing process are not, and a search that believed them would learn them by heart. For those, the evidence is
discounted for as long as that clearly helps on rows held out.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import QUICK, Room
from oddsmith.core.flexible.search import search
from oddsmith.core.products import sum_by
from oddsmith.core.splits import latest_rows

FOLDS = 3
PLENTY = 30_000
"""With so many rows, one fold is enough."""
LATEST_SHARE = 0.25
MIN_TWINS = 50
"""A table with fewer distinct rows is a tally of a few cases, and holding one out says little."""
STRIDE, MAX_STRIDES = 3, 5
CLEARLY = 1.0
"""In standard errors."""


def repeats_rows(units: Ints, outcome: Flags, weights: Floats) -> bool:
    """Whether equal rows are copies of one observation, outcome and all, and not cases that happen to be alike."""
    count = int(units.max()) + 1
    classes = np.array([sum_by(units, weights * (outcome == each), count) for each in (False, True)])
    pure = classes * (classes.min(axis=0) == 0)
    mostly_pure = (pure.sum(axis=1) > classes.sum(axis=1) / 2).all()
    return bool(count >= MIN_TWINS and mostly_pure and ((pure**2).sum(axis=1) > 1.5 * classes.sum(axis=1)).any())


def choose_discount(
    signals: Sequence[CodedSignal],
    outcome: Flags,
    weights: Floats,
    units: Ints,
    times: Floats | None,
    room: Room | None,
) -> float:
    """The factor on the weights. `units` numbers the sets of rows that stay on one side, in a random order."""
    splits = [held for held in _splits(units, times) if held.any() and len(np.unique(outcome[~held])) == 2]

    def losses(discount: float) -> Floats:
        """By unit."""
        by_row = np.zeros(len(outcome))
        for held in splits:
            known = [replace(signal, codes=signal.codes[~held]) for signal in signals]
            found = search(known, outcome[~held], discount * weights[~held], room and room.scaled(discount), QUICK)
            log_odds = found.log_odds([signal.codes[held] for signal in signals])
            by_row[held] = np.logaddexp(0, np.where(outcome[held], -log_odds, log_odds))
        return sum_by(units, by_row * weights, 0)

    if not splits:
        return 1
    # Heavy units go straight to where one of them counts a few times.
    sizes = sum_by(units, weights, 0)
    typical = float(sizes @ sizes / sizes.sum())
    first = min(1 / STRIDE, STRIDE**2 / typical)
    chosen = 1.0
    undiscounted = best = losses(chosen)
    for stride in range(MAX_STRIDES):
        found = losses(discount := first / STRIDE**stride)
        if found.sum() < best.sum():
            chosen, best = discount, found
        elif discount * typical < 1:
            break
    gains = (undiscounted - best)[undiscounted > 0]
    return chosen if len(gains) > 1 and gains.mean() * sqrt(len(gains)) > CLEARLY * gains.std(ddof=1) else 1


def _splits(units: Ints, times: Floats | None) -> list[Flags]:
    if times is None:
        return [units % FOLDS == fold for fold in range(1 if units.max() > PLENTY else FOLDS)]
    ends = np.full(units.max() + 1, np.nan)
    np.fmax.at(ends, units, times)
    return [latest_rows(ends[units], LATEST_SHARE)]
