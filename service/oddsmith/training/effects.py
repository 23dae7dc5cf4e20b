"""Each feature's effect: the average prediction for real rows that are given each of its values."""

from collections.abc import Sequence
from math import isnan

import numpy as np
from pydantic import TypeAdapter
from scipy.sparse import csr_array
from scipy.special import expit

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.likelihood import MAX_LOG_ODDS
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.kinds import MISSING, CodeProfile, FeatureProfile, NumberProfile
from oddsmith.features.slots import Slots
from oddsmith.features.terms import Terms
from oddsmith.schemas.base import Cell
from oddsmith.schemas.model import EffectPoint
from oddsmith.training.sampling import RowSample

CURVE_POINTS = 41
AVERAGED_ROWS = 1000
"""So many rows, spread evenly over the scores, give the average over all rows to a few tenths of a percent."""
POINTS_AT_ONCE = 4000
Signal = tuple[str, str]

_POINTS = TypeAdapter(list[EffectPoint])


def effects_of(features: Sequence[FeatureProfile], terms: Terms, sample: RowSample) -> dict[str, list[EffectPoint]]:
    curves = {feature.name: _curve(feature.number) for feature in features if feature.number}
    averager = _Averager(terms, sample, curves)
    effects: dict[str, list[EffectPoint]] = {}
    for feature in features:
        name, points = feature.name, effects.setdefault(feature.name, [])
        if name in curves:
            points += averager.points((name, "number"), np.arange(len(curves[name])), curves[name].tolist())
            continue
        shown = shown_positions(feature.codes)
        for profile in feature.codes:
            positions = np.array([position for own, position in shown if own is profile], np.intp)
            points += averager.points((name, profile.axis.part), positions, [profile.labels[at] for at in positions])
    return effects


def shown_positions(code_profiles: Sequence[CodeProfile]) -> list[tuple[CodeProfile, int]]:
    """The positions that have rows. A missing date shows once, not for each part."""
    return [
        (profile, position)
        for profile in code_profiles
        for position in np.flatnonzero(profile.counts.any(axis=0)).tolist()
        if profile is code_profiles[0] or profile.labels[position] != MISSING
    ]


