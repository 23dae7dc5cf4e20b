"""A ridge fit with more coefficients than rows, as one with a coefficient for each row.

The penalty holds at 0 whatever no row can see. So with Xᵀ = QR, the optimum is β = Qγ, where γ is the ridge fit to the
columns of Rᵀ. The penalty, the log-odds and the count of determined coefficients are the same in both, and so they are
under any weights, such as a validation split's.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import qr

from oddsmith.core import products
from oddsmith.core.arrays import Floats
from oddsmith.core.design import Design, Rows
from oddsmith.core.likelihood import Likelihood
from oddsmith.core.parts import LocalParts


class RowSpace(NamedTuple):
    likelihood: Likelihood
    """Of the intercept and γ."""
    basis: Floats
    """Q"""

    @classmethod
    def of(cls, likelihood: Likelihood) -> Self:
        block = likelihood.rows.joined()
        columns = products.transposed(likelihood.rows.design, block, likelihood.free[1:])
        basis, numbers = qr(columns, mode="economic", overwrite_a=True, check_finite=False)
        blocks = LocalParts([block._replace(numbers=np.ascontiguousarray(numbers), codes=block.codes[:0])])
        rows = Rows(Design(np.ones(len(numbers)), []), blocks, likelihood.rows.count)
        return cls(Likelihood(rows, rows.design.occupied), np.asarray(basis, np.float64))

    def estimates(self, found: Floats) -> Floats:
        """Of the coefficients that were free."""
        return np.append(found[0], self.basis @ found[1:])
