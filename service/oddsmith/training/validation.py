"""How good a trained model is, on its own rows and on rows held out, and the threshold that follows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count
from oddsmith.core.metrics import Auc, auc_within, roc_auc
from oddsmith.core.scores import ScoreCounts
from oddsmith.core.splits import Split
from oddsmith.core.thresholds import as_cut_by, as_ranked_by
from oddsmith.evaluation.metrics import EvaluationBuilder, matrix_and_metrics
from oddsmith.evaluation.thresholds import (
    choose_threshold,
    cutoff_of,
    meeting_floor,
    rule_of,
    share_notices,
    steady_threshold,
)
from oddsmith.messages import excerpt
from oddsmith.schemas.base import Label
from oddsmith.schemas.evaluation import Evaluation, Period
from oddsmith.schemas.notices import Notice
from oddsmith.training.blocks import Fits, score
from oddsmith.training.fitting import FitInput, FitResult
from oddsmith.training.imputation import with_groups, without_proxies
from oddsmith.training.new_levels import without_rare_levels
from oddsmith.training.splits import ValidationPlan
from oddsmith.training.timeline import Periods

TRAINING = "The rows that the model was fitted on. It will do less well on new ones."
MIN_DROP = 0.02
"""The least fall in the AUC that matters."""
COLLAPSE = 0.1
MANY_TIES, MIN_TIES = 0.02, 10
CELLS_PER_COEFFICIENT = 50
"""With fewer, holding out half of a cell of counts moves the fit enough to spoil a validation."""

COUNTS = (
    "The table holds counts: one weighted row for the positives of each combination and one for its negatives. Holding "
    "out such a row would mislead, so the model was not validated. To validate it, send the rows that were counted."
)
NO_SPLIT = (
    "The model was not validated: no split left rows to score and both classes to fit on. It takes more rows of each "
    "class, more groups, or more distinct values in order_by."
)


@dataclass(frozen=True)
class Assessment:
    scores: ScoreCounts
    """Of the training rows."""
    training: Evaluation
    validation: Evaluation | None
    fits: Fits
    """Those of the validation that was asked for."""
    notices: list[Notice]


class _HeldOutScores(NamedTuple):
    """The pooled predictions of some splits."""

    counts: ScoreCounts
    fits: Fits
    splits: int
    """How many had rows to score."""
    auc: Auc
    by_split: list[ScoreCounts]
    """Where the AUC compares only rows of one split."""


def assess(
    fit_input: FitInput,
    result: FitResult,
    plan: ValidationPlan,
    model_id: str,
    positive: Label,
    progress: Callable[[float], None],
) -> Assessment:
    options, blocks, whole = plan.options, fit_input.blocks, [(result.terms, None)]
    held_out, notices = _validate(fit_input, result, plan, progress)
    notices = notices if plan.reported else []
    fitted = score(blocks, whole, options.threshold)

    def decided(counts: ScoreCounts, fits: Fits) -> ScoreCounts:
        """Under a capacity, each split's model flags that share of its own rows, as the stored one does."""
        if options.max_flagged:
            return as_ranked_by(counts, score(blocks, fits, None, trained=True), fitted)
        return _decided(counts, fitted)

    threshold = options.threshold
    if threshold is None:
        if options.max_flagged:  # A share needs no outcomes, and this is the model that must keep to it.
            threshold = choose_threshold(fitted, options)
            notices += share_notices(fitted, options, threshold)
            if held_out and not fit_input.weights.are_counts:  # Unless weights go with outcomes, which it has fitted.
                threshold = max(threshold, choose_threshold(decided(held_out.counts, held_out.fits), options))
        elif options.fp_cost and options.fn_cost:
            # One stretch of time has its own weather, so what it shows must hold in the training rows too.
            evidence = [_decided(held_out.counts, fitted), *[fitted] * bool(plan.clock)] if held_out else [fitted]
            threshold = steady_threshold(evidence, options.fp_cost, options.fn_cost, fit_input.weights.inflation)
        elif held_out and held_out.counts.total_positives and held_out.counts.total_negatives:
            threshold = meeting_floor(choose_threshold(_decided(held_out.counts, fitted), options), fitted, options)
        else:
            threshold = choose_threshold(fitted, options)
            message = "No rows could be held out, so the threshold was chosen on the training rows."
            notices.append(Notice(code="threshold_tuned", message=message))
        fitted = score(blocks, whole, threshold) if blocks.distributed else fitted
    cutoff, inflation = cutoff_of(result.terms, threshold), fit_input.weights.inflation
    builder = EvaluationBuilder(
        model_id, positive, threshold, cutoff, rule_of(options), options, options.confidence, inflation
    )

    validation, fits = None, held_out.fits if held_out else ()
    if held_out and plan.reported:
        basis, description, forward = plan.basis, plan.description(held_out.splits), held_out if plan.clock else None
        if not plan.clock and (forward := _hold_out(fit_input, result, plan.forward_splits, lambda _: None)):
            if latest := _collapse(forward, inflation):
                notices.append(_worse_over_time(plan, latest.auc, held_out.auc, "the latest rows"))
                held_out, basis, description = latest, "holdout", plan.description(1, forward=True)
            elif _clearly_worse(roc_auc(forward.counts, inflation), held_out.auc):
                notices.append(
                    _worse_over_time(plan, forward.auc, held_out.auc, "rows later than those it learned from")
                )
                held_out, basis, description = forward, "holdout", plan.description(forward.splits, forward=True)
            else:
                description += " Tested forward in time too, it was not clearly worse."
        counts, once = held_out.counts, options.repeats == 1
        validation = builder.evaluation(
            counts, basis, description, held_out.auc, intervals=once, decided=decided(counts, held_out.fits)
        )
        if forward and plan.periods:
            periods = _periods(plan.periods, forward, threshold, decided)
            validation = validation.model_copy(update={"periods": periods})
    return Assessment(fitted, builder.evaluation(fitted, "training", TRAINING), validation, fits, notices)


