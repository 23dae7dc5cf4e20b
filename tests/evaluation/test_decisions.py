"""Capacity, a steady cost rule, reasons for a decision, and segments for a fairness review."""

import io

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

from tests.support.replies import log_odds, notices
from tests.support.synthetic import outcomes


def applicants(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "debt": random.gamma(4, 300, rows).round(),
            "age": random.integers(19, 76, rows),
            "job": random.choice(["staff", "own", "none"], rows, p=[0.6, 0.3, 0.1]),
            "sex": random.choice(["f", "m"], rows, p=[0.4, 0.6]),
        }
    )
    return table.assign(y=outcomes(random, table.debt / 600 - table.age / 30 + (table.job == "none") - 1.5))


@pytest.fixture
def model(api):
    return api.train(applicants(), exclude="sex")


@pytest.mark.parametrize("top", [1, 50, 400, 9000])
def test_top_flags_the_highest(api, model, top):
    table = applicants(400, 1).drop_duplicates(["debt", "age", "job"])
    reply, evaluation = api.predict(model, table, top=top), api.evaluate(model, table, top=top)
    scores = pd.Series(reply["probabilities"], table.index)
    best = scores.nlargest(top).index
    assert reply["ranks"] == scores.rank(ascending=False).astype(int).tolist()
    assert reply["flagged"] == table.index.isin(best).tolist() == (scores >= reply["threshold"]).tolist()
    assert evaluation["threshold"] == reply["threshold"]
    assert evaluation["top"]["precision"] == approx(table.y[best].mean()) == evaluation["metrics"]["precision"]
    assert evaluation["top"]["lift"] == approx(table.y[best].mean() / table.y.mean())


def test_a_tie_is_never_flagged_past_the_capacity_and_skipped_rows_have_no_rank(api, model):
    rows = pd.DataFrame({"debt": [900, 3000, "?!", 900, 900, 10], "age": 40, "job": "own"})
    reply = api.predict(model, rows, top=2, on_error="skip")
    assert reply["flagged"] == [False, True, None, False, False, False]
    assert reply["ranks"] == [2, 1, None, 3, 4, 5]
    assert notices(reply, "tied_at_top")
    sheet = api.post(f"/models/{model['id']}/predict", rows, {"top": 4, "on_error": "skip"}, {"Accept": "text/csv"})
    assert pd.read_csv(io.StringIO(sheet.text))["rank"].fillna(0).tolist() == [2, 1, 0, 3, 4, 5]
    for route in ("predict", "evaluate"):
        api.refused("invalid_option", f"/models/{model['id']}/{route}", applicants(9), top=2, threshold=0.5)


@pytest.mark.parametrize("options", [{}, {"order_by": "age"}])
def test_max_flagged_keeps_to_its_share(api, options):
    table = applicants()
    model = api.train(table, max_flagged=0.1, **options)
    assert 0.098 <= np.mean(api.predict(model, table)["flagged"]) <= 0.1
    assert api.answer("/train", table, {"like": model["id"]})["threshold"] == model["threshold"]
    matrix = api.evaluate(model, table, max_flagged=0.25)["confusion_matrix"]
    assert 497 <= matrix["true_positives"] + matrix["false_positives"] <= 500


@pytest.mark.parametrize("options", [{}, {"terms": "flexible"}, {"order_by": "age"}])
def test_a_capacity_is_validated_as_it_works_on_fresh_rows(api, options):
    """Where some rows are certain, models of fewer rows never reach the stored one's threshold."""
    table, fresh = (each.assign(y=each.y | (each.job == "own")) for each in (applicants(), applicants(4000, 1)))
    model = api.train(table, max_flagged=0.1, allow="job", **options)
    validation = model["validation"]
    flagged = validation["confusion_matrix"]["true_positives"] + validation["confusion_matrix"]["false_positives"]
    assert flagged / validation["row_count"] == approx(np.mean(api.predict(model, fresh)["flagged"]), abs=0.04)


def test_the_cost_rule_stays_at_the_known_best_through_a_stormy_month(api):
    for seed in range(4):
        table = applicants(6000, seed).assign(day=np.arange(6000) // 40)
        table.loc[5000:, "y"] |= (np.random.default_rng(seed).random(1000) < 0.3).astype(int)
        assert api.train(table, order_by="day", fp_cost=1, fn_cost=4)["threshold"] == 0.2
    assert api.train(applicants(), fp_cost=1, fn_cost=4)["threshold"] == 0.2


def test_the_cost_rule_moves_where_the_probabilities_are_clearly_off(api):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.uniform(size=8000)})
    table["y"] = random.random(8000) < np.where(table.x > 0.7, 0.6, 0.01)
    model = api.train(table, fp_cost=1, fn_cost=12)
    assert model["cutoff"] == approx(0.7, abs=0.02)


@pytest.mark.parametrize(("side", "sign"), [("for", 1), ("against", -1)])
def test_reasons_on_one_side(api, model, side, sign):
    table = applicants(200, 1)
    every, reply = api.predict(model, table, explain=3), api.predict(model, table, explain=2, reasons=side)
    assert reply["reasons"] == [
        [each for each in row if sign * each["contribution"] > 0][:2] for row in every["reasons"]
    ]
    assert [] in reply["reasons"]
    shown = [sum(each["contribution"] for each in row) for row in reply["reasons"]]
    assert np.add(shown, reply["other_contributions"]) + reply["base_log_odds"] == approx(log_odds(reply))
    sheet = api.post(f"/models/{model['id']}/predict", table, {"explain": 2, "reasons": side}, {"Accept": "text/csv"})
    sheet = pd.read_csv(io.StringIO(sheet.text), keep_default_na=False)
    for column, field in (("reason_2", "feature"), ("message_2", "message")):
        assert sheet[column].tolist() == [row[1][field] if len(row) > 1 else "" for row in reply["reasons"]]


