"""Evaluate: how well a model does on a table whose outcomes are known."""

from collections.abc import Collection
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from oddsmith.cells import read_levels
from oddsmith.cells.levels import commonest, missing_keys
from oddsmith.core.figures import as_count
from oddsmith.core.metrics import roc_auc
from oddsmith.core.parts import Parts, add
from oddsmith.core.score_grid import COARSE, Tally, counted, tally
from oddsmith.core.scores import ScoredRows
from oddsmith.core.weights import WeightSums
from oddsmith.errors import InvalidOption, InvalidValue
from oddsmith.evaluation.metrics import EvaluationBuilder, matrix_and_metrics
from oddsmith.evaluation.thresholds import choose_threshold, cutoff_of, few_flagged_notices, rule_of
from oddsmith.features.checked_table import NoticeTallies, notices_of
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.target import Target, as_labels, left_out_notices, settle_weight, target_of, unlabelled_rows
from oddsmith.features.target.labelling import LeftOut
from oddsmith.messages import excerpt
from oddsmith.schemas.base import Cell
from oddsmith.schemas.evaluation import Evaluation, Segment
from oddsmith.schemas.model import Model
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.options import EvaluateOptions, ReadingOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table

MAX_SEGMENTS = 1000
SAMPLED_ALIKE = 0.7
"""In log-odds."""
APPROXIMATE_SCORES = (
    "On the cluster, scores were counted in steps of under 0.001 in log-odds. So roc_auc, average_precision, log_loss, "
    "brier and lift are approximate, and a rule chooses its threshold among those steps. Confusion matrices are exact."
)
APPROXIMATE_SEGMENTS = "Within each segment, the steps are under 0.016."
TUNED = Notice(
    code="threshold_tuned",
    message="The threshold was chosen on the rows sent, so these figures flatter it a little. The model keeps its own.",
)


class _ScoredPart(NamedTuple):
    labelled: LabelledPart
    scored: ScoredRows
    notice_tallies: NoticeTallies


def evaluate(
    predictor: Predictor, tables: Parts[Table], head: Table, options: EvaluateOptions, default_threshold: float | None
) -> Evaluation:
    """`head` has the columns of the parts, and needs no rows."""
    model, reading = predictor.file.model, predictor.checked_table(head, options).options
    weight = settle_weight(tables, head, options.sample_weight, reading)
    target = target_of(model, tables, head, reading, weight, options.target, (options.positive, options.negative))
    target = weighed(target, model, tables, options.base_rate)
    parts = tables.map(partial(_score, predictor, target, options)).keep()
    weights = parts.total(_weight_sums)
    threshold = predictor.threshold(options.threshold, default_threshold)
    found, notice_tallies, dropped = parts.total(partial(_tally, threshold, parts.distributed))
    counts = counted(found)
    if not counts.total:
        weighty = " and a weight above 0" if target.weight else ""
        why = "".join(f" {each.message}" for each in left_out_notices(target, dropped))
        raise InvalidValue(f"No row has a value in {excerpt(target.name)}{weighty}: there is nothing to evaluate.{why}")

    if rule_of(options):
        threshold = choose_threshold(counts, options)
    cutoff = cutoff_of(predictor.terms, threshold)
    costs = options if options.fp_cost else model.options
    card = EvaluationBuilder(
        model.id,
        model.positive,
        threshold,
        cutoff,
        rule_of(options),
        costs,
        model.options.confidence,
        weights.inflation / weights.scale,
    )
    evaluation = card.evaluation(counts, "sent", "The rows sent with this request.")

    notices = [*head.notices, *left_out_notices(target, dropped), *notices_of(notice_tallies), *evaluation.notices]
    if tables.distributed:
        message = APPROXIMATE_SCORES if options.by is None else f"{APPROXIMATE_SCORES} {APPROXIMATE_SEGMENTS}"
        notices.append(Notice(code="approximate", message=message))
    if rule_of(options):
        notices.append(TUNED)
    elif options.threshold is None:
        notices += few_flagged_notices(evaluation)
    segments = None if options.by is None else _segments(parts, options.by, reading, threshold)
    return evaluation.model_copy(update={"segments": segments, "notices": in_order(notices)})


def weighed(target: Target, model: Model, tables: Parts[Table], base_rate: float | None) -> Target:
    """Unless told, a table is taken to be sampled by outcome if its share of positives is that of the model's own."""
    if not (rate := base_rate or model.options.base_rate):
        return target
    result = target.weighed_to(rate, target.class_sizes(tables))
    if base_rate or not (result.rates and model.sampled_rate):
        return result
    own, sampled, true = logit([result.rates[0], model.sampled_rate, rate])
    return result if abs(own - sampled) < min(SAMPLED_ALIKE, abs(own - true)) else target


def _score(predictor: Predictor, target: Target, options: EvaluateOptions, table: Table) -> _ScoredPart:
    labelled, checked = target.label(table), predictor.checked_table(table, options)
    probabilities = predictor.probabilities(checked)
    checked.raise_errors("Correct or remove such rows.")
    used = labelled.used
    scored = ScoredRows(
        probabilities[used], labelled.outcome[used], None if labelled.weights is None else labelled.weights[used]
    )
    return _ScoredPart(labelled, scored, checked.notice_tallies())


def _weight_sums(part: _ScoredPart) -> WeightSums:
    return WeightSums.of(part.scored.outcome, part.scored.weights)


def _tally(threshold: float, bounded: bool, part: _ScoredPart) -> tuple[Tally, NoticeTallies, LeftOut]:
    return tally(part.scored, bounded, threshold), part.notice_tallies, unlabelled_rows(part.labelled)


def _segments(parts: Parts[_ScoredPart], by: str, reading: ReadingOptions, threshold: float) -> list[Segment]:
    """The largest first. Rows without a value form the segment null."""
    spellings, tallies = parts.total(partial(_tally_segments, by, reading, threshold, parts.distributed))
    missing = missing_keys(spellings)
    keys = _segment_keys(by, spellings)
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
    by: str, reading: ReadingOptions, threshold: float, bounded: bool, part: _ScoredPart
) -> tuple[dict[str, dict[str, int]], dict[str, Tally]]:
    """By level key: its spellings, and its rows' scores. The key of a blank is ""."""
    labelled, scored, _ = part
    levels = read_levels(labelled.table.column(by), reading, whole=False)
    _segment_keys(by, levels.keys)
    codes = (levels.codes[labelled.used] + 1).astype(np.int16)
    members = np.split(codes.argsort(kind="stable"), np.cumsum(np.bincount(codes, minlength=len(levels.keys) + 1))[:-1])
    tallies = {}
    for key, rows in zip(["", *levels.keys], members, strict=True):
        if len(rows):
            weights = None if scored.weights is None else scored.weights[rows]
            own = ScoredRows(scored.probabilities[rows], scored.outcome[rows], weights)
            tallies[key] = tally(own, bounded, threshold, COARSE)
    return dict(zip(levels.keys, levels.tallies, strict=True)), tallies


def _segment_keys(by: str, found: Collection[str]) -> list[str]:
    """The level keys that have a value. Refuses too many."""
    keys = sorted(set(found) - missing_keys(found))
    if len(keys) > MAX_SEGMENTS:
        problem = f"{excerpt(by)} has at least {len(keys):,} values, and by takes at most {MAX_SEGMENTS:,}."
        raise InvalidOption.about(problem, option="by", column=by)
    return keys
