"""Raising a monotone column never moves any row's probability the wrong way."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit

from tests.support.reference import reference_file
from tests.support.replies import by_term, features, log_odds, notices
from tests.support.synthetic import outcomes


def wayward(seed, rows=2500):
    """Bends, crossings and twins at random, with gaps in every other table."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    kind, size = random.choice(list("pqrs"), rows), random.normal(size=7)
    table = pd.DataFrame({"a": a, "b": (2 * b).round(), "twin": a + 0.2 * c, "kind": kind})
    truth = size @ np.array(
        [a, np.sin(2 * a), a * b, a * (kind == "p"), b**2 / 2, 5 * (table.twin - a), a * b * (c > 0)]
    )
    return table.mask(random.random(table.shape) < 0.05 * (seed % 2)).assign(y=outcomes(random, truth))


@pytest.mark.parametrize("terms", ["linear", "flexible"])
@pytest.mark.parametrize("seed", range(6))
def test_no_row_moves_the_wrong_way_in_predict_or_in_sql(api, seed, terms):
    random, ways = np.random.default_rng(seed), {"a": 1 if seed < 3 else -1, "b": 1 if seed % 3 else -1}
    monotone = [f"{name}:{'up' if way > 0 else 'down'}" for name, way in ways.items()]
    model = api.train(wayward(seed), monotone=monotone, terms=terms, folds=0)
    query = api.http.get(f"/models/{model['id']}/export", params={"format": "sql", "dialect": "duckdb"}).text
    rows = wayward(99, 60).drop(columns="y")
    rows = rows.mask(random.random(rows.shape) < 0.25).replace("s", "new")
    for name, way in ways.items():
        grid = rows.loc[rows.index.repeat(80)].assign(**{name: np.tile(np.linspace(-7, 7, 80), 60)})
        database = duckdb.connect()
        database.register("input", grid.reset_index(drop=True))
        reply = api.predict(model, grid, explain=4)
        for scores in (reply["probabilities"], database.sql(query).df().probability):
            assert (way * np.diff(np.reshape(scores, (60, 80)))).min() >= -1e-15
    totals = np.array([sum(each["contribution"] for each in row) for row in reply["reasons"]]) + reply["base_log_odds"]
    assert totals[abs(totals) < 12] == approx(log_odds(reply)[abs(totals) < 12], abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_linear_fit_is_the_constrained_optimum(api, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(800, 4)) @ (np.eye(4) + 0.4 * random.normal(size=(4, 4)))
    table = pd.DataFrame(numbers, columns=list("abcd")).assign(y=outcomes(random, numbers @ random.normal(0, 0.5, 4)))
    logit = sm.Logit(table.y, sm.add_constant(numbers))
    bounds = [(None, None), (0, None), (0, None), (None, 0), (None, None)]
    best = minimize(
        lambda at: -logit.loglike(at), np.zeros(5), jac=lambda at: -logit.score(at), bounds=bounds, tol=1e-14
    )
    model = api.train(table, monotone=["a:up", "b:up", "c:down"])
    assert list(by_term(model).values()) == approx(best.x, abs=1e-4)
    assert notices(model, "monotone").keys() == {name for name, at in zip("abcd", best.x[1:], strict=True) if at == 0}


def test_it_is_inherited_shown_and_exported_even_where_nothing_is_left(api):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"debt": random.normal(size=300)})
    table["y"] = outcomes(random, -table.debt)
    model = api.answer("/train", table, {"like": api.train(table, monotone="DEBT:Up")["id"]})
    assert features(model)["debt"]["monotone"] == "up"
    assert "debt" in notices(api.train(table, monotone="debt:up", terms="flexible"), "monotone")
    assert api.probabilities(model, table) == approx([table.y.mean()] * 300)
    assert "a higher value never lowers the chance" in api.http.get(f"/models/{model['id']}/report").text
    assert api.http.post("/models", json=api.http.get(f"/models/{model['id']}/export").json()).status_code == 201


@pytest.mark.parametrize("monotone", ["a", "a:rising", "kind:up", ["a:up", "a:down"]])
def test_refusals(api, monotone):
    api.refused("invalid_option", "/train", wayward(0, 200), target="y", monotone=monotone)


def test_arrears_on_credit_default(api):
    file, target = reference_file("credit_default_two_headers.csv"), "default payment next month"
    table = pd.read_csv(file, header=1, nrows=12_000)
    model = api.train(table, target, terms="flexible", monotone="PAY_0:up", folds=0)
    scores = [api.probabilities(model, table[:500].assign(PAY_0=months)) for months in range(-2, 9)]
    assert np.diff(scores, axis=0).min() >= 0


@pytest.mark.parametrize("seed", range(6))
def test_many_linear_signs_reach_the_bounded_optimum(api, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(1500, 4)) @ random.normal(size=(4, 14)) + 0.7 * random.normal(size=(1500, 14))
    y = random.random(1500) < expit(numbers @ random.normal(0, 0.25, 14))
    table = pd.DataFrame(numbers).add_prefix("x").assign(y=y)
    model = api.train(table, method="mle", folds=0, monotone=[f"x{index}:up" for index in range(14)])
    matrix = np.column_stack([np.ones(1500), numbers])

    def loss(beta):
        return np.logaddexp(0, matrix @ beta).sum() - y @ matrix @ beta, matrix.T @ (expit(matrix @ beta) - y)

    oracle = minimize(loss, np.zeros(15), jac=True, bounds=[(None, None), *[(0, None)] * 14], tol=1e-14)
    assert model["fit"]["log_likelihood"] == approx(-oracle.fun, abs=1e-6)