def _decided(held_out: ScoreCounts, fitted: ScoreCounts) -> ScoreCounts:
    """Where many rows share a score, the folds' models spread them over thresholds that the stored model cannot use."""
    largest = float((fitted.positives + fitted.negatives).max())
    return as_cut_by(held_out, fitted) if largest >= max(MANY_TIES * fitted.total, MIN_TIES) else held_out


def _validate(
    fit_input: FitInput, result: FitResult, plan: ValidationPlan, progress: Callable[[float], None]
) -> tuple[_HeldOutScores | None, list[Notice]]:
    splits = plan.splits
    if not splits and not plan.options.holdout:
        return None, []
    if _holds_counts(fit_input, result):
        return None, [Notice(code="not_validated", message=COUNTS)]
    held_out = _hold_out(fit_input, result, splits, progress)
    if held_out is None:
        return None, [Notice(code="not_validated", message=NO_SPLIT)]
    wanted = max(len(splits), plan.options.periods or 0)
    message = f"Only {held_out.splits} of {wanted} splits had rows to score and both classes to fit on."
    return held_out, [Notice(code="few_folds", message=message)] * (held_out.splits < wanted)


def _hold_out(
    fit_input: FitInput, result: FitResult, splits: list[Split], progress: Callable[[float], None]
) -> _HeldOutScores | None:
    """Repeated holdouts count as their average."""
    options, blocks, inflation = fit_input.roles.options, fit_input.blocks, fit_input.weights.inflation
    groups, fits = without_proxies(result.terms.groups), []
    for done, split in enumerate(splits, 1):
        if (terms := result.refit(split)) is not None:
            fits.append((with_groups(without_rare_levels(terms, fit_input, split), fit_input.features, groups), split))
        progress(done / len(splits))
    counts = score(blocks, fits, options.threshold) if fits else None
    if counts is None or not counts.total:
        return None
    used, auc, folds = len(fits), None, []
    if options.group or (splits[0].forward and len(fits) > 1):
        # Holding out a group with many positives lowers that fold's intercept, which would turn a pooled ranking over.
        # Nobody ranks one period's rows against another's.
        folds = [score(blocks, [fit], options.threshold) for fit in fits]
        used, auc = sum(bool(fold.total) for fold in folds), auc_within(folds, inflation)
    if options.repeats > 1:
        counts = replace(counts, positives=counts.positives / used, negatives=counts.negatives / used)
    return _HeldOutScores(counts, fits, used, auc or roc_auc(counts, inflation), folds)


def _clearly_worse(auc: Auc, than: Auc) -> bool:
    return than.value - auc.value > max(MIN_DROP, 2 * auc.std_error)


def _collapse(forward: _HeldOutScores, inflation: Floats) -> _HeldOutScores | None:
    """The latest period alone, if it is far worse than each one before. An average would hide what comes next."""
    *earlier, latest = [roc_auc(each, inflation) for each in forward.by_split] or [forward.auc]
    if not earlier or not all(each.value - latest.value > COLLAPSE + 2 * latest.std_error for each in earlier):
        return None
    return _HeldOutScores(forward.by_split[-1], forward.fits[-1:], 1, latest, [])


def _worse_over_time(plan: ValidationPlan, forward: Auc, random: Auc, rows: str) -> Notice:
    assert plan.periods
    message = (
        f"On {rows}, by {excerpt(plan.periods.clock.name)}, the AUC is "
        f"{forward.value:.2f}, against {random.value:.2f} on random rows. The patterns change over time, so the "
        "validation gives the lower figure: expect that in use, and retrain often."
    )
    return Notice(code="worse_over_time", message=message, column=plan.periods.clock.name)


def _periods(
    periods: Periods, forward: _HeldOutScores, threshold: float, decided: Callable[[ScoreCounts, Fits], ScoreCounts]
) -> list[Period]:
    found, bounds = [], periods.bounds()
    for (terms, split), counts in zip(forward.fits, forward.by_split or [forward.counts], strict=True):
        if split and counts.total:
            start, end = bounds[split.fold - 1]
            _, metrics = matrix_and_metrics(counts, threshold, roc_auc(counts), decided(counts, [(terms, split)]))
            found.append(Period(start=start, end=end, row_count=as_count(counts.total), metrics=metrics))
    return found


def _holds_counts(fit_input: FitInput, result: FitResult) -> bool:
    """Whether the rows are cells of a small cross-tabulation, which a random split would part from their twins."""
    options, weight = fit_input.roles.options, fit_input.positives + fit_input.negatives
    if options.group or options.order_by or fit_input.blocks.distributed or weight < 1.5 * fit_input.stored_rows:
        return False
    cells = score(fit_input.blocks, [(result.terms, None)], None)
    mixed = (cells.positives > 0) & (cells.negatives > 0)
    few = fit_input.stored_rows <= 4 * len(cells.scores) <= 4 * CELLS_PER_COEFFICIENT * len(result.coefficients)
    return few and float((cells.positives + cells.negatives)[mixed].sum()) >= weight / 2
