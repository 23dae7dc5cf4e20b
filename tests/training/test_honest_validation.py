"""What validation promises is what new rows give."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from tests.support.reference import reference_file
from tests.support.replies import notices
from tests.support.synthetic import orders, outcomes
from tests.training.flexible.known import bent_orders
from tests.training.test_hard_tables import normals


def auc(model):
    return model["validation"]["metrics"]["roc_auc"]


@pytest.mark.parametrize("copied", ["all", "half", "positives"])
def test_copies_of_rows_do_not_flatter(api, copied):
    table, fresh = normals(250, 40), normals(5000, 40, seed=1)
    again = {"all": table, "half": table[:125], "positives": table[table.y == 1]}[copied]
    model = api.train(pd.concat([table, *[again] * 4]).sample(frac=1, random_state=0))
    assert auc(model) < roc_auc_score(fresh.y, api.probabilities(model, fresh)) + 0.05


def test_copied_positives_do_not_leak_through_which_levels_are_pooled(api):
    found = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        table = pd.DataFrame({"city": random.integers(0, 50, 300).astype(str), "x": random.normal(size=300)})
        table = table.assign(city="c" + table.city, y=random.random(300) < 0.15)
        found.append(auc(api.train(pd.concat([table, *[table[table.y]] * 5]))))
    assert np.mean(found) == approx(0.5, abs=0.07)


def shops(rows, seed, spread=1.0, count=150):
    random = np.random.default_rng(seed)
    effects, shop = np.random.default_rng(99).normal(0, spread, count), random.integers(0, count, rows)
    size = random.normal(size=rows).round(2)
    return pd.DataFrame(
        {"shop": [f"shop {each}" for each in shop], "size": size, "y": outcomes(random, effects[shop] + 0.3 * size)}
    )


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("spread", [0.3, 1, 4])
def test_rows_that_are_equal_by_chance_are_still_parted(api, spread, copies):
    table, fresh = shops(3000, 0, spread).drop(columns="size"), shops(20_000, 1, spread)
    model = api.train(pd.concat([table] * copies))
    assert auc(model) == approx(roc_auc_score(fresh.y, api.probabilities(model, fresh)), abs=0.035)


def test_a_model_that_leans_on_the_customer_says_what_a_new_one_gets(api):
    model, fresh = api.train(shops(6000, 0, 2)), shops(20_000, 1, 2)
    expected = roc_auc_score(fresh.y, api.probabilities(model, fresh.assign(shop="opened today")))
    message = notices(model, "new_levels")["shop"]["message"]
    assert float(message.partition("an AUC of ")[2][:4]) == approx(expected, abs=0.03)
    assert not notices(api.train(shops(6000, 0, 0.2)), "new_levels")


def over_time(turning, rows=4000):
    """With `turning`, the effect of x fades and then turns over."""
    random = np.random.default_rng(0)
    days, x = np.sort(random.uniform(0, 300, rows)), random.normal(size=rows).round(2)
    placed = pd.Timestamp("2025-01-01") + pd.to_timedelta(days.round(3), "D")
    table = pd.DataFrame({"due": (placed + pd.Timedelta(days=9)).date, "placed": placed.floor("s"), "x": x})
    table["joined"] = (placed - pd.to_timedelta(random.integers(0, 3000, rows), "D")).date
    return table.assign(y=outcomes(random, x * (2.5 - days / 90 if turning else 1))).sample(frac=1, random_state=0)


def test_a_table_that_changes_is_validated_forward_unasked(api):
    table = over_time(turning=True)
    model = api.train(table)
    validation, aucs, pairs = model["validation"], [], []
    assert (validation["basis"], model["notices"][0]["code"], model["notices"][0]["column"]) == (
        "holdout",
        "worse_over_time",
        "placed",
    )
    for period in validation["periods"]:
        rows = table[
            table.placed.between(
                period["start"], period["end"], "both" if period is validation["periods"][-1] else "left"
            )
        ]
        found = api.probabilities(api.train(table[table.placed < period["start"]], folds=0), rows)
        assert (period["row_count"], period["metrics"]["roc_auc"]) == (
            len(rows),
            approx(roc_auc_score(rows.y, found), abs=2e-3),
        )
        aucs, pairs = [*aucs, roc_auc_score(rows.y, found)], [*pairs, rows.y.sum() * (1 - rows.y).sum()]
    assert auc(model) == approx(np.average(aucs, weights=pairs), abs=2e-3)
    assert "later rows" in api.http.get(f"/models/{model['id']}/report").text.partition('id="verdict"')[2][:200]


def test_a_steady_table_keeps_its_folds(api):
    model = api.train(over_time(turning=False))
    assert (model["validation"]["basis"], len(model["validation"]["periods"])) == ("cross_validation", 4)
    assert not notices(model, "worse_over_time")
    assert (
        "periods"
        not in api.train(over_time(False).rename(columns={"placed": "born_on"})[["born_on", "x", "y"]])["validation"]
    )


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_periods_on_request(api, terms):
    table = orders(rows=2000).assign(week=np.arange(2000) // 20)
    periods = api.train(table, order_by="week", periods=5, terms=terms)["validation"]["periods"]
    assert [(each["start"], each["row_count"]) for each in periods] == [(week, 200) for week in range(50, 100, 10)]
    api.refused("invalid_option", "/train", table, target="y", periods=5)


def test_olist_does_not_hold_up_over_time(api):
    table = pd.read_csv(reference_file("olist_orders.csv"), dtype=str).dropna(subset="order_delivered_customer_date")
    delivered, promised = (
        pd.to_datetime(table[f"order_{each}_date"]) for each in ("delivered_customer", "estimated_delivery")
    )
    dates = ["order_purchase_timestamp", "order_estimated_delivery_date"]
    model = api.train(table[dates].assign(y=delivered.dt.normalize() > promised))
    assert (auc(model) < 0.56, list(notices(model, "worse_over_time"))) == (True, dates[:1])


@pytest.mark.parametrize("terms", ["linear", "flexible"])
@pytest.mark.parametrize("pair", [("delivered", "promised"), ("days", "allowed"), ("days", "service")], ids=str)
def test_two_columns_that_leak_together_are_refused(api, pair, terms):
    random, table = np.random.default_rng(0), orders(rows=2000)
    days, allowed = random.integers(0, 7, 2000), random.choice([1, 2, 4], 2000)
    placed = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 300, 2000), "D")
    columns = {"days": days, "allowed": allowed, "service": [f"class {each}" for each in allowed]}
    columns |= {
        "delivered": placed + pd.to_timedelta(days + 0.6, "D"),
        "promised": placed + pd.to_timedelta(allowed, "D"),
    }
    table = table.assign(y=(days > allowed) & (random.random(2000) > 0.04), **{name: columns[name] for name in pair})
    refusal = api.refused("suspected_leak", "/train", table, target="y", terms=terms)
    assert {each["column"] for each in refusal["errors"]} == set(pair)
    api.train(table, terms=terms, exclude=pair[0], folds=0)
    api.train(table, terms=terms, allow=list(pair), folds=0)


def test_a_linear_model_says_when_curves_would_be_better(api):
    assert notices(api.train(bent_orders(4000).table), "flexible_better")
    assert not any(notices(api.train(orders(seed, 4000), folds=0), "flexible_better") for seed in range(5))


def test_warnings_come_first_and_one_notice_covers_many_columns(api):
    random, table = np.random.default_rng(0), orders(rows=1000)
    table = table.assign(**{f"town{n}": [f"t{each}" for each in random.geometric(0.1, 1000)] for n in range(6)})
    found = api.train(table.assign(status=table.y ^ (random.random(1000) < 0.03)))["notices"]
    assert (found[0]["code"], found[0]["severity"], found[-1]["severity"]) == ("suspected_leak", "warning", "info")
    (pooled,) = [each for each in found if each["code"] == "levels_pooled"]
    assert (pooled["columns"], len(pooled["details"])) == ([f"town{n}" for n in range(6)], 6)


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_near_copies_do_not_flatter(api, terms):
    random, table, fresh = np.random.default_rng(0), normals(250, 15), normals(5000, 15, seed=1)
    lines, fresh = (each.assign(quantity=random.integers(1, 9, len(each))) for each in (pd.concat([table] * 8), fresh))
    model = api.train(lines, terms=terms)
    assert auc(model) < roc_auc_score(fresh.y, api.probabilities(model, fresh)) + 0.06


def test_an_exact_income_does_not_pass_for_knowing_the_customer(api):
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(500), 6)
    table = pd.DataFrame(
        {"income": random.normal(5e4, 1e4, 500).round()[who], "age": random.integers(20, 70, 500)[who]}
    )
    table["y"] = outcomes(random, random.normal(0, 2, 500)[who])
    assert auc(api.train(table, terms="flexible")) == approx(0.5, abs=0.06)


def test_a_collapse_in_the_latest_rows_is_not_averaged_away(api):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=4000), "at": pd.date_range("2025-01-01", periods=4000, freq="2h")})
    model = api.train(table.assign(y=outcomes(random, table.x * np.where(table.index < 3500, 2, -2))))
    assert auc(model) < 0.25
    assert "the latest rows" in notices(model, "worse_over_time")["at"]["message"]


def test_rows_dated_by_month_are_tested_forward(api):
    random = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=4000, freq="4h")
    table = pd.DataFrame({"x": random.normal(size=4000), "month": days.strftime("%Y-%m")})
    table["y"] = outcomes(random, 0.2 * table.x + random.normal(0, 1, 24)[table.month.factorize()[0]])
    model = api.train(table)
    assert auc(model) < 0.62
    assert model["validation"]["periods"][-1]["end"] == "2025-10-01"
    assert api.train(table, order_by="month")["validation"]["basis"] == "holdout"


def test_pairs_leak_whatever_their_gaps_and_though_the_fit_fails(api):
    random = np.random.default_rng(0)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 360, 3000), "D")
    days, billed = random.integers(1, 12, 3000), random.lognormal(6, 1, 3000).round(2)
    delivered = (ordered + pd.to_timedelta(days, "D")).where(random.random(3000) > 0.1)
    paid = np.where(days > 6, billed * random.uniform(0.5, 0.9, 3000), billed).round(2)
    for pair in ({"ordered": ordered, "delivered": delivered}, {"billed": billed, "paid": paid}):
        table = pd.DataFrame(pair | {"x": random.normal(size=3000), "y": days > 6})
        assert {each["column"] for each in api.refused("suspected_leak", "/train", table, target="y")["errors"]} == set(
            pair
        )


def test_outliers_that_climb_by_steps_do_not_erase_a_feature(api):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.integers(20, 71, 3000), "x": random.normal(size=3000)})
    table["y"] = outcomes(random, (table.age - 45) / 10)
    clean = api.train(table)
    table.loc[table.index[table.y == 0][:4], "age"] = [300, 999, 4500, 19850]
    assert auc(model := api.train(table)) == approx(auc(clean), abs=0.01)
    assert "age" in notices(model, "outlier")
