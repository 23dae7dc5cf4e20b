"""How good a model is, by what its user asked of it: low costs, a good use of a capacity, or else right answers."""

from dataclasses import dataclass
from math import sqrt
from typing import Literal, NamedTuple

from oddsmith.core.metrics import normal_quantile, wilson_interval
from oddsmith.schemas.evaluation import Costs, Evaluation
from oddsmith.schemas.model import Model
from oddsmith.web.wording import number, percent, quoted

TOO_GOOD_AUC = 0.99
CHANCE_AUC = 0.55
"""An AUC up to this is of no use and, where there is no interval, is taken for chance."""
FEW_ROWS = 30

Tone = Literal["good", "mixed", "poor"]


class Tile(NamedTuple):
    title: str
    figure: str
    remark: str


class Result(NamedTuple):
    """The model at its threshold, against what can be had without one."""

    tone: Tone
    headline: str
    sentence: str | None
    tile: Tile


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    sentences: list[str]
    tile: Tile
    guessing: bool
    """Whether it ranks rows no better than chance, whatever the threshold."""


def verdict(model: Model, shown: Evaluation) -> Verdict:
    """Claims no more than the rows support: an edge counts only where luck does not explain it."""
    rows = "later rows" if ran_forward(shown) else "unseen rows"
    if shown.cost:
        result = _by_cost(model, shown, shown.cost, rows)
    else:
        result = (_by_capacity if model.options.max_flagged else _by_accuracy)(model, shown, rows)
    doubt = _doubt(model, shown, rows)
    tone, headline = doubt or (result.tone, result.headline)
    sentences = [result.sentence, _top_tenth(model, shown)]
    if not doubt and (shown.metrics.roc_auc or 0) > TOO_GOOD_AUC:
        warning = f"Ranks {rows} almost perfectly: check that no column gives the answer away"
        if tone == "poor":
            sentences.append(f"Yet it {warning[0].lower()}{warning[1:]}.")
        else:
            tone, headline = "mixed", warning
    return Verdict(tone, headline, list(filter(None, sentences)), result.tile, bool(doubt) and tone == "poor")


def ran_forward(shown: Evaluation) -> bool:
    return shown.basis == "holdout" and bool(shown.periods)


def _doubt(model: Model, shown: Evaluation, rows: str) -> tuple[Tone, str] | None:
    """What makes the result at any threshold beside the point."""
    auc, intervals = shown.metrics.roc_auc, shown.metric_intervals
    too_few = f"The {rows} are too few to tell how good the model is"
    if model.validation is None:
        return "mixed", "Not tested on unseen rows, so these figures flatter the model"
    if auc is None:
        return "mixed", too_few
    lowest = intervals.roc_auc[0] if intervals and intervals.roc_auc else None
    if auc <= CHANCE_AUC if lowest is None else lowest <= 0.5:
        return "poor", f"No better than guessing on {rows}, beyond what luck explains"
    if auc <= CHANCE_AUC:
        return "poor", f"Hardly better than guessing on {rows}"
    return ("mixed", too_few) if shown.row_count < FEW_ROWS else None


def _by_accuracy(model: Model, shown: Evaluation, rows: str) -> Result:
    metrics, intervals = shown.metrics, shown.metric_intervals
    accuracy, baseline = metrics.accuracy or 0, metrics.baseline_accuracy or 1
    always = f"always answering {quoted(model.positive if (metrics.prevalence or 0) > 0.5 else model.negative)}"
    tested = "the rows that it learned from" if model.validation is None else "rows that it had not seen"
    sentence = (
        f"The model was right for {percent(metrics.accuracy)} of {tested}. "
        f"Without it, {always} is right for {percent(metrics.baseline_accuracy)}."
    )
    tile = Tile("Right answers", percent(metrics.accuracy), f"{percent(metrics.baseline_accuracy)} without a model")
    lowest = intervals.accuracy[0] if intervals and intervals.accuracy else None
    if accuracy <= baseline:
        headline = f"Useful for ranking {rows}, but at this threshold no more accurate than {always}"
        return Result("mixed", headline, sentence, tile)
    if lowest is not None and lowest <= baseline:
        return Result(
            "mixed", f"Useful for ranking {rows}, but not clearly more accurate than {always}", sentence, tile
        )
    avoided = percent((accuracy - baseline) / (1 - baseline))
    return Result("good", f"{avoided} fewer mistakes on {rows} than {always}", sentence, tile)


