"""Solving with a symmetric positive definite matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.products import padded

LONG_DIAGONAL = 128
"""From this size on, a diagonal block is worth eliminating first."""
LARGE = 200
"""From this size on, one or two vectors are solved sooner by themselves, as LAPACK first repacks the factor."""


@dataclass(frozen=True)
class Factor:
    lower: Floats

    def solve(self, values: Floats) -> Floats:
        if len(self.lower) < LARGE or values.size > 2 * len(values):
            solution: Floats = lapack.dpotrs(self.lower, values, lower=1)[0]
        elif values.ndim == 1:
            solution = blas.dtrsv(self.lower, blas.dtrsv(self.lower, values, lower=1), lower=1, trans=1)
        else:
            solution = np.column_stack([Factor.solve(self, each) for each in values.T])
        return solution

    def inverse(self) -> Floats:
        lower: Floats = lapack.dpotri(self.lower, lower=1)[0]
        inverse = lower + lower.T
        np.fill_diagonal(inverse, lower.diagonal())
        return inverse

    def inverse_for_rows(self, places: Ints, size: int) -> Floats:
        """The inverse at these places of a larger matrix. Entries that no row's leverage reads may be left 0."""
        return padded(self.inverse(), places, size)

    def inverse_diagonal(self) -> Floats:
        root = self._inverse_root()
        diagonal: Floats = np.einsum("ij,ij->j", root, root)
        return diagonal

    def log_determinant(self) -> float:
        return 2 * float(np.log(self.lower.diagonal()).sum())

    def _inverse_root(self) -> Floats:
        """R, where RᵀR is the inverse."""
        root: Floats = lapack.dtrtri(self.lower, lower=1)[0]
        return root


@dataclass(frozen=True)
class BorderedFactor(Factor):
    """Of [[A, Bᵀ], [B, D]] with D diagonal, as the levels of one category are. `lower` factorises A - BᵀD⁻¹B.

    Its cost grows with the length of D, where a plain factor's grows with the cube.
    """

    diagonal: Floats
    border: Floats
    """D⁻¹B"""

    def solve(self, values: Floats) -> Floats:
        head, tail = values[: len(self.lower)], values[len(self.lower) :]
        first = super().solve(head - (tail.T @ self.border).T)
        return np.concatenate([first, (tail.T / self.diagonal).T - self.border @ first])

    def inverse(self) -> Floats:
        root = np.hstack(self._inverse_roots())
        inverse = root.T @ root
        np.fill_diagonal(inverse, self.inverse_diagonal())
        return inverse

    def inverse_for_rows(self, places: Ints, size: int) -> Floats:
        """No row has two of the levels in D."""
        head, tail = places[: len(self.lower)], places[len(self.lower) :]
        corner = Factor.inverse(self)
        result, side = padded(corner, head, size), -self.border @ corner
        result[np.ix_(tail, head)], result[np.ix_(head, tail)] = side, side.T
        result[tail, tail] = 1 / self.diagonal - np.einsum("ij,ij->i", side, self.border)
        return result

    def inverse_diagonal(self) -> Floats:
        head, tail = (np.einsum("ij,ij->j", each, each) for each in self._inverse_roots())
        return np.concatenate([head, tail + 1 / self.diagonal])

    def log_determinant(self) -> float:
        return super().log_determinant() + float(np.log(self.diagonal).sum())

    def _inverse_roots(self) -> tuple[Floats, Floats]:
        """The two parts of R, where RᵀR is the inverse but for D⁻¹ on its diagonal."""
        root = self._inverse_root()
        return root, blas.dtrmm(-1, root, self.border.T, lower=1)


def factorise(matrix: Floats) -> Factor | None:
    """None if the matrix is not positive definite to working precision."""
    head = _before_diagonal_block(matrix)
    if head is None:
        lower = lower_factor(matrix)
        return None if lower is None else Factor(lower)
    diagonal = matrix.diagonal()[head:].copy()
    roots = np.sqrt(diagonal)[:, None]
    rooted = matrix[head:, :head] / roots
    lower = lower_factor(matrix[:head, :head] - rooted.T @ rooted)
    return None if lower is None else BorderedFactor(lower, diagonal, np.divide(rooted, roots, rooted))


def lower_factor(matrix: Floats) -> Floats | None:
    lower, failed = lapack.dpotrf(matrix.T, lower=1, clean=1)
    return None if failed else lower


def _before_diagonal_block(matrix: Floats) -> int | None:
    """Where the matrix ends in a long, positive, diagonal block: how many rows come before it."""
    if len(matrix) <= LONG_DIAGONAL:
        return None
    head = 1 + int(np.flatnonzero(matrix[-1, :-1]).max(initial=0))  # at least: this row may just lack an entry
    if len(matrix) - head >= LONG_DIAGONAL:
        filled = matrix[head:, head:] != 0
        np.fill_diagonal(filled, False)
        rows = np.flatnonzero(filled.any(axis=1))
        head += 1 + int(rows[np.triu(filled[rows][:, rows]).any(axis=1)].max(initial=-1))
    return head if len(matrix) - head >= LONG_DIAGONAL and (matrix.diagonal()[head:] > 0).all() else None
