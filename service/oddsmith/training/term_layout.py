"""The bridge between terms, which have names and units, and the core's vector of coefficients, which has neither."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.design import Block, Design, Rows
from oddsmith.core.parts import Parts
from oddsmith.features.encoder import Encoder
from oddsmith.features.slots import Slots
from oddsmith.features.terms import Offsets, Terms
from oddsmith.schemas.scoring import Axis, Lookup, Slope
from oddsmith.training.blocks import EncodedBlock


class TermLayout:
    def __init__(
        self,
        encoder: Encoder,
        slopes: Sequence[Slope],
        scales: Sequence[float],
        lookups: Sequence[list[Axis]],
        occupied: Sequence[Flags],
        cells: Sequence[list[int] | None] = (),
    ) -> None:
        """`scales` standardise the slopes' numbers. `occupied` tells which slots of each lookup have rows.

        `cells` are those of each lookup, if any is sparse.
        """
        self.cells = cells or [None] * len(lookups)
        self.encoder, self.slopes, self.lookups = encoder, slopes, lookups
        self.design = Design(np.array(scales, np.float64), occupied)

    def rows(self, blocks: Parts[EncodedBlock], count: int) -> Rows:
        offsets, slots = Offsets(self.encoder, self.slopes), Slots(self.encoder, self.lookups, self.cells)
        return Rows(self.design, blocks.map(partial(_design_block, self.design, offsets, slots)).keep(), count)

    def terms(self, coefficients: Floats, sums: Floats, without: Collection[str] = ()) -> Terms:
        """`sums` is Xᵀw of the rows fitted. A position that none of them had gets the average effect."""
        design, means = self.design, coefficients * sums / sums[0]
        gapped = {
            axes[0].feature
            for index, axes in enumerate(self.lookups)
            if len(axes) == 1 and axes[0].part == "number" and sums[design.lookup(index)][-1]
        }
        slopes = [
            slope.model_copy(
                update={
                    "slope": float(coefficients[index] / scale),
                    "mean": float(means[index]),
                    "unknown": slope.feature not in gapped,
                }
            )
            for index, (slope, scale) in enumerate(zip(self.slopes, design.scales, strict=True), 1)
            if slope.feature not in without
        ]
        lookups = []
        for index, axes in enumerate(self.lookups):
            if not any(axis.feature in without for axis in axes):
                place, cells = design.lookup(index), self.cells[index]
                shape = [axis.size for axis in axes] if cells is None else [-1]
                effects = average_where_empty(coefficients[place].reshape(shape), sums[place].reshape(shape))
                mean, unknown = float(means[place].sum()), _unlearned(axes, sums[place])
                lookups.append(
                    Lookup(axes=axes, cells=cells, effects=effects.ravel().tolist(), mean=mean, unknown=unknown)
                )
        return Terms(self.encoder, float(coefficients[0]), slopes, lookups)


def _unlearned(axes: list[Axis], counts: Floats) -> list[int]:
    """The position for a gap, if no row had one, and the levels that none had."""
    if len(axes) > 1:
        return []
    unlearned = counts == 0
    if axes[0].part != "level":
        unlearned[:-1] = False
    positions: list[int] = np.flatnonzero(unlearned).tolist()
    return positions


def average_where_empty(effects: Floats, counts: Floats) -> Floats:
    """Along each axis of `counts`, a position without rows gets the others' effects, weighted by their rows."""
    effects = effects.copy()
    for axis in range(counts.ndim):
        margin = counts.swapaxes(0, axis).reshape(counts.shape[axis], -1).sum(axis=1)
        along = effects.swapaxes(0, axis)
        along[margin == 0] = (along.T @ margin).T / margin.sum()
    return effects


def spread_of(gram: Floats, coefficients: Floats, chosen: Ints) -> float:
    """The standard deviation, over the rows, of what these coefficients add. `gram` is XᵀWX, intercept first."""
    part, total = coefficients[chosen], gram[0, 0]
    variance = part @ gram[np.ix_(chosen, chosen)] @ part / total - (part @ gram[0, chosen] / total) ** 2
    return float(np.sqrt(max(variance, 0)))


def _design_block(design: Design, offsets: Offsets, slots: Slots, block: EncodedBlock) -> Block:
    stacked = block.signals.stack()
    codes = slots(stacked)  # before the numbers are overwritten
    return design.block(
        offsets(stacked, stacked.numbers[: len(design.scales)]), codes, block.outcome, block.weights, block.folds
    )
