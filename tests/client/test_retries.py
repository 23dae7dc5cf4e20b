"""What the client does when things go wrong, against a scripted transport."""

import asyncio
import json
import sys
from types import SimpleNamespace

import httpx
import pytest

from oddsmith import AsyncClient, Client, errors
from oddsmith.client import progress, steps
from tests.client.conftest import SHIPMENTS

URL = "http://oddsmith.test"
LOST = httpx.ReadError("connection reset")
REFUSED = httpx.ConnectError("connection refused")


def problem(status, code, **headers):
    return httpx.Response(status, json={"title": "", "status": status, "code": code, "detail": code}, headers=headers)


def job(status, share=0, model=None):
    fields = {"id": "J", "created_at": "2027-01-01T00:00:00Z", "error": None}
    return httpx.Response(202, json=fields | {"status": status, "progress": share, "model": model})


class Script(httpx.MockTransport):
    """Answers each request with the next of its outcomes."""

    def __init__(self, *outcomes):
        super().__init__(self._answer)
        self._outcomes, self.requests = iter(outcomes), []

    def _answer(self, request):
        self.requests.append(request)
        outcome = next(self._outcomes)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


@pytest.fixture(autouse=True)
def pauses(monkeypatch, model):
    """The seconds that the client meant to wait."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(steps, "sleep", asked.append)
    monkeypatch.setattr(steps, "asyncio", SimpleNamespace(sleep=sleep, to_thread=asyncio.to_thread))
    return asked


@pytest.fixture
def stored(model):
    return httpx.Response(201, content=model.model_dump_json())


def test_train_is_retried_under_one_key_after_the_pauses_asked_for(connect, stored, model, pauses):
    running = [problem(409, "in_progress", **{"Retry-After": "2"})] * 6
    script = Script(
        problem(429, "busy", **{"Retry-After": "7"}), LOST, httpx.Response(502, text="<html>"), *running, stored
    )
    assert connect(URL, transport=script).train(SHIPMENTS, "late") == model
    assert len({request.headers["Idempotency-Key"] for request in script.requests}) == 1
    assert (pauses[0], pauses[3:]) == (7, [2] * 6)
    assert pauses[1] < pauses[2]


def test_a_retry_sends_the_whole_file_again(stored):
    bodies = []

    class Flaky(httpx.BaseTransport):
        def handle_request(self, request):
            bodies.append(b"".join(request.stream))
            return problem(503, "unavailable") if len(bodies) == 1 else stored

    Client(URL, transport=Flaky()).train(SHIPMENTS, "late")
    assert bodies[0] == bodies[1]
    assert SHIPMENTS.read_bytes() in bodies[1]


def test_each_train_has_a_key_of_its_own(connect, stored):
    script = Script(stored, stored)
    client = connect(URL, transport=script)
    for _ in range(2):
        client.train([{"x": 1}], "y")
    assert len({request.headers["Idempotency-Key"] for request in script.requests}) == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda client: client.import_model("{}"),
        lambda client: client.set_alias("late", "M"),
        lambda client: client.delete_model("M"),
    ],
)
def test_a_change_is_repeated_only_if_it_surely_did_not_happen(connect, change):
    script = Script(REFUSED, problem(429, "busy"), LOST)
    with pytest.raises(errors.Unavailable, match="connection reset"):
        change(connect(URL, transport=script))
    assert len(script.requests) == 3


def test_retries_run_out(connect):
    script = Script(*[problem(429, "busy")] * 9)
    with pytest.raises(errors.Busy):
        connect(URL, transport=script, retries=2).predict("M", [{"x": 1}])
    assert len(script.requests) == 3


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        (lambda: problem(422, "separation"), errors.Separation, "separation"),
        (lambda: problem(500, "a_code_of_the_future"), errors.OddsmithError, "future"),
        (lambda: httpx.Response(404, text="nginx"), errors.OddsmithError, "404"),
        (lambda: httpx.Response(200, text="<html>"), errors.OddsmithError, "Check the URL"),
    ],
)
def test_other_failures_are_not_retried(connect, response, kind, words):
    with pytest.raises(kind, match=words):
        connect(URL, transport=Script(response())).health()


def test_a_newer_service_may_add_fields(connect, model):
    newer = json.loads(model.model_dump_json())
    newer["options"]["novelty"] = newer["novelty"] = 1
    assert connect(URL, transport=Script(httpx.Response(200, json=newer))).model("M").id == model.id


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_in_a_terminal(connect, stored, capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_SHOWING", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    script = Script(job("queued"), job("running", 0.4), job("succeeded", 1, "M"), stored)
    connect(URL, transport=script).train(SHIPMENTS, "late")
    shown = capsys.readouterr().err
    assert ("Prefer" in script.requests[0].headers, "Uploading" in shown, "Training:  40%" in shown) == (terminal,) * 3


def test_an_interrupt_cancels_the_training():
    script = Script(job("running"), KeyboardInterrupt(), job("cancelled"))
    with pytest.raises(KeyboardInterrupt):
        Client(URL, transport=script, progress=True).train([{"x": 1}], "y")
    assert (script.requests[-1].method, script.requests[-1].url.path) == ("DELETE", "/jobs/J")


def test_so_does_cancelling_the_task():
    script = Script(job("running"), asyncio.CancelledError(), job("cancelled"))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(AsyncClient(URL, transport=script, progress=True).train([{"x": 1}], "y"))
    assert (script.requests[-1].method, script.requests[-1].url.path) == ("DELETE", "/jobs/J")