def _curve(number: NumberProfile) -> Floats:
    """Where to draw a number's effect: evenly over its range and where its rows are, or at each of a few values."""
    values = number.quantiles
    if 1 < len(values) <= CURVE_POINTS and not (values % 1).any() and np.ptp(values) <= CURVE_POINTS:
        return values
    dense = values[np.linspace(0, len(values) - 1, CURVE_POINTS // 2).astype(int)]
    return np.unique(np.concatenate([np.linspace(values[0], values[-1], CURVE_POINTS - len(dense)), dense]))


class _Averager:
    """Scores the rows once, and every signal's values once. Giving the rows a value then only swaps some parts."""

    def __init__(self, terms: Terms, sample: RowSample, curves: dict[str, Floats]) -> None:
        encoder = terms.encoder
        self._terms = terms
        self._rows, self._shares = _evenly_scored(terms, sample)
        parts = terms.parts(self._rows)
        self._parts, self._log_odds = parts.values, terms.log_odds(parts)
        width = max([CURVE_POINTS, *encoder.code_sizes])
        numbers = np.zeros((len(encoder.number_rows), width))
        for name, curve in curves.items():
            numbers[encoder.number_rows[name], : len(curve)] = curve
        grid = SignalBlock(numbers, np.minimum(np.arange(width), np.array(encoder.code_sizes, np.intp)[:, None] - 1))
        self._grid_parts = terms.parts(grid).values
        joint = {index: lookup.axes for index, lookup in enumerate(terms.lookups) if lookup.axes[1:]}
        alone = Slots(encoder, [[axis] for axes in joint.values() for axis in axes])
        ends = np.cumsum([len(axes) for axes in joint.values()], dtype=np.intp)
        self._had, self._given = (
            dict(zip(joint, np.split(alone(block) - alone.starts[:-1, None], ends), strict=False))
            for block in (self._rows, grid)
        )
        """By lookup of several axes: their positions, in the rows and on the grid."""
        self._own: dict[Signal, list[int]] = {}
        self._pairs: dict[Signal, list[tuple[int, int]]] = {}
        for index, slope in enumerate(terms.slopes):
            self._own.setdefault((slope.feature, "number"), []).append(index)
        for index, lookup in enumerate(terms.lookups):
            for side, axis in enumerate(lookup.axes):
                if len(lookup.axes) == 1:
                    self._own.setdefault((axis.feature, axis.part), []).append(len(terms.slopes) + index)
                else:
                    self._pairs.setdefault((axis.feature, axis.part), []).append((index, side))

    def points(self, signal: Signal, positions: Ints, values: Sequence[Cell]) -> list[EffectPoint]:
        if len(positions) > POINTS_AT_ONCE:
            halves = slice(len(positions) // 2), slice(len(positions) // 2, None)
            return [point for half in halves for point in self.points(signal, positions[half], values[half])]
        own = self._own.get(signal, [])
        means = self._terms.means[own, None]
        contributions = (self._grid_parts[own].take(positions, 1) - means).sum(axis=0)
        present = (self._parts[own] - means).sum(axis=0)
        known = ~np.isnan(present) if isnan(present.sum()) else slice(None)
        joint = self._pairs.get(signal, [])
        present += self._parts[[len(self._terms.slopes) + index for index, _ in joint]].sum(axis=0)
        shares, others = self._shares[known], (self._log_odds - present)[known]
        if joint or not np.abs(contributions).max(initial=0) + np.abs(others).max(initial=0) < MAX_LOG_ODDS:
            log_odds = contributions[:, None] + others
            for index, side in joint:
                log_odds += self._joint_part(index, side, positions)[:, known]
            against = np.exp(-np.maximum(log_odds, -MAX_LOG_ODDS))
        else:  # the same odds, with one exp for each point and each row, and none for each pair of them
            against = np.exp(-contributions)[:, None] * np.exp(-others)
        against += 1
        chances = np.reciprocal(against, against) @ shares / max(shares.sum(), 1e-300)
        for at, value in enumerate(values):
            if value == MISSING or isnan(contributions[at]):
                contributions[at], chances[at] = self._rescored(signal, int(positions[at]), value == MISSING)
        points = zip(values, contributions.tolist(), np.minimum(chances, 1).tolist(), strict=True)
        return _POINTS.validate_python([{"value": x, "contribution": y, "probability": p} for x, y, p in points])

    def _joint_part(self, index: int, side: int, positions: Ints) -> Floats:
        """(positions, rows): the part of a lookup of several axes, with one of them set to each position."""
        lookup, given = self._terms.lookups[index], self._given[index][side, positions]
        shape, effects = [axis.size for axis in lookup.axes], np.array(lookup.effects)
        had, others = np.delete(self._had[index], side, 0), np.delete(shape, side)
        rests = np.ravel_multi_index(tuple(had), tuple(others))
        if lookup.cells is None:
            dense: Floats = np.moveaxis(effects.reshape(shape), side, 0).reshape(shape[side], -1)[given][:, rests]
            return dense
        cells = np.array(np.unravel_index(lookup.cells, shape))
        cell_rests = np.ravel_multi_index(tuple(np.delete(cells, side, 0)), tuple(others))
        distinct, columns = np.unique(np.append(cell_rests, rests), return_inverse=True)
        table = csr_array(
            (effects[:-2] - effects[-2], (cells[side], columns[: len(cell_rests)])), (shape[side], len(distinct))
        )
        part: Floats = table[given][:, columns[len(cell_rests) :]].toarray() + effects[-2]
        part[given == shape[side] - 1] = part[:, (had == others[:, None] - 1).any(axis=0)] = effects[-1]
        return part

    def _rescored(self, signal: Signal, position: int, missing: bool) -> tuple[float, float]:
        """For a code that may be unknown, or that a missing date has in each of its parts."""
        terms, codes = self._terms, self._rows.codes.copy()
        for (name, part), row in terms.encoder.code_rows.items():
            if (name, part) == signal:
                codes[row] = position
            elif name == signal[0] and missing:
                codes[row] = terms.encoder.code_sizes[row] - 1
        parts = terms.parts(self._rows._replace(codes=codes))
        own = terms.contributions(parts.values[:, :1])[0][list(terms.encoder.readers).index(signal[0]), 0]
        return float(np.nan_to_num(own)), float(expit(terms.log_odds(parts)) @ self._shares)


def _evenly_scored(terms: Terms, sample: RowSample) -> tuple[SignalBlock, Floats]:
    """Rows that stand for all, and the share of each."""
    block, shares = sample.block, sample.weights / sample.weights.sum()
    if len(shares) <= AVERAGED_ROWS:
        return block, shares
    order = terms.log_odds(terms.parts(block)).argsort(kind="stable")
    rows = order[np.cumsum(shares[order]).searchsorted((np.arange(AVERAGED_ROWS) + 0.5) / AVERAGED_ROWS)]
    return SignalBlock(block.numbers[:, rows], block.codes[:, rows]), np.full(AVERAGED_ROWS, 1 / AVERAGED_ROWS)
