"""Solving with a symmetric positive definite matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from oddsmith.core.arrays import Floats


@dataclass(frozen=True)
class Factor:
    lower: Floats

    def solve(self, values: Floats) -> Floats:
        solution: Floats = lapack.dpotrs(self.lower, values, lower=1)[0]
        return solution

    def inverse(self) -> Floats:
        lower: Floats = lapack.dpotri(self.lower, lower=1)[0]
        inverse = lower + lower.T
        np.fill_diagonal(inverse, lower.diagonal())
        return inverse

    def inverse_diagonal(self) -> Floats:
        root = lapack.dtrtri(self.lower, lower=1)[0]
        diagonal: Floats = np.einsum("ij,ij->j", root, root)
        return diagonal

    def log_determinant(self) -> float:
        return 2 * float(np.log(self.lower.diagonal()).sum())


def factorise(matrix: Floats) -> Factor | None:
    """None if the matrix is not positive definite to working precision."""
    lower, failed = lapack.dpotrf(matrix.T, lower=1, clean=1)
    return None if failed else Factor(lower)
