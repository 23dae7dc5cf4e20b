"""Odd tables, large tables and limits, in process, where any numerical warning is an error."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from oddsmith.core.flexible import joint
from oddsmith.errors import NoFeatures, NotConverged
from oddsmith.export.importing import import_model
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions, TrainOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.training import sampling
from tests.support.in_process import table_from_arrow, train_table
from tests.training.flexible.known import bent_orders, normal

LIMITS = Limits()


def arrow(frame):
    return table_from_arrow(pa.Table.from_pandas(frame, preserve_index=False))


def train(frame, limits=LIMITS, **options):
    options = TrainOptions(**{"target": "y", "terms": "flexible", "folds": 0, **options})
    return train_table(arrow(frame), limits, **options.model_dump())


def probabilities(file, frame, limits=LIMITS):
    imported = import_model(file.model_dump_json().encode(), "id", limits)
    return predict(Predictor(imported), arrow(frame), PredictOptions()).probabilities


def odd_table(random):
    count = int(random.choice([2, 3, 6, 15, 80, 400]))
    x = random.normal(size=count)
    makers = [
        lambda: x * 10.0 ** random.integers(-90, 90),
        lambda: x.round(),
        lambda: 1e15 + (x * 3).round(),
        lambda: 1 + np.finfo(float).eps * random.integers(0, 200, count),
        lambda: np.where(np.arange(count) == 1, 1e99, x),
        lambda: np.where(np.arange(count) == 1, 5, np.nan),
        lambda: np.where(np.arange(count) == 0, 1, 0),
        lambda: np.where(random.random(count) < 0.5, np.nan, np.exp(5 * x)),
        lambda: random.choice(["a", "b", None], count),
        lambda: [f"k{each}" for each in random.integers(0, 40, count)],
        lambda: pd.to_datetime(np.where(x > 1, np.nan, random.integers(0, 10**9, count)), unit="s"),
    ]
    frame = pd.DataFrame({f"c{index}": makers[index]() for index in random.choice(len(makers), random.integers(1, 6))})
    outcome = [x > 0, random.random(count) < 0.5, np.zeros(count, bool), np.abs(x) > 1][random.integers(4)]
    outcome[:2] = True, False
    options = {"allow": list(frame), "folds": int(random.choice([0, 2]))}
    if random.random() < 0.4:
        frame["w"] = 10.0 ** (random.integers(-6, 9) + random.choice([0, 1, 3]) * random.uniform(-1, 1, count))
        options["sample_weight"] = "w"
    if helper := random.choice([None, None, None, "group", "order_by"]):
        frame["batch"], options[helper] = random.integers(0, random.choice([1, 2, 30]), count), "batch"
    return frame.assign(y=outcome.astype(int)), options


@pytest.mark.parametrize("seed", [*range(60), 169, 232])
def test_odd_tables_give_sound_models(seed):
    frame, options = odd_table(np.random.default_rng(seed))
    try:
        file = train(frame, **options)
    except NoFeatures:
        with pytest.raises(NoFeatures):
            train(frame, **options, terms="linear")
        return
    assert np.isfinite(probabilities(file, frame)).all()
    assert file.model.fit.pseudo_r2 > -1e-3
    assert sum(feature.importance for feature in file.model.features) == pytest.approx(1)


def test_a_search_on_a_sample_is_fitted_on_every_row(monkeypatch):
    table, new = bent_orders(30_000).table, bent_orders(3000, seed=1)
    monkeypatch.setattr(sampling, "MAX_ROWS", 4000)
    file = train(table)
    assert probabilities(file, table).mean() == pytest.approx(table.y.mean(), abs=1e-3)
    assert new.regret(probabilities(file, new.table)) < 0.003


def test_a_sample_keeps_every_row_of_a_rare_class(monkeypatch):
    def truth(x):
        return x[0] ** 2 / 2 - 5

    table, new = normal(40_000, 2, truth).table, normal(5000, 2, truth, seed=1)
    whole = new.regret(probabilities(train(table), new.table))
    monkeypatch.setattr(sampling, "MAX_ROWS", 4000)
    assert new.regret(probabilities(train(table), new.table)) < 1.5 * whole


def test_the_model_stays_within_the_limit_that_import_has():
    limits = Limits(max_coefficients=20)
    table = normal(4000, 10, lambda x: (np.cos(2 * x) + x * x[::-1]).sum(axis=0) / 2).table
    file = train(table, limits)
    assert sum(len(lookup.effects) for lookup in file.scoring.lookups) <= 12 * 20
    assert np.isfinite(probabilities(file, table, limits)).all()


def test_a_fit_that_runs_out_of_steps_is_refused(monkeypatch):
    monkeypatch.setattr(joint, "STEPS_PER_ITERATION", 1)
    monkeypatch.setattr(joint, "MAX_HESSIAN_SIZE", 0)
    monkeypatch.setattr(sampling, "MAX_ROWS", 500)
    with pytest.raises(NotConverged, match="max_iter"):
        train(bent_orders(5000).table, max_iter=1)
