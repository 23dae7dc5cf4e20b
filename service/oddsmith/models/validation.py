"""How good a trained model is, on its own rows and on rows held out, and the threshold that follows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from oddsmith.core.parts import Parts
from oddsmith.core.scores import ScoreCounts
from oddsmith.models.decisions import choose_threshold, cutoff_of
from oddsmith.models.observed import Observed, score
from oddsmith.models.schemes import Scheme
from oddsmith.models.scorecard import Scorecard
from oddsmith.models.trained import Trained
from oddsmith.schemas.base import Label, Notice
from oddsmith.schemas.evaluation import Evaluation

TRAINING = "The rows that the model was fitted on. It will do less well on new ones."


@dataclass(frozen=True)
class Assessment:
    scores: ScoreCounts
    """Of the training rows."""
    training: Evaluation
    validation: Evaluation | None
    notices: list[Notice]


def assess(
    blocks: Parts[Observed],
    trained: Trained,
    scheme: Scheme,
    model_id: str,
    positive: Label,
    progress: Callable[[float], None],
) -> Assessment:
    options = scheme.options
    held_out, notices = _held_out_scores(blocks, trained, scheme, progress)
    threshold = options.threshold
    if threshold is None:
        usable = held_out is not None and held_out.total_positives and held_out.total_negatives
        basis = held_out if held_out and usable else score(blocks, [(trained.terms, None)], None)
        threshold = choose_threshold(basis, options)
        if not usable:
            message = "Too few rows could be held out, so the threshold was chosen on the training rows."
            notices.append(Notice(code="threshold_tuned", message=message))

    card = Scorecard(model_id, positive, threshold, cutoff_of(trained.terms, threshold), options, options.confidence)
    validation = None
    if held_out is not None and scheme.reported:
        validation = card.evaluation(held_out, scheme.basis, scheme.description, intervals=options.repeats == 1)
    held_out = basis = None  # as large as the table
    fitted = score(blocks, [(trained.terms, None)], threshold)
    return Assessment(fitted, card.evaluation(fitted, "training", TRAINING), validation, notices)


def _held_out_scores(
    blocks: Parts[Observed], trained: Trained, scheme: Scheme, progress: Callable[[float], None]
) -> tuple[ScoreCounts | None, list[Notice]]:
    """Pools the splits' predictions. Repeated holdouts count as their average."""
    splits = scheme.splits
    fits = []
    for done, split in enumerate(splits, 1):
        if (terms := trained.refit(split)) is not None:
            fits.append((terms, split))
        progress(done / len(splits))
    counts = score(blocks, fits, scheme.options.threshold) if fits else None
    if counts is None or not counts.total:
        message = "No split leaves both classes to fit on and some rows to score, so the model was not validated."
        return None, [Notice(code="not_validated", message=message)] if splits and scheme.reported else []

    used = len(fits)
    if scheme.options.repeats > 1:
        counts = replace(counts, positives=counts.positives / used, negatives=counts.negatives / used)
    if used == len(splits) or not scheme.reported:
        return counts, []
    message = f"{len(splits) - used} of {len(splits)} splits left only one class to fit on, and were passed over."
    return counts, [Notice(code="few_folds", message=message)]
