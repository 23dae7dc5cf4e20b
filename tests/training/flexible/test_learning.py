"""What the search finds, against tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier

from tests.training.flexible.known import bent_orders, customers, known, normal


def flexible(api, table, **options):
    return api.train(table, **{"terms": "flexible", "folds": 0, **options})


def along(api, model, name, values):
    """The log-odds of one order, with each of these values."""
    row = bent_orders(1).table.iloc[0].to_dict()
    return logit(api.probabilities(model, pd.DataFrame([row | {name: value} for value in values])))


def codes(model):
    return {notice["code"] for notice in model["notices"]}


def test_it_comes_closer_to_the_truth_than_boosting_or_a_line(api, model):
    table, new = bent_orders(6000).table, bent_orders(4000, seed=1)
    both = pd.get_dummies(pd.concat([table, new.table]).drop(columns="y"))
    booster = HistGradientBoostingClassifier(learning_rate=0.05, max_leaf_nodes=12, early_stopping=True, random_state=0)
    boosted = booster.fit(both[:6000], table.y).predict_proba(both[6000:])[:, 1]
    regret = new.regret(api.probabilities(model, new.table))
    assert regret < new.regret(boosted) / 2
    assert regret < new.regret(api.probabilities(api.train(table, folds=0), new.table)) / 10


def test_a_jump_stays_sharp(api, model):
    steps = np.diff(along(api, model, "discount", range(40)))
    assert steps[10] == pytest.approx(2, abs=0.3)
    assert np.abs(np.delete(steps, 10)).max() < 0.2


def test_a_spike_stands_alone(api, model):
    below, spike, above = along(api, model, "balance", [-5, 0, 5])
    assert [spike - below, spike - above] == pytest.approx([1.5, 1.5], abs=0.35)


def test_a_bend_is_followed(api, model):
    ages = np.arange(22, 80, 4)
    assert np.std(along(api, model, "age", ages) - ((ages - 50) / 20) ** 2) < 0.12


def test_a_straight_effect_gets_one_slope_and_its_gaps_an_effect(model):
    estimates = {each["term"]: each["estimate"] for each in model["coefficients"] if each["feature"] == "weight"}
    assert estimates.keys() == {"weight", "weight[(missing)]"}
    assert estimates["weight"] == pytest.approx(0.3, abs=0.05)
    assert estimates["weight[(missing)]"] == pytest.approx(-1, abs=0.3)


@pytest.mark.parametrize("name", ["age", "weight"])
def test_effects_are_flat_beyond_the_training_range(api, model, name):
    values = bent_orders(6000).table[name]
    low, far_below, high, far_above = along(api, model, name, [values.min(), -1e9, values.max(), 1e9])
    assert (low, high) == (far_below, far_above)


def test_only_the_real_pair_is_kept(model):
    assert [each["features"] for each in model["interactions"]] == [["carrier", "route"]]
    importance = {each["name"]: each["importance"] for each in model["features"]}
    assert max(importance["noise"], importance["colour"]) < 0.03


def test_a_pair_is_found_where_neither_feature_matters_alone(api):
    model = flexible(api, normal(2000, 8, lambda x: 2 * np.sign(x[2] * x[5])).table)
    assert [each["features"] for each in model["interactions"]] == [["x2", "x5"]]


def test_a_region_of_certainty_keeps_its_curve(api):
    def truth(x):
        return np.where(x[0] > 0.5, 30, np.where(x[1] > 1, 30, 0))

    new = normal(3000, 3, truth, seed=1)
    assert new.regret(api.probabilities(flexible(api, normal(8000, 3, truth).table), new.table)) < 0.02


@pytest.mark.parametrize(("count", "width"), [(150, 5), (600, 20), (300, 40)])
def test_straight_truths_lose_little_to_the_linear_model(api, count, width):
    losses = np.zeros(2)
    for seed in range(6):
        slopes = np.random.default_rng(seed).normal(0, 1.5 / np.sqrt(width), width)
        table, new = (normal(rows, width, slopes.__matmul__, seed + rows).table for rows in (count, 2000))
        for place, terms in enumerate(["flexible", "linear"]):
            losses[place] += api.evaluate(flexible(api, table, terms=terms), new)["metrics"]["log_loss"]
    assert losses[0] < 1.02 * losses[1]


def test_many_levels_are_shrunk(api):
    effects = np.random.default_rng(0).normal(0, 0.4, 400)

    def shops(seed):
        random = np.random.default_rng(seed)
        shop = random.integers(0, 400, 8000)
        return known({"shop": [f"s{each}" for each in shop]}, effects[shop], random)

    new = shops(2)
    ours, plain = flexible(api, shops(1).table), flexible(api, shops(1).table, terms="linear", l2=0.01)
    assert new.regret(api.probabilities(ours, new.table)) < 0.6 * new.regret(api.probabilities(plain, new.table))
    assert len(ours["coefficients"]) == 26


def test_noise_validates_as_noise(api):
    table = normal(1500, 25, lambda x: 0 * x[0]).table
    table["shop"] = [f"s{each}" for each in np.random.default_rng(1).integers(0, 100, len(table))]
    metrics = flexible(api, table, folds=5)["validation"]["metrics"]
    assert metrics["roc_auc"] == pytest.approx(0.5, abs=0.04)
    assert metrics["log_loss"] == pytest.approx(np.log(2), abs=0.01)


def test_held_out_rows_have_no_say_in_the_search(api):
    """A holdout scores as a model does that was never sent those rows."""
    table = bent_orders(1600).table.assign(day=np.arange(1600))
    validation = flexible(api, table, order_by="day", holdout=0.25)["validation"]
    earlier = flexible(api, table[:1200], order_by="day")
    expected = api.evaluate(earlier, table[1200:])["metrics"]["log_loss"]
    assert validation["metrics"]["log_loss"] == pytest.approx(expected, abs=1e-7)


def test_the_same_request_gives_the_same_model_in_any_order(api, model):
    table, new = bent_orders(6000).table, bent_orders(200, seed=1).table
    expected = api.probabilities(model, new)
    assert api.probabilities(flexible(api, table), new) == expected
    shuffled = table.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert api.probabilities(flexible(api, shuffled), new) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("most", [1, 3, 12])
def test_weights_count_as_copies(api, most):
    table, new = bent_orders(900).table, bent_orders(200, seed=1).table
    copies = np.random.default_rng(0).integers(0, most + 1, len(table))
    weighted = flexible(api, table.assign(w=copies), sample_weight="w")
    repeated = flexible(api, table.loc[table.index.repeat(copies)])
    assert api.probabilities(weighted, new) == pytest.approx(api.probabilities(repeated, new), abs=1e-6)


def test_heavy_weights_are_not_learned_by_heart(api):
    table, new = normal(600, 5, lambda x: x[0]).table, normal(2000, 5, lambda x: x[0], seed=1)
    model = flexible(api, table.assign(revenue=5000), sample_weight="revenue")
    assert "penalized" in codes(model)
    assert new.regret(api.probabilities(model, new.table)) < 0.02


def test_a_tally_of_cases_is_taken_at_its_word(api):
    rows = [{"a": a, "b": b, "y": y, "n": 900 if (a == b) == y else 100} for a in "pq" for b in "pq" for y in (0, 1)]
    model = flexible(api, rows, sample_weight="n")
    assert api.probabilities(model, rows[::2]) == pytest.approx([0.9, 0.1, 0.1, 0.9], abs=0.005)


def test_groups_are_not_learned_by_heart(api):
    new = customers(2000, 1, seed=1)
    model = flexible(api, customers(200, 20).table, group="customer")
    assert "penalized" in codes(model)
    assert new.regret(api.probabilities(model, new.table)) < 0.04


def test_passing_patterns_are_not_carried_into_the_future(api):
    random = np.random.default_rng(0)
    week, shop = np.arange(6000) // 1500, random.integers(0, 100, 6000)
    fashions = random.normal(0, 1, (4, 100))
    table = known({"week": week, "shop": [f"s{each}" for each in shop]}, fashions[week, shop], random).table
    timed, blind = flexible(api, table, order_by="week"), flexible(api, table, exclude="week")
    assert "penalized" in codes(timed)
    assert np.std(api.probabilities(timed, table)) < np.std(api.probabilities(blind, table)) / 2


def test_harmless_groups_and_times_cost_nothing(api):
    table = bent_orders(1500).table
    expected = api.probabilities(flexible(api, table), table[:50])
    for option in ("group", "order_by"):
        model = flexible(api, table.assign(batch=np.arange(1500) // 10), **{option: "batch"})
        assert api.probabilities(model, table[:50]) == expected
