"""What the API's tests have in common."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from threading import Event
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from oddsmith.schemas.service import Problem
from tests.support.reference import ROOT
from tests.support.servers import wait_for

SHIPMENTS = (ROOT / "examples" / "shipments.csv").read_bytes()
CSV = {"Content-Type": "text/csv"}
ASYNC = {"Prefer": "respond-async"}
ROW = {"carrier": "DHL", "weight_kg": 12.5, "distance_km": 800}
OPTIONS = {"target": "late", "features": list(ROW), "folds": 0}
ROWS = [
    {"carrier": ["DHL", "UPS"][n % 2], "weight_kg": 1 + n * 7 % 11, "late": "yes" if n * 7 % 11 + n % 5 > 7 else "no"}
    for n in range(40)
]


def post_training(http, headers=None, content=SHIPMENTS, **options):
    params = {name: value for name, value in (OPTIONS | options).items() if value is not None}
    return http.post("/train", params=params, content=content, headers=CSV | (headers or {}))


def train(http, **options):
    return answer(post_training(http, **options), 201)["id"]


def predict(http, model, **options):
    return http.post(f"/models/{model}/predict", json={"rows": [ROW], **options})


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    found = Problem.model_validate_json(response.content)
    assert (found.status, found.code) == (status, code), found
    return found


def job_when(http, job_id, *statuses):
    return wait_for(lambda: (job := answer(http.get(f"/jobs/{job_id}")))["status"] in statuses and job)


def metric(http, name, **labels):
    samples = [s for family in text_string_to_metric_families(http.get("/metrics").text) for s in family.samples]
    return sum(s.value for s in samples if s.name == f"oddsmith_{name}" and labels.items() <= s.labels.items())


def pool_processes(server, pool):
    if sys.platform != "linux":
        pytest.skip("a pool's processes have names only on Linux")
    found = []
    for process in server.descendants():
        with suppress(psutil.Error):
            if process.name() == f"odd-{pool}" and not is_gone(process):
                found.append(process)
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def uploads(server):
    return list(server.scratch.glob("*/uploads-*/*"))


@contextmanager
def paused(server, pool="training"):
    """Holds a pool's work in progress for as long as a test needs, by suspending its processes."""
    processes = wait_for(lambda: pool_processes(server, pool))
    for process in processes:
        process.suspend()
    try:
        yield processes
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def connect(server):
    address = urlsplit(server.url)
    return socket.create_connection((address.hostname, address.port), timeout=30)


def begin(server, target, headers, content=b""):
    """A connection on which a POST has been sent, as far as `content` goes."""
    connection = connect(server)
    head = "".join(f"{name}: {value}\r\n" for name, value in {"Host": "localhost", **headers}.items())
    connection.sendall(f"POST {target} HTTP/1.1\r\n{head}\r\n".encode() + content)
    return connection


def begin_training(server, headers=None):
    content = json.dumps({"rows": ROWS, "target": "late"}).encode()
    head = {"Content-Type": "application/json", "Content-Length": len(content), **(headers or {})}
    return begin(server, "/train", head, content)


def response_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return httpx.Response(response.status, headers=response.getheaders(), content=response.read())


@contextmanager
def predicting(server, reference):
    """Predicts in the background, and fails the test if a prediction fails. Gives the models that have answered."""
    seen, enough = [], Event()

    def call():
        with server.client() as http:
            while not enough.is_set():
                seen.append(answer(predict(http, reference))["model"])

    with ThreadPoolExecutor() as callers:
        calling = callers.submit(call)
        try:
            yield seen
        finally:
            enough.set()
        calling.result()
