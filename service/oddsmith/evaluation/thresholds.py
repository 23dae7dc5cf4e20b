"""From probabilities to a decision: the threshold that a rule chooses, and what it means for one feature."""

from collections.abc import Sequence
from contextlib import suppress
from math import log
from typing import Literal, NamedTuple

import numpy as np

from oddsmith.core import thresholds
from oddsmith.core.arrays import Floats
from oddsmith.core.figures import figure
from oddsmith.core.metrics import rates
from oddsmith.core.scores import ScoreCounts
from oddsmith.errors import InvalidOption, UnreachableFloor
from oddsmith.features.terms import Terms
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ThresholdOptions

Rule = Literal["cost", "min_recall", "min_precision", "f1", "youden", "max_flagged", "top"]
DEFAULT_THRESHOLD = 0.5


class Cutoff(NamedTuple):
    value: float | None = None
    positive_when: Literal["above", "below"] | None = None


def rule_of(options: ThresholdOptions) -> Rule | None:
    if options.fp_cost is not None:
        return "cost"
    named: tuple[Rule, ...] = ("min_recall", "min_precision", "max_flagged", "top")
    return next((rule for rule in named if getattr(options, rule, None) is not None), options.maximize)


def choose_threshold(counts: ScoreCounts, options: ThresholdOptions) -> float:
    """By the rule that the options give."""
    if options.fp_cost is not None and options.fn_cost is not None:
        cut = thresholds.cheapest_cut(counts, options.fp_cost, options.fn_cost)
    elif most := getattr(options, "top", None) or (options.max_flagged or 0) * counts.total:
        cut = thresholds.cut_flagging(counts, most)
    elif not counts.total_positives or not counts.total_negatives:
        option = "maximize" if options.maximize else str(rule_of(options))
        problem = f"{option} needs rows of both classes to choose on, and these have only one."
        raise InvalidOption.about(problem, option=option)
    elif options.min_recall is not None:
        cut = thresholds.cut_with_recall(counts, options.min_recall)
    elif options.min_precision is not None:
        cut = _precise_cut(counts, options.min_precision)
    else:
        cut = thresholds.best_f1_cut(counts) if options.maximize == "f1" else thresholds.best_youden_cut(counts)
    return float(thresholds.thresholds_at(counts, np.array([cut]))[0])


def steady_threshold(evidence: Sequence[ScoreCounts], fp_cost: float, fn_cost: float, inflation: Floats) -> float:
    """The cheapest threshold for true probabilities, unless all the evidence clearly favours the first's own."""
    known = fp_cost / (fp_cost + fn_cost)
    cut = thresholds.cheapest_cut(evidence[0], fp_cost, fn_cost)
    found = float(thresholds.thresholds_at(evidence[0], np.array([cut]))[0])
    cuts = [each.cuts_at([known, found]).tolist() for each in evidence]
    clear = (
        thresholds.clear_saving(each, tuple(own), fp_cost, fn_cost, inflation)
        for each, own in zip(evidence, cuts, strict=True)
    )
    return found if all(clear) else known


def meeting_floor(threshold: float, fitted: ScoreCounts, options: ThresholdOptions) -> float:
    """Moves a threshold chosen on held-out rows, if the stored model would miss the floor on its own training rows.

    Where many rows share a score, the folds' models spread them about a threshold that the final model cannot split.
    """
    with suppress(UnreachableFloor):
        found = rates(fitted.confusion(fitted.cuts_at([threshold])))
        if found["recall"][0] < (options.min_recall or 0) or found["precision"][0] < (options.min_precision or 0):
            return choose_threshold(fitted, options)
    return threshold


def cutoff_of(terms: Terms, threshold: float) -> Cutoff:
    """Where the label flips, if the model is one straight slope and at most an effect for its gaps."""
    if len(terms.slopes) != 1 or not 0 < threshold < 1:
        return Cutoff()
    slope = terms.slopes[0]
    gaps_only = all(
        [(axis.feature, axis.edges) for axis in each.axes] == [(slope.feature, [])] for each in terms.lookups
    )
    if not (slope.slope and gaps_only) or terms.encoder.readers[slope.feature].kind == "text":
        return Cutoff()
    at_centre = terms.intercept + sum(lookup.effects[0] for lookup in terms.lookups)
    value = figure(slope.centre + (log(threshold / (1 - threshold)) - at_centre) / slope.slope)
    if (
        value is None
        or (slope.low is not None and value < slope.low)
        or (slope.high is not None and value > slope.high)
    ):
        return Cutoff()
    return Cutoff(value, "above" if slope.slope > 0 else "below")


def share_notices(counts: ScoreCounts, options: ThresholdOptions, threshold: float) -> list[Notice]:
    """Where equal scores keep `max_flagged` well short of its share."""
    flagged, most = counts.total - counts.rows_below[counts.cuts_at([threshold])[0]], options.max_flagged or 0
    if flagged + 1 >= 0.8 * most * counts.total:
        return []
    message = (
        f"So many rows tie at the threshold that it flags {flagged / counts.total:.1%} of them, and the next lower one "
        f"would flag over {most:.1%}. Allow more, or add columns that tell such rows apart."
    )
    return [Notice(code="tied_at_top", message=message)]


def few_flagged_notices(evaluation: Evaluation) -> list[Notice]:
    recall = evaluation.metrics.recall
    if evaluation.threshold != DEFAULT_THRESHOLD or evaluation.threshold_rule or recall is None or recall >= 0.5:
        return []
    message = (
        f"At the threshold of {DEFAULT_THRESHOLD}, only {recall:.0%} of the positives are flagged. Choose one that "
        "suits the decision, with fp_cost and fn_cost, min_recall, min_precision, max_flagged or maximize=f1."
    )
    return [Notice(code="few_flagged", message=message)]


def _precise_cut(counts: ScoreCounts, floor: float) -> int:
    try:
        return thresholds.cut_with_precision(counts, floor)
    except thresholds.FloorOutOfReach as failure:
        best = int(failure.best * 10_000) / 10_000
        detail = f"No threshold reaches a precision of {floor:g}. The best is {best:g}: ask for that or less."
        raise UnreachableFloor.about(detail, option="min_precision", value=failure.best) from None
