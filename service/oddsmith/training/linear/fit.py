"""Learning the linear model: choosing the method, fitting, and fitting again for each validation split."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.core.arrays import Flags, Floats
from oddsmith.core.collinearity import find_dependencies
from oddsmith.core.likelihood import Likelihood, class_sums, gram_matrix
from oddsmith.core.products import submatrix
from oddsmith.core.solvers.firth import fit_firth
from oddsmith.core.solvers.fitting import FitProblem, Solution, fit_mle
from oddsmith.core.solvers.lasso import fit_lasso
from oddsmith.core.solvers.newton import Diverged, NoOptimum
from oddsmith.core.solvers.ridge import fit_ridge, fit_tuned_ridge
from oddsmith.core.solvers.robust import robust_covariance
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
    likelihood = Likelihood(design.rows, free)
    classes = fit_input.positives, fit_input.negatives
    problem = FitProblem(likelihood, design.gram_of(free), *classes, options.max_iter, design.bulk[free])

    causes = separation.evident_causes(fit_input, design, redundant)
    try:
        method: Method = "penalized"
        if penalised:
            solution = _fit_penalised(problem, options)
        else:
            method, solution, causes = _fit_unpenalised(problem, design, options, causes)
    except NoOptimum as failure:
        raise _not_converged(
            separation.moving_features(design, likelihood.expand(failure.direction)), options
        ) from None

    coefficients = likelihood.expand(solution.estimates)
    table = CoefficientTable(design, problem, solution, method, fit_input.roles, redundant)
    covariance = None if penalised else solution.covariance()
    counted = not fit_input.weights.fractions
    if covariance is not None and not counted:
        covariance = robust_covariance(likelihood, solution.estimates, covariance, firth=method == "firth")
    rows, inference = table.rows(covariance, profiled=counted and method == "firth")
    fit = fit_statistics(method, solution.log_likelihood, np.array(classes), solution.iterations, len(free) * counted)
    return FitResult(
        terms=design.layout.terms(coefficients, design.gram[0], redundant),
        coefficients=rows,
        fit=fit.model_copy(update={"inference": inference, "l1": float(solution.l1), "l2": float(solution.l2)}),
        dropped=redundant,
        refit=_LinearFit(method, problem, solution, design, options, collinearity.distinct, redundant).refit,
        covariance=None if covariance is None else pack_covariance(design, free, covariance, redundant),
        references=table.reference_levels,
        notices=[*collinearity.notices(penalised=penalised), *scarce, *separation.separation_notices(causes, method)],
    )


def _scarcity(fit_input: FitInput, collinearity: Collinearity) -> list[Notice]:
    """A notice, if there are too few rows for maximum likelihood."""
    count = len(collinearity.independent) - 1
    if count + 1 >= fit_input.stored_rows:  # the rest repeat these only for want of rows
        count += len(collinearity.exact)
    rarer = float(fit_input.weights.effective_rows.min())
    if count <= MANY_COEFFICIENTS or rarer >= ROWS_PER_COEFFICIENT * count:
        return []
    message = (
        f"The rarer class has {rarer:,.0f} rows for {count:,} coefficients, under {ROWS_PER_COEFFICIENT} each, so a "
        "ridge penalty guards against overfitting. Standard errors and p-values are null; for those, name fewer "
        "features or use method=firth."
    )
    return [Notice(code="penalized", message=message)]


def _fit_penalised(problem: FitProblem, options: TrainOptions, near: Solution | None = None) -> Solution:
    if options.l1:
        return fit_lasso(problem, options.l1, options.l2 or 0, near)
    return fit_ridge(problem, options.l2, near) if options.l2 else fit_tuned_ridge(problem, near)


def _fit_unpenalised(
    problem: FitProblem, design: LinearDesign, options: TrainOptions, causes: separation.Causes
) -> tuple[Method, Solution, separation.Causes]:
    if not causes and options.method != "firth":
        try:
            return "mle", fit_mle(problem), causes
        except Diverged as failure:
            moving = separation.moving_features(design, problem.likelihood.expand(failure.direction))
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
    solution: Solution
    design: LinearDesign
    options: TrainOptions
    distinct: Flags
    redundant: set[str]

    def refit(self, split: Split) -> Terms | None:
        """The same method on the split's training rows, started from the whole table's solution to save steps."""
        rows = self.design.rows.without(split)
        sums = class_sums(rows)
        positives, negatives = sums[:, 0]
        if not positives or not negatives:
            return None
        likelihood = Likelihood(rows, self.problem.likelihood.free)
        max_iter = max(FOLD_ITERATIONS, self.options.max_iter)
        problem = FitProblem(
            likelihood, self.problem.gram, positives, negatives, max_iter, self.problem.bulk, rough=True
        )
        try:
            if self.method == "penalized":
                coefficients = likelihood.expand(_fit_penalised(problem, self.options, self.solution).estimates)
            else:
                coefficients = self._unpenalised(problem, sums[:, rows.design.dense :])
        except NoOptimum:
            coefficients = likelihood.expand(fit_ridge(problem, problem.mean_weight).estimates)
        return self.design.layout.terms(coefficients, sums.sum(axis=0), self.redundant)

    def _unpenalised(self, problem: FitProblem, counts: Floats) -> Floats:
        """A fold may be separated, or lack what tells two terms apart, where the whole table is sound."""
        near: Solution | None = self.solution
        rows, free = problem.likelihood.rows, problem.likelihood.free
        lacks_a_level = np.count_nonzero(counts.any(axis=0)) < np.count_nonzero(
            self.design.counts[:, rows.design.dense :].any(axis=0)
        )
        if lacks_a_level or self.method == "firth" or rows.count <= SMALL_TABLE:
            gram = gram_matrix(rows, free)
            if aliased := list(find_dependencies(gram, self.distinct[free]).exact):
                kept = np.delete(np.arange(len(free)), aliased)
                likelihood, bulk = Likelihood(rows, free[kept]), self.design.bulk[free[kept]]
                problem = replace(problem, likelihood=likelihood, gram=submatrix(gram, kept), bulk=bulk)
                near = None
        if self.method == "mle" and not separation.one_class_slots(counts).any():
            try:
                return problem.likelihood.expand(fit_mle(problem, near).estimates)
            except Diverged:
                pass
        return problem.likelihood.expand(fit_firth(problem, near).estimates)
