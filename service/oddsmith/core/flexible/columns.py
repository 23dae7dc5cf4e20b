"""The matrix X of a model's coefficients, for products with it that read each row as seldom as they can.

X is three sparse factors: each row's entries, each entry's slots, and each slot's coefficients. An entry is usually
just a slot. But a few signals with few positions have few combinations, so one entry can stand for a slot in each of
the crosses among them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np
from scipy.sparse import csr_array

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.backfitting import Term


class Columns:
    """The first coefficient is a constant. `terms` starts with one for each signal."""

    def __init__(self, terms: Sequence[Term], slots: Sequence[Ints]) -> None:
        self.starts = np.cumsum([1, *(len(term.information) for term in terms)])
        entries: list[Ints] = [np.zeros(len(slots[0]), np.intp)]
        tables: list[Ints] = [np.zeros((1, 1), np.intp)]
        count = 1
        for members, own, table in _bundles(terms, slots):
            entries.append(own + count)
            tables.append(table + self.starts[members])
            count += len(table)
        self._rows = _ones([np.array(entries, np.int32).T], count)
        self._entries = _ones(tables, self.starts[-1])
        slot, coefficient, values, first = [np.zeros(1, np.intp)], [np.zeros(1, np.intp)], [np.ones(1)], 1
        for term, start in zip(terms, self.starts, strict=False):
            count, shapes = term.prior.basis.shape
            rows, columns = np.nonzero(term.prior.basis * (term.information > 0)[:, None])
            slot += [start + rows, start + np.arange(count)]
            coefficient += [first + columns, first + shapes + np.arange(count)]
            values += [term.prior.basis[rows, columns], np.ones(count)]
            first += shapes + count
        self._slots = csr_array((np.concatenate(values), (np.concatenate(slot), np.concatenate(coefficient))))
        self._by_entry, self._by_slot, self._by_coefficient = self._rows.T, self._entries.T, self._slots.T
        self._squares = self._by_coefficient.power(2)

    def times(self, coefficients: Floats) -> Floats:
        return np.asarray(self._rows @ (self._entries @ (self._slots @ coefficients)))

    def transposed_times(self, values: Floats) -> Floats:
        return np.asarray(self._by_coefficient @ (self._by_slot @ (self._by_entry @ values)))

    def information(self, by_row: Floats) -> tuple[Floats, Floats]:
        """By slot, and by coefficient: the diagonal of XᵀWX."""
        by_slot = np.asarray(self._by_slot @ (self._by_entry @ by_row))
        return by_slot, np.asarray(self._squares @ by_slot)


def _ones(tables: Sequence[Ints], width: int) -> csr_array:
    """A row for each row of the tables, with a 1 in each column that it lists."""
    lengths = np.repeat([table.shape[1] for table in tables], [len(table) for table in tables])
    ends = np.append(0, lengths.cumsum()).astype(np.int32)
    columns = np.concatenate([table.ravel() for table in tables], dtype=np.int32)
    return csr_array((np.ones(len(columns)), columns, ends), (len(lengths), width))


def _bundles(terms: Sequence[Term], slots: Sequence[Ints]) -> Iterator[tuple[list[int], Ints, Ints]]:
    """Terms that are read together, each row's entry, and the (entries, terms) slots."""
    pairs = {at: term for at, term in enumerate(terms) if len(term.signals) == 2 and not term.is_table}
    positions = {signal: own for term in pairs.values() for signal, own in zip(term.signals, term.groups, strict=True)}
    blocks, codes, sizes = _blocks(positions, slots)
    bundles: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for at, term in enumerate(terms):
        shared = at in pairs and all(signal in blocks for signal in term.signals)
        bundles[tuple(sorted(blocks[signal] for signal in term.signals)) if shared else (at,)].append(at)
    for key, members in bundles.items():
        if len(members) == 1:
            yield members, slots[members[0]], np.arange(len(terms[members[0]].information))[:, None]
            continue
        joint = codes[key[0]] * sizes[key[1]] + codes[key[1]]
        examples = np.full(sizes[key[0]] * sizes[key[1]], -1)
        examples[joint] = np.arange(len(joint))
        rows = examples[examples >= 0]
        yield members, (np.cumsum(examples >= 0) - 1).take(joint), np.column_stack([slots[at][rows] for at in members])


def _blocks(positions: dict[int, Ints], codes: Sequence[Ints]) -> tuple[dict[int, int], list[Ints], list[int]]:
    """Signals in blocks, two of which have fewer combinations than there are rows.

    Gives each signal's block, and for each block the rows' combinations and how many there are.
    """
    most, blocks = sqrt(len(codes[0])), {}
    joint: list[Ints] = []
    sizes: list[int] = []
    for signal, own in sorted(positions.items(), key=lambda each: each[1].max()):
        at = own.take(codes[signal])
        if (size := int(at.max()) + 1) > most:
            continue
        if not sizes or sizes[-1] * size > most:
            joint.append(at)
            sizes.append(size)
        else:
            joint[-1], sizes[-1] = joint[-1] * size + at, sizes[-1] * size
        blocks[signal] = len(sizes) - 1
    return blocks, joint, sizes
