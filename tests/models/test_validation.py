import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.metrics import log_loss, roc_auc_score

from tests.models.tables import notices, orders, outcomes

FORMULA = "y ~ weight + items + carrier + zone"


def test_folds_equal_fitting_without_each_group(api):
    table = orders(3, 1000).assign(depot=np.arange(1000) % 5)
    found = api.train(table, group="depot")["validation"]
    scores = pd.concat(
        smf.logit(FORMULA, table[table.depot != k]).fit(disp=0).predict(table[table.depot == k]) for k in range(5)
    )
    assert (found["basis"], found["row_count"]) == ("cross_validation", 1000)
    assert found["metrics"]["log_loss"] == approx(log_loss(table.y, scores.sort_index()), abs=1e-6)
    assert found["metrics"]["roc_auc"] == approx(roc_auc_score(table.y, scores.sort_index()), abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"method": "firth"}, {"l1": 2}, {"method": "penalized"}])
def test_order_by_equals_training_on_the_past(api, options):
    table = orders(4, 4000).assign(day=pd.date_range("2020-01-01", periods=4000))
    table.loc[3900:, "zone"] = "opened late"
    found = api.train(table.sample(frac=1, random_state=0), order_by="day", **options)
    expected = api.evaluate(api.train(table[:3200], exclude="day", **options), table[3200:])
    assert (found["validation"]["basis"], found["validation"]["row_count"], found["row_count"]) == (
        "holdout",
        800,
        4000,
    )
    assert found["validation"]["metrics"]["log_loss"] == approx(
        expected["metrics"]["log_loss"], abs=2e-4 if options else 1e-6
    )


def test_a_holdout_is_stratified_and_follows_the_seed(api):
    table = orders(5)
    first, again, other = (api.train(table, holdout=0.25, seed=seed)["validation"] for seed in (1, 1, 2))
    assert first["row_count"] == approx(150, abs=1)
    assert first["metrics"]["prevalence"] == approx(table.y.mean(), abs=0.005)
    assert first["metrics"] == again["metrics"] != other["metrics"]


def test_groups_stop_a_model_from_recognising_its_customers(api):
    random = np.random.default_rng(0)
    customer = np.repeat(np.arange(60), 20)
    table = pd.DataFrame(
        {"customer": [f"c{each}" for each in customer], "y": outcomes(random, random.normal(0, 3, 60)[customer])}
    )
    assert api.train(table)["validation"]["metrics"]["roc_auc"] > 0.85
    assert api.train(table, features="customer", group="customer")["validation"]["metrics"]["roc_auc"] < 0.6


@pytest.mark.parametrize("options", [{}, {"method": "firth"}, {"l2": 0.1}])
def test_noise_validates_at_chance_however_good_training_looks(api, options):
    found = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(1000, 60))).add_prefix("x").assign(y=random.integers(0, 2, 1000))
        for name in "abc":
            table[name] = [f"level {each}" for each in random.integers(0, 50, 1000)]
        model = api.train(table, **options)
        found.append([model[rows]["metrics"]["roc_auc"] for rows in ("training", "validation")])
    training, validation = np.mean(found, axis=0)
    assert training > 0.62
    assert validation == approx(0.5, abs=0.03)


def test_folds_that_are_separated_or_lack_a_level_still_validate(api):
    table = orders(6, 300).assign(rare="common")
    table.loc[[table.y.idxmax(), table.y.idxmin()], "rare"] = "twice"
    model = api.train(table, method="mle")
    assert model["validation"]["row_count"] == 300
    assert model["validation"]["metrics"]["log_loss"] < 0.7


def test_a_class_of_one_row_is_not_validated(api):
    model = api.train(orders(rows=40).assign(y=[1] + [0] * 39), maximize="f1")
    assert model["validation"] is None
    assert {"not_validated", "threshold_tuned"} <= {each["code"] for each in model["notices"]}


def test_a_rule_chooses_on_validation_rows_and_the_model_keeps_its_threshold(api):
    table = orders(7)
    model = api.train(table, min_recall=0.9)
    assert model["validation"]["metrics"]["recall"] == approx(0.9, abs=0.005)
    assert api.predict(model, table[:1])["threshold"] == model["threshold"] < 0.5
    unreported = api.train(table, min_recall=0.9, folds=0)
    assert (unreported["validation"], unreported["threshold"]) == (None, model["threshold"])


def test_few_flagged_names_the_rules(api):
    table = orders(8).assign(y=lambda table: table.y * (table.index % 3 == 0))
    assert "min_recall" in notices(api.train(table), "few_flagged")[None]["message"]
    assert not notices(api.train(table, threshold=0.6), "few_flagged")


def test_columns_that_leak_together_are_named(api):
    random = np.random.default_rng(0)
    table = orders().assign(actual=random.uniform(1, 9, 600).round(2), promised=random.uniform(1, 9, 600).round(2))
    model = api.train(table.assign(y=table.actual > table.promised))
    (notice,) = notices(model, "suspected_leak").values()
    assert '"actual"' in notice["message"]
    assert '"promised"' in notice["message"]
