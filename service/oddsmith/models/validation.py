"""How good a trained model is, on its own rows and on rows held out, and the threshold that follows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from oddsmith.core.metrics import Auc, auc_within
from oddsmith.core.scores import ScoreCounts
from oddsmith.models.decisions import choose_threshold, cutoff_of, meeting_floor, rule_of
from oddsmith.models.observed import score
from oddsmith.models.schemes import Scheme
from oddsmith.models.scorecard import Scorecard
from oddsmith.models.trained import Prepared, Trained
from oddsmith.schemas.base import Label, Notice
from oddsmith.schemas.evaluation import Evaluation

TRAINING = "The rows that the model was fitted on. It will do less well on new ones."
CELLS_A_COEFFICIENT = 50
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


class _HeldOut(NamedTuple):
    counts: ScoreCounts
    splits: int
    auc: Auc | None


def assess(
    prepared: Prepared,
    trained: Trained,
    scheme: Scheme,
    model_id: str,
    positive: Label,
    progress: Callable[[float], None],
) -> Assessment:
    options, blocks, whole = scheme.options, prepared.blocks, [(trained.terms, None)]
    held_out, notices = _hold_out(prepared, trained, scheme, progress)
    notices = notices if scheme.reported else []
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

    cutoff = cutoff_of(trained.terms, threshold)
    card = Scorecard(model_id, positive, threshold, cutoff, rule_of(options), options, options.confidence)
    validation = None
    if held_out and scheme.reported:
        description, once = scheme.description(held_out.splits), options.repeats == 1
        validation = card.evaluation(held_out.counts, scheme.basis, description, held_out.auc, intervals=once)
    del held_out  # as large as the table
    fitted = score(blocks, whole, threshold)
    return Assessment(fitted, card.evaluation(fitted, "training", TRAINING), validation, notices)


def _hold_out(
    prepared: Prepared, trained: Trained, scheme: Scheme, progress: Callable[[float], None]
) -> tuple[_HeldOut | None, list[Notice]]:
    """Pools the splits' predictions. Repeated holdouts count as their average."""
    options, blocks, splits = scheme.options, prepared.blocks, scheme.splits
    if not splits:
        return None, []
    if _holds_counts(prepared, trained):
        return None, [Notice(code="not_validated", message=COUNTS)]
    fits = []
    for done, split in enumerate(splits, 1):
        if (terms := trained.refit(split)) is not None:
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
    return _HeldOut(counts, used, auc), [Notice(code="few_folds", message=message)] * (used < len(splits))


def _holds_counts(prepared: Prepared, trained: Trained) -> bool:
    """Whether the rows are cells of a small cross-tabulation, which a random split would part from their twins."""
    options, weight = prepared.roles.options, prepared.positives + prepared.negatives
    if options.group or options.order_by or prepared.blocks.distributed or weight < 1.5 * prepared.stored_rows:
        return False
    cells = score(prepared.blocks, [(trained.terms, None)], None)
    mixed = (cells.positives > 0) & (cells.negatives > 0)
    few = prepared.stored_rows <= 4 * len(cells.scores) <= 4 * CELLS_A_COEFFICIENT * len(trained.coefficients)
    return few and float((cells.positives + cells.negatives)[mixed].sum()) >= weight / 2
