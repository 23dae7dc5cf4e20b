"""The report's opening, in plain words: how good the model is, what drives the outcome, what to look out for."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from scipy.special import expit, logit

from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Feature, Model
from oddsmith.schemas.notices import NoticeCode
from oddsmith.web.effects import curve, position, rows_by_level
from oddsmith.web.wording import count, label, number, percent, quoted

TOO_GOOD_AUC = 0.99
CHANCE_AUC = 0.55
"""Where there is no interval, an AUC up to this is taken for chance."""
FEW_ROWS = 30
MAX_DRIVERS = 5
FLAT = 0.005
"""A difference in probability too small to describe."""
PLATEAU = 0.08
"""Points this close to an effect's extreme, as a share of its range, are level with it."""
NOTABLE = 0.15
"""A difference in probability that needs saying."""
MAX_NAMES = 12

ROUTINE: frozenset[NoticeCode] = frozenset({"levels_pooled", "lines_skipped", "sheet_chosen", "collinear"})
"""Notices of tidying, which must not bury the warnings."""
EXCLUSIONS = {
    "identifier": "as an identifier",
    "constant": "for holding one value only",
    "empty": "for being empty",
    "collinear": "for repeating other columns",
    "free_text": "as free text",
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
    sentences = (_accuracy(model, shown), _top_tenth(model, shown), _cost(shown))
    return Verdict(tone, headline, [text for text in sentences if text])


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


def drivers(model: Model, ranked: list[Feature]) -> list[Feature]:
    """Importances add up to 1 even where a penalty has removed every effect."""
    moves = model.interactions or any(point.contribution for feature in ranked for point in feature.effect or [])
    return [feature for feature in ranked[:MAX_DRIVERS] if moves and feature.importance > 0]


def skewed_average(model: Model) -> float | None:
    """The chance at the average log-odds, where strong effects put it so far from the rate that it needs saying."""
    prevalence = model.training.metrics.prevalence
    point = min(model.features[0].effect or [], key=lambda point: abs(point.contribution), default=None)
    if point is None or prevalence is None or not 0 < point.probability < 1:
        return None
    chance = float(expit(logit(point.probability) - point.contribution))
    return chance if abs(chance - prevalence) > NOTABLE else None


def describe_effect(feature: Feature) -> str:
    return " ".join(filter(None, (_effect_of_values(feature), _effect_of_gaps(feature))))


def _effect_of_gaps(feature: Feature) -> str | None:
    """A number's curve leaves out its missing cells, which may be all that makes it matter."""
    gaps = next((bar for bar in feature.bins or [] if bar.low is None and bar.high is None), None)
    positives, negatives = feature.summary.positive.count, feature.summary.negative.count
    if feature.kind != "numeric" or gaps is None or gaps.rate is None or feature.missing < FEW_ROWS:
        return None
    filled = positives / (positives + negatives)
    if abs(gaps.rate - filled) <= NOTABLE:
        return None
    return f"The observed rate is {percent(gaps.rate)} where it is missing, against {percent(filled)} elsewhere."


def _effect_of_values(feature: Feature) -> str:
    """How the chance of the positive class moves with a feature, the others at their average."""
    numeric = feature.kind == "numeric"
    points = [(position(feature, x), chance) for x, chance in curve(feature)] if numeric else _common_levels(feature)
    if not points:
        return ""
    names, chances = zip(*points, strict=True)
    low, high = min(chances), max(chances)
    if high - low <= FLAT * min(1, 10 * high):  # scaled, so that a rare outcome's small chances still count
        return f"The chance stays near {percent(high)} across its {'range' if numeric else 'common values'}."
    steps = [after - before for before, after in pairwise(chances)]
    if numeric and (min(steps) > 0 or max(steps) < 0):
        way = "rises" if steps[0] > 0 else "falls"
        change = f"from {percent(chances[0])} to {percent(chances[-1])}"
        return f"As it goes from {names[0]} to {names[-1]}, the chance {way} {change}."

    def where(extreme: float) -> str:
        """A stepped effect is highest along a whole stretch, not at the point that happens to top it."""
        start = end = chances.index(extreme)
        if not numeric:
            return f"for {names[start]}"
        level = [abs(chance - extreme) <= PLATEAU * (high - low) for chance in chances]
        while start > 0 and level[start - 1]:
            start -= 1
        while end + 1 < len(level) and level[end + 1]:
            end += 1
        return f"near {names[start]}" if names[start] == names[end] else f"from {names[start]} to {names[end]}"

    return f"The chance is highest {where(high)} ({percent(high)}) and lowest {where(low)} ({percent(low)})."


def _common_levels(feature: Feature) -> list[tuple[str, float]]:
    """A level with a handful of rows has an extreme effect by luck, so it speaks only where no others can."""
    rows = rows_by_level(feature)
    points = feature.effect or []
    common = [point for point in points if rows.get(label(point.value), 0) >= FEW_ROWS]
    return [(quoted(point.value), point.probability) for point in (common if len(common) > 1 else points)]


def cautions(model: Model, shown: Evaluation) -> list[str]:
    """The service's notices, a suspected leak first, and what the figures themselves suggest."""
    notices = sorted([*model.notices, *shown.notices], key=lambda notice: notice.code != "suspected_leak")
    few_flagged = (
        f"At this threshold the model catches only {percent(shown.metrics.recall)} of the {quoted(model.positive)} "
        "rows. A lower one catches more: see “Where to draw the line”."
    )
    found = [
        few_flagged if notice.code == "few_flagged" else notice.message
        for notice in notices
        if notice.code not in ROUTINE
    ]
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
    if shown.threshold_rule and all(notice.code != "threshold_tuned" for notice in notices):
        found.append("The threshold was chosen on the rows that it is judged on here, which flatters it a little.")
    return list(dict.fromkeys(found))


def preparation(model: Model) -> list[str]:
    """What was done to the table before fitting."""
    done = []
    for reason, why in EXCLUSIONS.items():
        names = [quoted(column.name) for column in model.excluded if column.reason == reason]
        rest = f" and {count(len(names) - MAX_NAMES)} more" if len(names) > MAX_NAMES else ""
        if names:
            done.append(f"Left out {why}: {', '.join(names[:MAX_NAMES])}{rest}.")
    return done + [notice.message for notice in model.notices if notice.code in ROUTINE]
