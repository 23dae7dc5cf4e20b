"""The calls that take no table, and starting up."""

import json
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.harness.report import Results, duration, ratio
from benchmarks.harness.scoring import SMALL, Rows, train
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import flights, kept
from benchmarks.harness.timing import Mode, best_time, require
from oddsmith import Client
from oddsmith.schemas.scoring import ModelFile

Timed = tuple[str, float, str, float]
"""A call and its seconds, then what it is compared with and the seconds of that."""


def other_routes(server: Server, mode: Mode) -> Results:
    health = _time(partial(server.send, "GET", "/health"), b'"ok"', mode)
    calls = _about_a_model(server, mode) | _listing(mode) | _first_calls()
    timed = [(name, seconds, "GET /health", health) for name, seconds in calls.items()] + _starting(server, mode)
    rows = [[name, duration(ours), beside, duration(other), ratio(ours, other)] for name, ours, beside, other in timed]
    note = "The model is that of the flights. Each request but the client's opens a connection of its own."
    return Results("Other calls", ["Call", "Oddsmith", "Beside", "Which takes", "Ratio"], rows, note)


def crowded_store(mode: Mode) -> Path:
    """A store of many copies of one model, made again whenever the model's schema changes."""

    def write(path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True)
        with oddsmith(store=path) as server, ThreadPoolExecutor(2) as threads:
            export = server.send("GET", f"/models/{train(server, SMALL)}/export")
            list(threads.map(lambda _: len(server.send("POST", "/models", export)), range(_crowd(mode) - 1)))

    return kept(f"store-{_crowd(mode)}-{zlib.crc32(json.dumps(ModelFile.model_json_schema()).encode()):x}", write)


def _crowd(mode: Mode) -> int:
    return 60 if mode.quick else 10_000


def _time(call: Callable[[], bytes], holds: bytes, mode: Mode) -> float:
    return best_time(
        call, 2 * mode.runs, lambda reply: require(holds in reply, f"No {holds!r} in {reply[:200]!r}"), 0.5
    )


def _about_a_model(server: Server, mode: Mode) -> dict[str, float]:
    row = Rows(flights(mode), 1)
    model = train(server, row.table)
    path, send, get = f"/models/{model}", server.send, partial(server.send, "GET")
    export, copies = get(f"{path}/export"), []

    def store_copy() -> bytes:
        copies.append(send("POST", "/models", export))
        return copies[-1]

    calls: dict[str, tuple[Callable[[], bytes], bytes]] = {
        "the model": (partial(get, path), b'"coefficients"'),
        "the model, detail=full": (partial(get, path, detail="full"), b'"negatives"'),
        "the report": (partial(get, f"{path}/report"), b"</html>"),
        "export as JSON": (partial(get, f"{path}/export"), b'"scoring"'),
        "export as SQL": (partial(get, f"{path}/export", format="sql"), b"probability"),
        "import": (store_copy, b'"coefficients"'),
        "move an alias": (partial(send, "PUT", "/aliases/late", json.dumps({"model": model}).encode()), model.encode()),
        "list aliases": (partial(get, "/aliases"), model.encode()),
        "one row, by alias": (
            partial(send, "POST", "/models/late/predict", row.body),
            row.answer(server, f"{path}/predict"),
        ),
        "one row, explain=3": (partial(send, "POST", f"{path}/predict", row.body, explain=3), b'"contribution"'),
        "one row, intervals": (partial(send, "POST", f"{path}/predict", row.body, intervals=True), b'intervals":[['),
        "/metrics": (partial(get, "/metrics"), b"# TYPE"),
        "/openapi.json": (partial(get, "/openapi.json"), b'"paths"'),
        "/docs": (partial(get, "/docs"), b"</html>"),
        "the page": (partial(get, "/"), b"</html>"),
    }
    times = {name: _time(call, holds, mode) for name, (call, holds) in calls.items()}
    times["delete a model"] = best_time(
        lambda: send("DELETE", f"/models/{json.loads(copies.pop())['id']}"),
        len(copies),
        lambda reply: require(not reply, "A 204 had a body"),
    )
    with Client(server.url, headers=server.headers) as client:
        predict = partial(client.predict, model, row.table.rows(1))
        times["client, one row"] = best_time(predict, 20, lambda reply: row.check(reply.probabilities, "The client"))
    return times


def _listing(mode: Mode) -> dict[str, float]:
    count = _crowd(mode)
    with oddsmith(store=crowded_store(mode)) as server, Client(server.url, headers=server.headers) as client:
        first = _time(partial(server.send, "GET", "/models"), b'"damaged":[]', mode)
        every = best_time(client.models, 1, lambda models: require(len(models) == count, "Some models were not listed"))
    return {f"a page of {count:,} models": first, f"client, all {count:,} models": every}


def _first_calls() -> dict[str, float]:
    """On a service that has just started, whatever it leaves until first use is on the clock."""
    with oddsmith() as server:
        training = partial(server.send, "POST", "/train", SMALL.csv, **SMALL.options, alias="first")
        predicting = partial(server.post, "/models/first/predict", SMALL.csv)
        return {
            "the first train after a start": best_time(training, 1, SMALL.check_model),
            "the first predict of a file": best_time(
                predicting, 1, lambda reply: Rows(SMALL, SMALL.row_count).check(reply["probabilities"], "Oddsmith")
            ),
        }


def _starting(server: Server, mode: Mode) -> list[Timed]:
    def python(code: str) -> float:
        return best_time(
            partial(subprocess.run, [sys.executable, "-c", code]), mode.runs, lambda done: done.check_returncode(), 1
        )

    libraries, plumbing = (
        "import fastapi, numpy, pandas, pyarrow, scipy.linalg, uvicorn",
        "from pydantic import BaseModel; import httpx",
    )
    return [
        ("start, until /health answers", server.start_seconds, "importing its libraries", python(libraries)),
        ("import the client", python("from oddsmith import Client"), "importing httpx and pydantic", python(plumbing)),
    ]
