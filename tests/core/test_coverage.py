"""By simulation: each 95% interval holds the truth about 95% of the time."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, ndtr

from oddsmith.cells import Column
from oddsmith.core import metrics
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.schemas.options import PredictOptions, TrainOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table
from tests.support.in_process import train_table

Z = metrics.normal_quantile(0.95)


def table_of(**columns):
    return Table([Column(name, list(cells)) for name, cells in columns.items()], len(columns["x"]))


def test_wilson_and_delong_intervals():
    random, recall, auc = np.random.default_rng(0), [], []
    for _ in range(2000):
        outcome = random.random(300) < 0.3
        counts = ScoreCounts.of([ScoredRows(expit(random.normal(size=300) + outcome), outcome, None)])
        part, whole = metrics.proportions(counts.confusion(counts.cuts_at([0.5])))["recall"]
        low, high = metrics.wilson_interval(part[0], whole[0], Z)
        recall.append(low <= ndtr(1) <= high)
        found = metrics.roc_auc(counts)
        auc.append(abs(found.value - ndtr(2**-0.5)) <= Z * found.std_error)
    assert [np.mean(recall), np.mean(auc)] == approx([0.95, 0.95], abs=0.015)


@pytest.mark.parametrize(("method", "rows"), [("mle", 300), ("firth", 40)])
def test_coefficient_and_probability_intervals(method, rows):
    random, slope, probability = np.random.default_rng(1), [], []
    options = TrainOptions(target="y", method=method, folds=0)
    for _ in range(400):
        x = random.normal(size=rows)
        y = random.random(rows) < expit(0.8 * x - 0.3)
        file = train_table(table_of(x=x.tolist(), y=y.tolist()), **options.model_dump())
        low, high = file.model.coefficients[1].ci
        slope.append(low <= 0.8 <= high)
        ((low, high),) = predict(Predictor(file), table_of(x=[1.0]), PredictOptions(intervals=True)).intervals
        probability.append(low <= expit(0.5) <= high)
    assert [np.mean(slope), np.mean(probability)] == approx([0.95, 0.95], abs=0.03)
