"""The stops of the threshold slider."""

from dataclasses import dataclass

from oddsmith.core.metrics import wilson_interval
from oddsmith.schemas.evaluation import ConfusionMatrix, Evaluation, Metrics, ThresholdRow
from oddsmith.web.wording import count, number, percent

RATES = ("recall", "precision", "specificity", "accuracy", "f1")


@dataclass(frozen=True)
class Stop:
    threshold: float
    figures: dict[str, float | None]
    text: dict[str, str]
    """The same figures as they are shown, by the `data-figure` of the elements that show them."""


def stops(shown: Evaluation) -> tuple[list[Stop], int]:
    """The tabulated thresholds and the model's own, rising, and the place of the model's own."""
    own = _stop(shown.threshold, shown.confusion_matrix, shown.metrics)
    others = [_stop(row.threshold, row, row) for row in shown.thresholds or [] if row.threshold != own.threshold]
    rising = sorted([own, *others], key=lambda stop: stop.threshold)
    return rising, rising.index(own)


def _stop(threshold: float, matrix: ConfusionMatrix, metrics: Metrics | ThresholdRow) -> Stop:
    counts = {name: getattr(matrix, name) for name in ConfusionMatrix.model_fields}
    rates = {name: getattr(metrics, name) for name in RATES}
    text = {name: count(rows) for name, rows in counts.items()} | {name: percent(rate) for name, rate in rates.items()}
    text["threshold"] = f"{number(100 * threshold, 3 if threshold < 0.99 else 6)}%"
    text["flagged"] = percent((matrix.true_positives + matrix.false_positives) / (sum(counts.values()) or 1))
    return Stop(threshold, counts | rates, text)


def at_threshold(shown: Evaluation, threshold: float) -> Evaluation:
    """The figures at another threshold: exactly at a hundredth, and otherwise at the next that is tabulated."""
    rows = shown.thresholds or []
    row = next((row for row in rows if row.threshold >= threshold), rows[-1])
    counts = {name: getattr(row, name) for name in ConfusionMatrix.model_fields}
    update: dict[str, object] = {
        "threshold": threshold if round(threshold, 2) == threshold else row.threshold,
        "threshold_rule": None,
        "confusion_matrix": ConfusionMatrix(**counts),
        "metrics": shown.metrics.model_copy(update={name: getattr(row, name) for name in RATES}),
    }
    if ends := shown.metric_intervals:
        right = row.true_positives + row.true_negatives
        update["metric_intervals"] = ends.model_copy(
            update={"accuracy": list(wilson_interval(right, shown.row_count, 1.96))}
        )
    if cost := shown.cost:
        mistakes = cost.fp_cost * row.false_positives + cost.fn_cost * row.false_negatives
        update["cost"] = cost.model_copy(update={"expected": mistakes / shown.row_count})
    return shown.model_copy(update=update)
