"""Trains on cells, and shows what the model makes of them."""

import json

import numpy as np

from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table, split_json
from tests.support.files import as_csv, read
from tests.support.in_process import train_table


def outcomes(count):
    return np.random.default_rng(count).permutation(np.arange(count) % 2).tolist()


def as_table(cells):
    """A table, a file's content, or columns to send as JSON."""
    if isinstance(cells, dict):
        return split_json(json.dumps({"columns": cells}).encode(), Limits())[1]
    return cells if isinstance(cells, Table) else read(cells)


def csv_of(columns, **dialect):
    count = len(next(iter(columns.values())))
    columns = {"y": outcomes(count)} | columns
    return as_csv([list(columns), *zip(*columns.values(), strict=True)], **dialect)


def fit(cells, **options):
    """Columns go as CSV, with an outcome."""
    table = read(csv_of(cells) if isinstance(cells, dict) else cells, "y")
    return train_table(table, target="y", folds=0, **options)


def numbers(model, cells, **options):
    """The values of the model's last numeric feature, with None for a gap."""
    predictor = Predictor(model)
    checked = predictor.checked_table(as_table(cells), PredictOptions(**options))
    values = predictor.encoder.read(checked).numbers[-1]
    checked.raise_errors("")
    return [None if value != value else value for value in np.asarray(values, float).tolist()]


def scored(model, cells, **options):
    """The probabilities, and the notices' codes."""
    result = predict(Predictor(model), as_table(cells), PredictOptions(**options))
    return result.probabilities.tolist(), [notice.code for notice in result.notices]


def kinds(model):
    return {each.name: each.kind for each in model.model.features} | {
        each.name: each.reason for each in model.model.excluded
    }


def codes(model):
    return {notice.code for notice in model.model.notices}


def levels(model):
    return sorted(model.scoring.encodings[0].levels)
