"""How strongly each feature goes with the others, read off XᵀWX."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from oddsmith.schemas.model import Correlation
from oddsmith.training.linear.design import LinearDesign

STRONGEST = 5
MEASURES: list[Literal["pearson", "correlation_ratio", "cramers_v"]] = ["pearson", "correlation_ratio", "cramers_v"]


def strongest_correlations(design: LinearDesign, features: Collection[str]) -> dict[str, list[Correlation]]:
    """A number stands for itself, with its gaps filled by the mean, and a date is its first part.

    With each column of the design scaled to length 1 and the numbers centred, the squares in the block that two
    features share add up to r², to η², or for two categories to φ² + 1.
    """
    layout, total = design.layout.design, design.gram[0, 0]
    columns = {slope.feature: np.array([index]) for index, slope in enumerate(design.layout.slopes, 1)}
    for index, profile in enumerate(design.code_profiles):
        columns.setdefault(profile.axis.feature, layout.starts[index] + np.flatnonzero(profile.counts.any(axis=0)))
    columns = {name: own for name, own in columns.items() if name in features}
    chosen, sizes = np.concatenate(list(columns.values())), np.array([len(own) for own in columns.values()])

    products, sums = design.gram_of(chosen), design.gram[0, chosen]
    numbers = np.count_nonzero(chosen < layout.dense)  # they come first
    products[:numbers] -= np.outer(sums[:numbers], sums / total)
    products[numbers:, :numbers] = products[:numbers, numbers:].T
    signs = np.sign(products[:numbers, :numbers])
    inverse_lengths = 1 / np.sqrt(products.diagonal())
    products *= inverse_lengths
    products *= inverse_lengths[:, None]
    products *= products
    starts = np.cumsum(sizes) - sizes
    squares = np.add.reduceat(np.add.reduceat(products, starts, axis=1), starts, axis=0)
    levels = sizes[numbers:]
    squares[numbers:, numbers:] = (squares[numbers:, numbers:] - 1) / (np.minimum.outer(levels, levels) - 1)
    values = np.sqrt(np.clip(squares, 0, 1))
    values[:numbers, :numbers] *= signs

    names, strength = list(columns), np.abs(values)
    np.fill_diagonal(strength, -1)
    order = (-strength).argsort(axis=1, kind="stable")[:, : min(STRONGEST, len(names) - 1)].tolist()
    return {
        name: [
            Correlation(
                feature=names[other],
                value=values[row, other],
                measure=MEASURES[int(row >= numbers) + int(other >= numbers)],
            )
            for other in order[row]
        ]
        for row, name in enumerate(names)
    }
