"""Slopes and lookups, compiled so that a block of any size is scored in a fixed, small number of array operations."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Floats, Ints
from oddsmith.features.encoder import Encoder, SignalBlock
from oddsmith.schemas.scoring import Axis, Lookup, Slope


def _column(values: Sequence[float]) -> Floats:
    return np.array(values, np.float64).reshape(-1, 1)


def _rows(chosen: list[int], count: int) -> slice | Ints:
    """A slice where one will do, since that copies nothing."""
    return slice(None) if chosen == list(range(count)) else np.array(chosen, np.intp)


class Offsets:
    """Each slope's number, held in its range, less its centre, with gaps filled."""

    def __init__(self, encoder: Encoder, slopes: Sequence[Slope]) -> None:
        self._sources = _rows([encoder.number_rows[slope.feature] for slope in slopes], len(encoder.number_rows))
        self._centres = _column([slope.centre for slope in slopes])
        self._fills = _column([slope.fill for slope in slopes])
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


class Slots:
    """Each lookup's position, numbered on from one lookup to the next.

    A number is cut once, at the edges of all its axes together. After that every axis is a table on a code.
    """

    def __init__(self, encoder: Encoder, lookups: Sequence[Sequence[Axis]]) -> None:
        edges: dict[str, set[float]] = {}
        for axis in (axis for axes in lookups for axis in axes if axis.part == "number"):
            edges.setdefault(axis.feature, set()).update(axis.edges or ())
        # NaN sorts last, so as a final edge it gives missing numbers a code of their own.
        self._cuts = {name: np.array([*sorted(found), np.nan]) for name, found in edges.items()}
        self._cutting = [(encoder.number_rows[name], cuts.searchsorted) for name, cuts in self._cuts.items()]
        self._encoder = encoder
        self.starts = np.cumsum([0, *(prod(axis.size for axis in axes) for axes in lookups)])

        firsts = [
            (axes[0], axes[1].size if axes[1:] else 1, start) for axes, start in zip(lookups, self.starts, strict=False)
        ]
        self._first = self._compile(firsts)
        paired = [index for index, axes in enumerate(lookups) if axes[1:]]
        self._second = self._compile([(lookups[index][1], 1, 0) for index in paired]) if paired else None
        self._paired = slice(paired[0], None) if paired and paired[0] + len(paired) == len(lookups) else paired

    def __call__(self, block: SignalBlock) -> Ints:
        """(lookups, rows)"""
        numbers, codes = block
        if self._cutting:
            codes = np.concatenate([codes, [cut(numbers[row], "right") for row, cut in self._cutting]])
        sources, starts, table = self._first
        slots = table.take(codes[sources] + starts)
        if self._second:
            sources, starts, table = self._second
            slots[self._paired] += table.take(codes[sources] + starts)
        return slots

    def _compile(self, axes: list[tuple[Axis, int, int]]) -> tuple[slice | Ints, Ints, Ints]:
        """For axes with their strides and offsets: the codes that they read, and where each starts in one table."""
        coded = len(self._encoder.code_rows)
        cut_rows = {name: coded + row for row, name in enumerate(self._cuts)}
        sources, tables = [], [np.zeros(0, np.intp)]
        for axis, stride, offset in axes:
            if axis.part == "number":
                sources.append(cut_rows[axis.feature])
                lower_ends = np.concatenate([[-np.inf], self._cuts[axis.feature]])
                positions = np.array([*(axis.edges or ()), np.nan]).searchsorted(lower_ends, "right")
            else:
                sources.append(self._encoder.code_rows[axis.feature, axis.part])
                positions = np.array(axis.groups or range(axis.size), np.intp)
            tables.append(positions * stride + offset)
        starts = np.cumsum([len(table) for table in tables])[:-1, None]
        return _rows(sources, coded + len(cut_rows)), starts, np.concatenate(tables)


class Terms:
    """The one scoring function."""

    def __init__(self, encoder: Encoder, intercept: float, slopes: Sequence[Slope], lookups: Sequence[Lookup]) -> None:
        self.encoder, self.intercept, self.slopes, self.lookups = encoder, intercept, list(slopes), list(lookups)
        self.offsets = Offsets(encoder, slopes)
        self.slots = Slots(encoder, [lookup.axes for lookup in lookups])
        self.count = len(slopes) + len(lookups)
        self.means = np.array([slope.mean for slope in slopes] + [lookup.mean for lookup in lookups])
        self._gradients = _column([slope.slope for slope in slopes])
        self._effects = np.array([effect for lookup in lookups for effect in lookup.effects], np.float64)

    def __reduce__(self) -> tuple[type["Terms"], tuple[Encoder, float, list[Slope], list[Lookup]]]:
        return Terms, (self.encoder, self.intercept, self.slopes, self.lookups)

    @property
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
        return Terms(self.encoder, intercept, self.slopes, [each for each in self.lookups if each not in seasonal])

    def probabilities(self, block: SignalBlock) -> Floats:
        probabilities: Floats = expit(self.log_odds(self.parts(block)))
        return probabilities

    def parts(self, block: SignalBlock) -> Floats:
        """(terms, rows): what each term adds to the log-odds."""
        parts = np.empty((self.count, block.numbers.shape[1]))
        slopes = len(self.slopes)
        if slopes:
            offsets = self.offsets(block, parts[:slopes])
            offsets *= self._gradients
        if self.lookups:
            self._effects.take(self.slots(block), out=parts[slopes:], mode="clip")
        return parts

    def log_odds(self, parts: Floats) -> Floats:
        """Adds the parts in stored order, so that a row's last bits do not depend on the rows sent with it.

        numpy may regroup a sum but never a chain of subtractions, and negation is exact.
        """
        total: Floats = np.subtract.reduce(parts, initial=-self.intercept)
        return np.negative(total, total)
