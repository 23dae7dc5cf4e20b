"""Listing, fetching, deleting, exporting and importing models, and the routes around them."""

import re
import sqlite3

import pytest

from tests.support.calls import ROW, answer, predict, problem, train


def test_get_gives_the_brief_model_unless_asked_for_all(http, model):
    brief = answer(http.get(f"/models/{model}"))
    full = answer(http.get(f"/models/{model}?detail=full"))
    assert brief["training"]["thresholds"] is None
    assert full["training"]["thresholds"]
    assert brief["coefficients"] == full["coefficients"]


def test_the_list_pages_newest_first(http):
    ids = [train(http) for _ in range(3)]
    first = answer(http.get("/models?limit=2"))
    second = answer(http.get("/models", params={"limit": 1, "cursor": first["next"]}))
    assert [summary["id"] for summary in first["models"] + second["models"]] == ids[::-1]
    assert (first["models"][0]["target"], set(first["models"][0]["features"])) == ("late", set(ROW))


def test_a_deleted_model_is_gone_at_once(http):
    model = train(http)
    answer(predict(http, model))
    response = http.delete(f"/models/{model}")
    assert (response.status_code, response.content) == (204, b"")
    for response in (predict(http, model), http.get(f"/models/{model}"), http.delete(f"/models/{model}")):
        problem(response, 404, "model_not_found")


@pytest.mark.parametrize("as_form", [False, True])
def test_an_export_imports_as_a_model_that_predicts_the_same(http, model, as_form):
    export = http.get(f"/models/{model}/export?format=json")
    response = http.post("/models", **({"files": {"file": export.content}} if as_form else {"json": export.json()}))
    copy = answer(response, 201)["id"]
    assert response.headers["location"] == f"/models/{copy}" != f"/models/{model}"
    assert answer(predict(http, copy))["probabilities"] == answer(predict(http, model))["probabilities"]


def test_what_is_not_an_export_is_not_imported(http, model):
    problem(http.post("/models", json=answer(http.get(f"/models/{model}"))), 422, "invalid_model")
    problem(http.post("/models"), 422, "invalid_model")


def test_sql_through_an_alias_labels_rows_as_predict_does(http, model, name):
    answer(http.put(f"/aliases/{name}", json={"model": model, "threshold": 0.001}))
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    database.execute(f"create table input as select {', '.join(f':{key} as {key}' for key in ROW)}", ROW)
    labels = []
    for reference in (model, name):
        row = database.execute(http.get(f"/models/{reference}/export?format=sql&dialect=sqlite").text).fetchone()
        expected = answer(predict(http, reference))
        assert row["probability"] == pytest.approx(expected["probabilities"][0], abs=1e-9)
        assert [row["label"]] == expected["labels"]
        labels.append(row["label"])
    database.close()
    assert labels == ["no", "yes"]


def test_pages_come_with_a_policy_and_load_nothing_from_elsewhere(http, model):
    for path in ("/", f"/models/{model}/report"):
        response = http.get(path)
        assert response.headers["content-type"] == "text/html; charset=utf-8"
        assert "default-src 'none'" in response.headers["content-security-policy"]
    assets = re.findall(r'(?:src|href)="([^"]+)"', http.get("/docs").text)
    assert assets
    assert all(asset.startswith("/") and http.get(asset).status_code == 200 for asset in assets)


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [
        ("GET", "/nothing", 404, "not_found"),
        ("GET", "/static/nothing.js", 404, "not_found"),
        ("GET", "/static/%00", 404, "not_found"),
        ("GET", "/static/%2e%2e/__init__.py", 404, "not_found"),
        ("GET", "/models/%2e%2e", 404, "model_not_found"),
        ("GET", "/models/..%2faliases.json", 404, "not_found"),
        ("DELETE", "/models/%00", 404, "model_not_found"),
        ("POST", "/models/nothing/predict", 404, "model_not_found"),
        ("GET", "/jobs/%2e%2e", 404, "job_not_found"),
        ("GET", "/aliases/nothing", 404, "alias_not_found"),
        ("GET", "/models/x/predict", 405, "method_not_allowed"),
        ("GET", "/models?limit=0", 422, "invalid_option"),
        ("GET", "/models?cursor=x", 422, "invalid_option"),
        ("GET", "/models/x?details=full", 422, "invalid_option"),
        ("GET", "/models/x/export?dialect=sqlite", 422, "invalid_option"),
        ("GET", "/aliases?limit=1", 422, "invalid_option"),
    ],
)
def test_every_error_is_a_problem(http, method, path, status, code):
    response = http.request(method, path)
    assert problem(response, status, code).request_id == response.headers["x-request-id"]


def test_a_wrong_method_is_told_the_right_ones(http):
    assert http.post("/aliases/x").headers["allow"] == "DELETE, GET, PUT"
