"""The ways of sending a table and its options."""

import csv
import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tests.support.calls import (
    CSV,
    OPTIONS,
    ROW,
    ROWS,
    SHIPMENTS,
    answer,
    metric,
    paused,
    post_training,
    predict,
    problem,
    uploads,
)
from tests.support.servers import wait_for

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FRAME = pd.read_csv(io.BytesIO(SHIPMENTS))
GZIP = {"Content-Encoding": "gzip"}


def workbook(frame):
    buffer = io.BytesIO()
    frame.to_excel(buffer, index=False)
    return buffer.getvalue()


def raw(content, media_type, **headers):
    return {"content": content, "headers": {"Content-Type": media_type, **headers}}


def plain(frame):
    return frame.astype(object).where(frame.notna(), None)


WAYS = {
    "rows": lambda frame: {"json": {"rows": plain(frame).to_dict("records")}},
    "columns": lambda frame: {"json": {"columns": plain(frame).to_dict("list")}},
    "csv": lambda frame: raw(frame.to_csv(index=False), "Text/CSV; charset=UTF-8"),
    "utf-16": lambda frame: raw(frame.to_csv(index=False).encode("utf-16-le"), "text/csv; charset=utf-16le"),
    "tsv": lambda frame: raw(frame.to_csv(index=False, sep="\t"), "text/tab-separated-values"),
    "lines": lambda frame: raw(frame.to_json(orient="records", lines=True), "application/x-ndjson"),
    "parquet": lambda frame: raw(frame.to_parquet(), "application/vnd.apache.parquet"),
    "xlsx": lambda frame: raw(workbook(frame), XLSX),
    "chunked": lambda frame: raw(iter(frame.to_csv(index=False).encode().splitlines(keepends=True)), "text/csv"),
    "gzip": lambda frame: raw(gzip.compress(frame.to_csv(index=False).encode()), "text/csv", **GZIP),
    "gzip members": lambda frame: raw(
        b"".join(map(gzip.compress, frame.to_csv(index=False).encode().splitlines(keepends=True))), "text/csv", **GZIP
    ),
    "form": lambda frame: {"files": {"file": ("a.csv", frame.to_csv(index=False), "application/vnd.ms-excel")}},
    "form of parquet": lambda frame: {"files": {"file": ("a", frame.to_parquet(), "application/octet-stream")}},
    "form of gzip": lambda frame: {"files": {"file": ("a.csv.gz", gzip.compress(frame.to_csv(index=False).encode()))}},
    "form of json": lambda frame: {
        "files": {"file": ("a.json", json.dumps({"rows": plain(frame).to_dict("records")}))}
    },
}


