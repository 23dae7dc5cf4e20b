"""The report's opening, in plain words: how good the model is, what drives the outcome, what to look out for."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Feature, Model
from oddsmith.web.effects import curve, rows_by_level
from oddsmith.web.wording import count, label, number, percent, quoted

TOO_GOOD_AUC = 0.99
CHANCE_AUC = 0.55
"""Where there is no interval, an AUC up to this is taken for chance."""
FEW_ROWS = 30
FLAT = 0.005
"""A difference in probability too small to describe."""

EXCLUSIONS = {
    "identifier": "because it looks like an identifier",
    "constant": "because it holds one value only",
    "empty": "because it is empty",
    "collinear": "because it repeats other columns",
    "free_text": "because it is free text",
    "requested": "on request",
}


@dataclass(frozen=True)
class Verdict:
    tone: Literal["good", "mixed", "poor"]
    headline: str
    sentences: list[str]


def verdict(model: Model, shown: Evaluation) -> Verdict:
    """Claims no more than the rows support: an edge counts only where its interval excludes the baseline."""
    tone, headline = _judge(model, shown)
    return Verdict(tone, headline, [text for text in (_accuracy(model, shown), _top_tenth(model, shown)) if text])


def _judge(model: Model, shown: Evaluation) -> tuple[Literal["good", "mixed", "poor"], str]:
    auc, accuracy, baseline = shown.metrics.roc_auc, shown.metrics.accuracy, shown.metrics.baseline_accuracy
    if model.validation is None:
        return "mixed", "Not tested on unseen rows, so these figures flatter the model"
    if auc is None or accuracy is None or baseline is None:
        return "mixed", "The unseen rows are too few to tell how good the model is"
    intervals = shown.metric_intervals
    lowest_auc = intervals.roc_auc[0] if intervals and intervals.roc_auc else None
    lowest_accuracy = intervals.accuracy[0] if intervals and intervals.accuracy else None
    if auc <= CHANCE_AUC if lowest_auc is None else lowest_auc <= 0.5:
        return "poor", "No better than the baseline on unseen rows, beyond what luck explains"
    if shown.row_count < FEW_ROWS:
        return "mixed", "The unseen rows are too few to tell how good the model is"
    if auc > TOO_GOOD_AUC:
        return "mixed", "Almost perfect on unseen rows: check that no column gives the answer away"
    if accuracy <= baseline:
        return "mixed", "Useful for ranking unseen rows, but no more accurate than the baseline at this threshold"
    if lowest_accuracy is not None and lowest_accuracy <= baseline:
        return "mixed", "Useful for ranking unseen rows, but not clearly more accurate than the baseline"
    avoided = (accuracy - baseline) / (1 - baseline)
    return "good", f"{percent(avoided)} fewer mistakes than the baseline on unseen rows"


def _accuracy(model: Model, shown: Evaluation) -> str | None:
    metrics = shown.metrics
    if metrics.accuracy is None or metrics.baseline_accuracy is None or metrics.prevalence is None:
        return None
    rows = "the rows that it learned from" if model.validation is None else "rows that it had not seen"
    commoner = model.positive if metrics.prevalence > 0.5 else model.negative
    return (
        f"The model was right for {percent(metrics.accuracy)} of {rows}. "
        f"The baseline, always answering {quoted(commoner)}, is right for {percent(metrics.baseline_accuracy)}."
    )


def _top_tenth(model: Model, shown: Evaluation) -> str | None:
    if not shown.lift or shown.metrics.prevalence is None or shown.row_count < FEW_ROWS:
        return None
    return (
        f"In the tenth of the rows that it rated highest, {percent(shown.lift[0].rate)} were "
        f"{quoted(model.positive)}, against {percent(shown.metrics.prevalence)} of all rows."
    )


def describe_effect(feature: Feature) -> str:
    """How the chance of the positive class moves with a feature, the others at their average."""
    numeric = feature.kind == "numeric"
    points = [(number(x), chance) for x, chance in curve(feature)] if numeric else _common_levels(feature)
    if not points:
        return ""
    (low_at, low), (high_at, high) = min(points, key=lambda p: p[1]), max(points, key=lambda p: p[1])
    if high - low < FLAT * min(1, 10 * high):  # scaled, so that a rare outcome's small chances still count
        return f"The chance stays near {percent(high)} across its {'range' if numeric else 'common values'}."
    if not numeric:
        return f"The chance is highest for {high_at} ({percent(high)}) and lowest for {low_at} ({percent(low)})."
    steps = [after - before for (_, before), (_, after) in pairwise(points)]
    (first_at, first), (last_at, last) = points[0], points[-1]
    if min(steps) >= 0 or max(steps) <= 0:
        way = "rises" if last > first else "falls"
        return f"The chance {way} from {percent(first)} at {first_at} to {percent(last)} at {last_at}."
    return f"The chance is highest near {high_at} ({percent(high)}) and lowest near {low_at} ({percent(low)})."


def _common_levels(feature: Feature) -> list[tuple[str, float]]:
    """A level with a handful of rows has an extreme effect by luck, so it speaks only where no others can."""
    rows = rows_by_level(feature)
    points = feature.effect or []
    common = [point for point in points if rows.get(label(point.value), 0) >= FEW_ROWS]
    return [(quoted(point.value), point.probability) for point in (common if len(common) > 1 else points)]


def cautions(model: Model, shown: Evaluation) -> list[str]:
    """The service's notices, a suspected leak first, and what the figures themselves suggest."""
    notices = sorted([*model.notices, *shown.notices], key=lambda notice: notice.code != "suspected_leak")
    found = [notice.message for notice in notices]
    matrix = model.training.confusion_matrix
    rarer = min(matrix.true_positives + matrix.false_negatives, matrix.true_negatives + matrix.false_positives)
    if rarer < FEW_ROWS:
        found.append(f"The rarer outcome has only {count(rarer)} of the rows, so every figure here is rough.")
    trained, tested = model.training.metrics.roc_auc, shown.metrics.roc_auc
    if trained is not None and tested is not None and trained - tested > 0.05:
        found.append(
            f"The model ranks the rows that it learned from (AUC {trained:.2f}) much better than unseen rows "
            f"({tested:.2f}). Expect the lower figure in use."
        )
    if shown.threshold_rule:
        found.append("The threshold was chosen on the rows that it is judged on here, which flatters it a little.")
    return list(dict.fromkeys(found))
