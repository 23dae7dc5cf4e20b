"""Outliers, nearly equal columns and fractional weights, against statsmodels and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from oddsmith.cells import Column
from oddsmith.tables import Table
from tests.support.in_process import train_table
from tests.support.replies import by_term, column, design_matrix, excluded, notices
from tests.support.synthetic import orders, outcomes


def normals(rows, width, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, width)).round(3)).add_prefix("x")
    return table.assign(y=outcomes(random, table.x0))


@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize("wild", [[999], [-999, 999, 9999], [1e14], [1e30]], ids=str)
@pytest.mark.parametrize(("width", "method"), [(2, "mle"), (40, "penalized")])
def test_wild_values_do_not_erase_a_feature(api, width, method, wild, outcome):
    table = normals(500, width)
    clean = by_term(api.train(table[len(wild) :], folds=0))["x0"]
    table.loc[: len(wild) - 1, "x0"], table.loc[: len(wild) - 1, "y"] = wild, outcome
    model = api.train(table)
    assert (model["fit"]["method"], by_term(model)["x0"]) == (method, approx(clean, rel=0.25))
    assert notices(model, "outlier")["x0"]["severity"] == "warning"


@pytest.mark.parametrize("wild", [1e6, 1e14, 1e18, 1e60])
@pytest.mark.parametrize("method", ["mle", "firth"])
def test_an_outlier_that_agrees_leaves_the_exact_estimate(api, method, wild):
    table = normals(500, 2)
    table.loc[0, ["x0", "y"]] = wild, 1
    expected = sm.Logit(table.y[1:], sm.add_constant(table[["x0", "x1"]][1:])).fit(disp=0).params["x0"]
    assert by_term(api.train(table, method=method))["x0"] == approx(expected, rel=1e-6 if method == "mle" else 0.02)


def test_a_long_tail_is_not_wild(api):
    table = normals(3000, 2).assign(amount=np.random.default_rng(1).lognormal(3, 1.5, 3000).round(2))
    model = api.train(table)
    assert column(model, "estimate") == approx(
        sm.Logit(table.y, design_matrix(table, model)).fit(disp=0).params, rel=1e-6
    )


@pytest.mark.parametrize(("rows", "years"), [(2000, 1), (30_000, 5)])
def test_two_timestamps_that_are_minutes_apart(api, rows, years):
    random = np.random.default_rng(0)
    start, wait = random.integers(0, years * 31_536_000, rows) + 1_600_000_000, random.normal(200, 60, rows).round()
    table = pd.DataFrame({"start": start, "end": start + wait, "y": outcomes(random, (wait - 200) / 30)})
    model = api.train(table, numeric=["start", "end"], allow=["start", "end"])
    expected = sm.Logit(table.y, np.column_stack([np.ones(rows), wait, (start - start.mean()) / 1e7])).fit(disp=0)
    assert api.probabilities(model, table) == approx(expected.predict(), abs=1e-5)
    assert model["validation"]["metrics"]["roc_auc"] > 0.83


def test_a_rounded_copy_is_still_left_out(api):
    table = orders(rows=3000)
    assert "collinear" in excluded(api.train(table.assign(pounds=(table.weight * 2.20462262).round(4)))).values()


def test_fractional_weights_give_robust_errors_whatever_their_scale(api):
    table = orders(rows=2000)
    weights = np.random.default_rng(0).lognormal(0, 1, 2000) * np.where(table.y, 0.05, 1)
    models = [api.train(table.assign(w=weights * scale), sample_weight="w") for scale in (1, 1e-4, 777.7)]
    matrix = design_matrix(table, models[0])
    expected = sm.GLM(table.y, matrix, sm.families.Binomial(), var_weights=weights).fit(cov_type="HC0")
    for model in models:
        assert (model["fit"]["method"], model["fit"]["aic"], model["row_count"]) == ("mle", None, 2000)
        assert column(model, "estimate") == approx(expected.params, rel=1e-6)
        assert column(model, "std_error") == approx(expected.bse, rel=1e-5)
        for name, ends in models[0]["validation"]["metric_intervals"].items():
            assert model["validation"]["metric_intervals"][name] == approx(ends)


def test_intervals_cover_under_fractional_weights():
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        x = random.normal(size=1000)
        cells = {"x": x, "y": outcomes(random, x), "w": random.lognormal(0, 1, 1000)}
        table = Table([Column(name, values.tolist()) for name, values in cells.items()], 1000)
        model = train_table(table, target="y", sample_weight="w", folds=0).model
        ends = model.training.metric_intervals
        truths = [
            (model.coefficients[1].ci, 1),
            (ends.roc_auc, 0.7395),
            (ends.accuracy, 0.6749),
            (ends.prevalence, 0.5),
        ]
        covered.append([low <= truth <= high for (low, high), truth in truths])
    assert np.mean(covered, axis=0) == approx([0.95] * 4, abs=0.045)
