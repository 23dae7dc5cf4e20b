"""Ids with few rows each, and new pairs of known ids."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from tests.training.flexible.known import baskets, known
from tests.training.flexible.test_crosses import as_table, chances, halves, regret, trained


def buyers(count, customers):
    random = np.random.default_rng(0)
    customer, spend = random.integers(0, customers, count), random.normal(size=count).round(2)
    columns = {"customer_id": [f"C{each}" for each in customer], "spend": spend}
    return known(columns, random.normal(0, 1.5, customers)[customer] + spend / 2 - 1, random)


@cache
def paired():
    return trained(baskets(10_000).table)


def notices(file, code):
    return [each for each in file.model.notices if each.code == code]


@pytest.mark.parametrize("customers", [1000, 2500])
def test_by_default_ids_of_few_rows_are_learned_and_validated_as_they_score(customers):
    table, fresh = halves(buyers(20_000, customers))
    file = trained(table, terms="linear", folds=5)
    assert not file.model.excluded
    assert regret(file, fresh) < 1.03 * regret(trained(table), fresh)
    found = roc_auc_score(fresh.table.y, chances(file, fresh.table))
    assert file.model.validation.metrics.roc_auc == pytest.approx(found, abs=0.02)


def test_a_floor_of_ten_rows_does_not_make_the_validation_understate():
    table, fresh = halves(buyers(20_000, 1000))
    file = trained(table, terms="linear", l2=0.5, folds=5)
    assert "fewer than 10 rows" in notices(file, "levels_pooled")[0].message
    found = roc_auc_score(fresh.table.y, chances(file, fresh.table))
    assert file.model.validation.metrics.roc_auc == pytest.approx(found, abs=0.025)


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_the_id_of_a_case_with_several_rows_is_no_feature(terms):
    orders = buyers(1000, 10).table.assign(order_id=[f"O{each}" for each in range(1000)])
    lines = orders.loc[orders.index.repeat(6)].assign(line=np.arange(6000) % 6)
    assert [(each.name, each.reason) for each in trained(lines, terms=terms).model.excluded] == [
        ("order_id", "identifier")
    ]


def test_linear_terms_point_to_flexible_ones_only_where_ids_pair_up():
    table = baskets(10_000).table
    assert sorted(notices(trained(table, terms="linear", folds=3), "flexible_better")[0].columns) == ["item", "shop"]
    apart = table.assign(item=table.item.sample(frac=1, random_state=0).to_numpy())
    assert not notices(trained(apart, terms="linear", folds=3), "flexible_better")


def test_a_new_pair_of_known_ids_earns_a_notice():
    counts = baskets(10_000).table.groupby(["shop", "item"]).size()
    levels = {each.name: each.levels for each in paired().scoring.encodings if each.kind == "categorical"}
    rows = baskets(20, seed=1).table
    rows.loc[10:, "item"], rows.loc[19, "shop"] = rows.item[:10].to_numpy(), "new"
    expected = [
        at
        for at, row in rows.iterrows()
        if counts.get((row.shop, row["item"]), 0) < 5 and row.shop in levels["shop"] and row["item"] in levels["item"]
    ]
    found = predict(Predictor(paired()), as_table(rows), PredictOptions()).notices
    assert 5 < len(expected) < 15
    assert {each.column: each.row_indices for each in found if each.code == "unseen_pair"} == {
        "shop": expected,
        "item": expected,
    }


@pytest.mark.parametrize("intercept", [-0.5, -3])
def test_a_new_pair_scores_about_as_without_the_ids(intercept):
    table, fresh = baskets(10_000, intercept=intercept).table, baskets(10_000, seed=1, new=True, intercept=intercept)
    file = trained(table)
    assert chances(file, fresh.table).mean() == pytest.approx(fresh.chances.mean(), abs=0.03)
    assert regret(file, fresh) < 1.06 * regret(trained(table, features=["price"]), fresh)