def _by_cost(model: Model, shown: Evaluation, cost: Costs, rows: str) -> Result:
    """Against the cheaper of flagging all and none. Only the rows where the two part ways make a difference."""
    matrix = shown.confusion_matrix
    if cost.flag_all <= cost.flag_none:
        rival, least = "flagging every row", cost.flag_all
        savings = [(cost.fp_cost, matrix.true_negatives), (-cost.fn_cost, matrix.false_negatives)]
    else:
        rival, least = "flagging no row", cost.flag_none
        savings = [(cost.fn_cost, matrix.true_positives), (-cost.fp_cost, matrix.false_positives)]
    saved = sum(each * count for each, count in savings)
    error = sqrt(max(sum(each * each * count for each, count in savings) - saved * saved / shown.row_count, 0))
    own, every, none = (number(100 * each, 3) for each in (cost.expected, cost.flag_all, cost.flag_none))
    sentence = (
        f"At {number(cost.fn_cost)} for a miss and {number(cost.fp_cost)} for a false alarm, its mistakes cost {own} "
        f"per 100 rows. Flagging every row costs {every}, and flagging none {none}."
    )
    tile = Tile("Cost per 100 rows", own, f"{number(100 * least, 3)} by {rival}")
    if saved <= 0:
        headline = f"At your costs, it does {'worse' if saved else 'no better'} on {rows} than {rival}"
        return Result("poor", headline, sentence, tile)
    if saved <= normal_quantile(model.options.confidence) * error:
        return Result("mixed", f"At your costs, it is not clearly cheaper on {rows} than {rival}", sentence, tile)
    headline = f"At your costs, it is {percent(1 - cost.expected / least)} cheaper on {rows} than {rival}"
    return Result("good", headline, sentence, tile)


def _by_capacity(model: Model, shown: Evaluation, rows: str) -> Result:
    """Against as many rows picked at random."""
    matrix, metrics, yes = shown.confusion_matrix, shown.metrics, quoted(model.positive)
    flagged = matrix.true_positives + matrix.false_positives
    share, caught = percent(flagged / shown.row_count), percent(metrics.recall)
    tile = Tile("Rows flagged", share, f"you can handle {percent(model.options.max_flagged)}")
    if not flagged:
        return Result("poor", f"At this threshold it flags none of the {rows}, and so catches nothing", None, tile)
    sentence = (
        f"It flagged {share} of the rows, and so caught {caught} of the {yes} ones. "
        f"As many rows picked at random would catch {share}."
    )
    lowest, _ = wilson_interval(matrix.true_positives, flagged, normal_quantile(model.options.confidence))
    if lowest <= (metrics.prevalence or 0):
        tone: Tone = "mixed" if (metrics.precision or 0) > (metrics.prevalence or 0) else "poor"
        return Result(tone, f"On {rows}, its flags are not clearly better than a random pick", sentence, tile)
    return Result("good", f"Flagging {share} of {rows} catches {caught} of the {yes} ones", sentence, tile)


def _top_tenth(model: Model, shown: Evaluation) -> str | None:
    if not shown.lift or shown.metrics.prevalence is None or shown.row_count < FEW_ROWS:
        return None
    return (
        f"In the tenth of the rows that it rated highest, {percent(round(shown.lift[0].rate, 9))} were "
        f"{quoted(model.positive)}, against {percent(shown.metrics.prevalence)} of all rows."
    )
