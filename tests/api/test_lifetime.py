"""Stopping, crashing and starting again. SOAK_KILLS sets how many crashes to survive."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from tests.support.calls import (
    ASYNC,
    CSV,
    answer,
    begin,
    begin_training,
    connect,
    is_gone,
    job_when,
    metric,
    paused,
    post_training,
    predict,
    problem,
    response_on,
    train,
    uploads,
)
from tests.support.servers import start_server, wait_for

KILLS = int(os.environ.get("SOAK_KILLS", 3))


def is_closed(server):
    with suppress(ConnectionError), connect(server):
        return False
    return True


def test_sigterm_lets_requests_and_jobs_finish(tmp_path):
    with start_server(tmp_path, "--training-processes", 1) as server, server.client() as http:
        train(http)
        processes = server.descendants()
        with paused(server):
            request = begin_training(server)
            wait_for(lambda: metric(http, "running", pool="training"))
            job = answer(post_training(http, ASYNC), 202)
            for process in [server.process, *processes]:  # as a service manager sends it
                process.send_signal(signal.SIGTERM)
            wait_for(lambda: is_closed(server))
        with request:
            answer(response_on(request), 201)
        assert server.process.wait(60) == 0
        wait_for(lambda: all(map(is_gone, processes)))
        assert not list(server.scratch.iterdir())
    assert '"succeeded"' in (tmp_path / "jobs" / f"{job['id']}.json").read_text()


def test_work_that_outlasts_the_grace_is_told_that_it_was_cut_off(tmp_path):
    arguments = ("--shutdown-seconds", 1, "--training-processes", 1)
    with start_server(tmp_path, *arguments) as server, server.client() as http, paused(server):
        job = answer(post_training(http, ASYNC), 202)
        with begin_training(server) as request:
            wait_for(lambda: metric(http, "running") + metric(http, "queued") == 2)
            server.process.terminate()
            problem(response_on(request), 503, "interrupted")
        assert server.process.wait(60) == 0
    assert '"interrupted"' in (tmp_path / "jobs" / f"{job['id']}.json").read_text()


def test_after_a_crash_jobs_have_failed_keys_work_and_nothing_is_left(tmp_path):
    arguments = (tmp_path / "store", "--job-lease-seconds", 2, "--scratch", tmp_path / "scratch")
    headers = ASYNC | {"Idempotency-Key": "weekly"}
    with start_server(*arguments) as server, server.client() as http:
        train(http)
        processes = server.descendants()
        with paused(server), begin(server, "/train", {**CSV, "Content-Length": 1 << 21}, b"0" * (1 << 20)):
            job = answer(post_training(http, headers), 202)["id"]
            job_when(http, job, "running")
            wait_for(lambda: uploads(server))
            server.process.kill()
        wait_for(lambda: all(map(is_gone, processes)))

    with start_server(*arguments) as server, server.client() as http:
        assert not uploads(server)
        assert job_when(http, job, "failed")["error"]["code"] == "interrupted"
        answer(post_training(http, headers), 202)
        job_when(http, job, "succeeded")
        assert len(answer(http.get("/models"))["models"]) == 2


def test_kill_9_loses_nothing_that_was_acknowledged_and_shows_nothing_half_written(tmp_path):
    chance = random.Random(0)
    acknowledged = {}  # model id: its coefficients, then its probability once that has been seen
    moves = {"done": None, "sent": None}
    checked = set()

    def keep_training(server):
        with server.client() as http, suppress(httpx.TransportError):
            while True:
                weights = chance.choice(
                    [{}, {"sample_weight": "items"}, {"method": "penalized", "l2": chance.random()}]
                )
                model = answer(post_training(http, **weights), 201)
                acknowledged[model["id"]] = {"coefficients": model["coefficients"]}
                acknowledged[model["id"]]["probabilities"] = answer(predict(http, model["id"]))["probabilities"]

    def keep_moving(server):
        with server.client() as http, suppress(httpx.TransportError):
            while True:
                moves["sent"] = chance.choice(wait_for(lambda: list(acknowledged)))
                moves["done"] = answer(http.put("/aliases/live", json={"model": moves["sent"]}))["model"]

    def check(http, everything):
        listed, cursor = set(), {}
        while cursor is not None:
            page = answer(http.get("/models", params={"limit": 1000, **cursor}))
            assert page["damaged"] == []
            listed |= {summary["id"] for summary in page["models"]}
            cursor = {"cursor": page["next"]} if page["next"] else None
        assert listed >= acknowledged.keys()
        for model in listed if everything else listed - checked:
            found = answer(predict(http, model)) | answer(http.get(f"/models/{model}"))
            assert acknowledged.get(model, {}).items() <= found.items()
        checked.update(listed)
        if moves["done"]:
            served = answer(predict(http, "live"))["model"]
            assert served in moves.values()
            moves["done"] = served

    for _ in range(KILLS):
        with start_server(tmp_path) as server, server.client() as http, ThreadPoolExecutor() as callers:
            check(http, everything=False)
            before = len(acknowledged)
            calls = [callers.submit(keep_training, server), callers.submit(keep_moving, server)]
            try:
                wait_for(lambda: len(acknowledged) > before or calls[0].done())  # noqa: B023
                time.sleep(chance.uniform(0, 0.3))  # the random moment
            finally:
                for process in [server.process, *server.descendants()]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            for call in calls:
                call.result()

    with start_server(tmp_path) as server, server.client() as http:
        check(http, everything=True)
    assert len(acknowledged) >= KILLS
