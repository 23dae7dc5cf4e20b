import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.replies import notices
from tests.support.synthetic import orders

TABLE = orders(31, 5000, gaps=True)


@pytest.fixture(scope="module")
def model(api):
    return api.train(TABLE)


def drifted(reply):
    return {each["name"] for each in reply["features"] if each["drifted"]}


@pytest.mark.parametrize("rows", [1, 8, 30, 100, 400])
def test_unchanged_data_seldom_drifts_at_any_size(api, model, rows):
    replies = [api.drift(model, orders(100 + seed, rows, gaps=True).drop(columns="y")) for seed in range(40)]
    assert sum(bool(drifted(reply)) or reply["score"]["drifted"] for reply in replies) <= 2
    assert bool(notices(replies[0], "small_sample")) == (rows < 200)


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize(
    ("name", "change"),
    [("weight", lambda cells: cells * 4), ("weight", lambda cells: np.nan), ("carrier", lambda cells: "Pigeon")],
)
def test_a_changed_feature_is_named(api, model, name, change, rows):
    table = orders(32, rows, gaps=True)
    reply = api.drift(model, table.assign(**{name: change(table[name])}))
    assert drifted(reply) == {name}


def test_scores_drift_when_a_strong_feature_moves(api, model):
    assert api.drift(model, TABLE.assign(weight=TABLE.weight * 2))["score"]["drifted"]


def test_the_index_follows_its_formula(api, model):
    table = orders(33, 2000).assign(carrier=np.tile(["DHL", "UPS", "Post", "Post"], 500))
    before, after = (each.carrier.value_counts(normalize=True) for each in (TABLE, table))
    found = {each["name"]: each["psi"] for each in api.drift(model, table)["features"]}
    assert found["carrier"] == approx(((after - before) * np.log(after / before)).sum())
    assert api.drift(model, TABLE)["score"] == {"psi": approx(0, abs=1e-12), "drifted": False}


def test_a_later_month_is_not_drift(api):
    table = orders(34, 3000).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000) % 728, unit="D"))
    march = orders(35, 560).assign(day=pd.Timestamp("2026-03-02") + pd.to_timedelta(np.arange(560) % 28, unit="D"))
    assert not drifted(api.drift(api.train(table), march))


def test_a_seasonal_score_is_not_drift(api):
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(8000) % 728, unit="D")
    table = orders(36, 8000).assign(day=day, y=lambda table: table.y * ((day.month > 6) | (table.index % 5 == 0)))
    model = api.train(table)
    assert not any(api.drift(model, table[day.month == month])["score"]["drifted"] for month in (1, 5, 12))


def test_weighted_rows_are_compared_with_their_weights(api):
    table = TABLE.assign(k=np.where(TABLE.carrier == "Post", 9, 1))
    model = api.train(table, sample_weight="k")
    assert not drifted(api.drift(model, table, sample_weight="k"))
    assert notices(api.drift(model, table), "unweighted")


def week_of_trade(seed, rows, start, days):
    """Weekends are worse, and the table also names each row's weekday and month."""
    random = np.random.default_rng(seed)
    at = pd.Timestamp(start) + pd.to_timedelta(random.integers(0, days, rows) * 24 + random.uniform(6, 22, rows), "h")
    table = orders(seed, rows).assign(at=at.round("s"), weekday=at.day_name(), month=at.month)
    return table.assign(y=np.where((at.day_of_week > 4) & (random.random(rows) < 0.6), 1, table.y))


@pytest.mark.parametrize("unused", ["at", "weekday"])
def test_a_single_clean_day_is_not_drift_and_a_changed_one_is(api, unused):
    model = api.train(week_of_trade(40, 8000, "2025-01-01", 200), exclude=unused)
    for number in range(1, 8):
        reply = api.drift(model, day := week_of_trade(40 + number, 900, f"2025-09-0{number}", 1))
        assert (drifted(reply), reply["score"]["drifted"]) == (set(), False)
    assert not drifted(api.drift(model, week_of_trade(50, 5000, "2025-09-01", 10)))
    assert drifted(api.drift(model, day.assign(weight=day.weight * 1.609))) == {"weight"}
    assert api.drift(model, day.assign(weight=day.weight * 3))["score"]["drifted"]
    assert drifted(api.drift(model, day.assign(month=None))) == {"month"}
    if unused == "weekday":
        assert drifted(api.drift(model, day.assign(at=day["at"] - pd.Timedelta(hours=6)))) == {"at"}
