"""Both clients against a real server."""

import asyncio
import gzip
import sqlite3
from uuid import uuid4

import numpy as np
import pytest

from oddsmith import AsyncClient, errors
from tests.client.conftest import SHIPMENTS
from tests.support.reference import reference_file
from tests.support.servers import start_server

TINY = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]}


def test_train_predict_evaluate_and_drift(either, shipments, http):
    model = either.train(shipments, "late", exclude="region", folds=3)
    assert ("region", "requested") in [(column.name, column.reason) for column in model.excluded]

    predictions = either.predict(model, SHIPMENTS, threshold=0.3)
    over_http = http.post(f"/models/{model.id}/predict?threshold=0.3", files={"file": SHIPMENTS.read_bytes()}).json()
    assert (predictions.probabilities, predictions.labels) == (over_http["probabilities"], over_http["labels"])

    matrix = either.evaluate(model.id, shipments, threshold=0.3).confusion_matrix
    assert matrix.true_positives == (np.array(predictions.flagged) & (shipments.late == "yes")).sum()
    assert not either.drift(model, shipments).score.drifted
    assert either.drift(model, shipments.assign(carrier="DHL", distance_km=2000)).score.drifted


def test_columns(either):
    assert [column.name for column in either.columns(TINY).columns if column.values] == ["y"]


def test_a_model_prints_as_the_published_table(client):
    model = client.train(reference_file("admissions.csv"), "admit")
    rows = {line.split()[0]: line.split()[1:] for line in str(model).splitlines() if line}
    assert [float(figure) for figure in rows["gpa"][:4]] == pytest.approx([0.777, 0.327, 2.373, 0.018], abs=6e-4)
    assert repr(model) == str(model)
    assert model.to_frame().loc["rank", ["ci_low", "ci_high"]].tolist() == pytest.approx([-0.809, -0.311], abs=1e-3)


def test_a_long_model_prints_briefly_and_its_names_stay_text_in_a_notebook(client):
    model = client.train({"<b>": [f"level {n}" for n in range(70)] * 21, "y": [0, 1, 1] * 490}, "y", folds=0)
    assert "more: see to_frame()" in str(model)
    assert "<b>" not in model._repr_html_()
    assert model.to_frame().ci_low.isna().all()


def test_models_are_listed_across_pages_and_deleted(either, client, monkeypatch):
    monkeypatch.setattr("oddsmith.client.calls.MAX_PAGE_SIZE", 5)
    export = either.export(either.train(TINY, "y"))
    newest = [client.import_model(export).id for _ in range(12)][::-1]
    listed = [summary.id for summary in either.models()]
    assert listed[:12] == newest
    assert len(set(listed)) == len(listed) > 12
    assert [summary.id for summary in either.models(limit=7)] == newest[:7]
    assert [summary.id for summary in either.models(limit=3)] == newest[:3]
    either.delete_model(newest[0])
    with pytest.raises(errors.ModelNotFound):
        either.model(newest[0])


def test_aliases(either):
    name, first, second = f"late-{uuid4().hex}", either.train(TINY, "y"), either.train(TINY, "y")
    either.set_alias(name, first, threshold=0.2)
    alias = either.set_alias(name, second, expected=first.id)
    assert (alias.model, alias.previous, alias.threshold) == (second.id, first.id, 0.2)
    assert alias == either.alias(name)
    assert alias in either.aliases()
    assert either.predict(alias, {"x": 3}).threshold == 0.2
    assert either.set_alias(name, second, threshold=None).threshold is None
    with pytest.raises(errors.AliasMoved):
        either.set_alias(name, first, expected=first.id)
    assert either.train(TINY, like=name, alias=name).id == either.alias(name).model
    either.delete_alias(name)
    with pytest.raises(errors.AliasNotFound):
        either.alias(name)


def test_jobs(either):
    job = either.start_training(TINY, "y")
    model = either.wait(job)
    assert (either.job(job.id).status, either.job(job).model) == ("succeeded", model.id)
    with pytest.raises(errors.TargetNotBinary):
        either.wait(either.start_training(TINY, "x"))


def test_a_cancelled_job_has_no_model(either):
    job = either.start_training(SHIPMENTS, "late", holdout=0.3, repeats=100, method="penalized")
    either.cancel(job)
    with pytest.raises(errors.Conflict, match="cancelled"):
        either.wait(job)


@pytest.mark.parametrize("data", [TINY, SHIPMENTS], ids=["JSON", "form"])
def test_an_idempotency_key_gives_the_first_model_again(either, data):
    key, target = uuid4().hex, "y" if data is TINY else "late"
    assert either.train(data, target, idempotency_key=key).id == either.train(data, target, idempotency_key=key).id


def test_exports_and_the_report(either, model, tmp_path):
    file = tmp_path / "model.json"
    file.write_text(either.export(model), encoding="utf-8")
    assert either.import_model(file).coefficients == model.coefficients
    assert sqlite3.complete_statement(either.export(model, dialect="sqlite") + ";")
    assert "STRFTIME" in either.export(model, dialect="sqlite")
    assert "</html>" in either.report(model)
    assert either.model(model).features[0].bins is None
    assert either.model(model, full=True).features[0].bins


def test_a_gzipped_file(client, model, tmp_path):
    packed = tmp_path / "shipments.csv.gz"
    packed.write_bytes(gzip.compress(SHIPMENTS.read_bytes()))
    assert client.predict(model, packed) == client.predict(model, str(SHIPMENTS))


def test_errors_are_typed_and_carry_the_services_words(either, http, model, shipments):
    rows = [{"x": 1}, {"x": "heavy"}]
    tiny = either.train(TINY, "y")
    with pytest.raises(errors.InvalidValue) as refusal:
        either.predict(tiny, rows)
    assert str(refusal.value) == http.post(f"/models/{tiny.id}/predict", json={"rows": rows}).json()["detail"]
    assert (refusal.value.errors[0]["column"], refusal.value.errors[0]["row_index"]) == ("x", 1)
    with pytest.raises(errors.InvalidOption, match="threshold"):
        either.predict(model, shipments, treshold=0.3)
    with pytest.raises(FileNotFoundError):
        either.train("no such file.csv", "late")


@pytest.mark.parametrize("name", ["..", "../aliases", "a/b", "a?limit=1", "a#b"])
def test_a_name_never_changes_the_route(client, name):
    with pytest.raises(errors.NotFound):
        client.model(name)


def test_a_refusal_reaches_a_caller_who_is_still_uploading(connect, tmp_path, monkeypatch):
    large = tmp_path / "large.csv"
    large.write_bytes(b"x,y\n" + b"1,0\n2,1\n" * 3_000_000)
    with start_server(
        tmp_path / "store", env={"ODDSMITH_API_KEYS": "right", "ODDSMITH_MAX_FILE_BYTES": "1000"}
    ) as keyed:
        with pytest.raises(errors.Unauthorized):
            connect(keyed.url, "wrong", retries=0).train(large, "y")
        monkeypatch.setenv("ODDSMITH_URL", keyed.url)
        monkeypatch.setenv("ODDSMITH_API_KEY", "right\n")
        assert connect().health().keys_required
        with pytest.raises(errors.TooLarge):
            connect(retries=0).train(large, "y")


def test_async_calls_run_side_by_side(server, client, model, shipments):
    async def score():
        async with AsyncClient(server.url, trust_env=False) as concurrent:
            return await asyncio.gather(*(concurrent.predict(model, shipments.iloc[[row]]) for row in range(20)))

    together = client.predict(model, shipments.head(20)).probabilities
    assert [each.probabilities[0] for each in asyncio.run(score())] == together
