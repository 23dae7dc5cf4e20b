"""A table that was sampled by outcome tells as much as its rows do, and is described as its population."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from tests.support.replies import features, notices
from tests.support.synthetic import outcomes

RATE = 0.018


@cache
def population():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(40_000, 20)).round(3)
    return pd.DataFrame(numbers).add_prefix("x").assign(y=outcomes(random, numbers[:, :4] @ [1, 0.8, -0.6, 0.5] - 5))


def sampled(table, positives, negatives):
    return pd.concat([table[table.y == 1][:positives], table[table.y == 0][:negatives]])


@pytest.mark.parametrize("options", [{}, {"terms": "flexible"}, {"method": "mle"}, {"method": "firth"}, {"l2": 3}])
def test_a_base_rate_moves_only_the_intercept(api, options):
    table, fresh, shift = sampled(population(), 150, 300), population()[-2000:], logit(RATE) - logit(1 / 3)
    plain, weighed = api.train(table, **options), api.train(table, base_rate=RATE, **options)
    before, after = (logit(api.probabilities(each, fresh)) for each in (plain, weighed))
    assert np.corrcoef(before, after)[0, 1] > 0.99
    assert after.std() == approx(before.std(), rel=0.1)
    assert after.mean() - before.mean() == approx(shift, abs=0.1)
    assert weighed["coefficients"][0]["estimate"] - plain["coefficients"][0]["estimate"] == approx(shift, abs=0.1)
    assert api.predict(weighed, fresh[:1], explain=1)["base_log_odds"] == approx(after.mean(), abs=0.15)


def test_fractional_weights_that_stand_for_a_base_rate_give_its_model(api):
    table = sampled(population(), 150, 300)
    weighed = api.train(table.assign(w=np.where(table.y, 1, (1 - RATE) / RATE / 2)), sample_weight="w")
    assert api.probabilities(weighed, table) == approx(api.probabilities(api.train(table, base_rate=RATE), table))


def test_whole_weights_that_undo_the_thinning_of_a_class_are_no_copies(api):
    table = sampled(population(), 150, 300)
    whole, nearly = (api.train(table.assign(w=np.where(table.y, 1, w)), sample_weight="w") for w in (27, 27.0001))
    assert api.probabilities(whole, table) == approx(api.probabilities(nearly, table), rel=0.01)
    assert (whole["row_count"], list(notices(whole, "sampling_weights"))) == (150 + 27 * 300, ["w"])


def test_a_line_that_swamps_the_base_rate_is_tempered(api):
    random = np.random.default_rng(2)
    x = random.lognormal(0, 1, 60_000).round(3)
    table = pd.DataFrame({"x": x, "y": outcomes(random, 3 * np.minimum(x, 2) - 9)})
    known, fresh, rate = sampled(table[:40_000], 400, 600), table[40_000:], table.y.mean()
    model = api.train(known, base_rate=rate, method="mle")
    reply = api.predict(model, fresh, intervals=True)
    assert np.mean(reply["probabilities"]) == approx(rate, rel=0.2)
    intercept, slope = (each["estimate"] for each in model["coefficients"])
    assert reply["probabilities"] == approx(expit(intercept + slope * fresh.x.to_numpy()))
    assert "multiplied" in notices(model, "penalized")[None]["message"]


def test_a_precision_without_a_false_alarm_in_the_sample_is_not_sure(api):
    table = sampled(population(), 300, 300)
    model = api.train(table, base_rate=RATE)
    top = max(api.probabilities(model, table[table.y == 0])) + 1e-9
    found, real = (api.evaluate(model, each, threshold=top) for each in (table, population()))
    assert found["metrics"]["precision"] == 1
    assert found["metric_intervals"]["precision"][0] < real["metrics"]["precision"] < 0.5


def test_features_are_described_as_the_population_has_them(api):
    table = sampled(population()[["x0", "x1", "y"]], 300, 600)
    weights = np.where(table.y, RATE * 3, (1 - RATE) * 1.5)
    model = api.train(table, base_rate=RATE)
    found = features(api.full(model))["x0"]
    assert found["fill"] == approx(np.average(table.x0, weights=weights))
    assert sum(each["positives"] for each in found["bins"]) == approx(RATE * 900)
    assert max(each["psi"] for each in api.drift(model, population()[-5000:])["features"]) < 0.04


def test_a_leak_is_noticed_however_little_its_class_weighs(api):
    table = sampled(population()[["x0", "x1", "y"]], 100, 200)
    table["refund"] = np.where(np.arange(300) < 80, 5 + np.arange(300) * 1.7, np.nan)
    assert "refund" in notices(api.train(table, base_rate=0.005), "suspected_leak")


def test_a_small_sample_does_not_take_its_own_population_for_drift(api):
    table = population()[[*(f"x{n}" for n in range(6)), "y"]]
    samples = (table.groupby("y").sample(150, random_state=seed) for seed in range(12))
    found = [api.drift(api.train(each, base_rate=RATE, folds=0), table[:5000])["features"] for each in samples]
    assert sum(any(each["drifted"] for each in own) for own in found) <= 1


@pytest.mark.parametrize("told_by", ["base_rate", "sample_weight"])
def test_ids_are_pooled_by_their_rows_and_a_capacity_holds_on_fresh_ones(api, told_by):
    random = np.random.default_rng(1)
    risks, shops, x = random.normal(size=800), random.integers(0, 800, 70_000), random.normal(size=70_000).round(3)
    table = pd.DataFrame({"x": x, "shop": np.char.add("S", shops.astype(str))})
    table["y"] = outcomes(random, 0.7 * x + risks[shops] - 4)
    known, fresh = sampled(table[:40_000], 1300, 2600), table[40_000:]
    if told_by == "base_rate":
        model = api.train(known, base_rate=table.y.mean(), max_flagged=0.05)
    else:
        weights = np.where(known.y, 1, round((1 / table.y.mean() - 1) / 2))
        model = api.train(known.assign(w=weights), sample_weight="w", max_flagged=0.05)
    assert features(model)["shop"]["level_count"] == (known.shop.value_counts() >= 5).sum()
    found = np.array(api.probabilities(model, fresh))
    assert roc_auc_score(fresh.y, found) > roc_auc_score(fresh.y, fresh.x) + 0.03
    assert (found >= model["threshold"]).mean() == approx(0.05, abs=0.008)