def test_each_reason_has_a_sentence(api):
    table = applicants().assign(at=pd.date_range("2026-01-05", periods=2000, freq="h"))
    model = api.train(table.assign(debt=table.debt.map("${:,.0f}".format)), exclude="sex", decimal=".")
    rows = [
        {"debt": 2400, "age": round(table.age.mean()), "job": "OWN", "at": "2026-07-03 16:30"},
        {"debt": None, "age": 20.5, "job": "pirate", "at": None},
    ]
    first, second = ({each["message"] for each in row} for row in api.predict(model, rows, explain=4)["reasons"])
    (debt,) = [each for each in first if each.startswith("debt is $2,400, where $")]
    assert float(debt.split("$")[2].split()[0].replace(",", "")) == approx(table.debt.mean(), rel=0.01)
    assert first - {debt} == {
        f"age is {table.age.mean():.0f}, which is average",
        "job is own, where staff is the most common",
        "at is on a Friday, at 15:00-17:59",
    }
    assert second >= {"debt is missing", 'job is "pirate", which is rare or new', "at is missing"}


@pytest.mark.parametrize("weighted", [False, True])
def test_crossed_segments_agree_with_fairlearn(api, model, weighted):
    table = applicants(3000, 1).assign(w=lambda rows: 1 + weighted * (rows.index % 3))
    flagged = api.predict(model, table, threshold=0.3)["flagged"]
    bands = pd.cut(table.age, [0, 25, 65, 200], right=False, labels=["under 25", "25 to under 65", "65 or more"])
    rates = {
        "flagged_share": fair.selection_rate,
        "false_positive_rate": fair.false_positive_rate,
        "false_negative_rate": fair.false_negative_rate,
    }
    theirs = fair.MetricFrame(
        metrics=rates,
        y_true=table.y,
        y_pred=np.array(flagged, int),
        sensitive_features={"sex": table.sex, "age": bands.astype(str)},
        sample_params={name: {"sample_weight": table.w} for name in rates},
    ).by_group
    segments = api.evaluate(model, table, threshold=0.3, by=["sex", "age:25,65"], sample_weight="w")["segments"]
    assert (len(segments), segments[0]["value"]) == (6, "m, 25 to under 65")
    for segment in segments:
        key = tuple(segment["values"].values())
        for name in rates:
            assert segment[name]["value"] == approx(theirs[name][key])
            assert segment[name]["ratio"] == approx(theirs[name][key] / theirs[name]["m", "25 to under 65"])
        share, rows = segment["flagged_share"], segment["row_count"]
        assert share["ci"] == approx(proportion_confint(share["value"] * rows, rows, method="wilson"))


def test_the_interval_of_a_ratio_covers_the_truth(api, model):
    table = applicants(30_000, 2).assign(group=np.where(np.arange(30_000) < 15_000, 0, np.arange(30_000) % 250 + 1))
    segments = api.evaluate(model, table, threshold=0.3, by="group:each")["segments"][1:]
    assert np.mean(
        [low <= 1 <= high for low, high in (each["flagged_share"]["ratio_ci"] for each in segments)]
    ) == approx(0.95, abs=0.035)


def test_numbers_are_banded_codes_are_not_and_small_segments_are_marked(api, model):
    table = applicants(600, 1).assign(store_id=lambda rows: rows.index % 40, hour=lambda rows: rows.index % 24)
    table.loc[:2, "age"] = None

    def segments(by):
        return {each["value"]: each for each in api.evaluate(model, table, by=by)["segments"]}

    ages = segments("age")
    assert ages["30 to under 40"]["row_count"] == table.age.between(30, 39).sum()
    assert (ages[None]["too_few"], ages["30 to under 40"]["too_few"]) == (True, False)
    thirties = table[table.age.between(30, 39)]
    assert ages["30 to under 40"]["calibration"]["predicted"] == approx(np.mean(api.probabilities(model, thirties)))
    assert [len(segments(by)) for by in ("store_id", "hour", "age:each")] == [40, 24, table.age.nunique() + 1]
    for by in ("age:old", "job:3", "age:nan", ["age", "Age:30"]):
        api.refused("invalid_option", f"/models/{model['id']}/evaluate", table, by=by)


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_no_sentence_points_the_wrong_way(api, terms):
    table = applicants(4000).assign(debt=lambda rows: (rows.debt**2 / 1000).round())
    model = api.train(table, features="debt", monotone="debt:up", terms=terms)
    for (reason,) in filter(None, api.predict(model, table, explain=1, reasons="for")["reasons"]):
        typical = reason["message"].partition("where ")[2].split(" ")[0].replace(",", "")
        assert reason["value"] >= 0.95 * float(typical or 0)


def test_a_share_that_ties_put_out_of_reach_gets_a_notice(api):
    table = applicants()
    model = api.train(table, features="job", max_flagged=0.05)
    assert notices(model, "tied_at_top")
    assert notices(api.evaluate(model, table, max_flagged=0.05), "tied_at_top")
    assert not notices(api.train(table, max_flagged=0.05), "tied_at_top")
