"""Products with one block's design matrix X, taken on its numbers and codes."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.design import Block, Design, Pack

MIN_SPARSE_CELLS = 20_000
"""From this many cells, a sparse product, which sums all numbers in one pass without the GIL, repays its set-up."""


class Cross(NamedTuple):
    """The pieces of XᵀWX that are not zero by construction."""

    dense: Floats
    """The intercept and the numbers with each other."""
    mixed: tuple[Floats, ...]
    """Each pack with those."""
    within: tuple[Floats, ...]
    """Each pack with itself: a diagonal, unless it holds several lookups."""
    between: tuple[Floats, ...]
    """Each pair of packs."""


def times(design: Design, block: Block, coefficients: Floats) -> Floats:
    """Xβ"""
    result = coefficients[1 : design.dense] @ block.numbers
    result += coefficients[0]
    for pack, codes in zip(design.packs, block.codes, strict=True):
        result += pack.to_codes(coefficients[pack.coefficients]).take(codes, mode="clip")
    return result


def transposed_times(design: Design, block: Block, values: Floats) -> Floats:
    """Xᵀv"""
    result = np.zeros(design.size)
    result[0] = values.sum()
    result[1 : design.dense] = block.numbers @ values
    for pack, codes in zip(design.packs, block.codes, strict=True):
        result[pack.coefficients] = pack.to_slots(sum_by(codes, values, pack.size))
    return result


def transposed(design: Design, block: Block, chosen: Ints) -> Floats:
    """Xᵀ itself, with a row for each chosen coefficient."""
    count = len(block.signs)
    position = np.full(design.size, len(chosen))  # one more row takes all that is not chosen
    position[chosen] = np.arange(len(chosen))
    result = np.zeros((len(chosen) + 1, count))
    result[position[0]], result[position[1 : design.dense]] = 1, block.numbers
    result.ravel()[(position * count).take(design.slots_of(block.codes)) + np.arange(count)] = 1
    return result[:-1]


def cross(design: Design, block: Block, weights: Floats | None) -> Cross:
    """XᵀWX, in pieces."""
    dense = np.empty((design.dense, design.dense))
    if weights is None:
        weights, rooted = np.ones(len(block.signs)), block.numbers
    else:
        rooted = block.numbers * np.sqrt(weights)
    dense[1:, 1:] = rooted @ rooted.T
    dense[0, 1:] = dense[1:, 0] = block.numbers @ weights
    dense[0, 0] = weights.sum()

    coded = list(zip(design.packs, block.codes.astype(np.intp), strict=True))
    mixed, within = [], []
    for (pack, _), sums in zip(coded, _sums_by_code(design, block, weights), strict=True):
        mixed.append(pack.to_slots(sums))
        within.append(sums[:, 0] if pack.members is None else pack.to_slots(pack.members * sums[:, :1]))
    between = []
    for (first, rows), (second, columns) in combinations(coded, 2):
        joint = sum_by(rows * second.size + columns, weights, first.size * second.size)
        between.append(second.to_slots(first.to_slots(joint.reshape(first.size, second.size)).T).T)
    return Cross(dense, tuple(mixed), tuple(within), tuple(between))


def _sums_by_code(design: Design, block: Block, weights: Floats) -> list[Floats]:
    """For each pack, (codes, dense): the weighted sums of 1 and of each number."""
    count, packs = len(weights), list(zip(design.packs, block.codes, strict=True))
    if not packs or count * design.dense < MIN_SPARSE_CELLS:
        weighted = (weights, *(block.numbers * weights)) if packs else ()
        return [np.array([sum_by(codes, each, pack.size) for each in weighted]).T for pack, codes in packs]
    by_row = np.ones((count, design.dense))
    by_row[:, 1:] = block.numbers.T
    starts = np.arange(count + 1, dtype=np.int32)
    members = (csc_array((weights, codes.astype(np.int32), starts), (pack.size, count)) for pack, codes in packs)
    return [np.asarray(each @ by_row) for each in members]


def assemble(design: Design, pieces: Cross, chosen: Ints) -> Floats:
    """XᵀWX as one matrix, with a row and a column for each chosen coefficient."""
    if not design.packs:
        return submatrix(pieces.dense, chosen)
    position = np.full(design.size, -1)
    position[chosen] = np.arange(len(chosen))
    owned = (np.arange(design.dense), *(pack.coefficients for pack in design.packs))
    dense, *spans = (_Span.of(position[each]) for each in owned)
    matrix = np.zeros((len(chosen), len(chosen)))

    def place(rows: _Span, columns: _Span, piece: Floats) -> None:
        piece = piece[rows.taken][:, columns.taken]
        matrix[_crossed(rows.places, columns.places)] = piece
        matrix[_crossed(columns.places, rows.places)] = piece.T

    place(dense, dense, pieces.dense)
    for span, mixed, within in zip(spans, pieces.mixed, pieces.within, strict=True):
        place(span, dense, mixed)
        if within.ndim == 1:
            matrix.ravel()[:: len(chosen) + 1][span.places] = within[span.taken]
        else:
            place(span, span, within)
    for (rows, columns), between in zip(combinations(spans, 2), pieces.between, strict=True):
        place(rows, columns, between)
    return matrix


class _Span(NamedTuple):
    """Which of a piece's coefficients are chosen, and where they go. Each is a slice if it can be."""

    taken: Ints | slice
    places: Ints | slice

    @classmethod
    def of(cls, positions: Ints) -> "_Span":
        taken = np.flatnonzero(positions >= 0)
        return cls(_as_slice(taken), _as_slice(positions[taken]))


