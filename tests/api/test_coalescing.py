"""Requests that are scored together each get the answer that they would get alone."""

import asyncio

import httpx
import orjson
import pandas as pd
import pytest

from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.replies import reply_of
from oddsmith.scoring.together import score_together
from oddsmith.tables import split_json
from oddsmith.tables.formats.typed_json import TypedRows
from tests.support.reference import ROOT

SHIPMENTS = ROOT / "examples" / "shipments.csv"
ODDITIES = [
    {},
    {},
    {"carrier": "Pigeon"},
    {"weight_kg": None},
    {"weight_kg": 9e6, "carrier": 1.0},
    {"carrier": True},
    {"distance_km": 1e200},
    {"distance_km": "1,234"},
    {"distance_km": "12.5"},
    {"ordered_at": "2026-13-45"},
    {"ordered_at": "03/04/2026 10:00"},
    {"ordered_at": "13/04/2026 10:00"},
]


OPTIONS = [
    {},
    {"explain": 3},
    {"explain": 9, "reasons": "for", "on_error": "skip"},
    {"keep": ["note", "carrier"], "intervals": True},
]


def rows_with_oddities(count):
    rows = orjson.loads(pd.read_csv(SHIPMENTS, nrows=count + 3).to_json(orient="records"))
    rows = [row | {"note": [1, 1.0, True, "a", None][n % 5]} for n, row in enumerate(rows)]
    return [[*rows[n : n + n % 3], rows[n] | ODDITIES[n % len(ODDITIES)]] for n in range(count)]


@pytest.fixture(scope="module", params=["linear", "flexible"])
def path(http, request):
    options = {"target": "late", "days_between": "ordered_at:promised_on", "terms": request.param, "folds": 0}
    return http.post("/train", params=options, files={"file": SHIPMENTS.read_bytes()}).headers["location"]


def test_neighbours_change_no_answer(server, http, path):
    bodies = [
        {"rows": rows, "threshold": n % 7 / 7, **OPTIONS[n // 50]} for n, rows in enumerate(rows_with_oddities(200))
    ]

    def essence(reply):
        return reply.status_code, repr({key: value for key, value in reply.json().items() if key != "request_id"})

    async def at_once():
        async with httpx.AsyncClient(base_url=server.url, trust_env=False, timeout=120) as client:
            return await asyncio.gather(*(client.post(f"{path}/predict", json=body) for body in bodies))

    # A reading option sends a request down the general path.
    alone = [essence(http.post(f"{path}/predict", json=body | {"missing": None})) for body in bodies]
    assert list(map(essence, asyncio.run(at_once()))) == alone
    assert {status for status, _ in alone} == {200, 422}


@pytest.mark.parametrize("given", OPTIONS)
def test_one_batch_sets_aside_only_the_requests_at_fault(http, path, given):
    predictor = Predictor(ModelFile.model_validate_json(http.get(f"{path}/export").content))
    options = PredictOptions(**given)
    form = predictor.typed_rows(tuple(options.keep or ()))
    bodies = [orjson.dumps({"rows": rows}) for rows in rows_with_oddities(60)]
    bodies = [body for body in bodies if form.split(body)[1]]
    replies = score_together(predictor, form, options, [form.split(each)[1] for each in bodies], [0.3] * len(bodies))
    for body, reply in zip(bodies, replies, strict=True):
        alone = predict(predictor, split_json(body, Limits())[1], options.model_copy(update={"on_error": "skip"}), 0.3)
        assert (reply is None) == (alone.skipped is not None)
        alone.options = options
        assert reply is None or reply.content == reply_of(alone).content
    assert {bool(each and each.notices) for each in replies} == {True, False}
    assert None in replies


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
    assert repr(cells) == repr([table.get(name).cells[0] for name in "nc"] if taken else [])
