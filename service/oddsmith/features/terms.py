"""Slopes and lookups, compiled so that a block of any size is scored in a fixed, small number of array operations."""

from collections.abc import Sequence
from functools import cached_property
from math import isnan
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.features.encoder import Encoder, SignalBlock
from oddsmith.features.imputation import Imputer, ordered_sum
from oddsmith.features.slots import Slots, as_index
from oddsmith.schemas.scoring import Group, Lookup, Slope


def _column(values: Sequence[float]) -> Floats:
    return np.array(values, np.float64).reshape(-1, 1)


class Offsets:
    """Each slope's number, held in its range, less its centre, with gaps filled."""

    def __init__(self, encoder: Encoder, slopes: Sequence[Slope], *, marked: bool = False) -> None:
        """If `marked`, a gap that makes the part unknown stays NaN."""
        self._sources = as_index([encoder.number_rows[slope.feature] for slope in slopes], len(encoder.number_rows))
        self._centres = _column([slope.centre for slope in slopes])
        self._fills = _column([np.nan if marked and slope.unknown else slope.fill for slope in slopes])
        self._held = any(slope.low is not None or slope.high is not None for slope in slopes)
        self._lows = _column([-np.inf if slope.low is None else slope.low for slope in slopes])
        self._highs = _column([np.inf if slope.high is None else slope.high for slope in slopes])

    def __call__(self, block: SignalBlock, out: Floats | None = None) -> Floats:
        """(slopes, rows)"""
        numbers = block.numbers[self._sources]
        if self._held:
            numbers = np.minimum(np.maximum(numbers, self._lows), self._highs)
        offsets = np.subtract(numbers, self._centres, out)
        gaps = np.isnan(offsets)
        if np.count_nonzero(gaps):
            np.copyto(offsets, self._fills, where=gaps)
        return offsets


class TermParts(NamedTuple):
    values: Floats
    """(terms, rows): what each term adds to the log-odds. NaN is unknown."""
    block: SignalBlock


class Terms:
    """The one scoring function."""

    def __init__(
        self,
        encoder: Encoder,
        intercept: float,
        slopes: Sequence[Slope],
        lookups: Sequence[Lookup],
        groups: Sequence[Group] = (),
    ) -> None:
        self.encoder, self.intercept, self.slopes, self.lookups = encoder, intercept, list(slopes), list(lookups)
        self.groups = list(groups)
        self.slots = Slots(encoder, [lookup.axes for lookup in lookups], [lookup.cells for lookup in lookups])
        self.count = len(slopes) + len(lookups)
        self.means = np.array([slope.mean for slope in slopes] + [lookup.mean for lookup in lookups])
        self._offsets = Offsets(encoder, slopes, marked=bool(groups))
        self._watched = [
            lookup
            for lookup in lookups
            if lookup.watched and lookup.cells is not None and all(axis.part == "level" for axis in lookup.axes)
        ]
        self._gradients = _column([slope.slope for slope in slopes])
        self._effects = np.array([effect for lookup in lookups for effect in lookup.effects], np.float64)
        for lookup, start in zip(lookups if groups else (), self.slots.starts, strict=False):
            self._effects[start + np.array(lookup.unknown, np.intp)] = np.nan

    def __reduce__(self) -> tuple[type["Terms"], tuple[object, ...]]:
        return Terms, (self.encoder, self.intercept, self.slopes, self.lookups, self.groups)

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.encoder, self.groups)

    @cached_property
    def _by_feature(self) -> tuple[csr_array, csr_array]:
        """(features, terms): the terms that read one feature, and an equal share of each that reads several."""
        position = {name: index for index, name in enumerate(self.encoder.readers)}

        def shares(joint: bool) -> csr_array:
            terms = [(term, names) for term, names in enumerate(self.features) if (len(names) > 1) == joint]
            places = np.array([(position[name], term, len(names)) for term, names in terms for name in names], np.intp)
            features, columns, sizes = places.reshape(-1, 3).T
            return csr_array((1 / sizes, (features, columns)), (len(position), self.count))

        return shares(False), shares(True)

    @cached_property
    def base_log_odds(self) -> float:
        """The average over the training rows."""
        return self.intercept + float(self.means.sum())

    @property
    def features(self) -> list[list[str]]:
        """The features that each term reads."""
        return [[slope.feature] for slope in self.slopes] + [
            [axis.feature for axis in lookup.axes] for lookup in self.lookups
        ]

    def without_season(self) -> "Terms":
        """With the month's average effect in place of the month's own."""
        seasonal = [each for each in self.lookups if any(axis.part == "month" for axis in each.axes)]
        if not seasonal:
            return self
        intercept = self.intercept + sum(each.mean for each in seasonal)
        return Terms(
            self.encoder, intercept, self.slopes, [each for each in self.lookups if each not in seasonal], self.groups
        )

    def review(self, block: SignalBlock) -> list[tuple[str, str, Ints]]:
        """The encoder's review, and the rows in which two known levels make a new pair."""
        found = self.encoder.review(block)
        if self._watched:
            slots, ends = self._watched_slots(block), self._watched_slots.starts[1:]
            new = slots == ends[:, None] - 2
            if np.count_nonzero(new):
                found += self._new_pairs(block, new)
        return found

    @cached_property
    def _watched_slots(self) -> Slots:
        return Slots(self.encoder, [each.axes for each in self._watched], [each.cells for each in self._watched])

    def _new_pairs(self, block: SignalBlock, new: Flags) -> list[tuple[str, str, Ints]]:
        """A pooled level or a gap is not known, and has a notice of its own if it needs one."""
        by_feature: dict[str, Flags] = {}
        for lookup, rows in zip(self._watched, new, strict=True):
            for signal in (self.encoder.code_rows[axis.feature, axis.part] for axis in lookup.axes):
                rows &= block.codes[signal] < self.encoder.code_sizes[signal] - 3
            by_feature |= {axis.feature: by_feature.get(axis.feature, False) | rows for axis in lookup.axes}
        return [("unseen_pair", name, np.flatnonzero(rows)) for name, rows in by_feature.items() if rows.any()]

    def probabilities(self, block: SignalBlock) -> Floats:
        probabilities: Floats = expit(self.log_odds(self.parts(block)))
        return probabilities

    def parts(self, block: SignalBlock) -> TermParts:
        parts = np.empty((self.count, block.numbers.shape[1]))
        slopes = len(self.slopes)
        if slopes:
            offsets = self._offsets(block, parts[:slopes])
            offsets *= self._gradients
        if self.lookups:
            self._effects.take(self.slots(block), out=parts[slopes:], mode="clip")
        return TermParts(parts, block)

    def contributions(self, parts: Floats) -> tuple[Floats, Floats]:
        """(features, rows), against the average row: from each feature's own terms, and from its pairs."""
        centred = parts - self.means[:, None]
        own, pairs = self._by_feature
        return own @ centred, pairs @ centred

    def log_odds(self, parts: TermParts) -> Floats:
        """Adds the parts as `ordered_sum` does."""
        total: Floats = np.subtract.reduce(parts.values, initial=-self.intercept)
        np.negative(total, total)
        if self.groups and isnan(np.add.reduce(total)):
            rows = np.isnan(total).nonzero()[0]
            own, pairs = self.contributions(parts.values[:, rows])
            totals = self.imputer.totals(own, SignalBlock(parts.block.numbers[:, rows], parts.block.codes[:, rows]))
            total[rows] = self.base_log_odds + ordered_sum(np.concatenate([totals, pairs]))
        return total
