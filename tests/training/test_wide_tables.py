"""Tables with more coefficients than rows, against the one-hot matrix."""

import tracemalloc

import glum
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from scipy.special import logit
from scipy.stats.contingency import association
from sklearn.linear_model import LogisticRegression

from oddsmith.core.solvers.row_space import RowSpace
from tests.support.in_process import table_from_arrow, train_table
from tests.support.replies import excluded, features
from tests.support.synthetic import outcomes


def survey(rows=60, questions=40, answers=4):
    random = np.random.default_rng(rows)
    codes, numbers = random.integers(0, answers, (rows, questions)), random.normal(size=(rows, 3))
    table = pd.DataFrame(np.array(list("abcdefghij"))[codes]).add_prefix("q")
    table[["x0", "x1", "x2"]] = numbers * [1, 1000, 0.01] + 7
    return table.assign(y=outcomes(random, 2 * numbers[:, 0] + 3.0 * (codes[:, 0] % 2) - 1.5))


def one_hot(table, weights=None):
    numbers = table[["x0", "x1", "x2"]]
    numbers = numbers - np.average(numbers, 0, weights)
    levels = pd.get_dummies(table.filter(like="q"), dtype=float)
    return np.column_stack([numbers / np.sqrt(np.average(numbers**2, 0, weights)), levels])


@pytest.mark.parametrize("options", [{}, {"l2": 0.05}, {"l2": 3, "sample_weight": "w"}])
def test_ridge_agrees_with_scikit_learn(api, options):
    table = survey()
    table = pd.concat([table, table[:5].assign(y=1 - table.y[:5])], ignore_index=True)  # so the rank is under the rows
    weights = 1 + np.arange(len(table)) % 3 if "sample_weight" in options else None
    model = api.train(table if weights is None else table.assign(w=weights), **options)
    matrix = one_hot(table, weights)
    oracle = LogisticRegression(C=1 / model["fit"]["l2"], solver="newton-cholesky", tol=1e-12)
    oracle.fit(matrix, table.y, weights)
    assert api.probabilities(model, table) == approx(oracle.predict_proba(matrix)[:, 1], abs=1e-9)
    names = [f"{name}[{level}]" for name in table.filter(like="q") for level in "abcd"]
    found = {each["term"]: each["estimate"] for each in model["coefficients"]}
    assert [found[name] for name in names] == approx(oracle.coef_[0, 3:], abs=1e-8)


@pytest.mark.parametrize(("l1", "l2"), [(0.3, 0), (1.5, 0), (0.1, 2)])
def test_lasso_agrees_with_glum(api, l1, l2):
    table = survey()
    model, matrix = api.train(table, l1=l1, l2=l2), one_hot(table)
    strength = {"alpha": (l1 + l2) / len(table), "l1_ratio": l1 / (l1 + l2)}
    oracle = glum.GeneralizedLinearRegressor(family="binomial", gradient_tol=1e-11, **strength).fit(matrix, table.y)
    assert api.probabilities(model, table) == approx(oracle.predict(matrix), abs=1e-6)


def test_the_tuned_penalty_and_the_validation_are_those_of_all_coefficients(monkeypatch):
    def trained():
        return train_table(table_from_arrow(pa.Table.from_pandas(survey())), target="y").model

    quick = trained()
    whole = classmethod(lambda cls, likelihood: cls(likelihood, np.eye(len(likelihood.free) - 1)))
    monkeypatch.setattr(RowSpace, "of", whole)
    plain = trained()
    assert quick.fit.l2 == plain.fit.l2
    assert quick.validation.metrics.log_loss == approx(plain.validation.metrics.log_loss, abs=1e-5)


def test_a_copy_is_left_out_and_correlations_are_scipys(api):
    table = survey().assign(q00=lambda table: table.q0.str.upper() + "!")
    model = api.full(api.train(table))
    assert excluded(model) in ({"q0": "collinear"}, {"q00": "collinear"})
    others = [name for name in features(model) if name.startswith("q") and name != "q39"]
    expected = {name: association(pd.crosstab(table.q39, table[name])) for name in others}
    found = [each for each in features(model)["q39"]["correlations"] if each["measure"] == "cramers_v"]
    assert [each["value"] for each in found] == approx(sorted(expected.values(), reverse=True)[: len(found)])
    assert found
    assert [each["value"] for each in found] == approx([expected[each["feature"]] for each in found])


@pytest.mark.parametrize("options", [{}, {"l1": 1}, {"method": "firth", "folds": 0}])
def test_no_matrix_over_all_coefficients_is_held(options):
    table = table_from_arrow(pa.Table.from_pandas(survey(rows=40, questions=200, answers=10)))
    tracemalloc.start()
    try:
        train_table(table, target="y", **options)
        assert tracemalloc.get_traced_memory()[1] < 8 * 1900**2 * 0.7
    finally:
        tracemalloc.stop()


def test_many_columns_that_share_a_cause_give_probabilities_that_are_not_timid(api):
    random = np.random.default_rng(0)
    numbers, cause = random.normal(size=(700, 300)), random.normal(size=700)
    numbers[:, :100] += 0.6 * cause[:, None]
    table = pd.DataFrame(numbers.round(3)).add_prefix("x").assign(y=outcomes(random, 3 * cause))
    log_odds = logit(api.probabilities(api.train(table[:70], folds=0), table[70:]))
    assert 0.6 < LogisticRegression(C=1e6).fit(log_odds[:, None], table.y[70:]).coef_.item() < 1.7
