"""Learning the linear model: choosing the method, fitting, and fitting again for each validation split."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.collinearity import find_dependencies
from oddsmith.core.gram import Gram
from oddsmith.core.likelihood import Likelihood, class_sums
from oddsmith.core.solvers.firth import fit_firth
from oddsmith.core.solvers.fitting import FitProblem, Solution, fit_mle
from oddsmith.core.solvers.lasso import fit_lasso
from oddsmith.core.solvers.newton import Diverged, NoOptimum
from oddsmith.core.solvers.ridge import fit_ridge, fit_tuned_ridge
from oddsmith.core.solvers.robust import robust_covariance
from oddsmith.core.solvers.row_space import RowSpace
from oddsmith.core.splits import Split
from oddsmith.errors import Fault, NotConverged
from oddsmith.features.terms import Terms
from oddsmith.messages import quoted
from oddsmith.schemas.model import Method
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.training.fitting import FitInput, FitResult, fit_statistics
from oddsmith.training.linear import separation
from oddsmith.training.linear.coefficients import CoefficientTable
from oddsmith.training.linear.collinearity import Collinearity, find_collinearity
from oddsmith.training.linear.covariance import pack_covariance
from oddsmith.training.linear.design import LinearDesign

MANY_COEFFICIENTS = 10
ROWS_PER_COEFFICIENT = 10
FOLD_ITERATIONS = 300
SMALL_TABLE = 5000
"""Up to this many rows, every fold is checked for terms that repeat each other."""


def learn_linear(fit_input: FitInput, design: LinearDesign) -> FitResult:
    options = fit_input.roles.options
    collinearity = find_collinearity(design)
    scarce = _scarcity(fit_input, collinearity) if options.method == "auto" else []
    penalised = options.method == "penalized" or bool(scarce)
    redundant = collinearity.redundant(penalised=penalised)
    free = design.coefficients(every_level=True, without=redundant) if penalised else collinearity.independent
    classes = fit_input.positives, fit_input.negatives
    problem, coordinates = _posed(design, free, classes, options.max_iter, ridge=penalised and not options.l1)
    problem = replace(problem, rows_per_case=fit_input.rows_per_case)

    causes = separation.evident_causes(fit_input, design, redundant)
    try:
        method: Method = "penalized"
        if penalised:
            solution = _fit_penalised(problem, options)
        else:
            method, solution, causes = _fit_unpenalised(problem, coordinates, design, options, causes)
    except NoOptimum as failure:
        raise _not_converged(
            separation.moving_features(design, coordinates.expand(failure.direction)), options
        ) from None

    coefficients = coordinates.expand(solution.estimates)
    estimated = replace(solution, estimates=coefficients[free])
    table = CoefficientTable(design, free, problem, estimated, method, fit_input.roles, redundant)
    covariance = None if penalised else solution.covariance()
    counted = fit_input.weights.are_counts
    if covariance is not None and not counted:
        covariance = robust_covariance(problem.likelihood, solution.estimates, covariance, firth=method == "firth")
    rows, inference = table.rows(covariance, profiled=counted and method == "firth")
    fit = fit_statistics(method, solution.log_likelihood, np.array(classes), solution.iterations, len(free) * counted)
    return FitResult(
        terms=design.layout.terms(coefficients, design.sums, redundant),
        coefficients=rows,
        fit=fit.model_copy(update={"inference": inference, "l1": float(solution.l1), "l2": float(solution.l2)}),
        dropped=redundant,
        refit=_LinearFit(
            method, problem, coordinates, solution, design, options, collinearity.distinct[free], redundant
        ).refit,
        covariance=None if covariance is None else pack_covariance(design, free, covariance, redundant),
        references=table.reference_levels,
        notices=[
            *collinearity.notices(redundant, penalised=penalised),
            *scarce,
            *separation.separation_notices(causes, method),
        ],
    )


@dataclass(frozen=True)
class _Coordinates:
    """From what a solver estimates to the design's coefficients."""

    likelihood: Likelihood
    space: RowSpace | None = None

    def expand(self, estimates: Floats) -> Floats:
        return self.likelihood.expand(self.space.estimates(estimates) if self.space else estimates)


def _posed(
    design: LinearDesign, free: Ints, classes: tuple[float, float], max_iter: int, *, ridge: bool
) -> tuple[FitProblem, _Coordinates]:
    """The fit of the free coefficients, in the form in which it is solved soonest."""
    likelihood = Likelihood(design.rows, free)
    if ridge and len(free) > design.rows.count + 1:
        space = RowSpace.of(likelihood)
        return FitProblem(space.likelihood, Gram(space.likelihood.gram()), *classes, max_iter), _Coordinates(
            likelihood, space
        )
    gram = design.gram.among(free)
    return FitProblem(likelihood.quickest(), gram, *classes, max_iter, design.bulk[free]), _Coordinates(likelihood)


