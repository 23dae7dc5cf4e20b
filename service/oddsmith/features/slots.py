"""Where each row falls in each lookup."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.features.encoder import Encoder, SignalBlock
from oddsmith.schemas.scoring import Axis

Cells = Sequence[int] | None
TABULATED = 100_000
"""Up to so many places of sparse lookups are listed, which is quicker than a search."""
COMPARED_EDGES, COMPARED_ROWS = 255, 1000
"""With no more edges and no fewer rows, comparing every row with every edge is quicker than a search."""


def as_index(chosen: list[int], count: int) -> slice | Ints:
    """A slice where one will do, since that copies nothing."""
    return slice(None) if chosen == list(range(count)) else np.array(chosen, np.intp)


def slot_count(axes: Sequence[Axis], cells: Cells) -> int:
    """How many effects a lookup has."""
    return prod(axis.size for axis in axes) if cells is None else len(cells) + 2


def _as_rows(chosen: list[int]) -> slice | list[int]:
    """The same for rising indices that need not be all."""
    return slice(chosen[0], chosen[-1] + 1) if chosen and chosen[-1] - chosen[0] + 1 == len(chosen) else chosen


def _runs(cells: Sequence[int], size: int, first_place: int, first_slot: int) -> Ints:
    """(2, runs): the place at which each run of a sparse lookup's places starts, and its slot. Some runs are empty."""
    places, count = np.array(cells, np.intp), len(cells)
    runs = np.full((2, 2 * count + 2), count)
    runs[0] = np.concatenate([[0], np.column_stack([places, places + 1]).ravel(), [size]])
    runs[1, 1::2] = [*range(count), count + 1]
    runs += [[first_place], [first_slot]]
    return runs


def _cut(cuts: Floats, values: Floats) -> Ints:
    """How many of the cuts, of which the last is NaN, are at or under each value."""
    if len(values) < COMPARED_ROWS or len(cuts) > COMPARED_EDGES:
        return cuts.searchsorted(values, "right")
    codes: Ints = (values >= cuts[:-1, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    codes[np.isnan(values)] = len(cuts)
    return codes


class _Digit(NamedTuple):
    axis: Axis
    stride: int
    offset: int
    last: int | None
    """What the last position adds, if not its multiple of the stride."""


class Slots:
    """Each lookup's position, numbered on from one lookup to the next.

    A number is cut once, at the edges of all its axes together. After that every axis is a table on a code, and a
    place is the sum of a lookup's axes. A sparse lookup's places are then searched for among its cells.
    """

    def __init__(self, encoder: Encoder, lookups: Sequence[Sequence[Axis]], cells: Sequence[Cells] = ()) -> None:
        """`cells` has an entry for each lookup, or none if all are dense."""
        cells = cells or [None] * len(lookups)
        edges: dict[str, set[float]] = {}
        for axis in (axis for axes in lookups for axis in axes if axis.part == "number"):
            edges.setdefault(axis.feature, set()).update(axis.edges or ())
        # NaN sorts last, so as a final edge it gives missing numbers a code of their own.
        self._cuts = {name: np.array([*sorted(found), np.nan]) for name, found in edges.items()}
        self._cutting = [(encoder.number_rows[name], cuts) for name, cuts in self._cuts.items()]
        self._encoder = encoder
        self.starts = np.cumsum([0, *map(slot_count, lookups, cells)])

        sparse = [index for index, own in enumerate(cells) if own is not None]
        sizes = {index: prod(axis.size for axis in lookups[index]) for index in sparse}
        offsets = dict(enumerate(self.starts.tolist()))
        self._sparse = _as_rows(sparse) if sparse else None
        if sparse:
            # An axis at its last position adds the whole size of its table, which takes the place beyond every cell.
            firsts = np.cumsum([0, *(len(lookups[index]) * sizes[index] + 1 for index in sparse)])
            offsets |= zip(sparse, firsts.tolist(), strict=False)
            runs = [_runs(cells[index] or [], sizes[index], offsets[index], self.starts[index]) for index in sparse]
            self._bounds, self._runs = np.hstack(runs)
            self._by_place = (
                np.repeat(self._runs, np.diff(self._bounds, append=firsts[-1])) if firsts[-1] < TABULATED else None
            )

        def layer(depth: int) -> tuple[slice | list[int], slice | Ints, Ints, Ints]:
            chosen = [index for index, axes in enumerate(lookups) if len(axes) > depth]
            digits = [
                _Digit(
                    lookups[index][depth],
                    prod(axis.size for axis in lookups[index][depth + 1 :]),
                    0 if depth else offsets[index],
                    sizes.get(index),
                )
                for index in chosen
            ]
            return _as_rows(chosen), *self._compile(digits)

        self._first, *self._later = map(layer, range(max(map(len, lookups), default=1)))

    def __call__(self, block: SignalBlock) -> Ints:
        """(lookups, rows)"""
        numbers, codes = block
        if self._cutting:
            codes = np.concatenate([codes, [_cut(cuts, numbers[row]) for row, cuts in self._cutting]])
        _, sources, starts, table = self._first
        slots = table.take(codes[sources] + starts)
        for rows, sources, starts, table in self._later:
            slots[rows] += table.take(codes[sources] + starts)
        if self._sparse is not None:
            places = slots[self._sparse]
            slots[self._sparse] = (
                self._runs.take(self._bounds.searchsorted(places, "right") - 1)
                if self._by_place is None
                else self._by_place.take(places)
            )
        return slots

    def _compile(self, digits: list[_Digit]) -> tuple[slice | Ints, Ints, Ints]:
        """The codes that these axes read, and where each starts in one table."""
        coded = len(self._encoder.code_rows)
        cut_rows = {name: coded + row for row, name in enumerate(self._cuts)}
        sources, positions = [], [np.zeros(0, np.intp)]
        for axis, *_ in digits:
            if axis.part == "number":
                sources.append(cut_rows[axis.feature])
                lower_ends = np.concatenate([[-np.inf], self._cuts[axis.feature]])
                positions.append(np.array([*(axis.edges or ()), np.nan]).searchsorted(lower_ends, "right"))
            else:
                sources.append(self._encoder.code_rows[axis.feature, axis.part])
                positions.append(np.array(axis.groups, np.intp) if axis.groups else np.arange(axis.size))
        lengths, joined = list(map(len, positions)), np.concatenate(positions)
        settings = [(stride, offset, axis.size - 1 if last else -1, last or 0) for axis, stride, offset, last in digits]
        strides, offsets, ends, lasts = np.array(settings, np.intp).reshape(-1, 4).repeat(lengths[1:], axis=0).T
        table = offsets + np.where(joined == ends, lasts, joined * strides)
        return as_index(sources, coded + len(cut_rows)), np.cumsum(lengths)[:-1, None], table
