"""The design matrix, which is never built: numbers are scaled blocks, and categories stay integer codes.

Coefficients are in one vector: the intercept, one for each number, then one for each slot of each lookup.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import NamedTuple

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

    def _pack(self, lookups: list[int], slots: list[Ints]) -> Pack:
        sizes = [len(slots[lookup]) for lookup in lookups]
        for place, lookup in enumerate(lookups):
            self._code_of_slot[slots[lookup] - self.dense] = np.arange(sizes[place]) * prod(sizes[place + 1 :])
        coefficients = np.concatenate([slots[lookup] for lookup in lookups])
        if len(lookups) == 1:
            return Pack(lookups, coefficients, None)
        digits = np.unravel_index(np.arange(prod(sizes)), sizes)
        members = np.hstack([np.eye(size)[digit] for size, digit in zip(sizes, digits, strict=True)])
        return Pack(lookups, coefficients, members)


def _share_codes(sizes: list[int]) -> list[list[int]]:
    """First-fit packing of lookups, largest first."""
    packs: list[list[int]] = []
    room: list[int] = []
    for lookup in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        size = max(sizes[lookup], 2)
        place = next((place for place, left in enumerate(room) if left >= size), len(room))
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

    def thinned(self, factor: int) -> "Rows":
        """One block in so many, weighted to stand for all. Only for rows on this machine."""
        blocks = self.blocks.total(lambda block: [block])[::factor]
        count = sum(len(block.signs) for block in blocks)
        return Rows(self.design, LocalParts(blocks).map(partial(_heavier, self.count / count)), count)


def _heavier(factor: float, block: Block) -> Block:
    return block._replace(weights=factor * (np.ones(len(block.signs)) if block.weights is None else block.weights))


def _without(split: Split, block: Block) -> Block:
    return block._replace(weights=split.training_weights(block.folds, block.weights))
