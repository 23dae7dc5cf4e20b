"""Several workers on one folder, and several replicas on one bucket."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from oddsmith.store import open_blobs
from tests.support.calls import (
    ASYNC,
    CSV,
    ROW,
    SHIPMENTS,
    answer,
    is_gone,
    job_when,
    metric,
    paused,
    post_training,
    predict,
    predicting,
    problem,
    train,
)
from tests.support.seaweed import relay
from tests.support.servers import start_server, wait_for

NEW_CONNECTIONS = {"limits": httpx.Limits(max_keepalive_connections=0)}


def test_workers_share_models_and_metrics_and_end_with_their_supervisor(tmp_path):
    with (
        start_server(tmp_path, "--workers", 2, "--log-predictions") as server,
        server.client(**NEW_CONNECTIONS) as http,
    ):

        def workers_seen():
            return {event["pid"] for event in server.events() if event.get("path") == "/models/live/predict"}

        train(http, alias="live")
        probabilities = []
        while len(workers_seen()) < 2:
            probabilities += answer(predict(http, "live", rows=[ROW, ROW | {"carrier": "Pigeon"}]))["probabilities"]
        calls = len(probabilities) // 2
        wait_for(lambda: metric(http, "requests_total", route="predict", status="200") == calls)
        assert metric(http, "request_seconds_count", route="predict") == calls
        assert metric(http, "notices_total", alias="live", code="unseen_level") == calls
        assert metric(http, "scores_sum", alias="live") == pytest.approx(sum(probabilities))
        assert metric(http, "scores_bucket", alias="live", le="0.3") == sum(p <= 0.3 for p in probabilities)
        answer(http.post("/models/live/predict", files={"file": SHIPMENTS}))
        wait_for(lambda: metric(http, "rows_scored_total", alias="live") == 2 * calls + 2000)

        processes = server.descendants()
        server.process.kill()
        wait_for(lambda: all(map(is_gone, processes)))


@pytest.fixture(params=["folder", "bucket"])
def replicas(request, tmp_path):
    location, env = tmp_path, None
    if request.param == "bucket":
        s3 = request.getfixturevalue("s3")
        location, env = s3.new_location(), s3.env
    with ExitStack() as held:
        yield [held.enter_context(start_server(location, "--job-lease-seconds", 5, env=env)) for _ in range(2)]


def test_replicas_share_everything_and_outlive_each_other(replicas):
    first, second = replicas
    with first.client() as one, second.client() as two:
        model = train(one, alias="live", headers={"Idempotency-Key": "first"})
        assert answer(predict(two, "live")) == answer(predict(two, model)) == answer(predict(one, model))
        assert train(two, alias="live", headers={"Idempotency-Key": "first"}) == model

        doomed = train(one)
        answer(predict(two, doomed))
        assert one.delete(f"/models/{doomed}").status_code == 204
        wait_for(lambda: predict(two, doomed).status_code == 404, seconds=5)

        with paused(first) as (process,):
            job = answer(post_training(one, ASYNC), 202)["id"]
            job_when(two, job, "running")
            assert answer(two.delete(f"/jobs/{job}"))["status"] == "cancelled"
            wait_for(lambda: is_gone(process))

        acknowledged = []

        def keep_retraining():
            with suppress(httpx.TransportError):
                while True:
                    acknowledged.append(train(one, alias="live"))

        with predicting(second, "live") as seen, ThreadPoolExecutor() as callers:
            retraining = callers.submit(keep_retraining)
            try:
                wait_for(lambda: len(set(seen)) >= 3 or retraining.done())
            finally:
                for process in [first.process, *first.descendants()]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            retraining.result()
            wait_for(lambda: seen[-1] >= acknowledged[-1])
        expected = answer(predict(two, model))["probabilities"]
        assert all(answer(predict(two, each))["probabilities"] == expected for each in acknowledged)
        train(two, alias="live")


def test_a_copied_folder_serves_from_a_bucket_and_from_its_cache_while_that_is_down(s3, tmp_path, name, monkeypatch):
    with start_server(tmp_path) as server, server.client() as http:  # The shared one's aliases may need a ledger.
        model, cold = train(http, alias=name), train(http)
        expected = answer(predict(http, name))
    for variable, value in s3.env.items():
        monkeypatch.setenv(variable, value)
    location = s3.new_location()
    bucket = open_blobs(location)
    for key in ("aliases.json", f"models/{model}.joblib", f"models/{cold}.joblib"):
        bucket.write(key, (server.store / key).read_bytes(), None)

    with relay(s3) as link, start_server(location, env=link.env) as replica, replica.client() as moved:
        assert answer(predict(moved, name)) == expected
        with predicting(replica, name):
            link.cut()
            wait_for(lambda: answer(moved.get("/health"))["status"] == "degraded")
            assert answer(moved.post(f"/models/{name}/predict", files={"file": SHIPMENTS}))["model"] == model
            answer(moved.post(f"/models/{model}/evaluate", content=SHIPMENTS, headers=CSV))
            for response in (predict(moved, cold), post_training(moved), moved.get("/models"), moved.get("/aliases")):
                problem(response, 503, "unavailable")
            link.mend()
            wait_for(lambda: answer(moved.get("/health"))["status"] == "ok")
        answer(predict(moved, cold))
        train(moved)
        assert s3.env["AWS_SECRET_ACCESS_KEY"] not in replica.log.read_text()


def test_a_damaged_file_is_one_models_trouble_and_the_cache_is_bounded(tmp_path, server, http):
    (tmp_path / "models").mkdir()
    sound = [train(http), train(http)]
    damaged = train(http)
    for model in (*sound, damaged):
        shutil.copy(server.store / "models" / f"{model}.joblib", tmp_path / "models")
    (tmp_path / "models" / f"{damaged}.joblib").write_bytes(b"not a model")
    with start_server(tmp_path, "--model-cache-bytes", 1) as small, small.client() as client:
        problem(predict(client, damaged), 409, "model_damaged")
        for model in sound * 2:
            assert answer(predict(client, model)) == answer(predict(http, model))
        assert metric(client, "cached_models") == 1
        page = answer(client.get("/models"))
        assert ([summary["id"] for summary in page["models"]], page["damaged"]) == (sound[::-1], [damaged])
        assert client.delete(f"/models/{damaged}").status_code == 204
