import pytest

from tests.support.calls import ASYNC, CSV, SHIPMENTS, answer, job_when, post_training, predict, problem, train


def put(http, name, model, **fields):
    return http.put(f"/aliases/{name}", json={"model": model, **fields})


def newest(http):
    return answer(http.get("/models?limit=1"))["models"][0]["id"]


def test_move_and_roll_back(http, model, name):
    second = train(http, seed=1)
    assert answer(put(http, name, model)) == {
        "name": name,
        "model": model,
        "previous": None,
        "threshold": None,
        "row_id": None,
    }
    assert answer(predict(http, name))["model"] == model
    moved = answer(put(http, name, second))
    assert (moved["previous"], answer(predict(http, name))["model"]) == (model, second)
    assert moved == answer(http.get(f"/aliases/{name}"))
    assert moved in answer(http.get("/aliases"))["aliases"]

    answer(put(http, name, model, expected=second))
    problem(put(http, name, model, expected=second), 409, "alias_moved")
    assert answer(http.get(f"/models/{name}"))["id"] == model


def test_an_alias_keeps_its_threshold_until_told_otherwise(http, model, name):
    answer(put(http, name, model, threshold=0.2))
    assert answer(predict(http, name))["threshold"] == 0.2
    assert answer(predict(http, name, threshold=0.7))["threshold"] == 0.7
    assert answer(predict(http, model))["threshold"] == 0.5
    for verb in ("evaluate", "predict"):
        assert answer(http.post(f"/models/{name}/{verb}", content=SHIPMENTS, headers=CSV))["threshold"] == 0.2

    second = train(http, alias=name)
    assert answer(predict(http, name))["threshold"] == 0.2
    assert answer(put(http, name, name, threshold=None)) == {
        "name": name,
        "row_id": None,
        "model": second,
        "previous": model,
        "threshold": None,
    }


def test_a_move_that_would_break_callers_needs_force(http, model, name):
    wider = train(http, features=["carrier", "items"])
    answer(put(http, name, model))
    assert "items" in problem(put(http, name, wider), 409, "incompatible_model").detail
    assert answer(put(http, name, wider, force=True))["model"] == wider


def test_models_in_use_cannot_be_deleted(http, name):
    first, second = train(http, alias=name), train(http, alias=name)
    for model in (first, second):
        assert name in problem(http.delete(f"/models/{model}"), 409, "model_in_use").detail
    assert "is an alias" in problem(http.delete(f"/models/{name}"), 404, "model_not_found").detail
    assert http.delete(f"/aliases/{name}").status_code == 204
    problem(predict(http, name), 404, "model_not_found")
    assert http.delete(f"/models/{first}").status_code == 204
    problem(put(http, name, first), 404, "model_not_found")


def test_the_weekly_retrain_is_one_call(http, name):
    first = answer(post_training(http, alias=name, threshold=0.3, folds=3), 201)
    second = answer(http.post(f"/train?like={name}&alias={name}&seed=7", content=SHIPMENTS, headers=CSV), 201)
    assert second["coefficients"] == first["coefficients"]
    assert (second["threshold"], second["options"]["folds"], second["options"]["seed"]) == (0.3, 3, 7)
    assert answer(http.get(f"/aliases/{name}"))["previous"] == first["id"]
    problem(post_training(http, like="nothing"), 404, "model_not_found")


@pytest.mark.parametrize("headers", [{}, ASYNC])
def test_an_alias_that_is_sure_to_fail_wastes_no_training(http, model, name, headers):
    answer(put(http, name, model))
    before = newest(http)
    problem(post_training(http, headers, alias="no spaces"), 422, "invalid_option")
    problem(post_training(http, headers, alias=name, target="service"), 409, "incompatible_model")
    problem(post_training(http, headers, alias=name, positive="no"), 409, "incompatible_model")
    assert newest(http) == before


def test_an_alias_that_fails_after_training_loses_no_model(http, model, name):
    answer(put(http, name, model))
    found = problem(post_training(http, alias=name, features=["items"]), 409, "incompatible_model")
    assert found.model in found.detail
    assert answer(http.get(f"/models/{found.model}"))["features"][0]["name"] == "items"

    job = job_when(http, answer(post_training(http, ASYNC, alias=name, features=["items"]), 202)["id"], "failed")
    assert (job["error"]["code"], job["model"]) == ("incompatible_model", newest(http))
    assert answer(http.get(f"/aliases/{name}"))["model"] == model


@pytest.mark.parametrize("bad", ["%2e%2e", "a b", "-a", "a" * 65, "é", "a%0a", "01JGZ8X3V7Q2M5T9R4K6W1B0CD"])
def test_bad_names(http, model, bad):
    problem(put(http, bad, model), 422, "invalid_option")


def test_bad_bodies(http, model, name):
    path, json = f"/aliases/{name}", {"Content-Type": "application/json"}
    assert "--json" in problem(http.put(path, data={"model": model}), 415, "unsupported_media_type").detail
    for content in (b"", b"[]", b"{", b"{}"):
        problem(http.put(path, content=content, headers=json), 422, "invalid_option")
    assert "`expected`" in problem(put(http, name, model, expect=model), 422, "invalid_option").detail
    problem(put(http, name, "x" * 20_000), 413, "too_large")
