"""An evaluation, from counted scores. The same code describes training rows, held-out rows and rows sent."""

from dataclasses import dataclass
from itertools import repeat
from typing import Literal

import numpy as np
from pydantic import TypeAdapter

from oddsmith.core import metrics, thresholds
from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count, as_counts, figure, interval
from oddsmith.core.scores import Confusion, ScoreCounts
from oddsmith.evaluation.thresholds import Cutoff, Rule
from oddsmith.messages import in_words
from oddsmith.schemas import evaluation as schema
from oddsmith.schemas.base import Label
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ThresholdOptions

Basis = Literal["training", "cross_validation", "holdout", "sent"]

_THRESHOLD_ROWS = TypeAdapter(list[schema.ThresholdRow])


@dataclass(frozen=True)
class EvaluationBuilder:
    model: str
    positive: Label
    threshold: float
    cutoff: Cutoff
    rule: Rule | None
    costs: ThresholdOptions
    """Whose `fp_cost` and `fn_cost`, if it has them, price the mistakes."""
    confidence: float
    inflation: Floats
    """See `WeightSums`."""

    def evaluation(
        self,
        counts: ScoreCounts,
        basis: Basis,
        description: str,
        auc: metrics.Auc | None = None,
        *,
        intervals: bool = True,
        decided: ScoreCounts | None = None,
    ) -> schema.Evaluation:
        """`auc` is given where it is not that of all scores together, and `decided` where thresholds cut others."""
        decided = decided or counts
        matrix, auc = (
            decided.confusion(decided.cuts_at([self.threshold])),
            auc or metrics.roc_auc(counts, self.inflation),
        )
        confusion_matrix, figures = matrix_and_metrics(counts, self.threshold, auc, decided)
        evaluation = schema.Evaluation(
            model=self.model,
            basis=basis,
            description=description,
            positive=self.positive,
            threshold=self.threshold,
            threshold_rule=self.rule,
            cutoff=self.cutoff.value,
            positive_when=self.cutoff.positive_when,
            row_count=as_count(counts.total),
            confusion_matrix=confusion_matrix,
            metrics=figures,
            metric_intervals=metric_intervals(matrix, auc, self.inflation, metrics.normal_quantile(self.confidence))
            if intervals
            else None,
            cost=self._costs(counts, matrix),
            thresholds=_threshold_table(decided, self.threshold),
            lift=_lift(counts),
            calibration=[
                schema.CalibrationRow(
                    low=low, high=high, row_count=as_count(rows), predicted=predicted, observed=observed
                )
                for low, high, rows, predicted, observed in np.array(metrics.calibration(counts)).T.tolist()
            ],
            notices=_undefined_notices(counts, figures),
        )
        counts.release()
        return evaluation

    def _costs(self, counts: ScoreCounts, matrix: Confusion) -> schema.Costs | None:
        fp_cost, fn_cost = self.costs.fp_cost, self.costs.fn_cost
        if fp_cost is None or fn_cost is None:
            return None
        return schema.Costs(
            fp_cost=fp_cost,
            fn_cost=fn_cost,
            expected=(fp_cost * matrix.false_positives[0] + fn_cost * matrix.false_negatives[0]) / counts.total,
            flag_all=fp_cost * counts.total_negatives / counts.total,
            flag_none=fn_cost * counts.total_positives / counts.total,
        )


def matrix_and_metrics(
    counts: ScoreCounts, threshold: float, auc: metrics.Auc, decided: ScoreCounts | None = None
) -> tuple[schema.ConfusionMatrix, schema.Metrics]:
    decided = decided or counts
    matrix = decided.confusion(decided.cuts_at([threshold]))
    figures = {name: values[0] for name, values in metrics.rates(matrix).items()} | {
        "roc_auc": auc.value,
        "average_precision": metrics.average_precision(counts),
        "log_loss": metrics.log_loss(counts),
        "brier": metrics.brier(counts),
    }
    return (
        schema.ConfusionMatrix(**{name: as_count(values[0]) for name, values in matrix._asdict().items()}),
        schema.Metrics(**{name: figure(value) for name, value in figures.items()}),
    )


def metric_intervals(matrix: Confusion, auc: metrics.Auc, inflation: Floats, z: float) -> schema.MetricIntervals:
    ends = metrics.proportion_intervals(matrix, inflation, z)
    low, high = np.clip([auc.value - z * auc.std_error, auc.value + z * auc.std_error], 0, 1)
    return schema.MetricIntervals(**{name: interval(*pair) for name, pair in ends.items()}, roc_auc=interval(low, high))


def top_rows(counts: ScoreCounts, count: int) -> schema.TopRows:
    rows, all_positives = min(count, counts.total), counts.total_positives
    positives = all_positives - float(np.interp(counts.total - rows, counts.rows_below, counts.positives_below))
    recall = positives / all_positives if all_positives else None
    return schema.TopRows(
        row_count=as_count(rows),
        positives=as_count(positives),
        precision=positives / rows,
        recall=recall,
        lift=None if recall is None else recall * counts.total / rows,
    )


def _threshold_table(counts: ScoreCounts, threshold: float) -> list[schema.ThresholdRow]:
    cuts, values = thresholds.table_rows(counts, threshold)
    matrix = counts.confusion(cuts)
    columns: dict[str, list[float | None]] = {"threshold": values.tolist()}
    columns |= {name: as_counts(values) for name, values in matrix._asdict().items()}
    columns |= {
        name: [None if value != value else value for value in values.tolist()]
        for name, values in metrics.rates(matrix).items()
        if name in schema.ThresholdRow.model_fields
    }
    return _THRESHOLD_ROWS.validate_python(map(dict, map(zip, repeat(columns), zip(*columns.values(), strict=True))))


def _lift(counts: ScoreCounts) -> list[schema.LiftRow]:
    positives, rows = metrics.positives_by_tenth(counts), counts.total / 10
    shares = metrics.ratio(positives, np.full(10, counts.total_positives))
    recalls = np.minimum(np.cumsum(shares), 1)
    return [
        schema.LiftRow(
            tenth=tenth,
            row_count=as_count(rows),
            positives=as_count(found),
            rate=min(found / rows, 1),
            lift=figure(share * 10),
            cumulative_recall=figure(recall),
            cumulative_lift=figure(recall * 10 / tenth),
        )
        for tenth, (found, share, recall) in enumerate(zip(positives, shares, recalls, strict=True), 1)
    ]


def _undefined_notices(counts: ScoreCounts, figures: schema.Metrics) -> list[Notice]:
    undefined = [name for name, value in figures if value is None]
    if not undefined:
        return []
    both = counts.total_positives and counts.total_negatives
    cause = "This threshold gives every row the same label" if both else "These rows have only one class"
    return [Notice(code="undefined_metric", message=f"{cause}, which leaves {in_words(undefined, 9)} undefined.")]
