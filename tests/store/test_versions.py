"""Replicas of different versions share one store."""

import json
import pickle

import pytest

from oddsmith.errors import NewerFormat
from oddsmith.schemas.scoring import FORMAT
from oddsmith.store import migrations, packing
from tests.support.calls import ASYNC, answer, job_when, post_training, predict, problem, train
from tests.support.servers import start_server, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("store")) as started:
        yield started


@pytest.fixture(scope="module")
def http(server):
    with server.client() as client:
        yield client


def stored_by_a_later_version(server, http, change):
    """The id of a model that this server has not yet read, whose document has been changed."""
    model = train(http)
    path = server.store / "models" / f"{model}.joblib"
    fields = pickle.loads(path.read_bytes())
    document = json.loads(fields["document"])
    change(document)
    fields |= {"document": json.dumps(document).encode(), "format": document["format"]}
    path.write_bytes(pickle.dumps(fields | {"checksum": packing._checksum(fields["summary"], fields["document"])}, 4))
    return model


def rewrite(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def test_a_model_with_a_new_option_and_notice_serves_but_is_not_trained_like(server, http):
    def change(document):
        document["model"]["options"] |= {"half_life": 30, "unused": None}
        document["model"]["notices"].append({"code": "brand_new", "message": "Hello.", "more": 1})

    model = stored_by_a_later_version(server, http, change)
    assert answer(predict(http, model))["probabilities"] == answer(predict(http, train(http)))["probabilities"]
    imported = answer(http.post("/models", json=answer(http.get(f"/models/{model}/export"))), 201)
    assert (imported["options"]["half_life"], imported["notices"][-1]["code"]) == (30, "brand_new")
    for like in (model, imported["id"]):
        detail = problem(post_training(http, like=like), 409, "newer_format").detail
        assert "half_life" in detail
        assert "unused" not in detail


def test_a_new_option_that_was_not_used_is_no_obstacle(server, http):
    model = stored_by_a_later_version(server, http, lambda document: document["model"]["options"].update(unused=None))
    answer(post_training(http, like=model), 201)


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document.update(format=FORMAT + 1),
        lambda document: document["scoring"]["encodings"][0].update(kind="sound"),
    ],
    ids=["format", "kind"],
)
def test_what_cannot_be_honoured_is_newer_and_not_damaged(server, http, change, name):
    model = stored_by_a_later_version(server, http, change)
    assert "delete" not in problem(predict(http, model), 409, "newer_format").detail
    page = answer(http.get("/models"))
    assert (page["models"][0]["id"], page["damaged"]) == (model, [])
    other = train(http, alias=name)
    rewrite(server.store / "aliases.json", lambda file: file["aliases"][name].update(model=model))
    problem(http.put(f"/aliases/{name}", json={"model": other}), 409, "newer_format")  # its callers cannot be checked


def test_a_newer_export_is_refused_as_such(http):
    export = answer(http.get(f"/models/{train(http)}/export"))
    problem(http.post("/models", json=export | {"format": FORMAT + 1}), 409, "newer_format")


def test_a_move_keeps_what_a_later_version_added_to_the_aliases(server, http, name):
    path = server.store / "aliases.json"
    train(http, alias=name)
    rewrite(path, lambda file: (file.update(owners=["ops"]), file["aliases"][name].update(colour="red")))
    moved = train(http, alias=name)
    file = json.loads(path.read_bytes())
    assert (file["owners"], file["aliases"][name]["colour"], file["aliases"][name]["model"]) == (["ops"], "red", moved)
    assert "colour" not in answer(http.get(f"/aliases/{name}"))


def test_newer_aliases_are_left_alone_while_cached_ones_predict(server, http, name):
    path, model = server.store / "aliases.json", train(http, alias=name)
    answer(predict(http, name))
    before = path.read_bytes()
    rewrite(path, lambda file: file.update(format=99))
    try:
        problem(http.put(f"/aliases/{name}", json={"model": model}), 409, "newer_format")
        wait_for(lambda: answer(http.get("/health"))["status"] == "degraded")
        assert answer(predict(http, name))["model"] == model
        assert json.loads(path.read_bytes())["format"] == 99
    finally:
        path.write_bytes(before)


def test_a_newer_job_is_neither_forgotten_nor_run_again(server, http, name):
    headers = ASYNC | {"Idempotency-Key": name}
    job = job_when(http, answer(post_training(http, headers), 202)["id"], "succeeded")["id"]
    rewrite(server.store / "jobs" / f"{job}.json", lambda record: record.update(format=99))
    problem(http.get(f"/jobs/{job}"), 409, "newer_format")
    problem(post_training(http, headers), 409, "newer_format")


def test_migrations_run_in_order_from_the_documents_own_format():
    steps = [lambda document: document["seen"].append(2), lambda document: document["seen"].append(3)]

    def seen(**document):
        return json.loads(migrations.upgraded(json.dumps({"seen": [], **document}).encode(), steps, "It"))

    assert [seen(), seen(format=2), seen(format=3)] == [{"format": 3, "seen": each} for each in ([2, 3], [3], [])]
    with pytest.raises(NewerFormat):
        seen(format=4)
    with pytest.raises(ValueError, match="format 1"):
        seen(seen=None)
    assert migrations.current_format(migrations.MODELS) == FORMAT
