import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.metrics import log_loss, roc_auc_score

from tests.support.replies import notices
from tests.support.synthetic import orders, outcomes

FORMULA = "y ~ weight + items + carrier + zone"


def test_folds_equal_fitting_without_each_group(api):
    table = orders(3, 1000).assign(depot=np.arange(1000) % 5)
    found = api.train(table, group="depot")["validation"]
    scores = pd.concat(
        smf.logit(FORMULA, table[table.depot != k]).fit(disp=0).predict(table[table.depot == k]) for k in range(5)
    )
    assert (found["basis"], found["row_count"]) == ("cross_validation", 1000)
    assert found["metrics"]["log_loss"] == approx(log_loss(table.y, scores.sort_index()), abs=1e-6)
    folds = [fold for _, fold in table.assign(score=scores).groupby("depot")]
    areas, pairs = zip(
        *((roc_auc_score(each.y, each.score), each.y.sum() * (1 - each.y).sum()) for each in folds), strict=True
    )
    assert found["metrics"]["roc_auc"] == approx(np.average(areas, weights=pairs), abs=1e-4)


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
        expected["metrics"]["log_loss"], abs=2e-4 if options else 1e-5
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
    assert model["validation"]["metrics"]["recall"] == approx(0.91, abs=0.01)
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
    model = api.train(table.assign(y=table.actual > table.promised), allow=["actual", "promised"])
    (notice,) = notices(model, "suspected_leak").values()
    assert '"actual"' in notice["message"]
    assert '"promised"' in notice["message"]


def test_a_table_of_counts_is_not_split_into_halves_of_cells(api):
    table = orders(9, 4000)[["carrier", "zone", "y"]]
    model = api.train(table.value_counts().reset_index(), sample_weight="count", fp_cost=1, fn_cost=2)
    assert model["validation"] is None
    assert "counts" in notices(model, "not_validated")[None]["message"]
    assert model["training"]["cost"] == approx(api.evaluate(model, table)["cost"])
    assert api.train(table.assign(count=3), sample_weight="count")["validation"]["metrics"]["roc_auc"] > 0.55


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("floor", [0.5, 0.8])
def test_the_stored_model_meets_its_floor_where_scores_are_coarse(api, seed, floor):
    table = orders(seed)
    model = api.train(table, features="zone", min_recall=floor)
    assert min(model[rows]["metrics"]["recall"] for rows in ("training", "validation")) >= floor


def test_groups_with_unlike_rates_do_not_turn_the_auc_over(api):
    random = np.random.default_rng(0)
    store, x = np.arange(2000) % 8, random.normal(size=2000)
    table = pd.DataFrame({"store": store, "x": x, "y": outcomes(random, 0.25 * x + np.linspace(-2, 2, 8)[store])})
    assert api.train(table, group="store")["validation"]["metrics"]["roc_auc"] == approx(0.56, abs=0.03)
    two = api.train(table[store < 2], group="store")
    assert "2 folds" in two["validation"]["description"]
    assert notices(two, "few_folds")


def test_evaluate_prices_mistakes_with_the_models_costs(api):
    model = api.train(orders(), fp_cost=1, fn_cost=3)
    found = api.evaluate(model, orders(1))
    matrix = found["confusion_matrix"]
    assert found["cost"]["expected"] == approx((matrix["false_positives"] + 3 * matrix["false_negatives"]) / 600)
    assert (found["threshold"], found["threshold_rule"]) == (model["threshold"], None)
