"""Whatever Python holds a table in, the answer is the same."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from oddsmith import errors
from oddsmith.client import bodies
from tests.client.conftest import SHIPMENTS


@pytest.fixture(params=["JSON", "Parquet"])
def each_encoding(request, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_JSON_CELLS", 10**9 if request.param == "JSON" else 0)


FRAMES = {
    "as read": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype(
        dict.fromkeys(["carrier", "items", "weight_kg", "promised_on"], "category")
    ),
    "single precision": lambda frame: frame.astype({"weight_kg": "float32", "distance_km": "Float32"}),
    "sparse": lambda frame: frame.astype({"weight_kg": pd.SparseDtype(float)}),
    "zoned": lambda frame: frame.assign(ordered_at=frame.ordered_at.dt.tz_localize("Asia/Tokyo")),
    "dates": lambda frame: frame.assign(promised_on=frame.promised_on.dt.date),
    "decimals": lambda frame: frame.assign(weight_kg=[Decimal(str(weight)) for weight in frame.weight_kg]),
    "mixed": lambda frame: frame.assign(weight_kg=frame.weight_kg.astype(object).fillna("n/a")),
    "odd others": lambda frame: frame.assign(
        a=[{"b": [1]}] * len(frame), b=2**70, c=pd.Period("2024-01"), d=None, e=1j
    ),
}


@pytest.mark.usefixtures("each_encoding")
@pytest.mark.parametrize("change", FRAMES.values(), ids=FRAMES)
def test_a_frame_scores_as_the_file_that_it_came_from(client, model, shipments, change):
    assert shipments.weight_kg.head(300).isna().any()
    expected = client.predict(model, SHIPMENTS).probabilities[:300]
    assert client.predict(model, change(shipments.head(300))).probabilities == expected


@pytest.mark.usefixtures("each_encoding")
def test_a_frame_trains_as_the_file_that_it_came_from(client, model, shipments):
    again = client.train(shipments, "late", days_between=["ordered_at:promised_on"], folds=np.int64(0))
    assert again.coefficients == model.coefficients


@pytest.mark.usefixtures("each_encoding")
def test_bins_durations_and_numbered_columns(client):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({0: pd.cut(random.random(200), 3), 1: pd.to_timedelta(random.random(200), "D")})
    frame["y"] = random.random(200) < 0.5
    frame.loc[0, [0, 1]] = None
    model = client.train(frame, "y", features=frame.columns[:2], positive=frame.y.max())
    assert [(each.name, each.kind, each.missing) for each in model.features] == [
        ("0", "categorical", 1),
        ("1", "numeric", 1),
    ]
    assert model.positive is True


def test_rows_columns_and_one_row(client, model, shipments):
    frame = shipments.head(300).copy()
    frame.loc[0, ["ordered_at", "carrier"]] = None
    expected = client.predict(model, frame).probabilities
    rows = frame.to_dict("records")
    for data in (rows, iter(rows), frame.to_dict("list"), {name: cells.to_numpy() for name, cells in frame.items()}):
        assert client.predict(model, data).probabilities == expected
    assert (
        client.predict(model, rows[1] | {"promised_on": date(*rows[1]["promised_on"].timetuple()[:3])}).probabilities
        == expected[1:2]
    )


@pytest.mark.usefixtures("each_encoding")
def test_infinity_is_refused_not_taken_for_a_gap(client, model, shipments):
    with pytest.raises(errors.InvalidValue, match="weight_kg"):
        client.predict(model, shipments.head(3).assign(weight_kg=[1, np.inf, 2]))


def test_tables_that_cannot_be_sent(client, model, shipments):
    with pytest.raises(errors.UnreadableTable, match="carrier"):
        client.predict(model, shipments[["carrier", "carrier"]])
    with pytest.raises(TypeError, match="ndarray"):
        client.predict(model, np.zeros((2, 2)))


def test_predictions_as_a_frame_on_the_callers_index(client, model, shipments):
    frame = shipments.iloc[[7, 3, 3, 9]].assign(distance_km=[10, "far", 500, 900], label="mine")
    predictions = client.predict(model, frame, keep=["order_id", "label"], explain=2, intervals=True, on_error="skip")
    scored = predictions.to_frame()
    assert scored.index.equals(frame.index)
    assert scored.order_id.tolist() == frame.order_id.tolist()
    assert set(scored.kept_label) == {"mine"}
    assert scored.drop(columns=["order_id", "kept_label"]).iloc[1].isna().all()
    last = scored.iloc[3]
    assert last.probability_low < last.probability == predictions.probabilities[3] < last.probability_high
    assert (last.reason_2, last.contribution_2) == (
        predictions.reasons[3][1].feature,
        predictions.reasons[3][1].contribution,
    )
    assert client.predict(model, shipments.head(2)).to_frame().dtypes.astype(str).tolist() == ["float64", "str", "bool"]


@pytest.mark.usefixtures("each_encoding")
def test_a_categorical_of_integers_is_a_category_and_a_timedelta_is_hours(client):
    random = np.random.default_rng(0)
    ranks, waits = pd.Categorical(random.integers(1, 5, 200)), pd.to_timedelta(np.arange(-20, 180) * 30, "min")
    frame = pd.DataFrame({"rank": ranks, "wait": waits, "y": random.random(200) < 0.5})
    model = client.train(frame, "y")
    rank, wait = model.features
    assert (rank.kind, wait.minimum, wait.maximum) == ("categorical", -10, 89.5)
    in_hours = frame.assign(wait=np.arange(-20, 180) / 2)
    assert client.predict(model, frame).probabilities == client.predict(model, in_hours).probabilities
