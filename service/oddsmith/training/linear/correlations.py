"""How strongly each feature goes with the others, read off XᵀWX."""

from collections.abc import Collection
from itertools import pairwise
from typing import Literal

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.gram import Gram
from oddsmith.core.statistics import places_of_largest
from oddsmith.schemas.model import Correlation
from oddsmith.training.linear.design import LinearDesign

STRONGEST = 5
STRIP = 128
MEASURES: list[Literal["pearson", "correlation_ratio", "cramers_v"]] = ["pearson", "correlation_ratio", "cramers_v"]


def strongest_correlations(design: LinearDesign, features: Collection[str]) -> dict[str, list[Correlation]]:
    """A number stands for itself, with its gaps filled by the mean, and a date is its first part.

    With each column of the design scaled to length 1 and the numbers centred, the squares in the block that two
    features share add up to r², to η², or for two categories to φ² + 1.
    """
    layout = design.layout.design
    columns = {slope.feature: np.array([index]) for index, slope in enumerate(design.layout.slopes, 1)}
    for index, profile in enumerate(design.code_profiles):
        columns.setdefault(profile.axis.feature, layout.starts[index] + np.flatnonzero(profile.counts.any(axis=0)))
    wanted = set(features)
    columns = {name: own for name, own in columns.items() if name in wanted}
    chosen, sizes = np.concatenate(list(columns.values())), np.array([len(own) for own in columns.values()])

    numbers = int(np.count_nonzero(chosen < layout.dense))  # they come first
    squares, signs = _shared_squares(design.gram.among(chosen), design.sums[chosen], design.sums[0], sizes, numbers)
    levels = sizes[numbers:]
    squares[numbers:, numbers:] = (squares[numbers:, numbers:] - 1) / (np.minimum.outer(levels, levels) - 1)
    values = np.sqrt(np.clip(squares, 0, 1))
    values[:numbers, :numbers] *= signs

    names, strength = list(columns), np.abs(values)
    np.fill_diagonal(strength, -1)
    order = places_of_largest(strength, min(STRONGEST, len(names) - 1))
    return {
        name: [
            Correlation(feature=names[other], value=value, measure=MEASURES[(row >= numbers) + (other >= numbers)])
            for other, value in zip(order[row].tolist(), values[row, order[row]].tolist(), strict=True)
        ]
        for row, name in enumerate(names)
    }


def _shared_squares(gram: Gram, sums: Floats, total: float, sizes: Ints, numbers: int) -> tuple[Floats, Floats]:
    """Those sums for each pair of features, and the signs among the numbers. It takes the matrix strip by strip."""
    squares, signs = np.zeros((len(sizes), len(sizes))), np.zeros((numbers, numbers))
    starts, means = np.append(0, np.cumsum(sizes)), sums / total
    inverses = 1 / (gram.diagonal() - sums * means * (np.arange(len(sums)) < numbers))
    cuts = np.unique([*starts.searchsorted(np.arange(0, starts[-1], STRIP)), numbers, len(sizes)])
    for first, last in pairwise(cuts.tolist()):
        own, later = slice(starts[first], starts[last]), slice(starts[first], None)
        products = gram.block(own, later)
        if first < numbers:
            products = products - np.outer(sums[own], means[later])
            signs[own, later] = np.sign(products[:, : numbers - first])
        places = starts[first:-1] - starts[first]
        members = np.repeat(np.eye(last - first), sizes[first:last], axis=1) * inverses[own]
        squares[first:last, first:] = np.add.reduceat(members @ products**2 * inverses[later], places, axis=1)
    return np.triu(squares) + np.triu(squares, 1).T, np.triu(signs) + np.triu(signs, 1).T
