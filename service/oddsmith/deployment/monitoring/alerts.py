"""What has gone wrong in a period. A finding must be both large and beyond chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import hypot, sqrt
from statistics import stdev
from typing import Self

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.metrics import Auc, normal_quantile
from oddsmith.core.statistics import stability
from oddsmith.deployment.column_checks import BLANKED
from oddsmith.deployment.evidence import rose
from oddsmith.deployment.monitoring.calendar import calendar_features, clock_features
from oddsmith.deployment.monitoring.summaries import Summary
from oddsmith.deployment.monitoring.waiting import Waiting
from oddsmith.deployment.outcome_checks import POOR_SPELL
from oddsmith.evaluation.drift import apart_from_the_calendar, missing_bin
from oddsmith.messages import excerpt
from oddsmith.schemas.evaluation import Metrics
from oddsmith.schemas.ledger import AlertCode
from oddsmith.schemas.scoring import Baseline, ModelFile

SURE = 3.0
"""Standard errors, for each of the tests on outcomes."""
MIN_CLASS = 10
"""With fewer cases of a class, an AUC's standard error cannot be trusted."""
WORSE_AUC = 0.05
WRONG_ODDS = 1.5
"""The least factor between the odds that were predicted and those that came."""
SHIFT_RATE = 0.0005
"""The chance, at most, that one look at unchanged inputs finds a shift. A month has 32 looks."""

Finding = tuple[AlertCode, str | None, str]
"""A code, a column and a message."""


@dataclass(frozen=True)
class Promise:
    """What a model's training leads one to expect."""

    positive: str
    row_count: float
    validated: Metrics | None
    auc_error: float
    """How far a period's true AUC may be from the validated one: by chance, and from one period to the next."""
    costs: tuple[float, float] | None
    baselines: list[Baseline]
    calendar: set[str]
    clock: set[str]
    levels: dict[str, list[str]]

    @classmethod
    def of(cls, file: ModelFile) -> Self:
        model, validation, error = file.model, file.model.validation, 0.0
        if validation:
            low, high = (validation.metric_intervals and validation.metric_intervals.roc_auc) or (None, None)
            error = 0 if low is None or high is None else (high - low) / 2 / normal_quantile(model.options.confidence)
            areas = [each.metrics.roc_auc for each in validation.periods or () if each.metrics.roc_auc is not None]
            error = max(error, stdev(areas)) if len(areas) > 2 else error
        fp_cost, fn_cost = model.options.fp_cost, model.options.fn_cost
        return cls(
            excerpt(str(model.positive).lower() if isinstance(model.positive, bool) else model.positive),
            model.row_count,
            validation.metrics if validation else None,
            error,
            (fp_cost, fn_cost) if fp_cost and fn_cost else None,
            file.scoring.baselines,
            calendar_features(model),
            clock_features(model),
            {each.name: each.levels for each in file.scoring.encodings if each.kind == "categorical"},
        )


def worse(promises: Sequence[tuple[Promise, int]], auc: Auc, rarer: float, has_all: bool) -> Iterator[Finding]:
    """Each promise comes with its number of outcomes. While some are due, only a ranking that is upside down counts."""
    areas = [(each.validated.roc_auc, each.auc_error, count) for each, count in promises if each.validated and count]
    if rarer < MIN_CLASS:
        return
    # DeLong's error shrinks to nothing as a few cases happen to be ranked alike.
    error = max(auc.std_error, sqrt(1 / (12 * rarer)) / 2)
    known = np.array([each for each in areas if each[0] is not None], float).reshape(-1, 3)
    promised, doubt = np.average(known[:, :2], axis=0, weights=known[:, 2]) if len(known) else (np.nan, np.nan)
    against = f", against {promised:.2f} in validation" if len(known) else ""
    if auc.value < 0.5 - max(POOR_SPELL, SURE * error):
        message = f"The model ranks cases the wrong way round: its AUC is {auc.value:.2f}{against}."
        yield "worse_than_validated", None, f"{message} Check whether the outcomes' labels are swapped."
    elif has_all and promised - auc.value > max(WORSE_AUC, SURE * hypot(error, doubt)):
        message = f"The model tells the classes apart less well than it did: its AUC is {auc.value:.2f}{against}."
        yield "worse_than_validated", None, f"{message} If that lasts, retrain."


