"""The training pool, jobs and idempotency keys, on a server with one training process and one place in its queue."""

import pytest

from tests.support.calls import (
    ASYNC,
    CSV,
    OPTIONS,
    ROWS,
    SHIPMENTS,
    answer,
    begin_training,
    is_gone,
    job_when,
    metric,
    paused,
    pool_processes,
    post_training,
    predict,
    problem,
    response_on,
    train,
)
from tests.support.servers import start_server, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    arguments = ("--training-processes", 1, "--max-queue", 1, "--nice", 1)
    with start_server(tmp_path_factory.mktemp("store"), *arguments) as started:
        yield started


@pytest.fixture
def http(server):
    with server.client() as client:
        train(client)  # Its process is then warm and idle.
        yield client


def count_models(http):
    return len(answer(http.get("/models?limit=1000"))["models"])


def wait_until_running(http, count=1):
    wait_for(lambda: metric(http, "running", pool="training") == count)


def test_a_job_runs_and_ends_with_a_model(server, http):
    with paused(server):
        response = post_training(http, {"Prefer": "wait=10, respond-async"})
        job = answer(response, 202)
        assert (job["status"], response.headers["location"]) == ("queued", f"/jobs/{job['id']}")
        assert job_when(http, job["id"], "running")["progress"] < 1
    done = job_when(http, job["id"], "succeeded")
    assert (done["progress"], done["error"]) == (1, None)
    answer(predict(http, done["model"]))
    assert answer(http.delete(f"/jobs/{job['id']}")) == done


def test_a_failed_job_holds_the_problem(http):
    job = job_when(http, answer(post_training(http, ASYNC, target="lat"), 202)["id"], "failed")
    assert (job["error"]["status"], job["error"]["code"], job["model"]) == (422, "missing_column", None)


def test_processes_are_reused_and_yield_the_cpu(server, http):
    (process,) = pool_processes(server, "training")
    train(http)
    problem(post_training(http, target="lat"), 422, "missing_column")
    assert pool_processes(server, "training") == [process]
    assert process.nice() == min(process.parent().nice() + 1, 19)


def test_a_full_queue_is_busy_and_scoring_goes_on(server, http):
    model, before = train(http), count_models(http)
    with paused(server) as (process,):
        running = answer(post_training(http, ASYNC), 202)["id"]
        queued = answer(post_training(http, ASYNC), 202)["id"]
        job_when(http, running, "running")
        refused = post_training(http)
        problem(refused, 429, "busy")
        assert int(refused.headers["retry-after"]) > 0
        assert metric(http, "queued", pool="training") == 1
        answer(predict(http, model))
        answer(http.post(f"/models/{model}/evaluate", content=SHIPMENTS, headers=CSV))

        assert answer(http.delete(f"/jobs/{queued}"))["status"] == "cancelled"
        wait_for(lambda: metric(http, "queued", pool="training") == 0)
        assert not is_gone(process)
        assert answer(http.delete(f"/jobs/{running}"))["status"] == "cancelled"
        wait_for(lambda: is_gone(process))
    train(http)
    assert count_models(http) == before + 1
    assert answer(http.get(f"/jobs/{running}"))["status"] == "cancelled"


def test_a_process_that_dies_fails_its_own_request_only(server, http):
    with paused(server) as (process,), begin_training(server) as doomed:
        wait_until_running(http)
        behind = answer(post_training(http, ASYNC), 202)["id"]
        process.kill()
        problem(response_on(doomed), 503, "process_died")
    job_when(http, behind, "succeeded")


def test_a_process_that_dies_idle_fails_nothing(server, http):
    (process,) = pool_processes(server, "training")
    process.kill()
    wait_for(lambda: not process.is_running())
    train(http)


def test_the_launcher_is_replaced_if_it_dies(server, http):
    (process,) = pool_processes(server, "training")
    launcher = process.parent()
    launcher.kill()
    wait_for(lambda: is_gone(launcher) and (not launcher.is_running() or launcher.num_threads() == 1))
    train(http)
    process.kill()
    wait_for(lambda: is_gone(process) and (not process.is_running() or process.num_threads() == 1))
    train(http)


def test_a_caller_that_hangs_up_frees_its_place_and_its_key(server, http, name):
    key = {"Idempotency-Key": name}
    with paused(server) as (process,):
        with begin_training(server, key):
            wait_until_running(http)
        wait_for(lambda: is_gone(process) and metric(http, "queued") + metric(http, "running") == 0)
    answer(retry(server, key), 201)
    assert metric(http, "requests_total", route="train", status="400") == 1  # and not a failure of the service


def retry(server, headers):
    with begin_training(server, headers) as connection:
        return response_on(connection)


def test_a_retry_waits_for_the_first_result_and_then_gets_it(server, http, name):
    key, before = {"Idempotency-Key": name}, count_models(http)
    with paused(server):
        first = begin_training(server, key)
        wait_until_running(http)
        early = retry(server, key)
        problem(early, 409, "in_progress")
        assert "retry-after" in early.headers
    with first:
        trained = response_on(first)
    again = retry(server, key)
    assert answer(again, 201) == answer(trained, 201)
    assert again.headers["location"] == trained.headers["location"]
    assert count_models(http) == before + 1


def test_a_key_is_for_one_table_and_its_options_however_they_are_wrapped(http, name):
    key = {"Idempotency-Key": name}
    first = answer(post_training(http, key), 201)
    assert answer(http.post("/train", data=OPTIONS, files={"file": SHIPMENTS}, headers=key), 201) == first
    problem(post_training(http, key, seed=1), 422, "idempotency_mismatch")
    problem(post_training(http, key, content=SHIPMENTS + b"\n"), 422, "idempotency_mismatch")
    problem(post_training(http, {"Idempotency-Key": "k" * 256}), 422, "invalid_option")


def test_a_retry_gets_the_same_job_or_the_same_refusal(http, name):
    key = {"Idempotency-Key": name}
    job = answer(post_training(http, key | ASYNC, target="lat"), 202)
    assert answer(post_training(http, key | ASYNC, target="lat"), 202)["id"] == job["id"]
    error = job_when(http, job["id"], "failed")["error"]
    assert answer(post_training(http, key, target="lat"), 422) == error


@pytest.mark.parametrize("copies", [1, 400], ids=["small", "on disk"])
@pytest.mark.parametrize("options", [{"folds": 1}, {"repeats": 3}, {"l2": 1, "method": "mle"}, {"target": None}])
def test_options_that_cannot_work_are_refused_before_a_job_is_made(http, options, copies):
    body = {"rows": ROWS * copies, "target": "late"} | options
    problem(http.post("/train", json=body, headers=ASYNC), 422, "invalid_option")
