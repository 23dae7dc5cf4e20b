"""The report's opening, in plain words: how good the model is, and what to look out for."""

from dataclasses import dataclass
from typing import Literal

from oddsmith.evaluation.thresholds import few_flagged_notices
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Model
from oddsmith.schemas.notices import in_order
from oddsmith.web.plain_words import plain
from oddsmith.web.wording import count, number, percent, quoted

TOO_GOOD_AUC = 0.99
CHANCE_AUC = 0.55
"""An AUC up to this is of no use and, where there is no interval, is taken for chance."""
FEW_ROWS = 30
MAX_NAMES = 12

EXCLUSIONS = {
    "identifier": "as an identifier",
    "constant": "for holding one value only",
    "empty": "for being empty",
    "collinear": "for repeating other columns",
    "free_text": "as free text",
    "personal": "for holding e-mail addresses or phone numbers",
    "outcome": "for telling the outcome",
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
    if _ran_forward(shown):
        headline = headline.replace("unseen rows", "later rows")
    sentences = (_accuracy(model, shown), _top_tenth(model, shown), _cost(shown))
    return Verdict(tone, headline, [text for text in sentences if text])


def _ran_forward(shown: Evaluation) -> bool:
    return shown.basis == "holdout" and bool(shown.periods)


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
    if auc <= CHANCE_AUC:
        return "poor", "Hardly better than the baseline on unseen rows"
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
        f"In the tenth of the rows that it rated highest, {percent(round(shown.lift[0].rate, 9))} were "
        f"{quoted(model.positive)}, against {percent(shown.metrics.prevalence)} of all rows."
    )


def _cost(shown: Evaluation) -> str | None:
    if shown.cost is None:
        return None
    own, every, none = (
        number(100 * cost, 3) for cost in (shown.cost.expected, shown.cost.flag_all, shown.cost.flag_none)
    )
    return (
        f"At the costs given, its mistakes cost {own} per 100 rows; flagging every row costs {every}, and none {none}."
    )


def cautions(model: Model, shown: Evaluation) -> list[str]:
    """The service's warnings, the gravest first, and what the figures themselves suggest."""
    notices = [each for each in in_order(model.notices) if each.code != "few_flagged"] + few_flagged_notices(shown)
    few_flagged = (
        f"At this threshold the model catches {percent(shown.metrics.recall)} of the {quoted(model.positive)} "
        "rows. A lower one catches more: see “Where to draw the line”."
    )
    found = [
        few_flagged if notice.code == "few_flagged" else plain(notice.message)
        for notice in notices
        if notice.severity == "warning"
    ]
    matrix = model.training.confusion_matrix
    rarer = min(matrix.true_positives + matrix.false_negatives, matrix.true_negatives + matrix.false_positives)
    if rarer < FEW_ROWS:
        found.append(f"The rarer outcome has only {count(rarer)} of the rows, so every figure here is rough.")
    trained, tested = model.training.metrics.roc_auc, shown.metrics.roc_auc
    if trained is not None and tested is not None and trained - tested > 0.05 and not _ran_forward(shown):
        found.append(
            f"The model ranks the rows that it learned from (AUC {trained:.2f}) much better than unseen rows "
            f"({tested:.2f}). Expect the lower figure in use."
        )
    if shown.threshold_rule and not _needs_no_outcomes(model):
        found.append("The threshold was chosen on the rows that it is judged on here, which flatters it a little.")
    return list(dict.fromkeys(found))


def _needs_no_outcomes(model: Model) -> bool:
    """Whether its rule gave the threshold without regard to how any row turned out."""
    fp_cost, fn_cost = model.options.fp_cost or 0, model.options.fn_cost or 1
    return bool(model.options.max_flagged) or model.threshold == fp_cost / (fp_cost + fn_cost)


def preparation(model: Model) -> list[str]:
    """What was done to the table before fitting."""
    done = []
    for reason, why in EXCLUSIONS.items():
        names = [quoted(column.name) for column in model.excluded if column.reason == reason]
        rest = f" and {count(len(names) - MAX_NAMES)} more" if len(names) > MAX_NAMES else ""
        if names:
            done.append(f"Left out {why}: {', '.join(names[:MAX_NAMES])}{rest}.")
    return done + [plain(notice.message) for notice in model.notices if notice.severity == "info"]
