"""Curves that few rows cannot prove."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from oddsmith.core.flexible.curves import Curves
from tests.training.flexible.known import normal
from tests.training.flexible.test_crosses import regret, trained


def test_faint_curves_beat_forced_lines(monkeypatch):
    def regrets():
        tables = [[normal(count, 8, bent, seed + count) for count in (500, 3000)] for seed in range(5)]
        return sum(regret(trained(known.table), fresh) for known, fresh in tables)

    def bent(x):
        return (0.4 * x + 0.15 * (x**2 - 1)).sum(axis=0)

    found = regrets()
    monkeypatch.setattr(Curves, "admit_doubtful", lambda _: None)
    assert found < 0.97 * regrets()


def test_faint_curves_take_nothing_from_tables(monkeypatch):
    def tables():
        lookups = trained(pixels.assign(y=digit % 2)[:1000]).scoring.lookups
        return [[axis.feature for axis in each.axes] for each in lookups if each.axes[1:] and each.cells is None]

    pixels, digit = load_digits(return_X_y=True, as_frame=True)
    found = tables()
    monkeypatch.setattr(Curves, "admit_doubtful", lambda _: None)
    assert len(found) > 2
    assert found == tables()


@pytest.mark.parametrize(("rows", "width"), [(40, 200), (200, 50)])
def test_numbers_that_tell_nothing_cost_next_to_nothing(rows, width):
    tables = [[normal(count, width, lambda x: 0 * x[0], seed + count) for count in (rows, 500)] for seed in range(3)]
    extra = [regret(trained(known.table), fresh) - fresh.regret(known.table.y.mean()) for known, fresh in tables]
    assert sum(extra) / 3 < 0.015


def test_the_lines_of_one_order_are_not_taken_for_separate_evidence():
    orders, fresh = (normal(count, 3, lambda x: x[0], count) for count in (500, 3000))
    lines = pd.concat([orders.table] * 6).assign(x2=np.random.default_rng(0).normal(size=3000))
    assert regret(trained(lines), fresh) < 0.02
