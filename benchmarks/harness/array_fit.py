"""The solver alone, on arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.design import Block, Design, Rows
from oddsmith.core.gram import Gram
from oddsmith.core.likelihood import Likelihood
from oddsmith.core.parts import LocalParts, block_slices
from oddsmith.core.products import sum_by
from oddsmith.core.solvers.fitting import FitProblem, fit_mle


@dataclass(frozen=True)
class ArrayFit:
    coefficients: Floats
    """In the design's order and scale. The commonest code of each category is its reference."""
    std_errors: Floats
    centres: Floats


def fit_arrays(numbers: Sequence[Floats], codes: Sequence[Ints], outcome: Floats) -> tuple[Design, ArrayFit]:
    """Maximum likelihood, with standard errors, on complete columns."""
    positive = np.asarray(outcome, bool)
    sample = np.array([column[:: max(len(positive) // 1000, 1)] for column in numbers], float, ndmin=2)[: len(numbers)]
    centres, scales = (np.median(sample, axis=1), sample.std(axis=1)) if numbers else (np.zeros(0), np.ones(0))
    counts = [sum_by(column, None, 0) for column in codes]
    design = Design(np.where(scales > 0, scales, 1), [each > 0 for each in counts])

    def block(rows: slice) -> Block:
        centred = np.empty((len(numbers), rows.stop - rows.start))
        for target, column, centre in zip(centred, numbers, centres, strict=True):
            np.subtract(column[rows], centre, out=target)
        slots = np.array(
            [column[rows] + start - design.dense for column, start in zip(codes, design.starts, strict=False)]
        )
        return design.block(centred, slots, positive[rows], None, np.zeros((0, 0), np.uint8))

    rows = Rows(design, LocalParts(block_slices(len(positive), len(numbers))).map(block), len(positive))
    estimable = [(each > 0) & (np.arange(len(each)) != each.argmax()) for each in counts]
    levels = [start + np.flatnonzero(each) for start, each in zip(design.starts, estimable, strict=False)]
    free = np.concatenate([np.arange(design.dense), *sorted(levels, key=len)])
    likelihood, positives = Likelihood(rows, free), float(positive.sum())
    solution = fit_mle(FitProblem(likelihood, Gram(likelihood.gram()), positives, len(positive) - positives))
    assert solution.factor is not None
    errors = np.sqrt(solution.factor.inverse_diagonal())
    return design, ArrayFit(likelihood.expand(solution.estimates), likelihood.expand(errors), centres)
