"""Rows that share an id and its outcome, as the lines of an order do, count as one case without being told."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import log_loss, roc_auc_score

from tests.support.replies import notices
from tests.support.synthetic import outcomes


def lines(orders, most, seed):
    """Only `x` says anything."""
    random = np.random.default_rng(seed)
    x, cities = random.normal(size=orders).round(), random.integers(0, 150, orders)
    table = pd.DataFrame({"order_id": [f"SO{n}" for n in range(orders)], "x": x, "city": [f"C{n}" for n in cities]})
    table["note"] = [f"the parcel of name{n % 1000} was handed to the driver at the depot" for n in range(orders)]
    table = table.assign(y=outcomes(random, x - 0.5)).loc[table.index.repeat(random.integers(1, most + 1, orders))]
    endings = random.choice(["", " thanks", " again", " today"], len(table))
    return table.assign(price=random.lognormal(3, 1, len(table)).round(2), note=table.note + endings)


@pytest.mark.parametrize("options", [{}, {"terms": "flexible"}, {"text": "note"}, {"exclude": "order_id"}])
def test_the_lines_of_an_order_neither_flatter_the_validation_nor_spoil_the_model(api, options):
    table, fresh = (
        each if "text" in options else each.drop(columns="note") for each in (lines(700, 8, 0), lines(3000, 1, 1))
    )
    model = api.train(table, **options)
    found = api.probabilities(model, fresh)
    assert model["validation"]["metrics"]["roc_auc"] == approx(roc_auc_score(fresh.y, found), abs=0.05)
    assert log_loss(fresh.y, found) < 0.62
    assert '"order_id" on one side' in model["validation"]["description"]


def test_an_id_whose_rows_differ_in_outcome_names_no_case(api):
    table = lines(700, 8, 0).drop(columns="note")
    model = api.train(table.assign(y=outcomes(np.random.default_rng(2), table.x.to_numpy())))
    assert "order_id" not in model["validation"]["description"]


def test_probabilities_that_do_worse_than_the_average_earn_a_warning(api):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(120, 30))).add_prefix("x").assign(y=random.integers(0, 2, 120))
    assert notices(api.train(table, method="mle"), "poor_probabilities")[None]["severity"] == "warning"
    assert not notices(api.train(table), "poor_probabilities")
