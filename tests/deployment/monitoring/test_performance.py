"""The figures are scikit-learn's, and alerts are raised when they should be and not otherwise."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from oddsmith.core.metrics import log_loss, roc_auc
from oddsmith.core.scores import ScoredRows
from oddsmith.deployment.monitoring import summaries
from tests.deployment.monitoring.aliases import cases
from tests.support.calls import metric
from tests.support.servers import wait_for

MONDAY = date(2026, 1, 5)


def day(number):
    return str(MONDAY + timedelta(number))


def replay(alias, days, rows, change=lambda number, table: table, delays=(3, 3), **options):
    """Each day's cases are predicted on that day. `delays` are those of the negative and the positive outcomes."""
    tables = []
    for number in range(days):
        table = change(number, cases(100 + number, rows).assign(day=number))
        reply = alias.predict(
            table.drop(columns="y").to_dict("records") if rows < 200 else table, at=day(number), **options
        )
        tables.append(table.assign(p=reply["probabilities"], flagged=reply["flagged"]))
        due = [
            each[each.y == y] for y, delay in enumerate(delays) if number >= delay for each in [tables[number - delay]]
        ]
        if due and len(table := pd.concat(due)):
            alias.outcomes(table[["id", "y"]])
    return pd.concat(tables)


def test_weekly_figures_are_those_of_the_scores_as_served(alias):
    first = alias.train(fp_cost=1, fn_cost=3)

    def change(number, table):
        if number == 10:
            alias.api.train(cases(1, 4000), like=alias.name, alias=alias.name, exclude="zone")
        if number == 16:
            alias.put(threshold=0.4)
        return table

    served = replay(alias, 24, 150, change)
    reply = alias.performance()
    assert [(each["start"], each["complete"], len(each["models"])) for each in reply["periods"]] == [
        (day(0), True, 1),
        (day(7), True, 2),
        (day(14), True, 1),
        (day(21), False, 1),
    ]
    assert reply["periods"][0]["validated"] == first["validation"]["metrics"]
    known = served[served.day < 21]
    pairs = [
        *((reply["periods"][week], rows) for week, rows in known.groupby(known.day // 7)),
        (reply["overall"], known),
    ]
    for found, rows in pairs:
        tn, fp, fn, tp = metrics.confusion_matrix(rows.y, rows.flagged).ravel()
        assert list(found["confusion_matrix"].values()) == [tp, fp, fn, tn]
        assert found["cost"] == approx((fp + 3 * fn) / len(rows))
        for name, measure, given in [
            ("roc_auc", metrics.roc_auc_score, rows.p),
            ("average_precision", metrics.average_precision_score, rows.p),
            ("log_loss", metrics.log_loss, rows.p),
            ("brier", metrics.brier_score_loss, rows.p),
            ("f1", metrics.f1_score, rows.flagged),
        ]:
            assert found["metrics"][name] == approx(measure(rows.y, given), abs=1e-12)
        assert sum(each["row_count"] * each["observed"] for each in found["calibration"]) == approx(rows.y.sum())
    waiting, rows = reply["periods"][-1], served[served.day >= 21]
    assert (waiting["predicted"], waiting["with_outcome"], waiting["metrics"]) == (450, 0, None)
    assert (waiting["flagged_share"], waiting["mean_probability"]) == approx((rows.flagged.mean(), rows.p.mean()))
    assert waiting["expected"]["precision"] == approx(rows.p[rows.flagged].mean())
    assert reply["alerts"] == []


def test_each_fault_raises_its_alert_in_the_first_period_that_shows_it(alias):
    def change(number, table):
        if number == 6:
            return table.assign(weight=table.weight * 1.609)
        if number == 13:
            return table.assign(carrier=None)
        return table.assign(y=1 - table.y) if number >= 14 else table

    alias.train()
    replay(alias, 19, 700, change)
    flipped = {("worse_than_validated", None, day(14)), ("miscalibrated", None, day(14))}
    inputs = {("input_shift", "weight", day(0)), ("input_gaps", "carrier", day(7))}
    assert alias.alerts() == flipped | inputs
    daily = {("input_shift", "weight", day(6)), ("input_gaps", "carrier", day(13))}
    assert flipped | daily <= alias.alerts(period="day")
    wait_for(lambda: metric(alias.http, "alerts", alias=alias.name, code="worse_than_validated") == 1)
    assert metric(alias.http, "alerts", alias=alias.name, column="carrier") == 1
    assert metric(alias.http, "alerts", alias=alias.name, column="weight") == 0  # over two weeks ago


def test_a_rolled_up_day_follows_later_predictions_and_keeps_its_inputs_through_outcomes(alias):
    alias.train()
    sound, shifted = cases(1, 700), cases(2, 3000)
    alias.predict(sound, at=day(0))
    assert alias.alerts() == set()
    alias.predict(shifted.assign(weight=shifted.weight * 3), at=day(0))
    assert alias.alerts() == {("input_shift", "weight", day(0))}
    alias.outcomes(sound[["id", "y"]])
    assert ("input_shift", "weight", day(0)) in alias.alerts()
    assert alias.performance()["overall"]["with_outcome"] == len(sound)


def test_an_alert_names_its_model_and_not_the_one_that_took_over(alias):
    alias.train()
    before, after = cases(1, 700), cases(2, 700)
    alias.predict(before.assign(weight=before.weight * 3), at=day(0))
    (first,) = alias.performance()["overall"]["models"]
    alias.train()
    alias.predict(after, at=day(1))
    reply = alias.performance()
    assert len(reply["periods"][0]["models"]) == 2
    assert [(each["code"], each["models"]) for each in reply["alerts"]] == [("input_shift", [first])]


@pytest.mark.parametrize(("value", "told"), [("Post", '"Post"'), ("Owl", "rare or new")])
def test_a_shift_of_levels_names_the_one_that_moved_most(alias, value, told):
    alias.train()
    alias.predict(cases(1, 700).assign(carrier=value), at=day(0))
    (alert,) = alias.performance()["alerts"]
    assert f"100% of its values on {day(0)} are {told}" in alert["message"]


def test_a_model_that_has_lost_its_edge_is_worse_than_validated(alias):
    alias.train()
    alias.predict(table := cases(1, 2000), at=day(0))
    alias.outcomes(table.assign(y=np.where(table.index % 3, table.y[::-1], table.y)))
    assert alias.alerts() == {("worse_than_validated", None, day(0))}


@pytest.mark.parametrize("rows", [6, 150])
def test_where_nothing_changes_under_one_period_in_twenty_raises_any(alias, rows):
    alias.train(cases(0, 1000))
    replay(alias, 63, rows, delays=(1, 6))
    for period in ("day", "week", "month"):
        reply = alias.performance(period=period)
        assert len({each["start"] for each in reply["alerts"]}) < 0.05 * len(reply["periods"])


def test_late_positives_raise_no_false_alarm(alias):
    alias.train()
    table = cases(1, 5000)
    alias.predict(table, at=day(0))
    alias.outcomes(table[(table.y == 0) | (table.weight < 70)])  # The quick positives are the least suspected.
    (period,), alerts = alias.performance()["periods"], alias.alerts()
    assert period["metrics"]["roc_auc"] < period["validated"]["roc_auc"] - 0.15
    assert (period["complete"], alerts) == (False, set())
    alias.outcomes(table)
    assert (alias.performance()["periods"][0]["complete"], alias.alerts()) == (True, set())


def test_outcomes_that_stop_are_noticed_once_they_are_overdue(alias):
    alias.train()
    replay(alias, 10, 30)
    for number in range(10, 16):
        assert bool(alias.alerts()) == (number > 14)
        alias.predict(cases(100 + number, 30), at=day(number))
    assert alias.alerts() == {("outcomes_missing", None, day(7))}


def test_one_days_dates_are_no_shift(alias):
    def dated(table, days):
        at = pd.Timestamp(MONDAY) + pd.to_timedelta(np.random.default_rng(0).random(len(table)) * days, unit="D")
        return table.assign(at=at.round("s"), month=at.month, weekday_name=at.day_name())

    alias.train(dated(cases(0, 6000), 400), exclude="weekday_name")
    alias.predict(dated(cases(1, 1500), 0.3))
    assert alias.alerts(period="day") == set()


def test_many_scores_are_counted_in_bounded_space(monkeypatch):
    monkeypatch.setattr(summaries, "EXACT_SCORES", 5000)
    random, scores = np.random.default_rng(0), summaries.Scores()
    p = random.beta(2, 5, 200_000)
    y = random.random(len(p)) < p
    for rows in np.split(np.arange(len(p)), 100):
        scores.add(ScoredRows(p[rows], y[rows], None))
    counts = scores.counts()
    assert (scores.is_exact, counts.total, len(counts.scores) < 15_000) == (False, len(p), True)
    assert (roc_auc(counts).value, log_loss(counts)) == approx(
        (metrics.roc_auc_score(y, p), metrics.log_loss(y, p)), abs=1e-5
    )