def _as_slice(indices: Ints) -> Ints | slice:
    in_a_row = len(indices) and (indices[1:] - indices[:-1] == 1).all()
    return slice(indices[0], indices[-1] + 1) if in_a_row else indices


def _crossed(rows: Ints | slice, columns: Ints | slice) -> tuple[Ints | slice, Ints | slice]:
    return rows if isinstance(rows, slice) or isinstance(columns, slice) else rows[:, None], columns


def submatrix(matrix: Floats, chosen: Ints) -> Floats:
    """The chosen rows and columns, a few rows at a time so that no second copy is made."""
    if np.array_equal(chosen, np.arange(len(matrix))):
        return matrix.copy()
    result = np.empty((len(chosen), len(chosen)))
    for start in range(0, len(chosen), 64):
        matrix.take(chosen[start : start + 64], 0).take(chosen, 1, result[start : start + 64], "clip")
    return result


def padded(matrix: Floats, places: Ints, size: int) -> Floats:
    """The inverse of `submatrix`, with 0 everywhere else."""
    result = np.zeros((size, size))
    result[np.ix_(places, places)] = matrix
    return result


def disassemble(design: Design, matrix: Floats) -> Cross:
    """A symmetric matrix over all coefficients, as the pieces that `quadratic_form` reads, each indexed by code."""

    def by_codes(first: Pack, second: Pack) -> Floats:
        return second.to_codes(first.to_codes(matrix[np.ix_(first.coefficients, second.coefficients)]).T).T

    return Cross(
        matrix[: design.dense, : design.dense].copy(),
        tuple(pack.to_codes(matrix[pack.coefficients, : design.dense]).T.copy() for pack in design.packs),
        tuple(
            matrix.diagonal()[pack.coefficients] if pack.members is None else by_codes(pack, pack).diagonal()
            for pack in design.packs
        ),
        tuple(by_codes(first, second).ravel() for first, second in combinations(design.packs, 2)),
    )


def quadratic_form(design: Design, block: Block, pieces: Cross) -> Floats:
    """xᵀMx for each row x, with M from `disassemble`."""
    coded = list(zip(design.packs, block.codes.astype(np.intp), strict=True))
    half = pieces.dense[:, 1:] @ block.numbers  # (dense, rows): half of what multiplies the intercept and each number
    half += pieces.dense[:, :1]
    half *= 0.5
    for (_, codes), mixed, within in zip(coded, pieces.mixed, pieces.within, strict=True):
        half += mixed.take(codes, axis=1)
        half[0] += 0.5 * within.take(codes)
    result: Floats = half[0] + np.einsum("kn,kn->n", half[1:], block.numbers)
    for ((_, rows), (second, columns)), between in zip(combinations(coded, 2), pieces.between, strict=True):
        result += between.take(rows * second.size + columns)
    return 2 * result


def sum_by(codes: Ints, values: Floats | None, size: int) -> Floats:
    """The sum of the values for each code; without values, the count."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)
