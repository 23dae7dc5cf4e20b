"""Evaluate: how well a model does on a table whose outcomes are known."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from oddsmith.cells import level_key, read_levels
from oddsmith.cells.levels import commonest, missing_keys
from oddsmith.cells.text import excerpt
from oddsmith.core.metrics import roc_auc
from oddsmith.core.parts import LocalParts, Parts, add
from oddsmith.core.score_grid import COARSE, Tally, counted, tally
from oddsmith.core.scores import Scored
from oddsmith.errors import InvalidOption, InvalidValue
from oddsmith.features.distribution import as_count
from oddsmith.features.intake import Sighting, Sightings, notices_of
from oddsmith.features.kinds import Sample
from oddsmith.models import approximations
from oddsmith.models.decisions import choose_threshold, cutoff_of, few_flagged_notices, rule_of
from oddsmith.models.figures import bad_option
from oddsmith.models.outcomes import Target, Weight, as_labels, dropped_rows_notices, settle_weight, unlabelled_rows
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


class _ScoredPart(NamedTuple):
    sample: Sample
    scored: Scored
    sightings: Sightings


def evaluate(
    predictor: Predictor, table: Table, options: EvaluateOptions, default_threshold: float | None = None
) -> Evaluation:
    return evaluate_in_parts(predictor, LocalParts([table]), table, options, default_threshold)


def evaluate_in_parts(
    predictor: Predictor, tables: Parts[Table], head: Table, options: EvaluateOptions, default_threshold: float | None
) -> Evaluation:
    """`head` has the columns of the parts, and needs no rows."""
    model, reading = predictor.file.model, predictor.intake(head, options).options
    target = _target(model, options, settle_weight(tables, head, options.sample_weight, reading), reading)
    parts = tables.map(partial(_score, predictor, target, options, tables.distributed)).keep()
    threshold = predictor.threshold(options.threshold, default_threshold)
    found, sightings, dropped = parts.total(partial(_tally, threshold))
    counts = counted(found)
    if not counts.total:
        weighed = " and a weight above 0" if target.weight else ""
        raise InvalidValue(f"No row has a value in {excerpt(target.name)}{weighed}, so there is nothing to evaluate.")

    if rule_of(options):
        threshold = choose_threshold(counts, options)
    cutoff = cutoff_of(predictor.terms, threshold)
    costs = options if options.fp_cost else model.options
    card = Scorecard(model.id, model.positive, threshold, cutoff, rule_of(options), costs, model.options.confidence)
    evaluation = card.evaluation(counts, "sent", "The rows sent with this request.")

    notices = [
        *head.notices,
        *dropped_rows_notices(target, dropped),
        *notices_of(sightings),
        *evaluation.notices,
        *(approximations.of_evaluation(options) if tables.distributed else []),
    ]
    if rule_of(options):
        notices.append(TUNED)
    elif options.threshold is None:
        notices += few_flagged_notices(evaluation)
    segments = None if options.by is None else _segments(parts, options.by, reading, threshold)
    return evaluation.model_copy(update={"segments": segments, "notices": notices})


def _target(model: Model, options: EvaluateOptions, weight: Weight | None, reading: ReadingOptions) -> Target:
    positive = model.positive if options.positive is None else options.positive
    negative = model.negative if options.negative is None else options.negative
    if level_key(positive) == level_key(negative):
        raise bad_option("negative", f"Both classes would be {excerpt(positive)}: name both positive and negative.")
    return Target(options.target or model.target, positive, negative, weight, reading)


def _score(
    predictor: Predictor, target: Target, options: EvaluateOptions, distributed: bool, table: Table
) -> _ScoredPart:
    sample, intake = target.sample(distributed, table), predictor.intake(table, options)
    probabilities = predictor.probabilities(intake)
    intake.raise_refusals("Correct or remove such rows.")
    used = sample.used
    scored = Scored(probabilities[used], sample.outcome[used], None if sample.weights is None else sample.weights[used])
    return _ScoredPart(sample, scored, intake.sightings())


def _tally(threshold: float, part: _ScoredPart) -> tuple[Tally, Sightings, Sighting]:
    return tally(part.scored, part.sample.distributed, threshold), part.sightings, unlabelled_rows(part.sample)


def _segments(parts: Parts[_ScoredPart], by: str, reading: ReadingOptions, threshold: float) -> list[Segment]:
    """The largest first. Rows without a value form the segment null."""
    spellings, tallies = parts.total(partial(_tally_segments, by, reading, threshold))
    missing = missing_keys(spellings)
    keys = sorted(spellings.keys() - missing)
    if len(keys) > MOST_SEGMENTS:
        raise _too_many_segments(by, f"{len(keys):,}")
    values: list[Cell] = [None, *as_labels([commonest(spellings[key]) for key in keys])]
    segments = []
    for value, members in zip(values, [sorted(missing), *([key] for key in keys)], strict=True):
        if found := [tallies[key] for key in members if key in tallies]:
            counts = counted(reduce(add, found))
            matrix, metrics = matrix_and_metrics(counts, threshold, roc_auc(counts))
            segments.append(
                Segment(value=value, row_count=as_count(counts.total), confusion_matrix=matrix, metrics=metrics)
            )
    return sorted(segments, key=lambda segment: -segment.row_count)


def _tally_segments(
    by: str, reading: ReadingOptions, threshold: float, part: _ScoredPart
) -> tuple[dict[str, dict[str, int]], dict[str, Tally]]:
    """By level key: its spellings, and its rows' scores. The key of a blank is ""."""
    sample, scored, _ = part
    levels = read_levels(sample.table.column(by), reading, whole=sample.table.whole)
    if (count := len(set(levels.keys) - missing_keys(levels.keys))) > MOST_SEGMENTS:
        raise _too_many_segments(by, f"{count:,}" if sample.table.whole else f"at least {count:,}")
    codes = (levels.codes[sample.used] + 1).astype(np.int16)
    members = np.split(codes.argsort(kind="stable"), np.cumsum(np.bincount(codes, minlength=len(levels.keys) + 1))[:-1])
    tallies = {}
    for key, rows in zip(["", *levels.keys], members, strict=True):
        if len(rows):
            weights = None if scored.weights is None else scored.weights[rows]
            own = Scored(scored.probabilities[rows], scored.outcome[rows], weights)
            tallies[key] = tally(own, sample.distributed, threshold, COARSE)
    return dict(zip(levels.keys, levels.tallies, strict=True)), tallies


def _too_many_segments(by: str, count: str) -> InvalidOption:
    return bad_option("by", f"{excerpt(by)} has {count} values, and by takes at most {MOST_SEGMENTS:,}.", by)
