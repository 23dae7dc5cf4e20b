"""The terms that the search found, fitted together on all rows under their priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from oddsmith.core.arrays import Floats
from oddsmith.core.design import Rows
from oddsmith.core.flexible.backfitting import Term
from oddsmith.core.flexible.prior import Curvature
from oddsmith.core.flexible.screening import fit_margins
from oddsmith.core.flexible.search import SearchResult
from oddsmith.core.likelihood import Likelihood, Point
from oddsmith.core.solvers.cholesky import Factor
from oddsmith.core.solvers.newton import Stopping, Unconverged, minimise

TOLERANCE = 1e-3
"""The root mean square change in log-odds at which the fit stops."""
STEPS_PER_ITERATION = 5
"""So many steps that take no Hessian count as one towards `max_iter`."""
MAX_HESSIAN_SIZE = 4000


class JointFit(NamedTuple):
    coefficients: Floats
    """In the design's order."""
    trends: dict[int, float]
    """By term, the slope on each standardised number that stayed straight."""
    iterations: int


class _Penalised:
    """loss + ½‖z‖², where z holds every term's coefficients in units of their prior deviations."""

    exact_curvature = True
    curvature_cost = inf
    """So that the solver keeps the steering that it is given."""

    def __init__(self, rows: Rows, terms: Sequence[Term], discount: float) -> None:
        self._likelihood, self._discount = Likelihood(rows, np.arange(rows.design.size)), discount
        self._terms = [(term.prior, np.sqrt(term.prior.variances)) for term in terms]
        self.spans = [slice(*ends) for ends in pairwise(np.cumsum([1, *(len(term.coefficients) for term in terms)]))]

    def effects(self, estimates: Floats) -> Floats:
        terms = zip(self._terms, self.spans, strict=True)
        return np.concatenate(
            [estimates[:1], *(prior.effects(estimates[span] * unit) for (prior, unit), span in terms)]
        )

    def at(self, estimates: Floats) -> Point:
        value, by_slot = self._likelihood.at(self.effects(estimates))
        lookup = self._likelihood.rows.design.lookup
        parts = (prior.by_coefficient(by_slot[lookup(index)]) * unit for index, (prior, unit) in enumerate(self._terms))
        gradient = self._discount * np.concatenate([by_slot[:1], *parts])
        gradient[1:] += estimates[1:]
        return Point(self._discount * value + float(estimates[1:] @ estimates[1:]) / 2, gradient)

    def curvature(self, estimates: Floats) -> Floats:
        columns = (np.hstack([prior.basis, np.eye(len(prior.basis))]) * unit for prior, unit in self._terms)
        to_slots = csr_array(block_diag(np.ones((1, 1)), *columns))
        hessian: Floats = to_slots.T @ (self._likelihood.curvature(self.effects(estimates)) @ to_slots)
        hessian *= self._discount
        hessian.flat[len(hessian) + 1 :: len(hessian) + 1] += 1
        return hessian


class _Exact(_Penalised):
    """The same, for the solver to take the whole Hessian at every step."""

    curvature_cost = 0


@dataclass(frozen=True)
class _TermByTerm(Factor):
    """Steers by each term's own Hessian, as if the terms shared only the intercept. `lower` is the intercept's."""

    terms: Sequence[tuple[Curvature, slice]]

    def solve(self, values: Floats) -> Floats:
        if values.ndim == 2:
            return np.column_stack([self.solve(column) for column in values.T])
        solution = np.empty(len(values))
        solution[0] = alone = float(super().solve(values[:1])[0])
        for curvature, span in self.terms:
            constant, solution[span] = curvature.solve(float(values[0]), values[span])
            solution[0] += constant - alone
        return solution


@dataclass(frozen=True, kw_only=True)
class _SmallChange(Stopping):
    """`gram` holds only the slots' shares of the rows, as if the terms were uncorrelated."""

    objective: _Penalised

    def size(self, step: Floats) -> float:
        return sqrt(float(self.gram @ self.objective.effects(step) ** 2))


def fit_jointly(rows: Rows, found: SearchResult, discount: float, growth: float, max_iter: int) -> JointFit:
    """The design has a lookup for each term. There are `growth` rows to each one that was searched."""
    objective = _Penalised(rows, found.terms, discount)
    total = growth * float(found.terms[0].information.sum())
    curvatures = [Curvature(term.prior, growth * term.information) for term in found.terms]
    steering = _TermByTerm(np.sqrt([[total]]), list(zip(curvatures, objective.spans, strict=True)))
    start = [
        term.coefficients / np.where(each.deviations > 0, each.deviations, np.inf)
        for term, each in zip(found.terms, curvatures, strict=True)
    ]
    shares = np.concatenate([[1], *(term.information / term.information.sum() for term in found.terms)])
    stopping = _SmallChange(shares, TOLERANCE, STEPS_PER_ITERATION * max_iter, certify=False, objective=objective)
    estimates = np.concatenate([[found.intercept], *start])
    try:
        optimum = minimise(objective, estimates, stopping, steering)
        iterations = -(-optimum.iterations // STEPS_PER_ITERATION)
    except Unconverged:  # terms that nearly repeat each other under heavy weights
        if len(estimates) > MAX_HESSIAN_SIZE:
            raise
        exact = _Exact(rows, found.terms, discount)
        optimum = minimise(exact, np.zeros_like(estimates), replace(stopping, max_iter=max_iter))
        iterations = optimum.iterations
    trends = {
        index: float(optimum.estimates[objective.spans[index].start] * curvatures[index].deviations[0])
        for index, term in enumerate(found.terms)
        if term.straight
    }
    return JointFit(objective.effects(optimum.estimates), trends, iterations)


def as_found(found: SearchResult) -> JointFit:
    """The search's own fit. Unless that is final, it is only close to the joint one."""
    trends = {index: float(term.coefficients[0]) for index, term in enumerate(found.terms) if term.straight}
    return JointFit(np.concatenate([[found.intercept], *(term.effects for term in found.terms)]), trends, 1)


def margins_of(table: Floats, counts: Floats) -> list[Floats]:
    """What to take from the positions of each axis to leave a table's weighted margins at about zero."""
    positions = np.nonzero(counts)
    return fit_margins(table[positions], counts[positions], positions, table.shape, 50)[0]