@pytest.fixture(scope="module")
def expected(http, model):
    return answer(http.post(f"/models/{model}/predict", content=SHIPMENTS, headers=CSV))["probabilities"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("copies", [0, 4], ids=["small", "on disk"])
def test_every_way_gives_the_same_probabilities(server, http, model, expected, way, copies):
    frame = pd.concat([FRAME] * copies) if copies else FRAME[:5]
    found = answer(http.post(f"/models/{model}/predict", **WAYS[way](frame)))["probabilities"]
    assert found == (expected * copies or expected[:5])
    wait_for(lambda: not uploads(server))


@pytest.mark.parametrize("way", ["rows", "parquet", "form", "gzip"])
def test_every_way_trains_evaluates_and_measures_drift(http, model, way):
    trained = answer(http.post("/train", params=OPTIONS, **WAYS[way](FRAME)), 201)
    assert trained["coefficients"] == answer(http.get(f"/models/{model}"))["coefficients"]
    evaluation = answer(http.post(f"/models/{model}/evaluate", **WAYS[way](FRAME)))
    assert evaluation["confusion_matrix"] == trained["training"]["confusion_matrix"]
    assert not answer(http.post(f"/models/{model}/drift", **WAYS[way](FRAME)))["score"]["drifted"]


def test_options_come_from_the_query_and_the_form_together(http):
    fields = {"target": "late", "features": ["carrier", "items"], "fp_cost": "1", "positive": "no"}
    response = http.post("/train?fn_cost=5&target=late&folds=2", data=fields, files={"file": SHIPMENTS})
    trained = answer(response, 201)
    assert response.headers["location"] == f"/models/{trained['id']}"
    assert {feature["name"] for feature in trained["features"]} == {"carrier", "items"}
    assert (trained["positive"], trained["options"]["fn_cost"], trained["options"]["folds"]) == ("no", 5, 2)


def test_query_options_apply_to_json(http, model):
    path = f"/models/{model}/predict?threshold=0.25&keep=carrier&keep=weight_kg"
    for extra in ({}, {"threshold": 0.25}, {"threshold": None}):
        found = answer(http.post(path, json={"rows": [ROW], **extra}))
        assert (found["threshold"], found["kept"]) == (0.25, {"carrier": ["DHL"], "weight_kg": [12.5]})
    assert answer(predict(http, model))["threshold"] == 0.5


def test_a_label_in_the_query_agrees_with_the_same_in_json(http):
    rows = [row | {"late": 1 + (row["late"] == "yes")} for row in ROWS]
    assert answer(http.post("/train?positive=2", json={"rows": rows, "target": "late", "positive": 2}), 201)


@pytest.mark.parametrize(
    ("query", "keys", "option", "said"),
    [
        ("treshold=0.3", {}, "treshold", "Did you mean `threshold`?"),
        ("", {"Threshold": 0.3}, "Threshold", "Did you mean `threshold`?"),
        ("zzz=1", {}, "zzz", "on_error"),
        ("threshold=0.3&threshold=0.4", {}, "threshold", "two different values"),
        ("threshold=0.3", {"threshold": 0.4}, "threshold", "two different values"),
        ("keep=a", {"keep": ["b"]}, "keep", "two different values"),
        ("threshold=high", {}, "threshold", "number"),
        ("threshold=", {}, "threshold", "number"),
        ("threshold=nan", {}, "threshold", "`threshold`"),
        ("threshold=30", {}, "threshold", "less than or equal to 1"),
        ("", {"threshold": True}, "threshold", "number"),
        ("", {"keep": "carrier"}, "keep", "list"),
        ("on_error=ignore", {}, "on_error", "'reject' or 'skip'"),
    ],
)
@pytest.mark.parametrize("rows", [1, 6000], ids=["on the loop", "in a pool"])
def test_a_bad_option_is_named(http, model, query, keys, option, said, rows):
    response = http.post(f"/models/{model}/predict?{query}", json={"rows": [ROW] * rows, **keys})
    found = problem(response, 422, "invalid_option")
    assert said in found.detail
    assert [error.option for error in found.errors] == [option]


def test_options_that_make_no_sense_together_or_alone(http):
    assert "`target` is required" in problem(post_training(http, target=None), 422, "invalid_option").detail
    assert "go together" in problem(post_training(http, fp_cost=1), 422, "invalid_option").detail
    assert "UTF-8" in problem(http.post("/train?target=%e9", json={"rows": ROWS}), 422, "invalid_option").detail


@pytest.mark.parametrize("path", ["/train?target=late&", "/models/{}/evaluate?"])
def test_a_source_is_refused_unless_the_operator_allows_it(http, model, path):
    found = problem(http.post(path.format(model) + "source=/data/orders.parquet"), 422, "invalid_option")
    assert found.errors[0].option == "source"


@pytest.mark.parametrize("request_", [{}, {"json": {}}, {"files": {"decimal": (None, ".")}}])
@pytest.mark.parametrize("verb", ["predict", "evaluate", "drift"])
def test_a_request_without_a_table_says_so(http, model, verb, request_):
    assert "no table" in problem(http.post(f"/models/{model}/{verb}", **request_), 422, "unreadable_table").detail


@pytest.mark.parametrize("media_type", ["application/x-www-form-urlencoded", "text/plain", ""])
def test_another_content_type_is_shown_a_command_that_works(server, http, model, media_type):
    for path in ("/train", f"/models/{model}/predict"):
        found = problem(http.post(path, **raw(SHIPMENTS, media_type)), 415, "unsupported_media_type")
        assert f"curl {server.url.removeprefix('http://')}{path} -F file=@" in found.detail


FORM = "multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n'


@pytest.mark.parametrize(
    ("request_", "status", "code"),
    [
        (raw(SHIPMENTS, "text/csv", **GZIP), 400, "bad_request"),
        (raw(gzip.compress(SHIPMENTS)[:-100], "text/csv", **GZIP), 400, "bad_request"),
        (raw(SHIPMENTS, "text/csv", **{"Content-Encoding": "br"}), 415, "unsupported_media_type"),
        (raw(SHIPMENTS, "multipart/form-data"), 400, "bad_request"),
        (raw(SHIPMENTS, FORM), 400, "bad_request"),
        (raw(PART + SHIPMENTS, FORM), 400, "bad_request"),
        ({"files": [("file", SHIPMENTS), ("file", SHIPMENTS)]}, 422, "unreadable_table"),
        ({"files": {"data": ("a.csv", SHIPMENTS)}}, 422, "invalid_option"),
        ({"files": {"file": SHIPMENTS, "sheet": (None, b"\xff")}}, 422, "invalid_option"),
        (raw(b'{"rows": [', "application/json"), 422, "unreadable_table"),
        (raw(b'{"rows": ' + b"[" * 100_000, "application/json"), 422, "unreadable_table"),
    ],
)
def test_a_broken_body_is_never_taken_for_a_shorter_table(http, model, request_, status, code):
    problem(http.post(f"/models/{model}/predict", **request_), status, code)


@pytest.mark.parametrize(
    ("accept", "is_csv"),
    [
        ("text/csv", True),
        ("text/csv, */*", True),
        ("application/json;q=0.5, text/csv", True),
        ("application/json, text/csv", False),
        ("text/csv;q=0", False),
        ("text/csv;q=x", False),
        ("*/*", False),
    ],
)
def test_accept_chooses_csv(http, model, accept, is_csv):
    response = http.post(f"/models/{model}/predict", json={"rows": [ROW]}, headers={"Accept": accept})
    assert response.headers["content-type"].startswith("text/csv" if is_csv else "application/json")


def test_a_large_csv_answer_arrives_whole(http, model, expected):
    header, _, rows = SHIPMENTS.partition(b"\n")
    request_ = raw(header + b"\n" + rows * 40, "text/csv", Accept="text/csv")
    response = http.post(f"/models/{model}/predict?keep=order_id", **request_)
    assert len(response.content) > 2 << 20
    assert [float(row["probability"]) for row in csv.DictReader(io.StringIO(response.text))] == expected * 40


def test_a_small_body_that_is_much_work_leaves_the_event_loop(server, http, model):
    much = {"rows": [{"carrier": "DHL", "weight_kg": 1, "distance_km": 2}] * 4500, "explain": 2}
    with server.client() as other, ThreadPoolExecutor() as callers:
        with paused(server, "scoring"):
            many = callers.submit(predict, other, model, **much)
            wait_for(lambda: metric(http, "running", pool="scoring"), seconds=20)
            one = answer(predict(http, model, rows=much["rows"][:1]))
        assert answer(many.result())["probabilities"] == one["probabilities"] * len(much["rows"])
