"""Many terms that overlap, fitted and sized together without a Hessian.

Term by term, each would take the credit for what they all determine. With X the rows' indicators, W their information
and Λ the prior precisions, Newton's steps are solved in H = XᵀWX + Λ by conjugate gradients. So is one probe, which
gives Hutchinson's estimate of the trace of H⁻¹XᵀWX: how many coefficients of each kind the data determine.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import sqrt

import numpy as np
from scipy.sparse import csr_array

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.backfitting import MAX_STEP, Backfitting, Term
from oddsmith.core.flexible.prior import KINDS, LARGEST, SMALLEST, PriorKind
from oddsmith.core.products import sum_by

SIZING_ROUNDS, LAST_ROUNDS, GRADIENT_STEPS = 6, 2, 10
PROBE_NOISE = 30
"""A term's own count from the probe is half believed once it determines so many coefficients."""
FIRMNESS = 6
"""How many determined coefficients it takes to pull a term halfway from its kind."""
SIZED = [PriorKind.RARE, PriorKind.CROSS, PriorKind.DEEP, PriorKind.CROWD]
"""The kinds whose sizes are adapted here."""


class _Columns:
    """X, as each row's slots times each slot's coefficients. The first coefficient is a constant."""

    def __init__(self, terms: Sequence[Term], slots: Sequence[Ints]) -> None:
        self.starts = np.cumsum([1, *(len(term.information) for term in terms)])
        by_row = np.zeros((len(slots[0]), len(slots) + 1), np.int32)
        for column, (each, start) in enumerate(zip(slots, self.starts, strict=False), 1):
            by_row[:, column] = each + start
        ends = np.arange(0, by_row.size + 1, by_row.shape[1], dtype=np.int32)
        self._rows = csr_array((np.ones(by_row.size), by_row.ravel(), ends), (len(by_row), self.starts[-1]))
        self._by_slot = self._rows.T
        slot, coefficient, values, first = [np.zeros(1, np.intp)], [np.zeros(1, np.intp)], [np.ones(1)], 1
        for term, own, start in zip(terms, slots, self.starts, strict=False):
            count, shapes = term.prior.basis.shape
            rows, columns = np.nonzero(term.prior.basis * (sum_by(own, None, count) > 0)[:, None])
            slot += [start + rows, start + np.arange(count)]
            coefficient += [first + columns, first + shapes + np.arange(count)]
            values += [term.prior.basis[rows, columns], np.ones(count)]
            first += shapes + count
        self._slots = csr_array((np.concatenate(values), (np.concatenate(slot), np.concatenate(coefficient))))
        self._by_coefficient = self._slots.T

    def times(self, coefficients: Floats) -> Floats:
        return np.asarray(self._rows @ (self._slots @ coefficients))

    def transposed_times(self, values: Floats) -> Floats:
        return np.asarray(self._by_coefficient @ (self._by_slot @ values))

    def information(self, by_row: Floats) -> tuple[Floats, Floats]:
        """By slot, and by coefficient: the diagonal of XᵀWX."""
        by_slot = np.asarray(self._by_slot @ by_row)
        return by_slot, np.asarray(self._by_coefficient.power(2) @ by_slot)


def fit_sparse(model: Backfitting, widening: Floats) -> None:
    """Fits all terms together, and adapts the sizes of the crosses and of the categories with many levels.

    `widening` has a factor for each term, by which a cross's variance is raised before the last rounds.
    """
    terms = model.terms
    columns = _Columns(terms, model.slots)
    # Each coefficient's place among the sizes, which are (terms, kinds).
    places = np.concatenate([at * KINDS + term.prior.kinds for at, term in enumerate(terms)])
    shares = np.concatenate([term.prior.shares * term.prior.boosts for term in terms])
    sizes = np.array([term.prior.sizes for term in terms])
    estimates = np.concatenate([[0], *(term.coefficients for term in terms)])
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(places))
    probed = np.zeros(len(estimates))

    def by_size(values: Floats) -> Floats:
        return sum_by(places, values, sizes.size).reshape(sizes.shape)

    for turn in range(SIZING_ROUNDS + LAST_ROUNDS):
        variances = (sizes.ravel()[places] * shares).clip(SMALLEST**2, LARGEST)
        precisions, (residuals, information) = np.append(0, 1 / variances), model.residuals
        by_slot, diagonal = columns.information(information)

        def curved(vector: Floats, information: Floats = information) -> Floats:
            return columns.transposed_times(information * columns.times(vector))

        pull = columns.transposed_times(residuals) - precisions * estimates
        step = _solve(curved, precisions, diagonal, pull)
        change = columns.times(step)
        typical = sqrt(change**2 @ information / information.sum())
        share = 1 / max(1, typical, float(np.abs(change).max()) / (2 * MAX_STEP))
        estimates += share * step
        model.shift(share * change)
        if turn >= SIZING_ROUNDS:
            continue
        probe = np.append(0, signs * np.sqrt(variances))
        probed += _solve(curved, precisions, diagonal, curved(probe - probed) - precisions * probed)
        alone = by_size(1 - 1 / (1 + variances * diagonal[1:]))
        together = by_size(probe[1:] * probed[1:] / variances)
        squares = by_size(estimates[1:] ** 2 / variances)
        before = sizes.ravel()[places]
        sizes = _next_sizes(sizes, squares, alone, together)
        if turn == SIZING_ROUNDS - 1:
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


def _solve(curved: Callable[[Floats], Floats], precisions: Floats, diagonal: Floats, pull: Floats) -> Floats:
    """A few steps of conjugate gradients towards H⁻¹·pull. What they leave, the next round takes up."""
    solution, direction, last = np.zeros(len(pull)), np.zeros(len(pull)), 1.0
    scales = 1 / (diagonal + precisions)
    for _ in range(GRADIENT_STEPS):
        if (size := float(pull @ (scales * pull))) < 1e-12:
            break
        direction, last = scales * pull + size / last * direction, size
        bent = curved(direction) + precisions * direction
        length = size / float(direction @ bent)
        solution += length * direction
        pull = pull - length * bent
    return solution
