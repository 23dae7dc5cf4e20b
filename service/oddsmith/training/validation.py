"""How good a trained model is, on its own rows and on rows held out, and the threshold that follows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from oddsmith.core.metrics import Auc, auc_within
from oddsmith.core.scores import ScoreCounts
from oddsmith.evaluation.metrics import EvaluationBuilder
from oddsmith.evaluation.thresholds import choose_threshold, cutoff_of, meeting_floor, rule_of
from oddsmith.schemas.base import Label
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.notices import Notice
from oddsmith.training.blocks import score
from oddsmith.training.fitting import FitInput, FitResult
from oddsmith.training.splits import ValidationPlan

TRAINING = "The rows that the model was fitted on. It will do less well on new ones."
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
    notices: list[Notice]


class _HeldOutScores(NamedTuple):
    counts: ScoreCounts
    splits: int
    auc: Auc | None


def assess(
    fit_input: FitInput,
    result: FitResult,
    plan: ValidationPlan,
    model_id: str,
    positive: Label,
    progress: Callable[[float], None],
) -> Assessment:
    options, blocks, whole = plan.options, fit_input.blocks, [(result.terms, None)]
    held_out, notices = _hold_out(fit_input, result, plan, progress)
    notices = notices if plan.reported else []
    threshold = options.threshold
    if threshold is None:
        if held_out and held_out.counts.total_positives and held_out.counts.total_negatives:
            threshold = choose_threshold(held_out.counts, options)
            if options.min_recall or options.min_precision:
                threshold = meeting_floor(threshold, score(blocks, whole, threshold), options)
        else:
            threshold = choose_threshold(score(blocks, whole, None), options)
            message = "No rows could be held out, so the threshold was chosen on the training rows."
            notices.append(Notice(code="threshold_tuned", message=message))

    cutoff = cutoff_of(result.terms, threshold)
    card = EvaluationBuilder(model_id, positive, threshold, cutoff, rule_of(options), options, options.confidence)
    validation = None
    if held_out and plan.reported:
        description, once = plan.description(held_out.splits), options.repeats == 1
        validation = card.evaluation(held_out.counts, plan.basis, description, held_out.auc, intervals=once)
    del held_out  # as large as the table
    fitted = score(blocks, whole, threshold)
    return Assessment(fitted, card.evaluation(fitted, "training", TRAINING), validation, notices)


def _hold_out(
    fit_input: FitInput, result: FitResult, plan: ValidationPlan, progress: Callable[[float], None]
) -> tuple[_HeldOutScores | None, list[Notice]]:
    """Pools the splits' predictions. Repeated holdouts count as their average."""
    options, blocks, splits = plan.options, fit_input.blocks, plan.splits
    if not splits:
        return None, []
    if _holds_counts(fit_input, result):
        return None, [Notice(code="not_validated", message=COUNTS)]
    fits = []
    for done, split in enumerate(splits, 1):
        if (terms := result.refit(split)) is not None:
            fits.append((terms, split))
        progress(done / len(splits))
    counts = score(blocks, fits, options.threshold) if fits else None
    if counts is None or not counts.total:
        return None, [Notice(code="not_validated", message=NO_SPLIT)]

    used, auc = len(fits), None
    if options.group:
        # Holding out a group with many positives lowers that fold's intercept, which would turn a pooled ranking over.
        folds = [score(blocks, [fit], None) for fit in fits]
        used, auc = sum(bool(fold.total) for fold in folds), auc_within(folds)
    if options.repeats > 1:
        counts = replace(counts, positives=counts.positives / used, negatives=counts.negatives / used)
    message = f"Only {used} of {len(splits)} splits had rows to score and both classes to fit on."
    return _HeldOutScores(counts, used, auc), [Notice(code="few_folds", message=message)] * (used < len(splits))


def _holds_counts(fit_input: FitInput, result: FitResult) -> bool:
    """Whether the rows are cells of a small cross-tabulation, which a random split would part from their twins."""
    options, weight = fit_input.roles.options, fit_input.positives + fit_input.negatives
    if options.group or options.order_by or fit_input.blocks.distributed or weight < 1.5 * fit_input.stored_rows:
        return False
    cells = score(fit_input.blocks, [(result.terms, None)], None)
    mixed = (cells.positives > 0) & (cells.negatives > 0)
    few = fit_input.stored_rows <= 4 * len(cells.scores) <= 4 * CELLS_PER_COEFFICIENT * len(result.coefficients)
    return few and float((cells.positives + cells.negatives)[mixed].sum()) >= weight / 2