def miscalibrated(promise: Promise, summaries: Sequence[Summary]) -> Iterator[Finding]:
    """It must hold whatever the outcomes that are still to come turn out to be."""
    cases, known = sum(each.cases for each in summaries), sum(each.with_outcome for each in summaries)
    found = sum(each.matrix[0] + each.matrix[2] for each in summaries)
    expected = sum(each.expected[0] + each.expected[2] for each in summaries)
    nearest = min(max(expected, found), found + cases - known)
    variance = sum(each.variance for each in summaries) * (1 + cases / promise.row_count)  # The fit had its chance too.
    factor = (nearest + 0.5) / (cases - nearest + 0.5) / ((expected + 0.5) / (cases - expected + 0.5))
    # A rare class's count has a long tail, which the further 2 allows for.
    if abs(nearest - expected) > SURE * sqrt(variance) + 2 and max(factor, 1 / factor) >= WRONG_ODDS:
        bound = "" if known == cases else "at least " if factor > 1 else "at most "
        message = (
            f"The probabilities are too {'low' if factor > 1 else 'high'}: they expected {expected / cases:.1%} "
            f"of the cases to be {promise.positive}, and {bound}{nearest / cases:.1%} were."
        )
        yield "miscalibrated", None, message


def changed_inputs(promise: Promise, days: Sequence[tuple[date, Summary]], partial: set[date]) -> Iterator[Finding]:
    """For one model. Each day is looked at, so that the rest of a period cannot hide it, and then all together.

    A `partial` day is the ledger's first or the present one, which may have only some of its hours.
    """
    days = [(day, each) for day, each in days if each.bins]
    rate = SHIFT_RATE / max(len(promise.baselines), 1)
    for place, baseline in enumerate(promise.baselines if days else ()):
        axis = baseline.axis
        hourly = axis.part == "time_of_day" or axis.feature in promise.clock
        looks = [(f" on {day}", np.array(each.bins[place]), day in partial) for day, each in days]
        if len(looks) > 1:
            looks.append(("", np.sum([counts for _, counts, _ in looks], axis=0), any(each[2] for each in looks)))
        for when, counts, _ in looks:
            if message := _gone_blank(baseline, counts, when):
                yield "input_gaps", axis.feature, message
                break
        else:
            for when, counts, is_partial in looks:
                moves_on = axis.feature in promise.calendar
                lopsided = moves_on or axis.part == "weekday" or (hourly and is_partial)
                pair = apart_from_the_calendar(baseline, counts, moves_on) if lopsided else (baseline.counts, counts)
                if stability(np.asarray(pair[0]), pair[1], rate).drifted:
                    yield "input_shift", axis.feature, _shift(baseline, counts, when, promise.levels.get(axis.feature))
                    break


def missing_outcomes(waiting: Waiting, days: Sequence[date]) -> Iterator[Finding]:
    if overdue := {day: waiting.overdue[day] for day in days if day in waiting.overdue}:
        first, last = min(overdue), max(overdue)
        wait = f"{waiting.longest_wait} days" if waiting.longest_wait > 1 else "a day"
        when = f"on {first}" if first == last else f"from {first} to {last}"
        message = (
            f"No outcome has come for {sum(overdue.values()):,} cases predicted {when}. "
            f"Until now the first came within {wait}. Check the job that sends them."
        )
        yield "outcomes_missing", None, message


def _gone_blank(baseline: Baseline, counts: Floats, when: str) -> str | None:
    place, size, rows = missing_bin(baseline.axis), sum(baseline.counts), float(counts.sum())
    before, after = baseline.counts[place] / size, counts[place] / rows
    if after - before < BLANKED * (1 - before) or not rose(before, size, after, rows) or counts[place] < 3:
        return None
    return (
        f"{excerpt(baseline.axis.feature)} has gone blank: {after:.0%} of the cases{when} have no value, "
        f"against {before:.0%} in training."
    )


def _shift(baseline: Baseline, counts: Floats, when: str, levels: list[str] | None) -> str:
    axis, before = baseline.axis, np.array(baseline.counts)
    start = f"{excerpt(axis.feature)} has shifted"
    if axis.edges and counts[:-1].any():
        then, now = (1 - np.cumsum(each[:-1])[:-1] / each[:-1].sum() for each in (before, counts))
        edge = int(np.abs(now - then).argmax())
        return (
            f"{start}: {now[edge]:.0%} of its values{when} are {axis.edges[edge]:,.6g} or more, "
            f"against {then[edge]:.0%} in training. Check its unit, and where it comes from."
        )
    if levels is not None and axis.groups:
        then, now = before / before.sum(), counts / counts.sum()
        place = int(np.abs(now - then).argmax())
        code = axis.groups.index(place)
        alone = code < len(levels) and axis.groups.count(place) == 1
        what = excerpt(levels[code]) if alone else "blank" if place == missing_bin(axis) else "rare or new"
        return f"{start}: {now[place]:.0%} of its values{when} are {what}, against {then[place]:.0%} in training."
    moved = np.abs(counts / counts.sum() - before / before.sum()).sum() / 2
    what = {"weekday": "weekdays", "time_of_day": "times of day"}.get(axis.part, "values")
    return f"{start}: {moved:.0%} of its {what}{when} would have to change for the mix to be that of training."
