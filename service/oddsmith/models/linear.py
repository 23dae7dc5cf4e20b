"""Learning the linear model: choosing the method, fitting, and fitting again for each validation split."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.core.aliasing import find_aliases
from oddsmith.core.arrays import Floats
from oddsmith.core.firth import fit_firth
from oddsmith.core.fitting import Problem, Solution, fit_mle
from oddsmith.core.lasso import fit_lasso
from oddsmith.core.likelihood import Likelihood, class_sums, gram_matrix
from oddsmith.core.newton import Diverged, NoOptimum
from oddsmith.core.products import submatrix
from oddsmith.core.ridge import fit_ridge, fit_tuned_ridge
from oddsmith.core.splits import Split
from oddsmith.errors import Fault, NotConverged
from oddsmith.features.terms import Terms
from oddsmith.models import separation
from oddsmith.models.coefficients import CoefficientTable, fit_statistics
from oddsmith.models.collinearity import Collinearity, find_collinearity
from oddsmith.models.covariance import pack_covariance
from oddsmith.models.figures import quoted
from oddsmith.models.layout import spread_of
from oddsmith.models.linear_design import LinearDesign
from oddsmith.models.trained import Prepared, Trained
from oddsmith.schemas.base import Notice
from oddsmith.schemas.model import Method
from oddsmith.schemas.options import TrainOptions

MANY_COEFFICIENTS = 10
ROWS_A_COEFFICIENT = 10
FOLD_ITERATIONS = 300
SMALL_TABLE = 5000
"""Up to this many rows, every fold is checked for terms that repeat each other."""


def learn_linear(prepared: Prepared, design: LinearDesign) -> Trained:
    options = prepared.roles.options
    collinearity = find_collinearity(design)
    scarce = _scarcity(prepared, collinearity) if options.method == "auto" else []
    penalised = options.method == "penalized" or bool(scarce)
    redundant = collinearity.redundant(penalised=penalised)
    free = design.coefficients(every_level=True, without=redundant) if penalised else collinearity.independent
    likelihood = Likelihood(design.rows, free)
    classes = prepared.positives, prepared.negatives
    problem = Problem(likelihood, design.gram_of(free), *classes, options.max_iter, design.bulk[free])

    causes = separation.evident_causes(prepared, design, redundant)
    try:
        if penalised:
            fitted = _Fitted("penalized", problem, _fit_penalised(problem, options), design, options, redundant)
        else:
            method, solution, causes = _fit_unpenalised(problem, design, options, causes)
            fitted = _Fitted(method, problem, solution, design, options, redundant)
    except NoOptimum as failure:
        raise _not_converged(
            separation.moving_features(design, likelihood.expand(failure.direction)), options
        ) from None

    coefficients = likelihood.expand(fitted.solution.estimates)
    table = CoefficientTable(design, problem, fitted.solution, fitted.method, prepared.roles, redundant)
    covariance = None if penalised else fitted.solution.covariance()
    rows, inference = table.rows(covariance)
    kept = {name: np.array(own) for name, own in design.by_feature.items() if name not in redundant}
    return Trained(
        terms=design.layout.terms(coefficients, design.gram[0], redundant),
        coefficients=rows,
        fit=fit_statistics(problem, fitted.solution, fitted.method, inference),
        spreads={name: spread_of(design.gram, coefficients, own) for name, own in kept.items()},
        refit=fitted.refit,
        covariance=None if covariance is None else pack_covariance(design, free, covariance, redundant),
        references=table.reference_levels,
        notices=[
            *collinearity.notices(penalised=penalised),
            *scarce,
            *separation.separation_notices(causes, fitted.method),
        ],
    )


def _scarcity(prepared: Prepared, collinearity: Collinearity) -> list[Notice]:
    """A notice, if there are too few rows for maximum likelihood."""
    count = len(collinearity.independent) - 1
    if count + 1 >= prepared.stored_rows:  # the rest repeat these only for want of rows
        count += len(collinearity.exact)
    rarer = min(prepared.positives, prepared.negatives)
    if count <= MANY_COEFFICIENTS or rarer >= ROWS_A_COEFFICIENT * count:
        return []
    message = (
        f"The rarer class has {rarer:,.10g} rows for {count:,} coefficients, under {ROWS_A_COEFFICIENT} each, so a "
        "ridge penalty guards against overfitting. Standard errors and p-values are null; for those, name fewer "
        "features or use method=firth."
    )
    return [Notice(code="penalized", message=message)]


def _fit_penalised(problem: Problem, options: TrainOptions, near: Solution | None = None) -> Solution:
    if options.l1:
        return fit_lasso(problem, options.l1, options.l2 or 0, near)
    return fit_ridge(problem, options.l2, near) if options.l2 else fit_tuned_ridge(problem, near)


def _fit_unpenalised(
    problem: Problem, design: LinearDesign, options: TrainOptions, causes: separation.Causes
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
class _Fitted:
    method: Method
    problem: Problem
    solution: Solution
    design: LinearDesign
    options: TrainOptions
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
        problem = Problem(likelihood, self.problem.gram, positives, negatives, max_iter, self.problem.bulk, rough=True)
        try:
            if self.method == "penalized":
                coefficients = likelihood.expand(_fit_penalised(problem, self.options, self.solution).estimates)
            else:
                coefficients = self._unpenalised(problem, sums[:, rows.design.dense :])
        except NoOptimum:
            coefficients = likelihood.expand(fit_ridge(problem, problem.mean_weight).estimates)
        return self.design.layout.terms(coefficients, sums.sum(axis=0), self.redundant)

    def _unpenalised(self, problem: Problem, counts: Floats) -> Floats:
        """A fold may be separated, or lack what tells two terms apart, where the whole table is sound."""
        near: Solution | None = self.solution
        rows, free = problem.likelihood.rows, problem.likelihood.free
        lacks_a_level = np.count_nonzero(counts.any(axis=0)) < np.count_nonzero(
            self.design.counts[:, rows.design.dense :].any(axis=0)
        )
        if lacks_a_level or self.method == "firth" or rows.count <= SMALL_TABLE:
            gram = gram_matrix(rows, free)
            if aliased := list(find_aliases(gram).exact):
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
