"""A flexible model does all that a linear one does."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from tests.training.flexible.known import bent_orders


def export(api, model):
    return api.http.get(f"/models/{model['id']}/export", params={"format": "json"})


def test_figures_that_the_search_makes_invalid_are_null(api, model):
    assert model["fit"]["method"] == "penalized"
    assert {model["fit"][name] for name in ("inference", "llr_p_value", "aic", "bic")} == {None}
    figures = ("std_error", "z", "p_value", "ci", "odds_ratio_ci")
    assert {each[name] for each in model["coefficients"] for name in figures} == {None}
    assert api.predict(model, bent_orders(2).table, intervals=True).get("probability_intervals") is None


def test_the_fit_describes_the_stored_model(api, model):
    metrics = api.evaluate(model, bent_orders(6000).table)["metrics"]
    assert metrics == model["training"]["metrics"]
    assert model["fit"]["log_likelihood"] == pytest.approx(-6000 * metrics["log_loss"], abs=1e-6)


def test_the_table_shows_a_curve_as_ranges_against_the_average_row(model):
    ranges = {each["level"]: each["estimate"] for each in model["coefficients"] if each["feature"] == "discount"}
    below = next(effect for level, effect in ranges.items() if level.endswith(" 10.5"))
    above = next(effect for level, effect in ranges.items() if level.startswith("10.5 "))
    assert [below, above] == pytest.approx([-2 * 29 / 40, 2 * 11 / 40], abs=0.2)
    assert len(ranges) <= 4


def test_reasons_add_up_and_average_zero(api, model):
    answer = api.predict(model, bent_orders(6000).table, explain=8)
    reasons = pd.DataFrame([{each["feature"]: each["contribution"] for each in row} for row in answer["reasons"]])
    assert (reasons.sum(axis=1) + answer["base_log_odds"]).tolist() == pytest.approx(logit(answer["probabilities"]))
    assert reasons.mean().abs().max() < 1e-9
    shares = reasons.std(ddof=0) / reasons.std(ddof=0).sum()
    assert {each["name"]: each["importance"] for each in model["features"]} == pytest.approx(shares.to_dict())


def test_a_pair_leaves_each_features_own_effect_to_its_curve(api, model):
    table = bent_orders(6000).table
    reasons = api.predict(model, table, explain=8)["reasons"]
    table["part"] = [each["contribution"] for row in reasons for each in row if each["feature"] == "carrier"]
    curve = next(each["effect"] for each in model["features"] if each["name"] == "carrier")
    expected = {point["value"]: point["contribution"] for point in curve}
    assert table.groupby("carrier").part.mean().to_dict() == pytest.approx(expected, abs=1e-6)


def test_an_unseen_level_that_nothing_predicts_gets_about_the_average_effect(api, model):
    table = bent_orders(6000).table
    row, shares = table.iloc[0].dropna().to_dict() | {"route": "north"}, table.carrier.value_counts(normalize=True)
    *seen, unseen = logit(api.probabilities(model, [row | {"carrier": each} for each in [*shares.index, "Owl"]]))
    assert unseen == pytest.approx(shares @ np.array(seen), abs=0.05)


def test_one_answer_alone_in_a_batch_and_after_import(api, model):
    table = bent_orders(3000, seed=1).table
    expected = api.probabilities(model, table)
    rows = table[:20].astype(object).where(table[:20].notna(), None).to_dict("records")
    assert [api.probabilities(model, [row])[0] for row in rows] == expected[:20]
    imported = api.http.post(
        "/models", content=export(api, model).content, headers={"Content-Type": "application/json"}
    )
    assert api.probabilities(imported.json(), table) == expected


def test_drift_and_the_report(api, model):
    table = bent_orders(2000, seed=1).table
    features = api.drift(model, table.assign(age=table.age + 25))["features"]
    assert [each["name"] for each in features if each["drifted"]] == ["age"]
    assert "Columns that act together" in api.http.get(f"/models/{model['id']}/report").text


def test_a_threshold_rule_is_met_on_validation(api):
    model = api.train(bent_orders(800).table, terms="flexible", min_recall=0.9, folds=3)
    assert 0.9 <= model["validation"]["metrics"]["recall"] < 0.91


def test_six_rows_train(api):
    rows = [{"x": x, "y": int(x > 3)} for x in range(1, 7)]
    probabilities = api.probabilities(api.train(rows, terms="flexible"), rows)
    assert probabilities == sorted(probabilities)
    assert probabilities[0] < 0.5 < probabilities[-1]


@pytest.mark.parametrize("option", [{"method": "mle"}, {"l2": 1}])
def test_it_chooses_its_own_penalties(api, option):
    api.refused("invalid_option", "/train", bent_orders(50).table, target="y", terms="flexible", **option)
