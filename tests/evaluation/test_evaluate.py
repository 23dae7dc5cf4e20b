import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from tests.support.replies import notices
from tests.support.synthetic import orders

FRESH = orders(22, 1500)


@pytest.fixture(scope="module")
def model(api):
    return api.train(orders(21))


@pytest.fixture(scope="module")
def scores(api, model):
    return np.array(api.probabilities(model, FRESH))


def sklearn_metrics(y, scores, threshold, weights=None):
    labels, given = scores >= threshold, {"sample_weight": weights}
    of_labels = {"accuracy": sk.accuracy_score, "recall": sk.recall_score, "precision": sk.precision_score}
    of_labels |= {"f1": sk.f1_score, "mcc": sk.matthews_corrcoef}
    of_scores = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
    of_scores |= {"log_loss": sk.log_loss, "brier": sk.brier_score_loss}
    prevalence = np.average(y, weights=weights)
    return {
        **{name: measure(y, labels, **given) for name, measure in of_labels.items()},
        **{name: measure(y, scores, **given) for name, measure in of_scores.items()},
        "specificity": sk.recall_score(y, labels, pos_label=0, **given),
        "prevalence": prevalence,
        "baseline_accuracy": max(prevalence, 1 - prevalence),
    }


@pytest.mark.parametrize("seed", range(8))
def test_metrics_agree_with_scikit_learn(api, seed):
    table = orders(seed, 400).assign(k=np.random.default_rng(seed).uniform(0, 3, 400).round(2))
    model = api.train(
        table, features=["carrier", "zone"] if seed % 2 else ["weight", "carrier"]
    )  # with and without ties
    weighted = {"sample_weight": "k"} if seed % 4 > 1 else {}
    weights, scores = table.k if weighted else None, np.array(api.probabilities(model, table))
    found = api.evaluate(model, table, threshold=0.37, **weighted)
    assert found["metrics"] == approx(sklearn_metrics(table.y, scores, 0.37, weights), abs=1e-12)
    cleared, false_alarms, misses, hits = sk.confusion_matrix(table.y, scores >= 0.37, sample_weight=weights).ravel()
    assert list(found["confusion_matrix"].values()) == approx([hits, false_alarms, misses, cleared])


@pytest.mark.parametrize("outcome", [0, 1])
def test_one_class_leaves_some_metrics_null(api, model, scores, outcome):
    rows = (FRESH.y == outcome).to_numpy()
    found = api.evaluate(model, FRESH[rows])
    undefined = {"roc_auc", "mcc"} | ({"specificity"} if outcome else {"recall", "average_precision"})
    assert {name for name, value in found["metrics"].items() if value is None} == undefined
    assert found["metrics"]["accuracy"] == approx(sk.accuracy_score(FRESH.y[rows], scores[rows] >= 0.5))
    assert found["metrics"]["log_loss"] == approx(sk.log_loss(FRESH.y[rows], scores[rows], labels=[0, 1]))
    assert notices(found, "undefined_metric")


def test_intervals_are_wilsons_and_delongs(api, model, scores):
    found = api.evaluate(model, FRESH)
    positives, negatives = scores[FRESH.y == 1], scores[FRESH.y == 0]
    recall = proportion_confint((positives >= 0.5).sum(), len(positives), method="wilson")
    assert found["metric_intervals"]["recall"] == approx(recall)
    wins = (positives[:, None] > negatives) + 0.5 * (positives[:, None] == negatives)
    error = np.sqrt(wins.mean(1).var(ddof=1) / len(positives) + wins.mean(0).var(ddof=1) / len(negatives))
    assert found["metric_intervals"]["roc_auc"] == approx(wins.mean() + 1.959964 * error * np.array([-1, 1]))


@pytest.mark.parametrize("rows", [30, 1500])
def test_each_tabulated_threshold_reproduces_its_row(api, model, scores, rows):
    table = api.evaluate(model, FRESH[:rows])["thresholds"]
    assert min(rows, 100) < len(table) <= 200
    distinct = np.r_[0, np.unique(scores[:rows]), 1]
    assert {row["threshold"] for row in table} <= {*(distinct[1:] + distinct[:-1]) / 2, *np.arange(100) / 100}
    for row in [*table[::15], table[-1]]:
        again = api.evaluate(model, FRESH[:rows], threshold=row["threshold"])
        assert row.items() <= {**again["confusion_matrix"], **again["metrics"], "threshold": again["threshold"]}.items()


