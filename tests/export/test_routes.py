"""Both exports over HTTP."""

import csv

import numpy as np
import pytest

from tests.export.models import DOUBLE, TEXT
from tests.support.reference import ROOT

SHIPMENTS = ROOT / "examples" / "shipments.csv"
CSV = {"Content-Type": "text/csv"}


def post(http, path, **options):
    response = http.post(path, content=SHIPMENTS.read_bytes(), headers=CSV, params=options)
    assert response.is_success, response.text
    return response.json()


@pytest.fixture(scope="module")
def model(http):
    return post(http, "/train", target="late", days_between="ordered_at:promised_on", fp_cost=1, fn_cost=3)["id"]


def test_the_sql_export_scores_the_example_table(http, model, database):
    rows = list(csv.DictReader(SHIPMENTS.read_text().splitlines()))[:150]
    types = dict.fromkeys(rows[0], TEXT) | {"ordered_at": "TIMESTAMP", "promised_on": "DATE"}
    types |= dict.fromkeys(["weight_kg", "distance_km", "items"], DOUBLE)
    query = http.get(f"/models/{model}/export", params={"format": "sql", "dialect": database.dialect}).text
    scored = database.run(query, {name: [row[name] or None for row in rows] for name in types}, types)
    expected = post(http, f"/models/{model}/predict")
    np.testing.assert_allclose(
        [row["probability"] for row in scored], expected["probabilities"][:150], rtol=0, atol=1e-9
    )
    assert [row["label"] for row in scored] == expected["labels"][:150]


def test_an_imported_json_export_is_the_same_model(http, model):
    export = http.get(f"/models/{model}/export").json()
    imported = http.post("/models", json=export)
    assert imported.status_code == 201
    copy = imported.json()["id"]
    assert copy != model
    assert http.get(f"/models/{copy}/export").json()["scoring"] == export["scoring"]
    for job, options in (("predict", {"explain": 2, "intervals": True}), ("evaluate", {}), ("drift", {})):
        original, again = (post(http, f"/models/{each}/{job}", **options) for each in (model, copy))
        assert again == original | {"model": copy}


@pytest.mark.parametrize(
    "damage",
    [
        lambda scoring: scoring["lookups"][0]["effects"].pop(),
        lambda scoring: scoring["slopes"][0].update(feature="no such feature"),
        lambda scoring: scoring["encodings"].clear(),
        lambda scoring: scoring.update(intercept="much"),
    ],
)
def test_a_damaged_export_is_refused(http, model, damage):
    export = http.get(f"/models/{model}/export").json()
    damage(export["scoring"])
    refusal = http.post("/models", json=export)
    assert (refusal.status_code, refusal.json()["code"]) == (422, "invalid_model")
