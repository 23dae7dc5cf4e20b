"""Evaluate: how well a model does on a table whose outcomes are known."""

import numpy as np

from oddsmith.cells import level_key, read_levels
from oddsmith.cells.text import excerpt
from oddsmith.core.metrics import roc_auc
from oddsmith.core.parts import LocalParts
from oddsmith.core.scores import ScoreCounts, Scored
from oddsmith.errors import InvalidValue
from oddsmith.features.distribution import as_count
from oddsmith.features.intake import Intake
from oddsmith.features.kinds import Sample
from oddsmith.models.decisions import choose_threshold, cutoff_of, few_flagged_notices, rule_of
from oddsmith.models.figures import bad_option
from oddsmith.models.outcomes import Target, as_labels, dropped_rows_notices
from oddsmith.models.predictor import Predictor
from oddsmith.models.scorecard import Scorecard, matrix_and_metrics
from oddsmith.schemas.base import Cell, Notice
from oddsmith.schemas.evaluation import Evaluation, Segment
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import EvaluateOptions, ReadingOptions
from oddsmith.tables import Table

MOST_SEGMENTS = 1000
TUNED = Notice(
    code="threshold_tuned",
    message="The threshold was chosen on the rows sent, so these figures flatter it a little. The model keeps its own.",
)


def evaluate(
    predictor: Predictor, table: Table, options: EvaluateOptions, default_threshold: float | None = None
) -> Evaluation:
    model, intake = predictor.file.model, predictor.intake(table, options)
    target = _target(model, options, intake.options)
    sample = target.sample(False, table)
    probabilities = predictor.probabilities(intake)
    intake.raise_refusals("Correct or remove such rows.")
    used = sample.used
    scored = Scored(probabilities[used], sample.outcome[used], None if sample.weights is None else sample.weights[used])
    if not len(scored.outcome):
        raise InvalidValue(f"No row has a value in {excerpt(target.name)}, so there is nothing to evaluate.")

    counts = ScoreCounts.of([scored])
    if rule_of(options):
        threshold = choose_threshold(counts, options)
    else:
        threshold = next(each for each in (options.threshold, default_threshold, model.threshold) if each is not None)
    cutoff = cutoff_of(predictor.terms, threshold)
    card = Scorecard(model.id, model.positive, threshold, cutoff, options, model.options.confidence)
    evaluation = card.evaluation(counts, "sent", "The rows sent with this request.")

    notices = [
        *table.notices,
        *dropped_rows_notices(target, LocalParts([sample])),
        *intake.notices(),
        *evaluation.notices,
    ]
    if rule_of(options):
        notices.append(TUNED)
    elif options.threshold is None:
        notices += few_flagged_notices(evaluation)
    segments = None if options.by is None else _segments(intake, options.by, sample, scored, threshold)
    return evaluation.model_copy(update={"segments": segments, "notices": notices})


def _target(model: Model, options: EvaluateOptions, reading: ReadingOptions) -> Target:
    positive = model.positive if options.positive is None else options.positive
    negative = model.negative if options.negative is None else options.negative
    if level_key(positive) == level_key(negative):
        raise bad_option("negative", f"Both classes would be {excerpt(positive)}: name both positive and negative.")
    return Target(options.target or model.target, positive, negative, options.sample_weight, reading)


def _segments(intake: Intake, by: str, sample: Sample, scored: Scored, threshold: float) -> list[Segment]:
    """The largest first. Rows without a value form the segment null."""
    levels = read_levels(intake.table.column(by), intake.options)
    if len(levels.keys) > MOST_SEGMENTS:
        detail = f"{excerpt(by)} has {len(levels.keys):,} values, and by takes at most {MOST_SEGMENTS:,}."
        raise bad_option("by", detail, by)
    values: list[Cell] = [None, *as_labels(levels.spellings)]
    codes = (levels.codes[sample.used] + 1).astype(np.int16)
    members = np.split(codes.argsort(kind="stable"), np.cumsum(np.bincount(codes, minlength=len(values)))[:-1])
    segments = []
    for value, rows in zip(values, members, strict=True):
        if len(rows):
            weights = None if scored.weights is None else scored.weights[rows]
            counts = ScoreCounts.of([Scored(scored.probabilities[rows], scored.outcome[rows], weights)])
            matrix, metrics = matrix_and_metrics(counts, threshold, roc_auc(counts))
            segments.append(
                Segment(value=value, row_count=as_count(counts.total), confusion_matrix=matrix, metrics=metrics)
            )
    return sorted(segments, key=lambda segment: -segment.row_count)
