"""What training makes of each column."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from tests.support.replies import by_term, excluded, features, kinds, log_odds, notices
from tests.support.synthetic import orders, outcomes

ROWS = 600
RANDOM = np.random.default_rng(0)


def mixed(values, word, share):
    return np.where(RANDOM.random(ROWS) < share, word, np.asarray(values).astype(str))


@pytest.mark.parametrize(
    ("name", "cells", "verdict"),
    [
        ("row", np.arange(ROWS), "identifier"),
        ("n", RANDOM.permutation(ROWS) + 5001, "identifier"),
        ("customerID", RANDOM.integers(0, 10**6, ROWS), "identifier"),
        ("Invoice No", RANDOM.choice(10**6, ROWS, replace=False), "identifier"),
        ("reference", [f"SO-{row}" for row in range(ROWS)], "identifier"),
        ("comment", [f"called back about order {row} again" for row in range(ROWS)], "free_text"),
        ("income", RANDOM.choice(10**6, ROWS, replace=False), "numeric"),
        ("paid", RANDOM.choice(10**6, ROWS, replace=False), "numeric"),
        ("price index", RANDOM.normal(100, 5, ROWS), "numeric"),
        ("number of calls", RANDOM.integers(0, 9, ROWS), "numeric"),
        ("store_id", RANDOM.integers(1, 5, ROWS), "categorical"),
        ("store_code", RANDOM.integers(1, 5, ROWS), "categorical"),
        ("avg_ticket", RANDOM.choice(10**6, ROWS, replace=False), "numeric"),
        ("days_since_id", RANDOM.integers(0, 2000, ROWS), "numeric"),
        ("slot", RANDOM.choice(["08:00", "12:00", "18:00"], ROWS), "categorical"),
        ("ZIP", RANDOM.choice([90210, 10001, 60601], ROWS), "categorical"),
        ("branch", RANDOM.choice(["007", "012", "100"], ROWS), "categorical"),
        ("children", RANDOM.choice(["0", "1", "2", "3+"], ROWS), "categorical"),
        ("rating", mixed(RANDOM.integers(1, 6, ROWS), "unknown", 0.02), "numeric"),
        ("volume", mixed(RANDOM.normal(50, 9, ROWS).round(2), "not measured", 0.7), "numeric"),
        ("flag", RANDOM.choice([1, np.nan], ROWS), "numeric"),
        ("continent", RANDOM.choice(["NA", "EU"], ROWS), "categorical"),
        ("same", ["x"] * ROWS, "constant"),
        ("nothing", RANDOM.choice(["", "NULL", "n/a"], ROWS), "empty"),
    ],
)
def test_a_column_gets_its_kind_or_a_reason(api, name, cells, verdict):
    model = api.train(orders().assign(**{name: cells}), folds=0)
    assert (kinds(model) | excluded(model))[name] == verdict


def test_the_caller_can_overrule_each_verdict(api):
    table = orders().assign(id=np.arange(ROWS), store_id=np.arange(ROWS) % 4)
    assert kinds(api.train(table, allow="id"))["id"] == "numeric"
    assert kinds(api.train(table, features=["ID", "store_id"])) == {"id": "numeric", "store_id": "categorical"}
    model = api.train(table, numeric="store_id", categorical="items", exclude="zone")
    assert (kinds(model)["store_id"], kinds(model)["items"], excluded(model)["zone"]) == (
        "numeric",
        "categorical",
        "requested",
    )


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("missing_column", {"exclude": "wieght"}),
        ("missing_column", {"days_between": "start:end"}),
        ("invalid_option", {"days_between": "weight:items"}),
        ("invalid_option", {"numeric": "carrier"}),
        ("invalid_option", {"numeric": "items", "categorical": "items"}),
        ("invalid_option", {"features": "y"}),
        ("invalid_option", {"reference_level": "carrier:Pigeon"}),
        ("invalid_option", {"reference_level": "items:3"}),
        ("invalid_option", {"positive": "late"}),
        ("invalid_option", {"method": "mle", "l2": 1}),
        ("invalid_option", {"folds": 1}),
        ("invalid_option", {"repeats": 3}),
        ("invalid_option", {"order_by": "carrier"}),
        ("invalid_value", {"sample_weight": "carrier"}),
        ("no_features", {"exclude": ["weight", "items", "carrier", "zone"]}),
    ],
)
def test_options_that_do_not_fit_the_table_are_refused(api, code, options):
    api.refused(code, "/train", orders(), target="y", **options)


def test_six_typed_rows_train(api):
    rows = [{"hours": hours, "passed": hours > 3} for hours in range(1, 7)]
    model = api.train(rows, "passed")
    assert (model["positive"], model["fit"]["method"], model["cutoff"]) == (True, "firth", approx(3.5))
    assert notices(model, "few_folds")
    assert api.predict(model, [{"hours": 1}, {"hours": 6}])["labels"] == [False, True]


@pytest.mark.parametrize(
    ("cells", "positive", "labels"),
    [
        (["0", "1.0"], None, [0, 1]),
        (["FALSE", "True"], None, [False, True]),
        (["No", " Yes"], None, ["No", "Yes"]),
        (["N", "Y"], "n", ["Y", "N"]),
        (["1", "2"], "2", [1, 2]),
        (["on time", "late"], "LATE", ["on time", "late"]),
    ],
)
def test_labels_are_the_callers_own(api, cells, positive, labels):
    table = orders().assign(y=lambda table: np.array(cells)[table.y])
    model = api.train(table, **({"positive": positive} if positive else {}))
    assert [repr(model["negative"]), repr(model["positive"])] == list(map(repr, labels))


def test_a_target_that_cannot_be_settled_is_refused(api):
    refusal = api.refused("positive_required", "/train", orders().assign(y=lambda table: table.y + 1), target="y")
    assert [each["value"] for each in refusal["errors"]] == [1, 2]
    assert "3 values" in api.refused("target_not_binary", "/train", orders(), target="carrier")["detail"]
    api.refused("target_not_binary", "/train", orders().assign(y=1), target="y")


def test_rows_without_an_outcome_are_left_out_with_a_notice(api):
    table = orders()
    model = api.train(table.assign(y=table.y.mask(table.index.isin([3, 8]))))
    assert (model["row_count"], notices(model, "rows_dropped")["y"]["row_indices"]) == (598, [3, 8])
    assert by_term(model) == approx(by_term(api.train(table.drop([3, 8]))))


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e200"])
def test_infinite_and_absurd_numbers_are_refused_with_their_line(api, cell):
    table = orders().astype({"weight": object})
    table.loc[4, "weight"] = cell
    (fault,) = api.refused("invalid_value", "/train", table, target="y")["errors"]
    assert (fault["column"], fault["row_index"], fault["line"]) == ("weight", 4, 6)


def test_texts_that_meant_missing_at_training_still_do(api):
    table = orders(gaps=True)
    model = api.train(table.fillna({"weight": -999}), missing="-999")
    assert by_term(model) == approx(by_term(api.train(table)))
    row = {"items": 1, "carrier": "DHL", "zone": "a"}
    assert len(set(api.probabilities(model, [row | {"weight": -999}, row | {"weight": None}]))) == 1


def test_rare_levels_are_pooled_only_among_many(api):
    towns = [f"town {index}" for index in range(25)]
    table = orders().assign(town=np.r_[np.repeat(towns[:5], 112), np.repeat(towns[5:], 2)])
    model = api.train(table)
    assert (notices(model, "levels_pooled")["town"]["count"], features(model)["town"]["level_count"]) == (20, 5)
    assert "town[(other)]" in by_term(model)
    assert "seldom or never" in notices(api.predict(model, table.tail(1)), "unseen_level")["town"]["message"]
    assert not notices(api.train(table[:-10]), "levels_pooled")


def timed_orders(days):
    random = np.random.default_rng(1)
    ordered = pd.Timestamp("2023-01-02") + pd.to_timedelta(random.integers(0, days * 24, 4000), unit="h")
    lead = random.integers(1, 10, 4000)
    y = outcomes(random, 1.5 * (ordered.day_of_week == 4) + (ordered.hour >= 18) - 0.4 * lead + 1)
    return pd.DataFrame({"ordered": ordered, "due": ordered + pd.to_timedelta(lead, unit="D"), "lead": lead, "y": y})


def test_dates_equal_their_parts_taken_by_pandas(api):
    table = timed_orders(400)
    time = table.ordered.dt
    parts = pd.DataFrame(
        {"day": time.day_name(), "hour": time.hour // 3, "month": time.month_name(), "lead": table.lead, "y": table.y}
    )
    model = api.train(table, features="ordered", days_between="ordered:due")
    assert kinds(model) == {"ordered": "date", "days from ordered to due": "numeric"}
    assert api.probabilities(model, table) == approx(
        api.probabilities(api.train(parts, categorical="hour"), parts), abs=1e-9
    )

    later = table.assign(ordered=table.ordered + pd.DateOffset(years=28), due=table.due + pd.DateOffset(years=28))
    reply = api.predict(model, later)
    assert (reply["probabilities"], reply["notices"]) == (api.probabilities(model, table), [])


def test_the_month_needs_a_year_of_data(api):
    assert "ordered[March]" not in by_term(api.train(timed_orders(200), features="ordered"))


def test_one_refusal_names_every_leak_and_either_remedy_works(api):
    table = orders()
    table["days_late"] = np.where(table.y, 1, -1) * RANDOM.uniform(0.1, 9, ROWS).round(1)
    table["status"] = np.where(table.y, "late", RANDOM.choice(["early", "on time"], ROWS))
    table["refund"] = np.where(table.y, RANDOM.normal(50, 9, ROWS).round(), np.nan)
    refusal = api.refused("suspected_leak", "/train", table, target="y")
    leaks = [each["column"] for each in refusal["errors"]]
    assert leaks == ["days_late", "status", "refund"]
    assert not notices(api.train(table, exclude=leaks), "suspected_leak")
    assert "status" in kinds(api.train(table, exclude=["days_late", "refund"], allow="status"))
    assert api.train(table[:99])["row_count"] == 99
    assert api.train(table, features="status")["row_count"] == ROWS


def test_a_column_that_nearly_leaks_gets_a_notice(api):
    table = orders().assign(complaint=lambda table: table.y ^ (table.index % 40 == 0))
    assert list(notices(api.train(table), "suspected_leak")) == ["complaint"]


def test_summaries_agree_with_pandas_and_scipy(api):
    table = orders(8, 2000, gaps=True).assign(volume=lambda table: table["items"] * -2 + RANDOM.normal(size=2000))
    found = features(api.full(api.train(table)))
    positives, negatives = (table.weight[table.y == y].dropna() for y in (1, 0))
    weight, welch = found["weight"], stats.ttest_ind(positives, negatives, equal_var=False)
    assert weight["summary"]["positive"] == approx(
        {"count": len(positives), "mean": positives.mean(), "std": positives.std()}
    )
    assert list(weight["summary"]["test"].values())[1:] == approx([welch.statistic, welch.df, welch.pvalue])
    edges = [each["low"] for each in weight["bins"][:-1]] + [weight["maximum"]]
    assert [each["positives"] for each in weight["bins"][:-1]] == list(np.histogram(positives, edges)[0])
    assert weight["bins"][-1]["rate"] == approx(table.y[table.weight.isna()].mean())

    zones = table.zone.fillna("(missing)")
    test = stats.chi2_contingency(pd.crosstab(zones, table.y))
    assert list(found["zone"]["summary"]["test"].values())[1:] == approx([test.statistic, test.dof, test.pvalue])
    assert {each["label"]: each["rate"] for each in found["zone"]["bins"]} == approx(
        table.y.groupby(zones).mean().to_dict()
    )
    assert {each["label"]: each["rate"] for each in found["items"]["bins"]} == approx(
        table.y.groupby(table["items"].astype(str)).mean().to_dict()
    )

    assert found["items"]["correlations"][0] == {
        "feature": "volume",
        "value": approx(table["items"].corr(table.volume)),
        "measure": "pearson",
    }
    with_zone = {each["feature"]: each["value"] for each in found["zone"]["correlations"]}
    assert with_zone["carrier"] == approx(stats.contingency.association(pd.crosstab(zones, table.carrier)))
    assert with_zone["items"] == approx(table["items"].groupby(zones).transform("mean").std() / table["items"].std())


def test_importance_and_effects_agree_with_predict(api):
    table = orders(9, gaps=True)
    model = api.full(api.train(table))
    reply = api.predict(model, table, explain=4)
    parts = pd.DataFrame([{each["feature"]: each["contribution"] for each in row} for row in reply["reasons"]])
    assert {name: each["importance"] for name, each in features(model).items()} == approx(
        (parts.std() / parts.std().sum()).to_dict()
    )
    assert reply["base_log_odds"] == approx(log_odds(reply).mean())

    for point in features(model)["weight"]["effect"][::5]:
        average = np.mean(api.probabilities(model, table.assign(weight=point["value"])))
        assert point["probability"] == approx(average, abs=0.002)


def test_values_that_only_the_rarer_class_has_get_a_notice(api):
    table = orders(rows=5000).assign(y=lambda table: table.y * (table.index % 20 == 0))
    told = (table.y == 1) & (RANDOM.random(5000) < 0.75)
    table = table.assign(
        chargeback=np.where(told, 9.5, np.nan), refund=told * 20, status=np.where(told, "lost", "open")
    )
    assert notices(api.train(table, folds=0), "suspected_leak").keys() == {"chargeback", "refund", "status"}


def test_a_leaking_lead_time_can_be_allowed_or_excluded_by_its_name(api):
    table, options = timed_orders(90).assign(y=lambda table: table.lead > 4), {"days_between": "ordered:due"}
    table = table.drop(columns="lead")
    name = api.refused("suspected_leak", "/train", table, target="y", **options)["errors"][0]["column"]
    assert name in kinds(api.train(table, allow=name, folds=0, **options))
    assert name not in kinds(api.train(table, exclude=[name, "due"], folds=0, **options))


def test_times_and_durations_are_hours(api):
    minutes = RANDOM.integers(0, 1440, ROWS)
    spelled = [f"{each // 60}:{each % 60:02}" + ":00" * (each % 2) for each in minutes]
    model = api.train(orders().assign(time=spelled))
    assert by_term(model) == approx(by_term(api.train(orders().assign(time=minutes / 60 + 1e-12))))
    row = orders().iloc[0].to_dict()
    assert len(set(api.probabilities(model, [row | {"time": each} for each in ("14:30", "14:30:00", 14.5)]))) == 1


def test_a_date_without_its_time_gets_a_notice(api):
    table = timed_orders(90).assign(ordered=lambda table: table.ordered + pd.Timedelta(minutes=7))
    reply = api.predict(
        api.train(table, features="ordered"), [{"ordered": "2025-09-01 12:00"}, {"ordered": "2025-09-01"}]
    )
    assert notices(reply, "missing_time")["ordered"]["row_indices"] == [1]


def test_a_column_that_pooling_empties_says_so(api):
    model = api.train(orders().assign(email=[f"{row}@example.com" for row in range(ROWS)]), allow="email")
    assert "600 levels" in notices(model, "levels_pooled")["email"]["message"]


def test_levels_that_differ_by_a_full_stop_get_a_notice(api):
    table = orders().assign(carrier=lambda table: table.carrier.mask(table.index < 9, "ups."))
    assert list(notices(api.train(table), "similar_levels")) == ["carrier"]
