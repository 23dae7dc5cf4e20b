"""Evaluate: how well a model does on a table whose outcomes are known."""

from functools import partial
from typing import NamedTuple

from scipy.special import logit

from oddsmith.core.metrics import normal_quantile
from oddsmith.core.parts import Parts
from oddsmith.core.score_grid import Tally, counted, tally
from oddsmith.core.scores import ScoredRows
from oddsmith.core.weights import WeightSums
from oddsmith.errors import InvalidOption, InvalidValue
from oddsmith.evaluation.bands import grouping_of
from oddsmith.evaluation.metrics import EvaluationBuilder, top_rows
from oddsmith.evaluation.segments import segments_of
from oddsmith.evaluation.thresholds import choose_threshold, cutoff_of, few_flagged_notices, rule_of, share_notices
from oddsmith.features.checked_table import NoticeTallies, notices_of
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.target import Target, left_out_notices, settle_weight, target_of, unlabelled_rows
from oddsmith.features.target.labelling import LeftOut
from oddsmith.messages import excerpt
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Model
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.options import EvaluateOptions
from oddsmith.scoring.capacity import tie_notices
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table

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
    by = [grouping_of(each, model, tables, head, reading) for each in dict.fromkeys(options.segment_columns)]
    if len({each.name for each in by}) < len(by):
        raise InvalidOption.about("by names a column twice. Give all its cuts at once, as in age:25,65.", option="by")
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
        notices += [] if options.top or options.max_flagged else [TUNED]
    elif options.threshold is None:
        notices += few_flagged_notices(evaluation)
    notices += tie_notices(counts, options.top, threshold) if options.top else share_notices(counts, options, threshold)
    z = normal_quantile(card.confidence)
    segments = segments_of(parts.map(_rows), by, threshold, card.inflation, z) if by else None
    top = top_rows(counts, options.top) if options.top else None
    return evaluation.model_copy(update={"segments": segments, "top": top, "notices": in_order(notices)})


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


def _rows(part: _ScoredPart) -> tuple[LabelledPart, ScoredRows]:
    return part.labelled, part.scored
