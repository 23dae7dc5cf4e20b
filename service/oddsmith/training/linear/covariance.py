"""The covariance of a model's terms, in the form in which it is stored."""

import base64
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from oddsmith.core.arrays import Floats, Ints
from oddsmith.training.linear.design import LinearDesign

ROWS_AT_ONCE = 128


def pack_covariance(design: LinearDesign, free: Ints, covariance: Floats, without: Collection[str]) -> str:
    """M·covariance·Mᵀ, where M turns the fitted coefficients into the stored terms."""
    terms: Any = _terms_of_coefficients(design)[:, free]  # the stubs take any indexed sparse array for a vector
    if without:
        terms = terms[np.flatnonzero([name.feature not in without for name in design.names])]
    size = terms.shape[0]
    triangle = np.empty(size * (size + 1) // 2, "<f8")
    for start in range(0, size, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, size)
        rows = (terms[:stop] @ (terms[start:stop] @ covariance).T).T
        triangle[start * (start + 1) // 2 : stop * (stop + 1) // 2] = rows[np.tri(stop - start, stop, start, bool)]
    return base64.b64encode(triangle.data).decode()


def _terms_of_coefficients(design: LinearDesign) -> csr_array:
    """A slope is its coefficient in its own unit, and an empty slot is the average of its lookup's others."""
    layout = design.layout.design
    own = np.arange(layout.size)
    rows, columns, values = (
        [own],
        [own],
        [1 / np.concatenate([[1], layout.scales, np.ones(layout.size - layout.dense)])],
    )
    for index in range(len(design.code_profiles)):
        slots, counts = own[layout.lookup(index)], design.sums[layout.lookup(index)]
        for empty in slots[counts == 0]:
            rows.append(np.full(len(slots), empty))
            columns.append(slots)
            values.append(counts / counts.sum())
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    return csr_array(entries, (layout.size, layout.size))