def test_lift_and_calibration_agree_with_pandas(api, model, scores):
    found, ranked = (
        api.evaluate(model, FRESH),
        pd.DataFrame({"score": scores, "y": FRESH.y}).sort_values("score", ascending=False),
    )
    tenths = ranked.groupby(np.arange(1500) // 150).mean()
    assert [row["lift"] for row in found["lift"]] == approx(list(tenths.y / FRESH.y.mean()))
    assert [row["cumulative_recall"] for row in found["lift"]] == approx(list(tenths.y.cumsum() / tenths.y.sum()))
    for row in found["calibration"]:
        inside = ranked[ranked.score.between(row["low"], row["high"])]
        assert [row["row_count"], row["predicted"], row["observed"]] == approx([len(inside), *inside.mean()])
    assert [row["row_count"] for row in found["calibration"]] == approx([150] * 10, abs=2)


def test_segments_equal_separate_evaluations(api, model):
    table = FRESH.assign(depot=np.tile([1, 2, 2, None], 375))
    segments = api.evaluate(model, table, by="depot")["segments"]
    assert [(each["value"], each["row_count"]) for each in segments] == [(2, 750), (None, 375), (1, 375)]
    alone = api.evaluate(model, table[table.depot == 1])
    assert (segments[2]["metrics"], segments[2]["confusion_matrix"]) == (alone["metrics"], alone["confusion_matrix"])


def test_each_rule_finds_the_best_of_all_thresholds(api, model, scores):
    flagged = scores >= np.r_[np.unique(scores), 1][:, None]
    y = FRESH.y.to_numpy(bool)
    hits, false_alarms = flagged[:, y].sum(1), flagged[:, ~y].sum(1)
    recall, precision = hits / y.sum(), hits / np.maximum(hits + false_alarms, 1)

    def chosen(**rule):
        found = api.evaluate(model, FRESH, **rule)
        assert notices(found, "threshold_tuned")
        return found

    costs = (false_alarms + 4 * (y.sum() - hits)) / len(y)
    expected = {"fp_cost": 1, "fn_cost": 4, "expected": costs.min(), "flag_all": costs[0], "flag_none": costs[-1]}
    assert chosen(fp_cost=1, fn_cost=4)["cost"] == approx(expected)
    assert chosen(maximize="f1")["metrics"]["f1"] == approx((2 * hits / (hits + false_alarms + y.sum())).max())
    youden = chosen(maximize="youden")["metrics"]
    assert youden["recall"] + youden["specificity"] - 1 == approx((recall - false_alarms / (~y).sum()).max())
    assert chosen(min_recall=0.9)["confusion_matrix"]["false_positives"] == false_alarms[recall >= 0.9].min()
    assert chosen(min_precision=0.7)["metrics"]["recall"] == approx(recall[precision >= 0.7].max())


def test_a_floor_out_of_reach_gives_the_best_that_can_be_met(api):
    model = api.train(FRESH, features="carrier")
    refusal = api.refused("unreachable_floor", f"/models/{model['id']}/evaluate", FRESH, min_precision=0.99)
    best = refusal["errors"][0]["value"]
    assert best == approx(FRESH.y.groupby(FRESH.carrier).mean().max())
    assert api.evaluate(model, FRESH, min_precision=best)["metrics"]["precision"] == approx(best)


def test_other_spellings_must_be_named(api, model):
    table = FRESH.assign(outcome=FRESH.y.map({0: "fine", 1: "late"})).drop(columns="y")
    api.refused("missing_column", f"/models/{model['id']}/evaluate", table)
    api.refused("invalid_value", f"/models/{model['id']}/evaluate", table, target="outcome", positive="late")
    found = api.evaluate(model, table, target="outcome", positive="late", negative="fine")
    assert found["metrics"] == api.evaluate(model, FRESH)["metrics"]
