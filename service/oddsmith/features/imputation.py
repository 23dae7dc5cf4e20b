"""Standing in for the contribution of a feature that a row lacks, from the contributions of those that it has."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.features.encoder import Encoder, SignalBlock
from oddsmith.features.slots import Slots
from oddsmith.schemas.scoring import Group


def ordered_sum(values: Floats) -> Floats:
    """Down the first axis, in order, so that a row's last bits do not depend on the rows sent with it.

    numpy may regroup a sum but never a chain of subtractions, and negation is exact.
    """
    total: Floats = np.subtract.reduce(values, initial=0)
    return np.negative(total, total)


class Imputer:
    """Groups, compiled. Contributions are (features, rows), with NaN for unknown."""

    def __init__(self, encoder: Encoder, groups: Sequence[Group]) -> None:
        position = {name: index for index, name in enumerate(encoder.readers)}
        size, reach = (max(len(getattr(group, field)) for group in groups) for field in ("features", "neighbours"))
        # Short lists are padded with the first entry, at a weight of 0.
        self._members = np.zeros((size, len(groups)), np.intp)
        self._bits = np.zeros((size, len(groups), 1), np.intp)
        self._neighbours = np.zeros((reach, len(groups)), np.intp)
        starts = np.cumsum([0, *(len(group.estimates) + 1 for group in groups)])
        self._starts = starts[:-1, None]
        self._alone, self._own, self._others = (np.zeros((count, starts[-1])) for count in (size, size, reach))
        self._constants = np.zeros(starts[-1])
        self._twins: list[tuple[int, Ints, Floats]] = []
        self._proxies: dict[int, tuple[Slots, Floats]] = {}
        for index, (group, start) in enumerate(zip(groups, starts, strict=False)):
            count, members = len(group.features), [position[name] for name in group.features]
            self._members[:count, index], self._bits[:count, index, 0] = members, 1 << np.arange(count)
            self._neighbours[: len(group.neighbours), index] = group.neighbours
            self._alone[:count, start] = self._own[:count, start] = 1
            for pattern, estimate in enumerate(group.estimates, start + 1):
                self._alone[:count, pattern], self._own[:count, pattern] = estimate.alone, estimate.weights[:count]
                self._others[: len(group.neighbours), pattern] = estimate.weights[count:]
                self._constants[pattern] = estimate.constant
                if estimate.proxies:
                    effects = np.concatenate([each.effects for each in estimate.proxies])
                    self._proxies[pattern] = Slots(encoder, [each.axes for each in estimate.proxies]), effects
            if count > 1:
                self._twins.append((index, np.array(members), _shapley(self._alone[:count, start : start + 2**count])))

    def totals(self, contributions: Floats, block: SignalBlock) -> Floats:
        """(groups, rows)"""
        unknown = np.isnan(contributions)
        known, patterns = np.where(unknown, 0, contributions)[self._members], self._patterns(unknown)
        totals = ordered_sum(self._alone[:, patterns] * known)
        groups, rows = np.nonzero(patterns != self._starts)
        chosen = patterns[groups, rows]
        own = self._own[:, chosen] * known[:, groups, rows]
        others = self._others[:, chosen] * totals[self._neighbours[:, groups], rows]
        totals[groups, rows] = ordered_sum(np.concatenate([own, others])) + self._constants[chosen]
        for pattern in self._proxies.keys() & set(chosen.tolist()):
            (slots, effects), places = self._proxies[pattern], chosen == pattern
            totals[groups[places], rows[places]] += ordered_sum(effects[slots(block)[:, rows[places]]])
        return totals

    def shared_out(self, contributions: Floats, block: SignalBlock) -> Floats:
        """The groups' totals, by feature. Twins get their Shapley values, in which what they offset has cancelled.

        What the neighbours add goes to the unknown features.
        """
        unknown = np.isnan(contributions)
        shares = np.where(unknown, 0, contributions)
        for group, members, matrices in self._twins:
            patterns = (unknown[members] * self._bits[: len(members), group]).sum(axis=0)
            shares[members] = ordered_sum(matrices[:, :, patterns if patterns.any() else [0]] * shares[members, None])
        if len(rows := np.flatnonzero(unknown.any(axis=0))):
            used, absent = self._bits > 0, unknown[:, rows][self._members] & (self._bits > 0)
            totals = self.totals(contributions[:, rows], SignalBlock(block.numbers[:, rows], block.codes[:, rows]))
            rest = (totals - ordered_sum(shares[:, rows][self._members] * used)) / np.maximum(absent.sum(axis=0), 1)
            places, groups, at = np.nonzero(absent)
            shares[self._members[places, groups], rows[at]] = rest[groups, at]
        return shares

    def _patterns(self, unknown: Flags) -> Ints:
        patterns: Ints = self._starts + (unknown[self._members] * self._bits).sum(axis=0)
        return patterns


def _shapley(alone: Floats) -> Floats:
    """(from, to, patterns): what each known feature adds to the expected total, averaged over all their orders.

    `alone` is (features, patterns), the weights of that expectation.
    """
    size, patterns = alone.shape
    matrices = np.zeros((size, size, patterns))
    for pattern in range(patterns):
        known = [feature for feature in range(size) if not pattern >> feature & 1]
        for count in range(len(known)):
            for later in combinations(known, count):
                after = pattern + sum(1 << feature for feature in later)
                for feature in set(known) - set(later):
                    gain = alone[:, after] - alone[:, after + (1 << feature)]
                    matrices[:, feature, pattern] += gain / (len(known) * comb(len(known) - 1, count))
    return matrices