def _scarcity(fit_input: FitInput, collinearity: Collinearity) -> list[Notice]:
    """A notice, if there are too few rows for maximum likelihood."""
    count = len(collinearity.independent) - 1
    if count + 1 >= fit_input.stored_rows:  # the rest repeat these only for want of rows
        count += len(collinearity.exact)
    rarer = float(fit_input.weights.effective_rows.min()) / fit_input.rows_per_case
    unit = "rows" if fit_input.rows_per_case == 1 else "separate cases"
    if count <= MANY_COEFFICIENTS or rarer >= ROWS_PER_COEFFICIENT * count:
        return []
    message = (
        f"The rarer class has {rarer:,.0f} {unit} for {count:,} coefficients, under {ROWS_PER_COEFFICIENT} each, so a "
        "ridge penalty guards against overfitting. Standard errors and p-values are null; for those, name fewer "
        "features or use method=firth."
    )
    return [Notice(code="penalized", message=message)]


def _fit_penalised(problem: FitProblem, options: TrainOptions, near: Solution | None = None) -> Solution:
    if options.l1:
        return fit_lasso(problem, options.l1, options.l2 or 0, near)
    return fit_ridge(problem, options.l2, near) if options.l2 else fit_tuned_ridge(problem, near)


def _fit_unpenalised(
    problem: FitProblem,
    coordinates: _Coordinates,
    design: LinearDesign,
    options: TrainOptions,
    causes: separation.Causes,
) -> tuple[Method, Solution, separation.Causes]:
    if not causes and options.method != "firth":
        try:
            return "mle", fit_mle(problem), causes
        except Diverged as failure:
            moving = separation.moving_features(design, coordinates.expand(failure.direction))
            causes = separation.joint_causes(moving)
    if options.method == "mle":
        raise separation.separation_error(causes)
    return "firth", fit_firth(problem), causes


def _not_converged(features: list[str], options: TrainOptions) -> NotConverged:
    return NotConverged(
        f"The fit did not converge in {options.max_iter} steps: the effect of {quoted(features)} was still changing. "
        "Raise max_iter, or use method=penalized.",
        (Fault(detail="Its effect was still changing.", column=name, option="max_iter") for name in features),
    )


@dataclass(frozen=True)
class _LinearFit:
    method: Method
    problem: FitProblem
    coordinates: _Coordinates
    solution: Solution
    design: LinearDesign
    options: TrainOptions
    distinct: Flags
    """For each free coefficient."""
    redundant: set[str]

    def refit(self, split: Split) -> Terms | None:
        """The same method on the split's training rows, started from the whole table's solution to save steps."""
        sums = class_sums(self.design.rows.without(split))
        positives, negatives = sums[:, 0]
        if not positives or not negatives:
            return None
        likelihood = replace(self.problem.likelihood, rows=self.problem.likelihood.rows.without(split))
        max_iter = max(FOLD_ITERATIONS, self.options.max_iter)
        problem = replace(
            self.problem, likelihood=likelihood, positives=positives, negatives=negatives, max_iter=max_iter, rough=True
        )
        try:
            if self.method == "penalized":
                estimates = _fit_penalised(problem, self.options, self.solution).estimates
            else:
                estimates = self._unpenalised(problem, sums[:, self.design.rows.design.dense :])
        except NoOptimum:
            estimates = fit_ridge(problem, problem.mean_weight).estimates
        return self.design.layout.terms(self.coordinates.expand(estimates), sums.sum(axis=0), self.redundant)

    def _unpenalised(self, problem: FitProblem, counts: Floats) -> Floats:
        """A fold may be separated, or lack what tells two terms apart, where the whole table is sound."""
        near: Solution | None = self.solution
        likelihood, design = problem.likelihood, self.design
        estimates, kept = np.zeros(len(likelihood.free)), np.arange(len(likelihood.free))
        lacks_a_level = np.count_nonzero(counts.any(axis=0)) < np.count_nonzero(
            design.counts[:, design.rows.design.dense :].any(axis=0)
        )
        if lacks_a_level or self.method == "firth" or design.rows.count <= SMALL_TABLE:
            gram = Gram(likelihood.gram())
            if aliased := list(find_dependencies(gram, self.distinct).exact):
                kept = np.delete(kept, aliased)
                problem, near = problem.among(kept, gram.among(kept)), None
        if self.method == "mle" and not separation.one_class_slots(counts).any():
            with suppress(Diverged):
                estimates[kept] = fit_mle(problem, near).estimates
                return estimates
        estimates[kept] = fit_firth(problem, near).estimates
        return estimates
