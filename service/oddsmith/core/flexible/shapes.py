"""The shapes that a curve, a category, a table, a cross and a rule may take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.bins import Bins, CodedSignal
from oddsmith.core.flexible.prior import FIRST_SIZES, Prior, PriorKind
from oddsmith.core.products import sum_by

Use = Literal["pair", "triple", "cross"]
Kinds = list[tuple[PriorKind, Floats]]
"""Runs of coefficients: their kind, and each one's share of its size."""

WAVES = 8
MAX_POSITIONS = 32
"""Along one side of a pair."""
NUMBER_POSITIONS = {"pair": (MAX_POSITIONS, 20), "triple": (12, 12), "cross": (8, 4)}
"""A number keeps its own values up to the first count. With more, it is cut into the second."""
SURFACE_SHAPES = 64
FULLY_POOLED = 0.3
MANY_LEVELS = 32
"""Categories with more levels are sized apart from those with few, since their effects tend to be smaller."""


@dataclass(frozen=True)
class Side:
    """A signal as it enters tables."""

    groups: Ints
    """The position of each code."""
    shapes: Floats
    """(positions, shapes): centred and uncorrelated over the rows, each scaled by how likely it is to matter."""
    strengths: Floats
    """Each shape's variance."""

    @property
    def size(self) -> int:
        return len(self.shapes)


def first_prior(signal: CodedSignal) -> Prior:
    """A category's levels, or a number's straight line and its gaps."""
    if signal.bins is None:
        kind = PriorKind.LEVEL if signal.size <= MANY_LEVELS else PriorKind.RARE
        return _prior(np.zeros((signal.size, 0)), [(kind, np.ones(signal.size))])
    line = (signal.bins.line - signal.bins.centre) / signal.bins.scale
    kinds: Kinds = [
        (PriorKind.TREND, np.ones(1)),
        (PriorKind.SPIKE, np.zeros(len(line))),
        (PriorKind.LEVEL, np.ones(1)),
    ]
    return _prior(np.append(line, 0)[:, None], kinds)


def curve_prior(bins: Bins) -> Prior:
    places, orders = _places(bins), np.arange(1.0, min(WAVES, len(bins.counts) - 2) + 1)
    waves = np.cos(np.pi * places[:, None] * orders)
    basis = np.column_stack([(bins.line - bins.centre) / bins.scale, waves, np.tri(len(places), len(places) - 1, -1)])
    basis -= bins.counts @ basis / bins.counts.sum()
    kinds: Kinds = [
        (PriorKind.TREND, np.ones(1)),
        (PriorKind.WAVE, orders**-4.0),
        (PriorKind.STEP, np.diff(places)),
    ]
    kinds += [(PriorKind.SPIKE, bins.purities), (PriorKind.LEVEL, np.ones(1))]
    return _prior(np.vstack([basis, np.zeros(basis.shape[1])]), kinds)


def straightened(curve: Prior) -> Prior:
    """A number's prior with its trend and its effect for gaps, and no bends."""
    kept = np.r_[0, curve.basis.shape[1] : len(curve.kinds)]
    kinds = curve.kinds[kept]
    return Prior(
        curve.basis[:, :1], kinds, np.where(kinds == PriorKind.SPIKE, 0.0, 1.0), curve.boosts[kept], curve.sizes
    )


def fainter(curve: Prior, factor: float) -> Prior:
    """With the variance of its bends so scaled."""
    bends = (curve.kinds != PriorKind.TREND) & (curve.kinds != PriorKind.LEVEL)
    return replace(curve, shares=np.where(bends, factor * curve.shares, curve.shares))


def slope_variance(curve: Prior, information: Floats) -> float:
    """The prior variance of the slope that a straight line through the curve would have."""
    weighted = information * curve.basis[:, 0]
    slopes = weighted @ curve.basis / max(float(weighted @ curve.basis[:, 0]), 1e-300)
    return float(slopes**2 @ curve.variances[: len(slopes)])


def table_prior(sides: Sequence[Side]) -> Prior:
    """The likeliest products of a shape from each side."""
    sizes = reduce(np.multiply.outer, [side.strengths for side in sides])
    chosen = np.argsort(-sizes.ravel().astype(np.float32), kind="stable")[:SURFACE_SHAPES]
    basis = np.ones((1, len(chosen)))
    for side, shapes in zip(sides, np.unravel_index(chosen, sizes.shape), strict=True):
        basis = (basis[:, None] * side.shapes[:, shapes]).reshape(-1, len(chosen))
    return _prior(basis, [(PriorKind.SURFACE, np.ones(len(chosen))), (PriorKind.CELL, np.ones(len(basis)))])


