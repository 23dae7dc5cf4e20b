"""Where each row falls in each lookup."""

from collections.abc import Sequence
from math import prod

import numpy as np

from oddsmith.core.arrays import Ints
from oddsmith.features.encoder import Encoder, SignalBlock
from oddsmith.schemas.scoring import Axis


def as_index(chosen: list[int], count: int) -> slice | Ints:
    """A slice where one will do, since that copies nothing."""
    return slice(None) if chosen == list(range(count)) else np.array(chosen, np.intp)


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
        return as_index(sources, coded + len(cut_rows)), starts, np.concatenate(tables)
