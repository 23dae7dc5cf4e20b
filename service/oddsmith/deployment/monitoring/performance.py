"""How an alias's predictions did, as they were served, period by period."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.core import metrics
from oddsmith.core.scores import ScoreCounts
from oddsmith.deployment.monitoring import alerts
from oddsmith.deployment.monitoring.alerts import Finding, Promise
from oddsmith.deployment.monitoring.shelf import Shelf
from oddsmith.deployment.monitoring.summaries import EXACT_SCORES, Scores, Summary, brought_up_to_date, summaries_of
from oddsmith.deployment.monitoring.waiting import Waiting
from oddsmith.evaluation.metrics import matrix_and_metrics
from oddsmith.schemas.evaluation import CalibrationRow, ConfusionMatrix
from oddsmith.schemas.ledger import Alert, Expectation, Figures, Performance, PeriodFigures, PeriodName
from oddsmith.schemas.notices import Notice
from oddsmith.store.ledger.records import Span, now

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Day, Ledger

APPROXIMATE = Notice(
    code="approximate",
    message=(
        f"Where over {EXACT_SCORES:,} cases have outcomes, their scores were counted in steps of under 0.001 in "
        "log-odds. There roc_auc, average_precision, log_loss, brier and calibration are approximate."
    ),
)

Promises = Callable[[str], Promise | None]
DatedSummaries = list[tuple[date, Summary]]


def period_start(day: date, period: PeriodName) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


class _Stretch:
    """The cases of some days, added up."""

    def __init__(self) -> None:
        self.cases: Counter[str] = Counter()
        self.flagged = 0
        self.matrices: dict[str, Any] = defaultdict(lambda: np.zeros(4))
        self.expected: dict[str, Any] = defaultdict(lambda: np.zeros(4))
        self.scores = Scores()

    def add(self, summary: Summary) -> None:
        self.cases[summary.model] += summary.cases
        self.flagged += summary.flagged
        self.matrices[summary.model] += summary.matrix
        self.expected[summary.model] += summary.expected
        self.scores.add(summary.scored)

    def figures(self, promises: Promises, waiting: Waiting, ended: bool) -> tuple[Figures, metrics.Auc | None]:
        cases, models = self.cases.total(), [model for model, _ in self.cases.most_common()]
        matrix, expected = (sum(each.values(), np.zeros(4)) for each in (self.matrices, self.expected))
        positives, promise = expected[0] + expected[2], promises(models[0]) if models else None
        auc = confusion = figures = calibration = None
        if counts := self.scores.counts():
            # Each case was flagged by the threshold that it was served with, so no one cut gives this matrix.
            decided = ScoreCounts(np.array([0.0, 1.0]), matrix[[2, 0]], matrix[[3, 1]])
            auc = metrics.roc_auc(counts)
            confusion, figures = matrix_and_metrics(counts, 0.5, auc, decided)
            calibration = [
                CalibrationRow(low=low, high=high, row_count=round(rows), predicted=predicted, observed=observed)
                for low, high, rows, predicted, observed in np.array(metrics.calibration(counts)).T.tolist()
            ]
        expectation = Expectation(
            confusion_matrix=ConfusionMatrix(**dict(zip(ConfusionMatrix.model_fields, expected.tolist(), strict=True))),
            precision=_share(expected[0], self.flagged),
            recall=_share(expected[0], positives),
            cost=_cost(self.expected, promises),
        )
        return Figures(
            predicted=cases,
            with_outcome=round(matrix.sum()),
            complete=ended and waiting.has_all(cases, matrix.sum(), positives),
            models=models,
            flagged_share=_share(self.flagged, cases),
            mean_probability=_share(positives, cases),
            expected=expectation,
            confusion_matrix=confusion,
            metrics=figures,
            calibration=calibration,
            cost=_cost(self.matrices, promises),
            validated=promise.validated if promise else None,
        ), auc


def performance(ledger: "Ledger", shelf: Shelf, alias: str, period: PeriodName, span: Span) -> Performance:
    return _performance(ledger, shelf, alias, _current_days(ledger, shelf, alias), period, span)


def current_alerts(ledger: "Ledger", shelf: Shelf, alias: str) -> list[Alert]:
    """Those of the newest week and the one before. For outcomes, those are the newest weeks that have any."""
    days = _current_days(ledger, shelf, alias)
    if not days:
        return []
    waiting = Waiting(days)
    ends = (waiting.newest, waiting.last_answered or waiting.newest)
    recent, first = (period_start(day, "week") - timedelta(7) for day in ends)
    found = _performance(ledger, shelf, alias, days, "week", Span(datetime(first.year, first.month, first.day))).alerts
    return [alert for alert in found if alert.column is None or alert.start >= recent]


def _current_days(ledger: "Ledger", shelf: Shelf, alias: str) -> list["Day"]:
    days = (
        day if day.is_summarised else brought_up_to_date(ledger, shelf, alias, day)[0] for day in ledger.days(alias)
    )
    return [day for day in days if day.cases]


def _performance(
    ledger: "Ledger", shelf: Shelf, alias: str, days: list["Day"], period: PeriodName, span: Span
) -> Performance:
    @cache
    def promises(model: str) -> Promise | None:
        predictor = shelf.get(model)
        return Promise.of(predictor.file) if predictor else None

    waiting, today = Waiting(days), now().date()
    first = span.start.date() if span.start else date.min
    last = (span.end - timedelta(microseconds=1)).date() if span.end else date.max
    chosen = summaries_of(ledger, shelf, alias, [day for day in days if first <= day.day <= last])
    overall, periods, found = _Stretch(), list[PeriodFigures](), list[Alert]()
    for start, group in groupby(chosen, lambda pair: period_start(pair[0], period)):
        dated, stretch = [(day, each) for day, summaries in group for each in summaries], _Stretch()
        for _, summary in dated:
            stretch.add(summary)
            overall.add(summary)
        figures, auc = stretch.figures(promises, waiting, start < period_start(today, period))
        periods.append(PeriodFigures(start=start, **dict(figures)))
        found[:0] = _alerts(start, _findings(dated, auc, promises, waiting, today))
    whole, _ = overall.figures(promises, waiting, all(each.complete for each in periods))
    notices = [] if overall.scores.is_exact else [APPROXIMATE]
    return Performance(periods=periods, overall=whole, alerts=found, notices=notices)


def _alerts(start: date, findings: Iterable[tuple[Iterable[Finding], list[str]]]) -> list[Alert]:
    """One for each code and column, in the words of its latest model."""
    found: dict[tuple[str, str | None], Alert] = {}
    for own, models in findings:
        for code, column, message in own:
            earlier = found[code, column].models if (code, column) in found else []
            found[code, column] = Alert(code=code, message=message, column=column, start=start, models=earlier + models)
    return list(found.values())


def _findings(
    dated: DatedSummaries, auc: metrics.Auc | None, promises: Promises, waiting: Waiting, today: date
) -> Iterator[tuple[Iterable[Finding], list[str]]]:
    """With the models that they are about."""
    known = {each.model: promise for _, each in dated if (promise := promises(each.model))}
    if auc is not None:
        # The days after the last one with an outcome are not yet due, and must not hide what the others show.
        last = max(day for day, each in dated if each.with_outcome)
        due = [each for day, each in dated if day <= last]
        matrix, expected = np.sum([each.matrix for each in due], 0), np.sum([each.expected for each in due], 0)
        has_all = waiting.has_all(expected.sum(), matrix.sum(), expected[0] + expected[2])
        served = [(known[each.model], each.with_outcome) for each in due if each.model in known]
        judged = list(dict.fromkeys(each.model for each in due if each.with_outcome))
        yield alerts.worse(served, auc, min(matrix[[0, 2]].sum(), matrix[[1, 3]].sum()), has_all), judged
        if served:
            yield alerts.miscalibrated(served[-1][0], due), judged
    for model, promise in known.items():
        own = [(day, each) for day, each in dated if each.model == model]
        shared = {day for day, each in dated if each.model != model}
        yield alerts.changed_inputs(promise, own, {today, waiting.oldest, *shared}), [model]
    yield alerts.missing_outcomes(waiting, [day for day, _ in dated]), []


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _cost(matrices: dict[str, Any], promises: Promises) -> float | None:
    """Each model's mistakes at its own costs."""
    total = 0.0
    for model, matrix in matrices.items():
        if not (promise := promises(model)) or not promise.costs:
            return None
        total += matrix[1:3] @ promise.costs
    return _share(total, sum(matrix.sum() for matrix in matrices.values()))