def cross_prior(counts: Floats, pooled: float, products: Floats | None, signals: int) -> Prior:
    """`counts` are the cells' rows, as multiples of the least. `products` are those of their signals' own effects.

    A cross with an id has none. Its common cells vary less, since each is much of its id, which has an effect already.

    The rarer cells share a slot, and count as a half. New cells take its effect, which a few stray rows must not
    decide, so it is held to the average unless the `pooled` share of the rows is large.
    """
    crowds = np.log(np.append(counts, 0.5))
    basis = np.append(crowds - counts @ crowds[:-1] / counts.sum(), 0)[:, None]
    basis[-2] *= (freedom := min(pooled / FULLY_POOLED, 1))
    kind = PriorKind.CROSS if signals == 2 else PriorKind.DEEP
    kinds: Kinds = [(PriorKind.CROWD, np.ones(1))]
    shares = counts**-0.5 if products is None else np.ones(len(counts))
    if products is not None:
        basis = np.column_stack([basis, np.append(products, [0, 0])])
        kinds.append((PriorKind.PRODUCT, np.ones(1)))
    return _prior(basis, [*kinds, (kind, np.append(shares, [freedom**2, 1]))])


def rule_prior() -> Prior:
    """The slots are the rows that meet it, those that do not, and those with a gap."""
    return _prior(np.zeros((3, 0)), [(PriorKind.RULE, np.array([1, 0, 0.01]))])


def side_of(signal: CodedSignal, effects: Floats, information: Floats, use: Use) -> Side:
    """A pair is likeliest to change where the signal's own effects do, so they shape its positions and its prior."""
    if signal.bins is None:
        groups = _level_groups(information)
        kernel = np.eye(groups.max() + 1)
    else:
        groups, kernel = number_groups(signal.bins, effects, information, use)
    weights = sum_by(groups, information, len(kernel))
    own = sum_by(groups, information * effects, len(kernel)) / np.maximum(weights, 1e-300)
    weights /= weights.sum()
    centring = np.eye(len(kernel)) - weights
    kernel, own = centring @ kernel @ centring.T, centring @ own
    kernel /= max(float(weights @ kernel.diagonal()), 0.01)  # a rare value gets no wild effects
    kernel += 0.5 * np.outer(own, own) / (weights @ own**2 + 0.01)  # of size 0.5, unless the effects are slight
    roots = np.sqrt(weights)
    strengths, vectors = np.linalg.eigh(kernel * np.outer(roots, roots))
    kept = strengths > 1e-6
    return Side(groups, kernel @ (roots[:, None] * vectors[:, kept]) / np.sqrt(strengths[kept]), strengths[kept])


def _prior(basis: Floats, kinds: Kinds) -> Prior:
    shares = np.concatenate([each for _, each in kinds])
    by_coefficient = np.concatenate([np.full(len(each), kind) for kind, each in kinds])
    return Prior(basis, by_coefficient, shares, np.ones(len(shares)), FIRST_SIZES)


def _places(bins: Bins) -> Floats:
    """Each bin's place from 0 to 1: a blend of its rank among the rows and among the bins."""
    ranks = (np.cumsum(bins.counts) - bins.counts / 2) / bins.counts.sum()
    places: Floats = (ranks + (np.arange(len(ranks)) + 0.5) / len(ranks)) / 2
    return places


def _level_groups(information: Floats) -> Ints:
    """The commonest levels, then one position for the rest, and a last one for levels without rows."""
    order = np.argsort(-information.astype(np.float32), kind="stable")[: np.count_nonzero(information)]
    groups = np.full(len(information), min(len(order), MAX_POSITIONS))
    groups[order] = np.minimum(np.arange(len(order)), MAX_POSITIONS - 1)
    return groups


def number_groups(bins: Bins, effects: Floats, information: Floats, use: Use) -> tuple[Ints, Floats]:
    """Each code's position, and the positions' covariance.

    That is of a random walk, which runs faster where the effects move and where the outcome is still in doubt.
    """
    moves, information = np.abs(np.diff(effects[:-1], prepend=effects[0])), information[:-1]
    doubt = (np.cumsum(information) - information / 2) / (information.sum() + 1e-300)
    times = (_places(bins) + doubt) / 2 + np.cumsum(moves) / (moves.sum() + 1)
    most, count = NUMBER_POSITIONS[use]
    if len(times) <= most:
        groups = np.arange(len(times))
    else:
        cuts = np.floor((times - times[0]) / (times[-1] - times[0]) * (count - 1e-6))
        groups = np.unique(cuts, return_inverse=True)[1]
    times = sum_by(groups, times * bins.counts, 0) / sum_by(groups, bins.counts, 0)
    kernel = np.eye(len(times) + 1) / 4
    kernel[:-1, :-1] = 2 * np.exp(-np.abs(times[:, None] - times) / 4)
    middle = sum_by(groups, bins.counts, 0) / bins.counts.sum()
    kernel[-1, :-1] = kernel[:-1, -1] = kernel[:-1, :-1] @ middle  # missing is the average, and a bump
    kernel[-1, -1] += middle @ kernel[:-1, -1]
    return np.append(groups, len(times)), kernel
