"""Which rows a validation split holds out."""

from typing import NamedTuple

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints


class Split(NamedTuple):
    """Holds out the rows whose fold is `fold`, in row `repeat` of a (repeats, rows) array of folds."""

    repeat: int
    fold: int
    forward: bool = False
    """Whether the folds are successive periods, so that only earlier ones may be trained on."""

    def trains(self, folds: Ints) -> Flags:
        kept: Flags = folds[self.repeat] < self.fold if self.forward else folds[self.repeat] != self.fold
        return kept

    def held_out(self, folds: Ints) -> Flags:
        held: Flags = folds[self.repeat] == self.fold
        return held

    def training_weights(self, folds: Ints, weights: Floats | None) -> Floats:
        """Held-out rows get no weight, so that a fold needs no copy of the table."""
        kept = self.trains(folds)
        return kept.astype(np.float64) if weights is None else kept * weights


def stratified_positions(outcome: Flags, random: np.random.Generator) -> Floats:
    """A random position in (0, 1) for each row, evenly spaced within each class. Cutting them gives stratified sets."""
    positions = np.empty(len(outcome))
    for members in (outcome, ~outcome):
        spaced = np.arange(0.5, np.count_nonzero(members))
        spaced /= max(len(spaced), 1)
        random.shuffle(spaced)
        positions[members] = spaced
    return positions


def grouped_positions(groups: Ints, outcome: Flags, random: np.random.Generator) -> Floats:
    """The same, with one position for all rows of a group. The strata are the groups with and without a positive."""
    sizes = np.bincount(groups)
    positive = np.bincount(groups, outcome) > 0
    if min(positive.sum(), (~positive & (sizes > 0)).sum()) < 10:
        positive[:] = True
    positions = np.zeros(len(sizes))
    for members in (np.flatnonzero(positive), np.flatnonzero(~positive)):
        order = random.permutation(members)
        positions[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / max(sizes[order].sum(), 1)
    return positions[groups]


def latest_rows(times: Floats, share: float) -> Flags:
    """About `share` of the rows, the latest. Rows of one time stay together, and rows without one count as earliest."""
    known = np.sort(times[~np.isnan(times)])
    if len(known) == 0:
        return np.zeros(len(times), bool)
    first = known[max(len(known) - max(round(share * len(times)), 1), 0)]
    latest: Flags = times > first if first == known[0] else times >= first
    return latest
