"""Curves that few rows cannot prove."""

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
