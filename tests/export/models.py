"""Models to export, and the comparison of a query with predict."""

import json
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np

from oddsmith.export.sql.query import export_sql
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.replies import reply_of
from oddsmith.tables import split_json
from tests.support.in_process import train_table

DOUBLE, TEXT = "DOUBLE PRECISION", "TEXT"
ORDER_TYPES = {
    "weight": DOUBLE,
    "items": "INTEGER",
    "carrier": TEXT,
    "city": TEXT,
    "ordered": "TIMESTAMP",
    "promised": "DATE",
}


def as_table(columns):
    cells = {name: [None if cell != cell else cell for cell in values] for name, values in columns.items()}
    return split_json(json.dumps({"columns": cells}, default=_text).encode(), Limits())[1]


def _text(cell):
    return cell.isoformat() if isinstance(cell, date) else float(cell)


def trained(columns, **options):
    return train_table(as_table(columns), target="y", folds=0, **options)


def with_outcome(columns, seed=0):
    """Noise, which is enough to give every level an effect of its own."""
    return columns | {"y": np.random.default_rng(seed).integers(0, 2, len(next(iter(columns.values())))).tolist()}


def category_model(levels, name="kind", **options):
    return trained(with_outcome({name: list(levels) * 61}), categorical=[name], **options)


def order_columns(count, seed, gaps=0.05):
    random = np.random.default_rng(seed)
    ordered = [datetime(2023, 1, 1) + timedelta(seconds=seconds) for seconds in random.uniform(0, 6e7, count)]
    columns = {
        "weight": random.lognormal(2, 0.7, count).round(2).tolist(),
        "items": random.integers(0, 9, count).tolist(),
        "carrier": random.choice(["DHL", "UPS", "Royal Mail", "NA"], count).tolist(),
        "city": [f"City {number}" for number in random.geometric(0.06, count)],
        "ordered": ordered,
        "promised": [moment.date() + timedelta(int(random.integers(1, 12))) for moment in ordered],
    }
    return {name: [None if random.random() < gaps else cell for cell in cells] for name, cells in columns.items()}


@cache
def orders_model(gaps=0.05, terms="linear"):
    columns = order_columns(4000, seed=1, gaps=gaps)
    weight = np.array([value or 7 for value in columns["weight"]])
    by_dhl = np.array(columns["carrier"]) == "DHL"
    log_odds = np.where(weight > 10, 1, -1) + by_dhl * np.where(weight < 6, 2.5, -1)
    late = np.random.default_rng(2).logistic(size=len(weight)) < log_odds
    columns["y"] = np.where(late, "late", "on time").tolist()
    return trained(columns, positive="late", days_between=["ordered:promised"], threshold=0.4, terms=terms)


def with_terms(file, **changes):
    return file.model_copy(update={"scoring": file.scoring.model_copy(update={"covariance": None, **changes})})


def assert_agrees(database, file, columns, types):
    """Gives the probabilities, for tests that also want to know that they differ."""
    expected = json.loads(reply_of(predict(Predictor(file), as_table(columns), PredictOptions())).content)
    rows = database.run(export_sql(file, database.dialect), columns, types)
    probabilities = [row["probability"] for row in rows]
    assert all(isinstance(probability, float) for probability in probabilities)
    np.testing.assert_allclose(probabilities, expected["probabilities"], rtol=0, atol=1e-9)
    assert [row["label"] for row in rows] == expected["labels"]
    return probabilities
