"""XᵀWX, in space that follows the smaller side of the table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from oddsmith.core import products
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.design import Rows
from oddsmith.core.likelihood import Likelihood

Index = Ints | slice

MIN_SPARSE = 600


@dataclass(frozen=True)
class Gram:
    """Its first coefficient is the intercept."""

    values: Floats
    rooted: bool = False
    """Whether the values are Xᵀ√W, (coefficients, rows), and not the matrix itself."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Over every coefficient."""
        design = rows.design
        if rows.count < len(design.occupied):
            block = rows.joined()
            root = products.transposed(design, block, np.arange(design.size))
            return cls(root if block.weights is None else root * np.sqrt(block.weights), rooted=True)
        occupied = Likelihood(rows, design.occupied)
        if (written := occupied.quickest()) is occupied:
            return cls(Likelihood(rows, np.arange(design.size)).gram())
        return cls(products.padded(written.gram(), design.occupied, design.size))

    def among(self, chosen: Ints) -> "Gram":
        return Gram(self.values[chosen] if self.rooted else products.submatrix(self.values, chosen), self.rooted)

    def __matmul__(self, vector: Floats) -> Floats:
        product: Floats = self.values @ (vector @ self.values) if self.rooted else self._compact @ vector
        return product

    @cached_property
    def _compact(self) -> Floats | csr_array:
        """Columns of many levels leave most of the matrix 0."""
        if len(self.values) < MIN_SPARSE or np.count_nonzero(filled := self.values != 0) > self.values.size / 8:
            return self.values
        cells = np.flatnonzero(filled)
        return csr_array((self.values.take(cells), np.divmod(cells, len(filled))), filled.shape)

    def block(self, rows: Index, columns: Index) -> Floats:
        """It may be a view."""
        return self.values[rows] @ self.values[columns].T if self.rooted else self.values[rows][:, columns]

    def matrix(self) -> Floats:
        return self.block(slice(None), slice(None))

    def diagonal(self) -> Floats:
        diagonal: Floats = np.einsum("ij,ij->i", self.values, self.values) if self.rooted else self.values.diagonal()
        return diagonal

    def sums(self) -> Floats:
        """Xᵀw"""
        sums: Floats = self.values @ self.values[0] if self.rooted else self.values[0]
        return sums

    @property
    def max_rank(self) -> int:
        return int(min(self.values.shape))
