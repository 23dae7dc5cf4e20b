"""Many terms that overlap, fitted and sized together without a Hessian.

Term by term, each would take the credit for what they all determine. With X the rows' indicators, W their information
and Λ the prior precisions, Newton's steps are solved in H = XᵀWX + Λ by conjugate gradients. So is one probe, which
gives Hutchinson's estimate of the trace of H⁻¹XᵀWX: how many coefficients of each kind the data determine.
"""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.flexible.backfitting import MAX_STEP, Backfitting
from oddsmith.core.flexible.budget import Effort
from oddsmith.core.flexible.columns import Columns
from oddsmith.core.flexible.prior import KINDS, LARGEST, SMALLEST, PriorKind
from oddsmith.core.products import sum_by

LAST_ROUNDS = 2
HASTE = 1.4
"""A power on each step of the sizes, which terms that overlap would otherwise trade only slowly."""
PROBE_NOISE = 30
"""A term's own count from the probe is half believed once it determines so many coefficients."""
FIRMNESS = 6
"""How many determined coefficients it takes to pull a term halfway from its kind."""
SIZED = [PriorKind.RARE, PriorKind.CROSS, PriorKind.DEEP, PriorKind.CROWD, PriorKind.PRODUCT]
"""The kinds whose sizes are adapted here."""


def fit_sparse(model: Backfitting, widening: Floats, effort: Effort) -> None:
    """Fits all terms together, and adapts the sizes of the crosses and of the categories with many levels.

    `widening` has a factor for each term, by which a cross's variance is raised before the last rounds.
    """
    terms = model.terms
    columns = Columns(terms, model.slots)
    # Each coefficient's place among the sizes, which are (terms, kinds).
    places = np.concatenate([at * KINDS + term.prior.kinds for at, term in enumerate(terms)])
    shares = np.concatenate([term.prior.shares * term.prior.boosts for term in terms])
    sizes = np.array([term.prior.sizes for term in terms])
    estimates = np.concatenate([[0], *(term.coefficients for term in terms)])
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(places))
    probed = np.zeros(len(estimates))

    def by_size(values: Floats) -> Floats:
        return sum_by(places, values, sizes.size).reshape(sizes.shape)

    for turn in range(effort.sizing_rounds + LAST_ROUNDS):
        variances = (sizes.ravel()[places] * shares).clip(SMALLEST**2, LARGEST)
        precisions, (residuals, information) = np.append(0, 1 / variances), model.residuals
        by_slot, diagonal = columns.information(information)

        def curved(vector: Floats, information: Floats = information) -> Floats:
            return columns.transposed_times(information * columns.times(vector))

        pull = columns.transposed_times(residuals) - precisions * estimates
        step = _solve(curved, precisions, diagonal, pull, effort.gradient_steps)
        change = columns.times(step)
        typical = sqrt(change**2 @ information / information.sum())
        share = 1 / max(1, typical, float(np.abs(change).max()) / (2 * MAX_STEP))
        estimates += share * step
        model.shift(share * change)
        if turn >= effort.sizing_rounds:
            continue
        probe = np.append(0, signs * np.sqrt(variances))
        pull = curved(probe - probed) - precisions * probed
        probed += _solve(curved, precisions, diagonal, pull, effort.gradient_steps)
        alone = by_size(1 - 1 / (1 + variances * diagonal[1:]))
        together = by_size(probe[1:] * probed[1:] / variances)
        squares = by_size(estimates[1:] ** 2 / variances)
        before = sizes.ravel()[places]
        sizes *= (_next_sizes(sizes, squares, alone, together) / sizes) ** HASTE
        if turn == effort.sizing_rounds - 1:
            sizes[:, [PriorKind.CROSS, PriorKind.DEEP]] *= widening[:, None]
        probed[1:] *= np.sqrt(sizes.ravel()[places] / before)

    model.intercept += estimates[0]
    coefficients = np.split(estimates[1:], np.cumsum([len(term.coefficients) for term in terms]))
    by_term = zip(terms, sizes, coefficients, np.split(by_slot, columns.starts)[1:], strict=False)
    model.terms = [
        replace(term, prior=replace(term.prior, sizes=own), coefficients=found, information=slots)
        for term, own, found, slots in by_term
    ]


def _next_sizes(sizes: Floats, squares: Floats, alone: Floats, together: Floats) -> Floats:
    """MacKay's rule, with each term drawn towards its kind. All are (terms, kinds).

    One probe counts well only over many coefficients. So a kind's count is shared among its terms by what each would
    determine alone.
    """
    sizes = sizes.copy()
    for kind in SIZED:
        if (used := alone[:, kind] > 0).any():
            own = alone[used, kind]
            counted = together[used, kind]
            determined = own * np.clip(counted.sum() / own.sum(), 0.02, 1)
            determined = np.maximum(determined + (counted - determined) * determined / (determined + PROBE_NOISE), 0)
            summed = sizes[used, kind] * squares[used, kind]
            say = FIRMNESS / (FIRMNESS + determined)
            usual = say @ summed / max(say @ determined, SMALLEST)
            sizes[used, kind] = (FIRMNESS * usual + summed) / (FIRMNESS + determined)
    return sizes.clip(SMALLEST, LARGEST)


def _solve(
    curved: Callable[[Floats], Floats], precisions: Floats, diagonal: Floats, pull: Floats, steps: int
) -> Floats:
    """A few steps of conjugate gradients towards H⁻¹·pull. What they leave, the next round takes up."""
    solution, direction, last = np.zeros(len(pull)), np.zeros(len(pull)), 1.0
    scales = 1 / (diagonal + precisions)
    for _ in range(steps):
        if (size := float(pull @ (scales * pull))) < 1e-12:
            break
        direction, last = scales * pull + size / last * direction, size
        bent = curved(direction) + precisions * direction
        length = size / float(direction @ bent)
        solution += length * direction
        pull = pull - length * bent
    return solution
