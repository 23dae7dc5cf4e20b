"""Compare: which of several models does best on the same rows."""

from collections.abc import Sequence
from math import isclose, isfinite
from typing import NamedTuple

from oddsmith.cells import level_key
from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count, figure
from oddsmith.core.metrics import roc_auc
from oddsmith.core.parts import LocalParts
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.deployment import paired
from oddsmith.deployment.compatibility import redefined
from oddsmith.deployment.paired import Estimate
from oddsmith.errors import InvalidOption, InvalidValue
from oddsmith.evaluation.evaluate import weighed
from oddsmith.evaluation.metrics import matrix_and_metrics
from oddsmith.features.target import (
    Target,
    left_out_notices,
    outcome_columns,
    settle_weight,
    target_of,
    unlabelled_rows,
)
from oddsmith.messages import excerpt
from oddsmith.schemas.comparison import ComparedMetric, ComparedModel, CompareOptions, Comparison, Difference
from oddsmith.schemas.model import Model
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import RequiredColumns, Table, name_key

RowFigures = dict[ComparedMetric, Floats]
"""What each row adds to each of a model's metrics."""


class Contender(NamedTuple):
    predictor: Predictor
    threshold: float | None
    """The alias's."""


def required_columns(contenders: Sequence[Contender], options: CompareOptions) -> RequiredColumns:
    inputs = [name for each in contenders for name in each.predictor.encoder.columns]
    names = tuple(
        dict.fromkeys([*inputs, *outcome_columns(contenders[0].predictor.file.model.options, options.target)])
    )
    return RequiredColumns(names, only=(*names, *filter(None, [options.sample_weight])))


def compare(contenders: Sequence[Contender], table: Table, options: CompareOptions) -> Comparison:
    models = [each.predictor.file.model for each in contenders]
    target = _target(contenders[0].predictor, models, table, options)
    labelled = target.label(table)
    used = labelled.used
    outcome, weights = labelled.outcome[used], None if labelled.weights is None else labelled.weights[used]
    if not len(outcome):
        raise InvalidValue(
            f"No row has a value in {excerpt(target.name)} and any weight, so there is nothing to compare."
        )
    priced: list[CompareOptions | TrainOptions] = [options, *(model.options for model in models)]
    prices = next(((each.fp_cost, each.fn_cost) for each in priced if each.fp_cost and each.fn_cost), None)

    notices = [*table.notices, *left_out_notices(target, unlabelled_rows(labelled))]
    results, figures = [], []
    for (predictor, of_alias), model in zip(contenders, models, strict=True):
        checked = predictor.checked_table(table, options)
        rows = ScoredRows(predictor.probabilities(checked)[used], outcome, weights)
        checked.raise_errors("Correct or remove such rows.")
        threshold, counts = predictor.threshold(options.threshold, of_alias), ScoreCounts.of([rows])
        own: RowFigures = {"roc_auc": paired.placements(rows), "log_loss": paired.log_losses(rows)}
        if prices:
            own["cost"] = paired.costs(rows, threshold, *prices)
        matrix, metrics = matrix_and_metrics(counts, threshold, roc_auc(counts))
        cost = _estimate("cost", own["cost"], rows).value if prices else None
        figures.append(own)
        results.append(
            ComparedModel(model=model.id, threshold=threshold, confusion_matrix=matrix, metrics=metrics, cost=cost)
        )
        found = [*checked.notices(), *_seen_notices(model, counts.total, metrics.log_loss)]
        notices += [notice for notice in found if notice not in notices]

    best = _best(figures, rows, options.confidence)
    return Comparison(
        row_count=as_count(counts.total),
        models=results,
        differences=[
            _difference(model.id, metric, _estimate(metric, own[metric] - figures[0][metric], rows), options.confidence)
            for model, own in zip(models[1:], figures[1:], strict=True)
            for metric in own
        ],
        better=None if best is None else models[best].id,
        notices=notices,
    )


def _target(first: Predictor, models: list[Model], table: Table, options: CompareOptions) -> Target:
    """Models that predict different things can be compared only where the request says what the outcome is."""
    model, reading = models[0], first.checked_table(table, options).options
    for other in models[1:]:
        renamed = options.target is None and (
            name_key(other.target) != name_key(model.target) or redefined(model, other)
        )
        relabelled = options.positive is None and level_key(other.positive) != level_key(model.positive)
        if renamed or relabelled or level_key(other.positive) == level_key(model.negative):
            predicted = (
                f"{each.id} predicts {excerpt(each.target)} = {excerpt(each.positive)}" for each in (model, other)
            )
            remedy = "If these are one outcome under two names, give this table's in target and positive."
            raise InvalidOption.about(f"Model {', and model '.join(predicted)}.", remedy, option="models")
    tables = LocalParts([table])
    weight = settle_weight(tables, table, options.sample_weight, reading)
    target = target_of(model, tables, table, reading, weight, options.target, (options.positive, options.negative))
    newest = max(models, key=lambda each: (each.options.base_rate is not None, each.created_at, each.id))
    return weighed(target, newest, tables, None)  # not the first, or the order of the models would choose the winner


def _estimate(metric: ComparedMetric, values: Floats, rows: ScoredRows) -> Estimate:
    return paired.auc_of(values, rows) if metric == "roc_auc" else paired.mean_of(values, paired.weights_of(rows))


def _difference(model_id: str, metric: ComparedMetric, found: Estimate, confidence: float) -> Difference:
    ends = found.interval(confidence)
    ci = list(map(figure, ends)) if all(map(isfinite, ends)) else None
    return Difference(model=model_id, metric=metric, difference=figure(found.value), ci=ci)


def _best(figures: list[RowFigures], rows: ScoredRows, confidence: float) -> int | None:
    """Cost decides where it can tell. Otherwise a model must win on one metric and lose on none.

    The chance of naming one among equals is shared out over the metrics, and so stays under 1 - confidence.
    """
    level = 1 - (1 - confidence) / (len(figures[0]) * (len(figures) - 1))

    def beats(own: RowFigures, other: RowFigures) -> bool:
        leads = {}
        for metric in own:
            gain = own[metric] - other[metric] if metric == "roc_auc" else other[metric] - own[metric]
            low, high = _estimate(metric, gain, rows).interval(level)
            leads[metric] = (low > 1e-9) - (high < -1e-9)
        return leads["cost"] > 0 if leads.get("cost") else max(leads.values()) > 0 <= min(leads.values())

    winners = (at for at, own in enumerate(figures) if all(beats(own, each) for each in figures if each is not own))
    return next(winners, None)


def _seen_notices(model: Model, row_count: float, log_loss: float | None) -> list[Notice]:
    if not (isclose(row_count, model.row_count) and isclose(log_loss or 0, model.training.metrics.log_loss or 0)):
        return []
    message = f"Model {model.id} was trained on these very rows, which flatters it. Compare on rows that none has seen."
    return [Notice(code="compared_on_seen_rows", message=message)]
