"""A retrain from the ledger leaves out the days whose outcomes are still coming, and no others."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from oddsmith.deployment.monitoring.maturity import first_immature
from oddsmith.store.ledger.queries import DayCounts
from tests.deployment.monitoring.aliases import cases
from tests.support.calls import answer, problem

NEWEST = date(2026, 3, 1)
AT_ONCE = {"positive": (0, 0), "negative": (0, 0)}


def arrived(random, y, age, positive=(3, 24), negative=(1, 3)):
    """Each class takes from so many days to so many."""
    return age >= np.where(y, *(random.integers(*wait, len(y), endpoint=True) for wait in (positive, negative)))


def days_left_out(days, rows=300, never=lambda age: 0, rate=0.25, **waits):
    random, counts = np.random.default_rng(0), []
    for age in reversed(range(days)):
        y = random.random(rows) < rate
        known = arrived(random, y, age, **waits) & (random.random(rows) >= never(age))
        counts.append(DayCounts(NEWEST - timedelta(age), rows, known.sum(), y[known].sum(), 0.25 * rows))
    first = first_immature(counts)
    return (NEWEST - first).days + 1 if first else 0


@pytest.mark.parametrize(
    ("ledger", "least", "most"),
    [
        ({"days": 60}, 21, 24),
        ({"days": 60, "rows": 10}, 17, 24),
        ({"days": 60, "never": lambda age: 0.3}, 17, 26),
        ({"days": 60, "positive": (0, 0), "negative": (20, 20)}, 20, 20),
        ({"days": 200, "positive": (10, 90)}, 80, 90),
        ({"days": 15}, 15, 15),
    ],
)
def test_days_are_immature_while_outcomes_arrive(ledger, least, most):
    assert least <= days_left_out(**ledger) <= most


@pytest.mark.parametrize(
    "ledger",
    [
        {"days": 1, **AT_ONCE},
        {"days": 28, "positive": (3, 3), "negative": (3, 3)},
        {"days": 10, "never": lambda age: 0.3, "rate": 0.12, **AT_ONCE},
        {"days": 90, "never": lambda age: 0.3, "rows": 5, **AT_ONCE},
        {"days": 40, "never": lambda age: 0.7 * (age == 9), **AT_ONCE},
        {"days": 300, "never": lambda age: 0.3 * (age < 150), **AT_ONCE},
    ],
)
def test_outcomes_that_come_at_once_or_never_leave_no_day_out(ledger):
    assert days_left_out(**ledger) == 0


def record(alias, ages, known):
    random, tables = np.random.default_rng(0), []
    for age in ages:
        alias.predict(table := cases(100 + age, 400), at=str(NEWEST - timedelta(age)))
        tables.append(table[known(random, table.y, age)].assign(age=age))
    alias.outcomes((sent := pd.concat(tables))[["id", "y"]])
    return sent


def retrain(alias, **options):
    return alias.http.post("/train", json={"ledger": alias.name, "alias": alias.name, **options})


def test_immature_days_are_left_out_and_counted(alias):
    alias.train(cases(0, 2000))
    sent = record(alias, range(44, -1, -4), arrived)
    mature = sent[sent.age >= 24]
    detail = problem(retrain(alias, since=str(NEWEST - timedelta(20))), 422, "invalid_value").detail
    assert detail.startswith(f"Outcomes are still coming for the cases predicted from {NEWEST - timedelta(20)} on")

    model = answer(retrain(alias), 201)
    assert (model["row_count"], model["training"]["metrics"]["prevalence"]) == approx((len(mature), mature.y.mean()))
    assert [each["count"] for each in model["notices"] if each["code"] == "rows_dropped"] == [6 * 400]


def test_too_few_mature_days_are_refused_with_the_cause(alias):
    alias.train()
    record(alias, range(28, -1, -4), arrived)
    assert "still coming" in problem(retrain(alias), 422, "invalid_value").detail
    assert answer(retrain(alias, promote="always"), 201)["row_count"] == 800


def test_a_ledger_where_some_cases_never_get_an_outcome_gives_all_the_others(alias):
    alias.train(cases(0, 2000))
    sent = record(alias, range(7, -1, -1), lambda random, y, age: random.random(len(y)) < 0.7)
    assert answer(retrain(alias), 201)["row_count"] == len(sent)
