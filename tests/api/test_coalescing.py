"""Requests that are scored together each get the answer that they would get alone."""

import asyncio

import httpx
import orjson
import pandas as pd
import pytest

from oddsmith.schemas.limits import Limits
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.predict import score_together
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import split_json
from oddsmith.tables.formats.typed_json import TypedRows
from tests.support.reference import ROOT

SHIPMENTS = ROOT / "examples" / "shipments.csv"
ODDITIES = [
    {},
    {},
    {"carrier": "Pigeon"},
    {"weight_kg": None},
    {"distance_km": 1e200},
    {"distance_km": "1,234"},
    {"distance_km": "12.5"},
    {"ordered_at": "2026-13-45"},
    {"ordered_at": "03/04/2026 10:00"},
    {"ordered_at": "13/04/2026 10:00"},
]


def test_neighbours_change_no_answer(server, http):
    options = {"target": "late", "days_between": "ordered_at:promised_on"}
    path = http.post("/train", params=options, files={"file": SHIPMENTS.read_bytes()}).headers["location"] + "/predict"
    rows = orjson.loads(pd.read_csv(SHIPMENTS, nrows=400).to_json(orient="records"))
    bodies = [
        {"rows": [*rows[n : n + n % 3], rows[n] | ODDITIES[n % len(ODDITIES)]], "threshold": n % 7 / 7}
        for n in range(300)
    ]

    def essence(reply):
        return reply.status_code, {key: value for key, value in reply.json().items() if key != "request_id"}

    async def at_once():
        async with httpx.AsyncClient(base_url=server.url, trust_env=False, timeout=120) as client:
            return await asyncio.gather(*(client.post(path, json=body) for body in bodies))

    # An option besides the threshold sends a request down the general path.
    alone = [essence(http.post(path, json=body | {"explain": 0})) for body in bodies]
    assert list(map(essence, asyncio.run(at_once()))) == alone
    assert {status for status, _ in alone} == {200, 422}


def test_one_batch_sets_aside_only_the_requests_with_remarks(http):
    options = {"target": "late", "features": ["carrier", "items"]}
    path = http.post("/train", params=options, files={"file": SHIPMENTS.read_bytes()}).headers["location"]
    predictor = Predictor(ModelFile.model_validate_json(http.get(f"{path}/export").content))
    requests = [["DHL", 1, "UPS", 2], ["Pigeon", 1], ["Local", 3], ["DHL", 1, "DHL", 1e200], ["UPS", 2]]
    results = score_together(predictor, requests)
    assert [None if each is None else len(each) for each in results] == [2, None, 1, None, 1]
    alone = http.post(f"{path}/predict", json={"columns": {"carrier": ["UPS", "Local"], "items": [2, 3]}}).json()
    assert [results[0][1], results[2][0]] == [results[4][0], results[2][0]] == alone["probabilities"]


@pytest.mark.parametrize(
    ("row", "taken"),
    [
        ('{"n": 0.1, "c": "x", "other": [{}]}', True),
        ('{"c": 3, "n": 9007199254740993}', True),
        ('{"n": null, "c": true}', True),
        ('{"n": 2.2250738585072011e-308, "c": "\\u00e9"}', True),
        ('{"n": 1, "c": 123456789012345678901234567890}', False),
        ('{"n": "1", "c": "x"}', False),
        ('{"N": 1, "c": "x"}', False),
        ('{"n": 1, "c": ["x"]}', False),
    ],
)
def test_typed_rows_give_the_cells_of_the_general_reader_or_nothing(row, taken):
    body = f'{{"rows": [{row}]}}'.encode()
    _, cells = TypedRows({"n": "numeric", "c": "categorical"}).split(body)
    _, table = split_json(body, Limits())
    assert repr(cells) == repr([table.get(name).cells[0] for name in "nc"] if taken else None)
