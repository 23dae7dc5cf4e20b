"""The design matrix, which is never built: numbers are scaled blocks, and categories stay integer codes.

Coefficients are in one vector: the intercept, one for each number, then one for each slot of each lookup.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import LocalParts, Parts
from oddsmith.core.splits import Split

PACK_SIZE = 128
"""Small lookups share one code of up to this many values, which saves passes over the rows."""


class Block(NamedTuple):
    numbers: Floats  # (numbers, rows), scaled
    codes: Ints  # (packs, rows)
    signs: Ints  # (rows,): -1 for a positive row and 1 for a negative one
    weights: Floats | None
    folds: Ints  # (repeats, rows)


@dataclass(frozen=True)
class Pack:
    """Lookups that share one code."""

    lookups: list[int]
    coefficients: Ints
    """Where the coefficients of their occupied slots are."""
    members: Floats | None
    """(codes, coefficients): which slots each code stands for. None for one lookup, whose codes are its slots."""

    @property
    def size(self) -> int:
        return len(self.coefficients if self.members is None else self.members)

    def to_codes(self, by_slot: Floats) -> Floats:
        return by_slot if self.members is None else self.members @ by_slot

    def to_slots(self, by_code: Floats) -> Floats:
        return by_code if self.members is None else self.members.T @ by_code


class Design:
    def __init__(self, scales: Floats, occupied: Sequence[Flags]) -> None:
        """`scales` divide the numbers; `occupied` tells, for each lookup, the slots that rows fall in."""
        self.scales = scales
        self.dense = 1 + len(scales)
        self.starts = self.dense + np.cumsum([0, *map(len, occupied)])
        self.size = int(self.starts[-1])
        self._code_of_slot = np.zeros(self.size - self.dense, np.uint16 if self.size < 1 << 16 else np.uint32)
        slots = [start + np.flatnonzero(flags) for start, flags in zip(self.starts, occupied, strict=False)]
        self.packs = [self._pack(lookups, slots) for lookups in _share_codes([len(each) for each in slots])]
        self.occupied = np.concatenate([np.arange(self.dense), *slots])
        """The coefficients that have rows."""
        self._slots = slots

    def lookup(self, index: int) -> slice:
        """Where a lookup's coefficients are."""
        return slice(int(self.starts[index]), int(self.starts[index + 1]))

    def block(self, numbers: Floats, slots: Ints, outcome: Flags, weights: Floats | None, folds: Ints) -> Block:
        """Takes over the centred `numbers`. `slots` is (lookups, rows), numbered on from one lookup to the next."""
        numbers *= 1 / self.scales[:, None]
        codes = np.zeros((len(self.packs), len(outcome)), self._code_of_slot.dtype)
        for code, pack in zip(codes, self.packs, strict=True):
            for lookup in pack.lookups:
                code += self._code_of_slot.take(slots[lookup])
        return Block(numbers, codes, 1 - 2 * outcome.astype(np.int8), weights, folds)

    def slots_of(self, codes: Ints) -> Ints:
        """(lookups, rows): the coefficients that a block's codes stand for, with the lookups in the packs' order."""
        packs, starts, table = self._unpacking
        return table.take(codes[packs] + starts)

    @cached_property
    def _unpacking(self) -> tuple[Ints, Ints, Ints]:
        packs, tables = [], [np.zeros(0, np.intp)]
        for index, pack in enumerate(self.packs):
            slots = [self._slots[lookup] for lookup in pack.lookups]
            packs += [index] * len(slots)
            tables += [own[digit] for own, digit in zip(slots, _layout(tuple(map(len, slots)))[0], strict=True)]
        return np.array(packs, np.intp), np.cumsum([len(each) for each in tables])[:-1, None], np.concatenate(tables)

    def _pack(self, lookups: list[int], slots: list[Ints]) -> Pack:
        sizes = [len(slots[lookup]) for lookup in lookups]
        for place, lookup in enumerate(lookups):
            self._code_of_slot[slots[lookup] - self.dense] = np.arange(sizes[place]) * prod(sizes[place + 1 :])
        coefficients = np.concatenate([slots[lookup] for lookup in lookups])
        return Pack(lookups, coefficients, _layout(tuple(sizes))[1])


@lru_cache(256)
def _layout(sizes: tuple[int, ...]) -> tuple[Sequence[Ints], Floats | None]:
    """For a pack of lookups of these sizes: each code's slot in each lookup, and its `members`."""
    digits = np.unravel_index(np.arange(prod(sizes)), sizes)
    if len(sizes) == 1:
        return digits, None
    return digits, np.hstack([np.eye(size)[digit] for size, digit in zip(sizes, digits, strict=True)])


def _share_codes(sizes: list[int]) -> list[list[int]]:
    """First-fit packing of lookups, largest first."""
    packs: list[list[int]] = []
    room: list[int] = []
    place, last = 0, 0
    for lookup in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        size = max(sizes[lookup], 2)
        first = place if size == last else 0  # the packs before it had no room for this size
        place, last = next((place for place in range(first, len(room)) if room[place] >= size), len(room)), size
        if place == len(room):
            packs.append([])
            room.append(PACK_SIZE)
        packs[place].append(lookup)
        room[place] //= size
    return packs


@dataclass(frozen=True)
class Rows:
    """The rows to fit."""

    design: Design
    blocks: Parts[Block]
    count: int
    """Stored rows, whatever their weights."""

    def without(self, split: Split) -> "Rows":
        return replace(self, blocks=self.blocks.map(partial(_without, split)))

    def joined(self) -> Block:
        """All of them in one block, on this machine."""
        fields: Any = zip(*self.blocks.total(_listed), strict=True)
        return Block._make(None if each[0] is None else np.concatenate(each, axis=-1) for each in fields)

    def thinned(self, factor: int) -> "Rows":
        """About one row in so many, on this machine, weighted to stand for all."""
        if self.blocks.distributed:
            blocks = [replace(self, blocks=self.blocks.map(partial(_head, factor))).joined()]
        else:
            blocks = self.blocks.total(_listed)[::factor]
        count = sum(len(block.signs) for block in blocks)
        return Rows(self.design, LocalParts(blocks).map(partial(_heavier, self.count / count)), count)


def _listed(block: Block) -> list[Block]:
    return [block]


def _head(factor: int, block: Block) -> Block:
    rows = slice(-(-len(block.signs) // factor))
    return Block._make(None if each is None else each[..., rows] for each in block)


def _heavier(factor: float, block: Block) -> Block:
    return block._replace(weights=factor * (np.ones(len(block.signs)) if block.weights is None else block.weights))


def _without(split: Split, block: Block) -> Block:
    return block._replace(weights=split.training_weights(block.folds, block.weights))
